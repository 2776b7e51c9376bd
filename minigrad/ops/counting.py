"""Counting values, and looking them up. None of these has a gradient."""

import math
from typing import Any, NamedTuple

import numpy as np

from minigrad.autograd.tensor_base import array_of, wrap
from minigrad.base.errors import unsupported
from minigrad.ops.annotations import Operand, Tensor
from minigrad.ops.arguments import export_own, torch_api
from minigrad.ops.checks import require_float, require_tensors
from minigrad.ops.promotion import promote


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
    if not isinstance(found, tuple):
        return wrap(found)
    return wrap(found[0]), *(wrap(np.asarray(each, np.int64)) for each in found[1:])


@torch_api
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or the sum of the weights of its occurrences."""
    array = input._array
    if array.ndim != 1 or array.dtype.kind not in "iu" or (array < 0).any():
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if weights is None:
        return wrap(np.asarray(np.bincount(array, minlength=minlength), np.int64))
    if weights.requires_grad:
        raise unsupported("gradients through bincount")
    totals = np.bincount(array, weights._array, minlength)
    return wrap(totals.astype(np.float32) if weights._array.dtype == np.float32 else totals)


@torch_api
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """How many elements fall in each of `bins` equal parts of [min, max], by default all values."""
    values = require_float("histc", input)._array.reshape(-1)
    if min == max and values.size:
        min, max = values.min(), values.max()
    if min == max:
        min, max = min - 1, max + 1
    if not (bins > 0 and -math.inf < min < max < math.inf):
        raise RuntimeError(f"histc: the range [{min}, {max}] must be finite, and bins must be > 0")
    inside = values[(values >= min) & (values <= max)]
    places = ((inside - min) * bins / (max - min)).astype(np.int64).clip(max=bins - 1)
    return wrap(np.bincount(places, minlength=bins).astype(values.dtype))


class Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Tensor

    def __repr__(self) -> str:
        return f"torch.return_types.histogram(\nhist={self.hist!r},\nbin_edges={self.bin_edges!r})"


@torch_api
def histogram(
    input: Tensor,
    bins: Tensor | int = 100,
    *,
    range: tuple[float, float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """The counts in each bin, and the edges. `bins` is their number, or the edges themselves."""
    values = require_float("histogram", input)._array
    try:
        found = np.histogram(values, array_of(bins), range, density, array_of(weight))
    except ValueError as error:
        raise RuntimeError(f"histogram: {error}") from None
    return Histogram(*(wrap(array.astype(values.dtype)) for array in found))


def _in_one_dtype(*operands: Operand) -> list[np.ndarray]:
    """The operands as arrays that can be compared: beside float32, 0.1 is rounded to float32."""
    values = [array_of(operand) for operand in promote(operands)]
    return [np.asarray(value, np.result_type(*values)) for value in values]


@torch_api
def isin(
    elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """Which of `elements` occur among `test_elements`."""
    wanted, known = _in_one_dtype(elements, test_elements)
    return wrap(np.asarray(np.isin(wanted, known, assume_unique, invert)))


@torch_api
def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted sequence: before its equals or, `right`, after."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(
            "searchsorted(): side can only be 'left' or 'right', agreeing with right"
        )
    require_tensors("searchsorted", sorted_sequence=sorted_sequence)
    rows, values = _in_one_dtype(sorted_sequence, input)
    rows = rows if sorter is None else np.take_along_axis(rows, sorter._array, -1)
    batch = rows.shape[:-1]
    if not rows.ndim or (batch and values.shape[:-1] != batch):
        raise RuntimeError(
            "searchsorted(): give one sorted sequence, or one for each row of values"
        )
    places = np.empty(values.shape, np.int32 if out_int32 else np.int64)
    for at in np.ndindex(batch):
        places[at] = rows[at].searchsorted(
            values[at], "right" if right or side == "right" else "left"
        )
    return wrap(places)


@torch_api
def bucketize(
    input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """Which interval between the sorted `boundaries` each value falls in."""
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


export_own(globals(), only_torch_api=True)
