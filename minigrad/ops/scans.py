"""Operations that run along one dimension: running totals, differences and softmax."""

import numpy as np

from minigrad.autograd.node import Grad
from minigrad.autograd.op import Op
from minigrad.base import dtypes
from minigrad.base.fast_paths import has_fast_path
from minigrad.base.size import Shape, wrap_dim, wrap_dims
from minigrad.base.summation import add_up, sum_of_products
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import export_own, torch_api
from minigrad.ops.checks import require_float
from minigrad.ops.conversion import clone, to
from minigrad.ops.indexing import narrow
from minigrad.ops.joining import cat
from minigrad.ops.layers.padding import PAD
from minigrad.ops.pointwise import EXP
from minigrad.ops.rearranging import FLIP


def accumulated(input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    """`input` in the dtype that totals are kept in: the one asked for, or int64 for integers."""
    if dtype is None and input._array.dtype.kind == "f":
        return input
    return to(input, dtype or dtypes.int64)


def _shift(x: Grad, dim: int, by: int, fill: float) -> Grad:
    """Move the elements `by` places along `dim`: add a border at one end, and cut the other."""
    return PAD(x, borders=[(by, -by) if d == dim else (0, 0) for d in range(x.ndim)], value=fill)


def _product_before(x: Grad, dim: int) -> Grad:
    return _shift(CUMPROD(x, dim=dim), dim, by=1, fill=1)


def product_of_others(x: Grad, dim: int) -> Grad:
    """The slope of a product. `product / x` would fail at a zero."""
    after = FLIP(_product_before(FLIP(x, dims=dim), dim), dims=dim)
    return _product_before(x, dim) * after


def _cumprod_slope(g: Grad, x: Grad, dim: int) -> Grad:
    # total[i] = g[i] + x[i+1] * total[i+1], solved by doubling the reach, without dividing.
    total = g
    factor = _shift(x, dim, by=-1, fill=0)
    reach = 1
    while reach < x.shape[dim]:
        total = total + factor * _shift(total, dim, by=-reach, fill=0)
        factor = factor * _shift(factor, dim, by=-reach, fill=0)
        reach *= 2
    return _product_before(x, dim) * total


def _running(x: np.ndarray, dim: int, ufunc: np.ufunc) -> np.ndarray:
    wide = np.float64 if x.dtype.kind == "f" else x.dtype  # torch keeps running totals in double
    return ufunc.accumulate(x, dim, wide).astype(x.dtype)


CUMSUM: Op = Op(
    "CumsumBackward0",
    lambda x, dim: _running(x, dim, np.add),
    x=lambda g, dim: FLIP(CUMSUM(FLIP(g, dims=dim), dim=dim), dims=dim),
)
CUMPROD: Op = Op("CumprodBackward0", lambda x, dim: _running(x, dim, np.multiply), x=_cumprod_slope)


def _scan(op: Op, input: Tensor, dim: int, dtype: dtypes.dtype | None) -> Tensor:
    dims = wrap_dims(dim, input._array.ndim)
    input = accumulated(input, dtype)
    return op(input, dim=dims[0]) if dims else clone(input)


@torch_api
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running sum along `dim`."""
    return _scan(CUMSUM, input, dim, dtype)


@torch_api
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running product along `dim`."""
    return _scan(CUMPROD, input, dim, dtype)


@torch_api
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each element minus the one before it along `dim`, `n` times over."""
    if n < 0 or not input._array.ndim:
        raise RuntimeError("diff needs a tensor with a dimension, and an order n of 0 or more")
    if n and (prepend is not None or append is not None):
        input = cat([part for part in (prepend, input, append) if part is not None], dim)
    for _ in range(min(n, input.size(dim))):
        length = input.size(dim) - 1
        later, earlier = narrow(input, dim, 1, length), narrow(input, dim, 0, length)
        input = later ^ earlier if input.dtype is dtypes.bool_ else later - earlier
    return input


def _below_maximum(x: np.ndarray, dims: Shape) -> np.ndarray:
    """Subtracting the maximum changes no softmax, and keeps `exp` from overflowing."""
    return x - np.maximum.reduce(x, dims, keepdims=True, initial=-np.inf)


@has_fast_path
def _softmax(x: np.ndarray, dims: Shape) -> np.ndarray:
    weights = np.exp(_below_maximum(x, dims))
    weights /= sum_of_products(dims, weights)
    return weights


@has_fast_path
def _log_softmax(x: np.ndarray, dims: Shape) -> np.ndarray:
    shifted = _below_maximum(x, dims)
    return shifted - np.log(add_up(np.exp(shifted), dims, keepdims=True))


SOFTMAX = Op(
    "SoftmaxBackward0", _softmax, x=lambda g, out, dims: out * (g - sum_of_products(dims, g, out))
)
LOG_SOFTMAX = Op(
    "LogSoftmaxBackward0",
    _log_softmax,
    x=lambda g, out, dims: g - EXP(out) * add_up(g, dims, keepdims=True),
)


def _normalize(op: Op, input: Tensor, dim: int, dtype: dtypes.dtype | None) -> Tensor:
    input = input if dtype is None else to(input, dtype)
    dims = wrap_dims(wrap_dim(dim, input._array.ndim), input._array.ndim)
    return op(require_float("softmax", input), dims=dims)


@torch_api
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    return _normalize(SOFTMAX, input, dim, dtype)


@torch_api
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """`log(softmax(input))`, without its rounding trouble."""
    return _normalize(LOG_SOFTMAX, input, dim, dtype)


export_own(globals(), only_torch_api=True)
