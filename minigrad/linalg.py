"""The everyday part of `torch.linalg`. Its decompositions are outside minigrad's scope."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from minigrad.base.errors import missing, unsupported
from minigrad.base.size import Dims
from minigrad.ops import matrices, norms
from minigrad.ops.arguments import torch_api
from minigrad.ops.matrices import LinAlgError, det, matrix_power, solve
from minigrad.ops.matrices import inverse as inv
from minigrad.ops.products import matmul
from minigrad.ops.reductions import reduced_dims

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = [
    "LinAlgError",
    "cross",
    "det",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "norm",
    "solve",
    "vector_norm",
]


@torch_api
def vector_norm(
    input: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """The `ord`-norm of the elements along `dim`, taken as one vector."""
    return norms.norm(input, ord, dim, keepdim, dtype=dtype)


@torch_api
def matrix_norm(
    input: Tensor,
    ord: Any = "fro",
    dim: Dims = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Any = None,
) -> Tensor:
    """The Frobenius or nuclear norm, or the extreme column sum (1, -1) or row sum (inf, -inf)."""
    dims = reduced_dims(input, dim)
    if len(dims) != 2:
        raise RuntimeError("linalg.matrix_norm needs exactly two dimensions")
    if isinstance(ord, str):
        return norms.norm(input, ord, dims, keepdim, dtype=dtype)
    if abs(ord) not in (1, math.inf):
        raise unsupported(f"the matrix norm with ord={ord!r}")
    summed, compared = dims if abs(ord) == 1 else dims[::-1]
    sums = norms.norm(input, 1, summed, True, dtype=dtype)
    extreme = sums.amax(compared, True) if ord > 0 else sums.amin(compared, True)
    return extreme if keepdim else extreme.squeeze(dims)


@torch_api
def norm(
    input: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """`matrix_norm` if `ord` is given and there are two dimensions, and otherwise `vector_norm`."""
    if ord is not None and len(reduced_dims(input, dim)) > 1:
        return matrix_norm(input, ord, dim, keepdim, dtype=dtype)
    return norms.norm(input, ord, dim, keepdim, dtype=dtype)


@torch_api
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross product of 3-vectors along `dim`."""
    return matrices.cross(input, other, dim)


def __getattr__(name: str) -> Any:
    raise missing("torch.linalg", name)
