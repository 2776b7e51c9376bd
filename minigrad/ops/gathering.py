"""Picking and placing elements by index along one dimension."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.elements import INDEX, INDEX_PUT, Key
from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import TensorBase, wrap
from minigrad.base.errors import unsupported
from minigrad.base.size import wrap_dim
from minigrad.ops.arguments import number, require_same_dtype, torch_api
from minigrad.ops.arithmetic import mul
from minigrad.ops.conversion import fitted
from minigrad.ops.indexing import along
from minigrad.ops.promotion import cast
from minigrad.ops.shape import broadcast_tensors, reshape

if TYPE_CHECKING:
    from minigrad.ops.promotion import Operand
    from minigrad.tensors.tensor import Tensor

__all__ = [
    "gather",
    "index_add",
    "index_fill",
    "index_select",
    "masked_select",
    "scatter",
    "scatter_add",
]

GATHER = INDEX.named("GatherBackward0")
INDEX_SELECT = INDEX.named("IndexSelectBackward0")
MASKED_SELECT = INDEX.named("MaskedSelectBackward0")
SCATTER = INDEX_PUT.named("ScatterBackward0")
SCATTER_NUMBER = INDEX_PUT.named("ScatterBackward1")
SCATTER_ADD = INDEX_PUT.named("ScatterAddBackward0")
INDEX_ADD = INDEX_PUT.named("IndexAddBackward0")
INDEX_FILL = INDEX_PUT.named("IndexFillBackward0")
INDEX_FILL_WITH_TENSOR = INDEX_PUT.named("IndexFillBackward1")


def key_along(dim: int, index: np.ndarray) -> Key:
    """The NumPy index that takes `index` for `dim`, and each element's own place for the rest."""
    key = list(np.indices(index.shape, sparse=True))
    key[dim] = index
    return tuple(key)


def _checked(
    name: str,
    input: Tensor,
    dim: int,
    index: Tensor,
    error: type[Exception],
    negative: bool = False,
) -> np.ndarray:
    """The array of `index`, once every entry is known to be in range."""
    array, size = index._array, (input._array.shape or (1,))[dim]
    if array.size == 0:
        return array.astype(np.int64)
    if array.dtype not in (np.int32, np.int64):
        raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index, not {index.dtype}")
    for extreme in array.min(), array.max():
        if not (-size if negative else 0) <= extreme < size:
            raise error(f"index {extreme} is out of bounds for dimension {dim} with size {size}")
    return array


def _element_key(name: str, input: Tensor, dim: int, index: Tensor) -> Key:
    """For gather and scatter, where `index` has an entry for each element."""
    shape = input._array.shape or (1,)
    dim = wrap_dim(dim, len(shape))
    array = np.atleast_1d(_checked(name, input, dim, index, RuntimeError))
    if array.size == 0:
        return (array,) * len(shape)
    if array.ndim != len(shape):
        raise RuntimeError(f"{name}: Index tensor must have the same number of dimensions as input")
    if any(d != dim and size > shape[d] for d, size in enumerate(array.shape)):
        raise RuntimeError(
            f"{name}: Size does not match: index {list(array.shape)} may be larger than input "
            f"{list(shape)} in dimension {dim} only"
        )
    return key_along(dim, array) if index._array.ndim else (array.reshape(()),)


def _slice_key(name: str, input: Tensor, dim: int, index: Tensor, negative: bool = False) -> Key:
    """For index_select and its kin, where `index` lists whole slices."""
    dim = wrap_dim(dim, input._array.ndim)
    if index._array.ndim > 1:
        raise IndexError(f"{name}(): Index is supposed to be a vector, not {index.shape}")
    return along(dim, _checked(name, input, dim, index, IndexError, negative).reshape(-1))


def _with_a_dimension(input: Tensor) -> Tensor:
    return input if input._array.ndim else reshape(input, 1)


