"""The norms of `torch.linalg`. Its solvers and decompositions are outside minigrad's scope."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minigrad.base.errors import missing, unsupported
from minigrad.base.size import Dims
from minigrad.ops import reductions
from minigrad.ops.arguments import torch_api
from minigrad.ops.products import matmul

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = ["matmul", "norm", "vector_norm"]


@torch_api
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """The `ord`-norm of the elements along `dim`, taken as one vector."""
    return reductions.norm(x, ord, dim, keepdim, dtype=dtype)


@torch_api
def norm(
    input: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """A vector norm, or the Frobenius norm of a matrix."""
    if ord not in (None, "fro") and len(reductions.reduced_dims(input, dim)) > 1:
        raise unsupported(f"the matrix norm linalg.norm(ord={ord!r})")
    return reductions.norm(input, ord, dim, keepdim, dtype=dtype)


def __getattr__(name: str) -> Any:
    raise missing("torch.linalg", name)
