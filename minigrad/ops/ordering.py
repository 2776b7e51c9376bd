"""The largest, the smallest, and sorting. NaN counts as larger than everything."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.elements import INDEX
from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import TensorBase, wrap
from minigrad.base.errors import unsupported
from minigrad.base.size import Dims, Shape, wrap_dim
from minigrad.ops.arguments import ValuesAndIndices, return_type, torch_api
from minigrad.ops.gathering import key_along
from minigrad.ops.indexing import along
from minigrad.ops.reductions import reduced_dims, share_among_ties
from minigrad.ops.selection import maximum, minimum

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "argsort",
    "bincount",
    "max",
    "median",
    "min",
    "sort",
    "topk",
    "unique",
]

AMAX = Op("AmaxBackward0", np.maximum.reduce, x=share_among_ties)
AMIN = Op("AminBackward0", np.minimum.reduce, x=share_among_ties)
MAX_ALL, MIN_ALL = AMAX.named("MaxBackward1"), AMIN.named("MinBackward1")
# These find the indices first. Reading the values there is then plain indexing.
_READ = {
    name: INDEX.named(f"{name.title()}Backward{int(name == 'median')}")
    for name in ("max", "min", "median", "sort", "topk")
}


def _nonempty_dims(input: Tensor, dim: Dims) -> Shape:
    """Nothing has no maximum."""
    dims, shape = reduced_dims(input, dim), input._array.shape
    if dim is None and 0 in shape:
        raise RuntimeError("Expected reduction dim to be specified: the tensor has no elements.")
    for empty in (d for d in dims if shape[d] == 0):
        raise IndexError(f"Expected reduction dim {empty} to have non-zero size.")
    return dims


@torch_api
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The largest value over `dim`. Ties share the gradient."""
    return AMAX(input, axis=_nonempty_dims(input, dim), keepdims=keepdim)


@torch_api
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The smallest value over `dim`. Ties share the gradient."""
    return AMIN(input, axis=_nonempty_dims(input, dim), keepdims=keepdim)


def _arg(find: Callable[..., Any], input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if dim is None and input._array.size == 0:
        raise IndexError("Expected reduction dim to be specified: the tensor has no elements.")
    dims = _nonempty_dims(input, dim)
    axis = dims[0] if dims and dim is not None else None
    return wrap(np.asarray(find(input._array, axis, keepdims=keepdim), order="C"))


@torch_api
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first largest value along `dim`, or in the flattened tensor."""
    return _arg(np.argmax, input, dim, keepdim)


@torch_api
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first smallest value along `dim`, or in the flattened tensor."""
    return _arg(np.argmin, input, dim, keepdim)


def _read(name: str, input: Tensor, dim: int, index: np.ndarray, keepdim: bool) -> ValuesAndIndices:
    """The values at `index`, which has as many dimensions as `input`."""
    key: tuple[Any, ...] = ()
    if index.ndim:
        dim = wrap_dim(dim, index.ndim)
        key = key_along(dim, index)
        if not keepdim:
            key, index = tuple(part.squeeze(dim) for part in key), index.squeeze(dim)
    indices = wrap(np.asarray(index, order="C"))
    return return_type(name)(_READ[name](input, indices, key=key), indices)


@torch_api
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The largest element; with `dim`, (values, indices); with another tensor, `maximum`.

    Ties share the gradient, except with `dim`, where the first gets it all.
    """
    if isinstance(dim, TensorBase) or other is not None:
        return maximum(input, dim if other is None else other)
    if dim is None:
        return MAX_ALL(input, axis=_nonempty_dims(input, None))
    return _read("max", input, dim, argmax(input, wrap_dim(dim, input.ndim), True)._array, keepdim)


@torch_api
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The smallest element, in the same three forms as `max`."""
    if isinstance(dim, TensorBase) or other is not None:
        return minimum(input, dim if other is None else other)
    if dim is None:
        return MIN_ALL(input, axis=_nonempty_dims(input, None))
    return _read("min", input, dim, argmin(input, wrap_dim(dim, input.ndim), True)._array, keepdim)


@torch_api
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The indices that would sort `dim`. Equal values always keep their order."""
    array = np.atleast_1d(input._array)
    dim = wrap_dim(dim, array.ndim)
    if descending:  # sort the mirror image, so that ties still come first to last
        order = array.shape[dim] - 1 - np.flip(np.argsort(np.flip(array, dim), dim, "stable"), dim)
    else:
        order = np.argsort(array, dim, "stable")
    return wrap(np.ascontiguousarray(order).reshape(input._array.shape))


@torch_api
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> ValuesAndIndices:
    """The sorted values along `dim`, and where each came from."""
    return _read("sort", input, dim, argsort(input, dim, descending)._array, True)


@torch_api
def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The `k` largest values along `dim`, best first, and their indices."""
    order = argsort(input, dim, largest)._array
    dim = wrap_dim(dim, order.ndim)
    if not 0 <= k <= (order.shape or (1,))[dim]:
        raise RuntimeError(
            f"selected index k out of range: k is {k}, the shape {list(order.shape)}"
        )
    return _read("topk", input, dim, order[along(dim, slice(k))] if order.ndim else order, True)


MEDIAN_ALL = Op(
    "MedianBackward0",
    lambda x, axis: (
        x.flat[_middle(x.reshape(-1), 0)[0]] if x.size else np.full((), np.nan, x.dtype)
    ),
    x=share_among_ties,
)


def _middle(x: np.ndarray, dim: int) -> np.ndarray:
    lower = np.argsort(x, dim, "stable").take([(x.shape[dim] - 1) // 2], dim)
    nan = np.isnan(x)
    return np.where(nan.any(dim, keepdims=True), nan.argmax(dim, keepdims=True), lower)


@torch_api
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The middle value, the lower of two; with `dim`, (values, indices)."""
    if dim is None:
        return MEDIAN_ALL(input, axis=reduced_dims(input, None))
    dims = _nonempty_dims(input, dim)
    index = _middle(input._array, dims[0]) if dims else np.zeros((), np.int64)
    return _read("median", input, dim, index, keepdim)


@torch_api
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values in rising order; on request, which each element is, and their counts."""
    found: Any = np.unique(  # type: ignore[call-overload]
        input._array, False, return_inverse, return_counts, dim, equal_nan=False
    )
    return tuple(map(wrap, found)) if isinstance(found, tuple) else wrap(found)


@torch_api
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or the sum of the weights of its occurrences."""
    array = input._array
    if array.ndim != 1 or array.dtype.kind not in "iu" or (array < 0).any():
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if weights is None:
        return wrap(np.bincount(array, minlength=minlength))
    if weights.requires_grad:
        raise unsupported("gradients through bincount")
    totals = np.bincount(array, weights._array, minlength)
    return wrap(totals.astype(np.float32) if weights._array.dtype == np.float32 else totals)
