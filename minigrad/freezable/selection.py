"""Read the arguments of `freeze`: which elements of a parameter do they mean?

The answer is an array of bools, with one entry for each row where whole rows were chosen, and
otherwise with the parameter's shape. A view is recognized by where it lies in memory, so it does
not matter how it was made: from `.data`, under `no_grad`, or through any chain of view operations.
"""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike

from minigrad.base.errors import warn
from minigrad.base.size import Shape
from minigrad.freezable import sharding
from minigrad.freezing.masks import first_of_rows, row_shape, same_along_rows

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Tensor

Index = object  # whatever may stand in `tensor[...]`


def choose(backend: Backend, param: Tensor, target: Tensor, where: Index) -> np.ndarray:
    """The elements of `param` that `target[where]` stands for."""
    chosen = _index(backend, target, where)
    if target is not param:
        chosen = _to_parameter(chosen, target, param, _offset(backend, param, target))
    if chosen.shape != row_shape(param.shape) and param.numel() and same_along_rows(chosen):
        chosen = first_of_rows(chosen)
    return chosen


def to_view(backend: Backend, values: np.ndarray, param: Tensor, view: Tensor) -> np.ndarray:
    """From a value for each row or element of `param`, pick those of the elements of `view`."""
    if view is param:
        return np.broadcast_to(values, tuple(param.shape)).copy()
    as_param, as_view = _overlay(param, view, _offset(backend, param, view), values.dtype)
    as_param[...] = values
    return as_view.copy()


def _index(backend: Backend, target: Tensor, where: Index) -> np.ndarray:
    """True at `target[where]`. The backend does the indexing, so its rules and errors apply.

    It does so on the CPU: on a GPU, an index out of range would take the process down with it.
    """
    shape = tuple(target.shape)
    if where is None:
        return np.ones(row_shape(shape), bool)
    if not isinstance(where, tuple):
        where = _on_host(backend, where, shape)
        mask = where.numpy() if isinstance(where, backend.tensor_type) else None
        if mask is not None and mask.dtype == bool and mask.shape in (shape, shape[:1]):
            return mask.reshape(shape if mask.ndim > 1 else row_shape(shape))
    parts = tuple(_on_host(backend, x) for x in where) if isinstance(where, tuple) else (where,)
    by_rows = bool(parts) and _picks_rows(parts[0]) and all(map(_is_everything, parts[1:]))
    chosen = np.zeros(row_shape(shape) if by_rows else shape, bool)
    try:
        backend.from_numpy(chosen)[parts if isinstance(where, tuple) else parts[0]] = True
    except IndexError as error:
        raise IndexError(
            f"{str(error).rstrip('.')}. `where` must be an index or a bool mask that works in "
            f"`tensor[where]`, and this tensor has shape {list(shape)}."
        ) from None
    return chosen


def _on_host(backend: Backend, index: Index, shape: Shape = ()) -> Index:
    """A list, a NumPy array or a tensor as a tensor on the CPU, so that all get the same checks."""
    if isinstance(index, backend.tensor_type):
        if index.is_floating_point():
            raise _not_an_index(str(index.dtype).removeprefix("torch."))
        array = sharding.whole(index).numpy(force=True)
    elif isinstance(index, np.ndarray) or (isinstance(index, list) and _holds_numbers(index)):
        array = np.array(index, order="C")
    else:
        return index
    if array.dtype.kind not in "biu" and array.size:
        raise _not_an_index(str(array.dtype))
    if array.dtype in (bool, np.uint8):  # torch takes either for a mask
        return backend.from_numpy(array.astype(bool, copy=False))
    fits = array.shape in (shape, shape[:1])
    if fits and array.size > 2 and array.min() >= 0 and array.max() <= 1:
        warn(
            "These zeros and ones are integers, so they select rows 0 and 1, as they do in "
            "`tensor[where]`. If they are meant as a mask, pass bools: `mask.bool()` for a "
            "tensor, `numpy.array(mask, bool)` for an array or a list."
        )
    elif isinstance(index, list) and array.ndim > 1:
        return index  # torch reads short nested lists as a tuple
    return backend.from_numpy(array.astype(np.int64, copy=False))


