"""Operations that boil dimensions down to one value.

Their formulas share a step: `unreduce` gives the gradient its lost dimensions back, with size 1,
so that it broadcasts against the input.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.op import Op, no_slope
from minigrad.autograd.tensor_base import array_of, wrap
from minigrad.base import dtypes
from minigrad.base.errors import unsupported, warn
from minigrad.base.size import Dims, Shape, wrap_dim, wrap_dims
from minigrad.ops.arguments import require_floats, torch_api
from minigrad.ops.conversion import to
from minigrad.ops.pointwise import ABS, EXP, SIGN
from minigrad.ops.promotion import floats
from minigrad.ops.scans import accumulated, product_of_others
from minigrad.ops.selection import choose
from minigrad.ops.shape import EXPAND

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = ["all", "any", "count_nonzero", "logsumexp", "mean", "norm", "prod", "std", "sum", "var"]


def reduced_dims(input: Tensor, dim: Dims) -> Shape:
    """The dimensions that `dim` names. None, or an empty list, names them all."""
    ndim = input._array.ndim
    return (() if dim is None else wrap_dims(dim, ndim)) or tuple(range(ndim))


def unreduce(g: Any, axis: Shape, shape: Shape) -> Any:
    return g.reshape([1 if dim in axis else size for dim, size in enumerate(shape)])


def _count(axis: Shape, shape: Shape) -> int:
    return math.prod(shape[dim] for dim in axis)


SUM = Op(
    "SumBackward1",
    lambda x, axis, keepdims: np.add.reduce(x, axis, x.dtype, keepdims=keepdims),
    x=lambda g, axis, x_shape: EXPAND(unreduce(g, axis, x_shape), shape=x_shape),
)
SUM_ALL = SUM.named("SumBackward0")


@torch_api
def sum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Add up over `dim`, or over everything."""
    op = SUM_ALL if dim is None else SUM
    return op(accumulated(input, dtype), axis=reduced_dims(input, dim), keepdims=keepdim)


MEAN = Op(
    "MeanBackward1",
    lambda x, axis, keepdims: np.add.reduce(x, axis, keepdims=keepdims) / _count(axis, x.shape),
    x=lambda g, axis, x_shape: (
        EXPAND(unreduce(g, axis, x_shape), shape=x_shape) / _count(axis, x_shape)
    ),
)
MEAN_ALL = MEAN.named("MeanBackward0")


@torch_api
def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The average over `dim`, or over everything."""
    input = input if dtype is None else to(input, dtype)
    if input._array.dtype.kind != "f":
        raise RuntimeError(
            f"mean(): could not infer output dtype: the average of {input.dtype} values is not "
            "one itself. Call float() first."
        )
    op = MEAN_ALL if dim is None else MEAN
    return op(input, axis=reduced_dims(input, dim), keepdims=keepdim)


def _prod_slope(g: Any, x: Any, out: Any, axis: Shape) -> Any:
    if np.all(array_of(x)):
        return unreduce(g * out, axis, x.shape) / x
    if len(axis) == 1:
        return unreduce(g, axis, x.shape) * product_of_others(x, axis[0])
    return g * product_of_others(x.reshape(-1), 0).reshape(x.shape)


PROD = Op(
    "ProdBackward1",
    lambda x, axis, keepdims: np.multiply.reduce(x, axis, x.dtype, keepdims=keepdims),
    x=_prod_slope,
)
PROD_ALL = PROD.named("ProdBackward0")


@torch_api
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Multiply over `dim`, or over everything."""
    op, dim = (PROD_ALL, None) if dim is None else (PROD, wrap_dim(dim, input._array.ndim))
    return op(accumulated(input, dtype), axis=reduced_dims(input, dim), keepdims=keepdim)


def _centered(x: Any, axis: Shape) -> Any:
    return x - MEAN(x, axis=axis, keepdims=True)


def _variance(x: np.ndarray, axis: Shape, keepdims: bool, divisor: float) -> np.ndarray:
    deviations = _centered(x.astype(np.float64), axis)
    return (np.add.reduce(deviations * deviations, axis, keepdims=keepdims) / divisor).astype(
        x.dtype
    )


def _variance_slope(g: Any, x: Any, axis: Shape, divisor: float) -> Any:
    return unreduce(g, axis, x.shape) * _centered(x, axis) * 2 / divisor


VAR = Op("VarBackward0", _variance, x=_variance_slope)
STD = Op(
    "StdBackward0",
    lambda x, **options: np.sqrt(_variance(x, **options)),
    x=lambda g, x, out, axis, divisor: _variance_slope(
        choose(out == 0, 0, g / (2 * out)), x, axis, divisor
    ),
)


