"""Copies that repeat, reverse or blank elements, and diagonals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.elements import INDEX, INDEX_PUT, Key, spread
from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import array_of
from minigrad.autograd.views import ViewOp
from minigrad.base.size import Dims, Shape, as_shape, wrap_dim, wrap_dims
from minigrad.ops.arguments import torch_api
from minigrad.ops.indexing import along
from minigrad.ops.shape import PERMUTE, broadcast_tensors, reshape

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = [
    "diag",
    "diagonal",
    "flip",
    "meshgrid",
    "repeat_interleave",
    "roll",
    "tile",
    "trace",
    "tril",
    "triu",
]


def _sum_the_copies(g: Any, times: Shape, x_shape: Shape) -> Any:
    shape = (1,) * (len(times) - len(x_shape)) + x_shape
    interleaved = [size for pair in zip(times, shape) for size in pair]
    return g.reshape(interleaved).sum(axis=tuple(range(0, len(interleaved), 2))).reshape(x_shape)


REPEAT = Op("RepeatBackward0", lambda x, times: np.tile(x, times), x=_sum_the_copies)


def repeat(input: Tensor, *sizes: Any, repeats: Sequence[int] | None = None) -> Tensor:
    """Copy the whole tensor so many times along each dimension."""
    times = as_shape(sizes if repeats is None else [repeats])
    if len(times) < input._array.ndim:
        raise RuntimeError(f"repeat needs a count for each of {input.ndim} dimensions, got {times}")
    if min(times, default=0) < 0:
        raise RuntimeError(f"Trying to create tensor with negative dimension: repeat{times}")
    return REPEAT(input, times=times)


@torch_api
def tile(input: Tensor, *sizes: Any, dims: Sequence[int] | None = None) -> Tensor:
    """`repeat`, where missing leading counts are 1."""
    times = as_shape(sizes if dims is None else [dims])
    return repeat(input, (1,) * (input._array.ndim - len(times)) + times)


REPEAT_INTERLEAVE = INDEX.named("IndexSelectBackward0")


@torch_api
def repeat_interleave(input: Tensor, repeats: Tensor | int, dim: int | None = None) -> Tensor:
    """Repeat each slice of `dim` where it stands; without `dim`, each element."""
    input = reshape(input, -1) if dim is None else input
    dim = wrap_dim(dim or 0, input._array.ndim)
    try:
        index = np.arange(input._array.shape[dim]).repeat(array_of(repeats))
    except ValueError:
        raise RuntimeError(
            "repeats must be one count or one for each slice, none negative"
        ) from None
    return REPEAT_INTERLEAVE(input, key=along(dim, index))


FLIP: Op = Op(
    "FlipBackward0", lambda x, dims: np.flip(x, dims).copy(), x=lambda g, dims: FLIP(g, dims=dims)
)


@torch_api
def flip(input: Tensor, *axes: Any, dims: Dims = None) -> Tensor:
    """A copy with the order reversed along `dims`."""
    return FLIP(
        input, dims=wrap_dims(as_shape(axes if dims is None else [dims]), input._array.ndim)
    )


ROLL: Op = Op(
    "RollBackward0", np.roll, x=lambda g, shift, axis: ROLL(g, shift=np.negative(shift), axis=axis)
)


@torch_api
def roll(input: Tensor, shifts: int | Sequence[int], dims: Dims = None) -> Tensor:
    """Shift elements along `dims`; those that fall off the end come back at the start."""
    ndim = input._array.ndim
    axis = None if dims is None else [wrap_dim(dim, ndim) for dim in as_shape([dims])] or None
    if len(as_shape([shifts])) != len(axis or [0]):
        raise RuntimeError("roll: shifts and dimensions must align")
    return ROLL(input, shift=shifts, axis=axis)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """For vectors of coordinates, one grid each. "xy" swaps the first two dimensions."""
    vectors = list(tensors[0] if isinstance(tensors[0], list | tuple) else tensors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f'meshgrid: indexing must be one of "xy" or "ij", not {indexing!r}')
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[:2][::-1]
    shapes = [[-1 if d == dim else 1 for d in range(len(dims))] for dim in dims]
    return broadcast_tensors(*map(reshape, vectors, shapes))


TRIL: Op = Op("TrilBackward0", np.tril, x=lambda g, k: TRIL(g, k=k))
TRIU: Op = Op("TriuBackward0", np.triu, x=lambda g, k: TRIU(g, k=k))


def _matrices(name: str, input: Tensor) -> Tensor:
    if input._array.ndim < 2:
        raise RuntimeError(f"{name}: input tensor must have at least 2 dimensions")
    return input


@torch_api
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """The lower triangle, with zeros above `diagonal`."""
    return TRIL(_matrices("tril", input), k=diagonal)


@torch_api
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """The upper triangle, with zeros below `diagonal`."""
    return TRIU(_matrices("triu", input), k=diagonal)


def _diagonal_key(length: int, offset: int) -> Key:
    steps = np.arange(length)
    return ..., steps + max(-offset, 0), steps + max(offset, 0)


def _diagonal(x: np.ndarray, offset: int, dims: Shape) -> np.ndarray:
    diagonal = x.diagonal(offset, *dims)
    diagonal.flags.writeable = x.flags.writeable
    return diagonal


def _onto_diagonal(g: Any, offset: int, dims: Shape, x_shape: Shape) -> Any:
    order = [dim for dim in range(len(x_shape)) if dim not in dims] + list(dims)
    matrices = spread(g, _diagonal_key(g.shape[-1], offset), [x_shape[dim] for dim in order])
    return PERMUTE(matrices, dims=[order.index(dim) for dim in range(len(order))])


DIAGONAL = ViewOp("DiagonalBackward0", _diagonal, x=_onto_diagonal)
DIAGONAL_COPY = Op(
    "DiagonalBackward0_copy", lambda x, **where: _diagonal(x, **where).copy(), x=_onto_diagonal
)
DIAG_EMBED = INDEX_PUT.named("DiagEmbedBackward0")


@torch_api
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of the diagonal of two dimensions, as the last dimension."""
    ndim = input._array.ndim
    dims = wrap_dim(dim1, ndim), wrap_dim(dim2, ndim)
    if dims[0] == dims[1]:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    return DIAGONAL(input, offset=offset, dims=dims)


@torch_api
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A matrix with this vector on its diagonal, or the diagonal of this matrix."""
    array = input._array
    if array.ndim == 2:
        return DIAGONAL_COPY(input, offset=diagonal, dims=(0, 1))
    if array.ndim != 1:
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors. Got {array.ndim}D")
    zeros = np.zeros([array.size + abs(diagonal)] * 2, array.dtype)
    return DIAG_EMBED(zeros, input, key=_diagonal_key(array.size, diagonal), accumulate=False)


TRACE = Op(
    "TraceBackward0",
    lambda x: np.trace(x, dtype=None if x.dtype.kind == "f" else np.int64),
    x=lambda g, x_shape: spread(g, _diagonal_key(min(x_shape), 0), x_shape),
)


@torch_api
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's diagonal."""
    if input._array.ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, but got tensor with dim {input.ndim}")
    return TRACE(input)
