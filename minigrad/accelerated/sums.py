"""The sums that training needs most: along short rows, and down the columns of a matrix."""

import functools
import math

import numpy as np

from minigrad.accelerated.switch import fast_path_for
from minigrad.autograd import firing
from minigrad.autograd.node import Grad
from minigrad.base import summation
from minigrad.base.size import Shape
from minigrad.base.summation import FEW

# `einsum` and BLAS keep several running totals side by side. These sizes keep each of them short.
LONGEST_ROW = 256
MOST_ROWS = 64
FEWEST_ELEMENTS = 4096  # on fewer, calling `einsum` costs more than it saves

_ones = functools.lru_cache(maxsize=64)(np.ones)


@fast_path_for(summation.add_up)
def add_up(x: Grad, axes: Shape | None = None, keepdims: bool = False) -> Grad:
    if not _is_dense(x):
        return NotImplemented
    if x.size < FEWEST_ELEMENTS and axes in (None, (x.ndim - 1,)):  # NumPy sums these accurately
        return np.add.reduce(x, axes, keepdims=keepdims)  # type: ignore[call-overload]
    if not axes or x.size <= FEW:
        return NotImplemented
    if _has_short_rows(x, axes):
        sums = np.einsum("...i->...", x)
        return sums[..., None] if keepdims else sums
    leading = 0  # how many of the first axes are added up
    while leading in axes:
        leading += 1
    rows = math.prod(x.shape[:leading])
    if rows in (1, x.size):
        return NotImplemented
    sums = _add_rows(x.reshape(rows, -1)).reshape((1,) * leading + x.shape[leading:])
    if len(axes) > leading and any(sums.shape[axis] != 1 for axis in axes):
        return summation.add_up(sums, axes, keepdims)
    return sums if keepdims else sums.squeeze(axes)


@fast_path_for(summation.sum_of_products)
def sum_of_products(axes: Shape, x: Grad, y: Grad = None) -> Grad:
    if not (_is_dense(x) and _is_dense(y) and _has_short_rows(x, axes)):
        return NotImplemented
    return np.einsum("...i,...i->...", x, y)[..., None]  # this multiplies as it adds


def _is_dense(x: Grad) -> bool:
    return type(x) is np.ndarray and x.flags.c_contiguous and x.dtype.kind == "f"


def _has_short_rows(x: np.ndarray, axes: Shape) -> bool:
    """Whether the sum is along many short rows. `einsum` is quick on those, and `sum` is not."""
    return x.size >= FEWEST_ELEMENTS and axes == (x.ndim - 1,) and x.shape[-1] <= LONGEST_ROW


@fast_path_for(firing.unbroadcast)
def bias_gradient(grad: Grad, shape: Shape) -> Grad:
    if type(grad) is not np.ndarray or grad.ndim != 2 or len(grad) > MOST_ROWS:
        return NotImplemented
    row = grad.shape[1:]
    return _add_rows(grad).reshape(shape) if shape in (row, (1, *row)) else NotImplemented


def _add_rows(rows: np.ndarray) -> np.ndarray:
    """`add_up(rows, (0,))`, as products with ones, so that it is BLAS that adds up."""
    while len(rows) > MOST_ROWS:
        groups, spare = divmod(len(rows), FEW)
        sums = _ones(FEW, rows.dtype).dot(rows[spare:].reshape(FEW, groups * rows.shape[1]))
        sums = sums.reshape(groups, rows.shape[1])
        if spare:
            sums[0] += _ones(spare, rows.dtype).dot(rows[:spare])
        rows = sums
    return _ones(len(rows), rows.dtype).dot(rows)