def _spread(
    op: Op, input: Tensor, dim: Any, unbiased: bool | None, keepdim: bool, correction: float | None
) -> Tensor:
    require_floats("std and var", input)
    if isinstance(dim, bool):  # var(x, False)
        dim, unbiased = None, dim
    if correction is None:
        correction = 0 if unbiased is False else 1
    axis = reduced_dims(input, dim)
    divisor = max(_count(axis, input._array.shape) - correction, 0)
    if divisor == 0:
        warn("degrees of freedom is <= 0: there are too few values to estimate their spread.")
    return op(input, axis=axis, keepdims=keepdim, divisor=divisor)


@torch_api
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance. It divides by `n - correction`, which is `n - 1` unless told otherwise."""
    return _spread(VAR, input, dim, unbiased, keepdim, correction)


@torch_api
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The standard deviation: the square root of `var`."""
    return _spread(STD, input, dim, unbiased, keepdim, correction)


def share_among_ties(g: Any, x: Any, out: Any, axis: Shape) -> Any:
    """The slope of a maximum or minimum: the elements that reach it share the gradient."""
    values, extreme = array_of(x), unreduce(array_of(out), axis, x.shape)
    reached = ((values == extreme) | np.isnan(values)).astype(values.dtype)
    return unreduce(g, axis, x.shape) / reached.sum(axis, keepdims=True) * reached


def _norm(x: np.ndarray, p: float, axis: Shape, keepdims: bool) -> np.ndarray:
    if math.isinf(p):
        return (np.max if p > 0 else np.min)(np.abs(x), axis, keepdims=keepdims)
    if p == 0:
        return np.add.reduce(x != 0, axis, x.dtype, keepdims=keepdims)
    return np.add.reduce(np.abs(x) ** p, axis, keepdims=keepdims) ** (1 / p)


def _norm_slope(g: Any, x: Any, out: Any, p: float, axis: Shape) -> Any:
    if p == 0:
        return no_slope(x)
    if math.isinf(p):
        return SIGN(x) * share_among_ties(g, ABS(x), out, axis)
    g, out = unreduce(g, axis, x.shape), unreduce(out, axis, x.shape)
    if p == 1:
        return g * SIGN(x)
    if p == 2:
        return g * choose(out == 0, 0, x / out)
    return g * choose((x == 0) | (out == 0), 0, SIGN(x) * (ABS(x) / out) ** (p - 1))


NORM = Op("LinalgVectorNormBackward0", _norm, x=_norm_slope)


@torch_api
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """The p-norm, by default the Euclidean length. Its slope at zero is taken as 0."""
    if isinstance(p, str) and p != "fro":
        raise unsupported(f"norm(p={p!r})")
    input = input if dtype is None else to(input, dtype)
    require_floats("norm", input)
    p, axis = 2 if p is None or isinstance(p, str) else p, reduced_dims(input, dim)
    if _count(axis, input._array.shape) == 0 and (p < 0 or math.isinf(p)):
        raise RuntimeError(f"cannot compute the {p} norm on an empty tensor")
    return NORM(input, p=p, axis=axis, keepdims=keepdim)


def _logsumexp(x: np.ndarray, axis: Shape, keepdims: bool) -> np.ndarray:
    peak = np.maximum.reduce(x, axis, keepdims=True, initial=-np.inf)
    peak = np.where(np.isinf(peak), 0, peak)
    result = np.log(np.add.reduce(np.exp(x - peak), axis, keepdims=True)) + peak
    return result if keepdims else result.squeeze(axis)


LOGSUMEXP = Op(
    "LogsumexpBackward0",
    _logsumexp,
    x=lambda g, x, out, axis: unreduce(g, axis, x.shape) * EXP(x - unreduce(out, axis, x.shape)),
)


@torch_api
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(input)))`, without overflow."""
    return LOGSUMEXP(floats(input), axis=reduced_dims(input, dim), keepdims=keepdim)


def _truth(ufunc: np.ufunc, input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    array = input._array
    axis = None if dim is None else wrap_dims(dim, array.ndim)  # here an empty list names none
    answer = ufunc.reduce(array != 0, axis, keepdims=keepdim)
    return wrap(np.array(answer, np.uint8 if array.dtype == np.uint8 else bool, order="C"))


@torch_api
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether every element is nonzero."""
    return _truth(np.logical_and, input, dim, keepdim)


@torch_api
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether some element is nonzero."""
    return _truth(np.logical_or, input, dim, keepdim)


@torch_api
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements are nonzero."""
    return sum(wrap(np.asarray(input._array != 0)), dim)
