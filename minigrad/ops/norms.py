"""Lengths and distances."""

import math
from typing import Any

import numpy as np

from minigrad.autograd.op import Op, no_slope
from minigrad.autograd.tensor_base import array_of
from minigrad.base import dtypes
from minigrad.base.size import Dims, Shape
from minigrad.base.summation import add_up
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import torch_api
from minigrad.ops.checks import require_dtype, type_name
from minigrad.ops.conversion import to
from minigrad.ops.joining import stack
from minigrad.ops.pointwise import ABS, SIGN
from minigrad.ops.reductions import count_of, reduced_dims, share_among_ties, unreduce
from minigrad.ops.selection import choose

__all__ = ["cdist", "dist", "norm"]


def _norm(x: Any, p: float, axis: Shape, keepdims: bool) -> np.ndarray:
    if math.isinf(p):
        return (np.max if p > 0 else np.min)(np.abs(x), axis, keepdims=keepdims)
    if p == 0:
        return add_up((x != 0).astype(x.dtype), axis, keepdims)
    if p == 2:
        return np.sqrt(add_up(x * x, axis, keepdims))
    return add_up(np.abs(x) ** p, axis, keepdims) ** (1 / p)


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
    share = ABS(x) / choose(out == 0, 1, out)
    return g * choose((x == 0) | (out == 0), 0, SIGN(x) * share ** (p - 1))


NORM = Op("LinalgVectorNormBackward0", _norm, x=_norm_slope)


def _nuclear_slope(g: Any, x: Any) -> Any:
    """For x = U S V', the slope is U V'. This iteration pushes every singular value up to 1.

    It uses only products, so that unlike an SVD it can be differentiated again as it stands.
    """
    length = np.linalg.norm(array_of(x), axis=(-2, -1), keepdims=True)
    x = x / np.where(length == 0, 1, length)
    for _ in range(np.finfo(length.dtype).nmant + 10):
        x = 1.5 * x - 0.5 * x @ (x.mT @ x)
    return g[..., None, None] * x


NUCLEAR_NORM = Op("NuclearNormBackward0", lambda x: np.linalg.svdvals(x).sum(-1), x=_nuclear_slope)


def _nuclear_norm(input: Tensor, axis: Shape, keepdim: bool) -> Tensor:
    if len(axis) != 2:
        raise RuntimeError("the nuclear norm is a matrix norm: it needs exactly two dimensions")
    total = NUCLEAR_NORM(input.movedim(axis, (-2, -1)))
    return unreduce(total, axis, input.shape) if keepdim else total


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
    if isinstance(p, str) and p not in ("fro", "nuc"):
        raise RuntimeError(f"norm: p must be a number, 'fro' or 'nuc', not {p!r}")
    input = input if dtype is None else to(input, dtype)
    if input._array.dtype.kind != "f":
        raise RuntimeError(
            "linalg.vector_norm: Expected a floating point or complex tensor as input. "
            f"Got {type_name(input)}. Call float() first."
        )
    axis = reduced_dims(input, dim)
    if isinstance(p, str) and p == "nuc":
        return _nuclear_norm(input, axis, keepdim)
    p = 2.0 if p is None or isinstance(p, str) else float(p)
    if count_of(axis, input._array.shape) == 0 and (p < 0 or math.isinf(p)):
        raise RuntimeError(f"cannot compute the {p} norm on an empty tensor")
    return NORM(input, p=p, axis=axis, keepdims=keepdim)


@torch_api
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """`norm(input - other, p)`."""
    return norm(input - other, p)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str | None = None) -> Tensor:
    """The distance from each row of `x1` to each row of `x2`.

    It always takes the differences: `compute_mode` only allows torch a less exact shortcut.
    """
    require_dtype(x1, x2)
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError("cdist needs two matrices with the same number of columns")
    # A row at a time, so that all the differences are never in memory together.
    rows = [norm(row.unsqueeze(-2) - x2, p, -1) for row in x1.unbind(-2)]
    return stack(rows, -2) if rows else norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)
