"""Factories: `zeros`, `arange`, `eye` and the rest, with their `_like` and `new_` forms.

Each takes the keywords in `Options`, of which `dtype` and `requires_grad` matter most.
"""

from __future__ import annotations  # keeps `Unpack[Options]` readable in `help`

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from minigrad.autograd.tensor_base import TensorBase
from minigrad.base.errors import warn
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import number
from minigrad.ops.conversion import fitted
from minigrad.ops.layout import allocate_like
from minigrad.ops.promotion import dtype_for
from minigrad.tensors.arguments import (
    Options,
    Request,
    read_array,
    read_integer,
    read_shape,
    read_size,
)
from minigrad.tensors.from_data import as_tensor, asarray, from_numpy, tensor

__all__ = [
    "arange",
    "as_tensor",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_numpy",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "scalar_tensor",
    "tensor",
    "tril_indices",
    "triu_indices",
    "zeros",
    "zeros_like",
]


def zeros(*shape: Any, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of zeros: `zeros(2, 3)` or `zeros((2, 3), dtype=float64, requires_grad=True)`."""
    request = Request(**options)
    return request.deliver(np.zeros(read_shape(shape, size), request.dtype))


def ones(*shape: Any, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of ones. Takes the arguments of `zeros`."""
    request = Request(**options)
    return request.deliver(np.ones(read_shape(shape, size), request.dtype))


def empty(
    *shape: Any,
    size: Sequence[int] | None = None,
    memory_format: Any = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor to be filled in later. It holds zeros here, but leftover memory in PyTorch."""
    request = Request(**options)
    array = np.zeros(read_shape(shape, size), request.dtype)
    if memory_format is not None:
        array = allocate_like(array, request.dtype, memory_format)
    return request.deliver(array)


def full(size: Sequence[int], fill_value: Any, **options: Unpack[Options]) -> Tensor:
    """A tensor filled with one number, whose type decides the dtype: `full((2, 3), 0.5)`."""
    value = number(fill_value, "fill_value")
    request = Request(dtype_for(value), **options)
    return request.deliver(np.full(read_size(size), fitted(value, request.dtype)))


def scalar_tensor(s: Any, **options: Unpack[Options]) -> Tensor:
    """A 0-d tensor that holds the number `s`, in the default dtype even if `s` is an int."""
    request = Request(**options)
    return request.deliver(fitted(number(s, "s"), request.dtype))


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """An n by m matrix (square by default) with ones on the diagonal and zeros elsewhere."""
    request = Request(**options)
    rows, columns = read_shape((n, n if m is None else m))
    return request.deliver(np.eye(rows, columns, dtype=request.dtype))


def arange(start: Any = None, end: Any = None, step: Any = 1, **options: Unpack[Options]) -> Tensor:
    """The numbers from `start` (0 by default) up to but not including `end`, `step` apart.

    The dtype is int64 if all three are integers, and the default dtype otherwise.
    """
    if end is None:
        start, end = 0, start
    start = 0 if start is None else number(start, "start")
    end, step = number(end, "end"), number(step, "step")
    whole = isinstance(start + end + step, int)
    request = Request(dtype_for(0 if whole else 0.0), **options)
    _refuse_bool("arange", request.dtype)
    if step == 0:
        raise RuntimeError("step must be nonzero")
    if not math.isfinite(start) or not math.isfinite(end):
        raise RuntimeError(f"unsupported range: {start} -> {end}")
    if not (end - start) * step >= 0:
        raise RuntimeError(
            "upper bound and lower bound inconsistent with step sign: "
            f"steps of {step} never lead from {start} to {end}."
        )
    if request.dtype == np.int64:
        start, end, step = int(start), int(end), int(step)
        if step == 0:
            raise ValueError("step must be nonzero, and this one rounds to 0 in int64")
        count = len(range(start, end, step))
    else:
        count = math.ceil((end - start) / step)
    kind = float if request.dtype.kind == "f" else int
    return request.deliver(kind(start) + kind(step) * np.arange(count))


def inclusive_range(start: Any, end: Any, step: Any = 1, **options: Unpack[Options]) -> Tensor:
    """`torch.range`: an older `arange` that includes `end`, and gives floats."""
    warn("torch.range is deprecated, because it includes its end: use arange.")
    request = Request(**options)
    start, end, step = number(start, "start"), number(end, "end"), number(step, "step")
    if step == 0 or (end - start) * step < 0:
        raise RuntimeError("upper bound and lower bound inconsistent with step sign")
    return request.deliver(start + step * np.arange(int((end - start) / step) + 1))


def tril_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows, and below them the columns, of the elements that `tril` keeps."""
    return Request(dtype_for(0), **options).deliver(np.array(np.tril_indices(row, offset, col)))


def triu_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows, and below them the columns, of the elements that `triu` keeps."""
    return Request(dtype_for(0), **options).deliver(np.array(np.triu_indices(row, offset, col)))


def linspace(start: Any, end: Any, steps: int, **options: Unpack[Options]) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    request = Request(**options)
    _refuse_bool("linspace", request.dtype)
    first, last = _endpoints(start, end, request.dtype)
    precision = request.dtype.type if request.dtype.kind == "f" else np.float64
    return request.deliver(_evenly_spaced(precision(first), precision(last), steps))


def logspace(
    start: Any, end: Any, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """`steps` numbers from `base ** start` to `base ** end`, with evenly spaced exponents."""
    request = Request(**options)
    _refuse_bool("logspace", request.dtype)
    first, last = _endpoints(start, end, request.dtype)
    exponents = _evenly_spaced(np.float64(first), np.float64(last), steps)
    with np.errstate(all="ignore"):
        return request.deliver(float(base) ** exponents)


def _refuse_bool(name: str, dtype: np.dtype) -> None:
    if dtype.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for 'Bool'. Use a numeric dtype.")


def _endpoints(start: Any, end: Any, dtype: np.dtype) -> tuple[float, float]:
    """The two ends of a range, rounded to `dtype`. Either may be a 0-d tensor in a graph."""

    def rounded(value: Any, name: str) -> float:
        value = number(value.detach() if isinstance(value, TensorBase) else value, name)
        return fitted(value, dtype).item()

    return rounded(start, "start"), rounded(end, "end")


@np.errstate(all="ignore")
def _evenly_spaced(first: np.floating, last: np.floating, steps: int) -> np.ndarray:
    """Count the first half up from `first` and the second down from `last`, to hit both exactly."""
    steps = read_integer(steps, "steps")
    if steps < 0:
        raise RuntimeError(f"number of steps must be non-negative, but is {steps}")
    if steps == 1:
        return np.array([first])
    step = float((last - first) / (steps - 1))
    index = np.arange(steps)
    return np.where(index < steps // 2, first + step * index, last - step * index[::-1])


def full_like(
    input: Tensor, fill_value: Any, *, memory_format: Any = None, **options: Unpack[Options]
) -> Tensor:
    """A tensor filled with one number, with the shape and (by default) the dtype of `input`."""
    model = read_array(input)
    request = Request(model.dtype, **options)
    array = allocate_like(model, request.dtype, memory_format)
    array.fill(fitted(number(fill_value, "fill_value"), request.dtype))
    return request.deliver(array)


def zeros_like(input: Tensor, *, memory_format: Any = None, **options: Unpack[Options]) -> Tensor:
    """Zeros with the shape and (by default) the dtype of `input`."""
    model = read_array(input)
    request = Request(model.dtype, **options)
    return request.deliver(allocate_like(model, request.dtype, memory_format))


def ones_like(input: Tensor, *, memory_format: Any = None, **options: Unpack[Options]) -> Tensor:
    """Ones with the shape and (by default) the dtype of `input`."""
    return full_like(input, 1, memory_format=memory_format, **options)


def empty_like(input: Tensor, *, memory_format: Any = None, **options: Unpack[Options]) -> Tensor:
    """A tensor to be filled in later, with the shape and (by default) the dtype of `input`."""
    return zeros_like(input, memory_format=memory_format, **options)


def new_tensor(self: Tensor, data: Any, *, dtype: Any = None, **options: Any) -> Tensor:
    """Like `tensor(data)`, with this tensor's dtype by default."""
    return tensor(data, dtype=self.dtype if dtype is None else dtype, **options)


def new_zeros(
    self: Tensor, *shape: Any, size: Sequence[int] | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `zeros(size)`, with this tensor's dtype by default."""
    return new_full(self, read_shape(shape, size), 0, **options)


def new_ones(
    self: Tensor, *shape: Any, size: Sequence[int] | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `ones(size)`, with this tensor's dtype by default."""
    return new_full(self, read_shape(shape, size), 1, **options)


def new_empty(
    self: Tensor, *shape: Any, size: Sequence[int] | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `empty(size)`, with this tensor's dtype by default."""
    return new_zeros(self, *shape, size=size, **options)


def new_full(
    self: Tensor, size: Sequence[int], fill_value: Any, **options: Unpack[Options]
) -> Tensor:
    """Like `full(size, fill_value)`, with this tensor's dtype by default."""
    if options.get("dtype") is None:
        options["dtype"] = self.dtype
    return full(size, fill_value, **options)