def _holds_numbers(items: list[object]) -> bool:
    return all(
        _holds_numbers(item) if isinstance(item, list) else isinstance(item, Real | np.bool_)
        for item in items
    )


def _not_an_index(dtype: str) -> IndexError:
    return IndexError(
        f"`where` must be an index or a bool mask, but this one holds {dtype}. "
        "To freeze where it is not zero, pass `mask != 0`."
    )


def _picks_rows(index: Index) -> bool:
    """Whether `index` is sure to apply to the first dimension alone."""
    return isinstance(index, int | slice | range) or getattr(index, "ndim", None) in (0, 1)


def _is_everything(index: Index) -> bool:
    return index is Ellipsis or (isinstance(index, slice) and index == slice(None))


def contains(backend: Backend, param: Tensor, view: Tensor) -> bool:
    """Whether every element of `view` is one of `param`."""
    if param.dtype != view.dtype or param.device != view.device or param.numel() == 0:
        return False
    (memory, start), (view_memory, view_start) = backend.address(param), backend.address(view)
    offset, remainder = divmod(view_start - start, param.element_size())
    (low, high), (view_low, view_high) = reach(param), reach(view)
    if memory != view_memory or remainder or offset + view_low < low or offset + view_high > high:
        return False
    if high - low + 1 == param.numel():
        return True
    as_param, as_view = _overlay(param, view, offset, bool)  # it might lie in the parameter's gaps
    as_param[...] = True
    return bool(as_view.all())


def _to_parameter(chosen: np.ndarray, view: Tensor, param: Tensor, offset: int) -> np.ndarray:
    """Turn a choice among the elements of `view` into the same choice among those of `param`."""
    rows = _whole_rows(view, param, offset)
    if rows is not None:
        by_row = chosen.reshape(len(rows), -1)
        if by_row.shape[1] == 1 or by_row.all():
            result = np.zeros(row_shape(param.shape), bool)
            result[rows[by_row[:, 0]]] = True
            return result
    as_param, as_view = _overlay(param, view, offset, bool)
    # Only ever write True: an expanded view names the same element more than once.
    np.copyto(as_view, True, where=chosen)
    return as_param.copy()


def _whole_rows(view: Tensor, param: Tensor, offset: int) -> np.ndarray | None:
    """The rows of `param` that make up `view`, if it is `param[i]` or `param[i:j:k]`."""
    if param.dim() == 0 or (step := param.stride(0)) == 0:
        return None
    row, axes = _axes(param)[1:], _axes(view)
    if axes != row and axes[1:] != row:
        return None
    count, stride = (1, 0) if axes == row else axes[0]
    starts = offset + stride * np.arange(count)
    rows = starts // step
    exact = (rows * step == starts) & (rows >= 0) & (rows < len(param))
    return rows if exact.all() else None


def _overlay(
    param: Tensor, view: Tensor, offset: int, dtype: DTypeLike
) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of zeros that share memory in just the way that `param` and `view` do."""
    low, high = reach(param)
    memory = np.zeros(high - low + 1, dtype)

    def like(tensor: Tensor, start: int) -> np.ndarray:
        strides = [stride * memory.itemsize for stride in tensor.stride()]
        return as_strided(memory[start - low :], tuple(tensor.shape), strides)

    return like(param, 0), like(view, offset)


def _offset(backend: Backend, param: Tensor, view: Tensor) -> int:
    """How many elements after the first of `param` the view begins."""
    return (backend.address(view)[1] - backend.address(param)[1]) // param.element_size()


def _axes(tensor: Tensor) -> list[tuple[int, int]]:
    return list(zip(tensor.shape, tensor.stride()))


def reach(tensor: Tensor) -> tuple[int, int]:
    """How far before and after its first element a tensor extends, in elements."""
    spans = [(size - 1) * stride for size, stride in _axes(tensor)]
    return sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)