def _place(op: Op, input: Tensor, values: Any, index: Tensor, key: Key, accumulate: bool) -> Tensor:
    result = op(_with_a_dimension(input), values, index, key=key, accumulate=accumulate)
    return result if input._array.ndim else reshape(result, ())


def _filler(input: Tensor, value: Operand) -> Tensor:
    dtype = input._array.dtype
    return cast(value, dtype) if isinstance(value, TensorBase) else wrap(fitted(value, dtype))


@torch_api
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """For dim=1, `out[i][j] = input[i][index[i][j]]`."""
    if sparse_grad:
        raise unsupported("sparse gradients (sparse_grad=True)")
    return GATHER(_with_a_dimension(input), index, key=_element_key("gather", input, dim, index))


def _scattered(name: str, input: Tensor, index: Tensor, src: Tensor) -> Tensor:
    """The part of `src` that `index` has entries for."""
    require_same_dtype(name, input, src)
    shape = index._array.shape
    if src._array.shape == shape:
        return src
    if index._array.size == 0:
        return reshape(reshape(src, -1)[:0], shape)
    have, want = src._array.shape or (1,), shape or (1,)
    if len(have) != len(want) or any(w > h for w, h in zip(want, have)):
        raise RuntimeError(
            f"{name}: Expected index {list(want)} to be no larger than src {list(have)}"
        )
    return reshape(_with_a_dimension(src)[tuple(map(slice, want))], shape)


@torch_api
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: float | None = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy in which, for dim=1, `out[i][index[i][j]] = src[i][j]`."""
    if reduce not in (None, "add"):
        raise unsupported(f"scatter(reduce={reduce!r})")
    key = _element_key("scatter", input, dim, index)
    if isinstance(src, TensorBase):
        op, values = SCATTER, _scattered("scatter", input, index, src)
    else:
        op, values = SCATTER_NUMBER, _filler(input, number(value if src is None else src))
    return _place(op, input, values, index, key, accumulate=reduce == "add")


@torch_api
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter`, but adding."""
    key = _element_key("scatter_add", input, dim, index)
    values = _scattered("scatter_add", input, index, src)
    return _place(SCATTER_ADD, input, values, index, key, accumulate=True)


@torch_api
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices of `dim` that `index` lists."""
    key = _slice_key("index_select", input, dim, index)
    result = INDEX_SELECT(_with_a_dimension(input), index, key=key)
    return result if input._array.ndim else reshape(result, ())


@torch_api
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """A copy with `alpha` times each slice of `source` added to the slice that `index` names."""
    require_same_dtype("index_add", input, source)
    key = _slice_key("index_add", input, dim, index)
    expected = list(input._array.shape or (1,))
    expected[dim] = index._array.size
    if list(source._array.shape or (1,)) != expected:
        raise RuntimeError(f"index_add: source has shape {list(source.shape)}, expected {expected}")
    values = source if alpha == 1 else mul(source, _filler(input, number(alpha)))
    return _place(INDEX_ADD, input, values, index, key, accumulate=True)


@torch_api
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """A copy with `value` in the slices of `dim` that `index` lists."""
    if np.ndim(value):
        raise RuntimeError("index_fill only supports a 0-dimensional value tensor")
    *before, listed, _ = _slice_key("index_fill", input, dim, index, negative=True)
    once = np.unique(
        listed % max((input._array.shape or (1,))[dim], 1)
    )  # a repeat fills nothing new
    op = INDEX_FILL_WITH_TENSOR if isinstance(value, TensorBase) else INDEX_FILL
    return _place(op, input, _filler(input, value), index, (*before, once), accumulate=False)


@torch_api
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where `mask` is True, in one dimension."""
    if mask._array.dtype.kind != "b":
        raise RuntimeError(f"masked_select: expected BoolTensor for mask, not {mask.dtype}")
    input, mask = broadcast_tensors(input, mask)
    return MASKED_SELECT(input, mask, key=(mask._array,))
