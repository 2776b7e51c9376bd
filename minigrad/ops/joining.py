"""Joining tensors and splitting them: the operations with any number of inputs or outputs.

An Op has fixed inputs and one output, so these two nodes are written by hand.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.elements import Key
from minigrad.autograd.node import Edge, Grad, Node
from minigrad.autograd.op import link
from minigrad.autograd.tensor_base import TensorBase, array_of, gradient_edge, is_recorded, wrap
from minigrad.autograd.views import ONE_OF_MANY, mark_view
from minigrad.base.size import as_shape, wrap_dim
from minigrad.ops.arguments import torch_api
from minigrad.ops.indexing import along
from minigrad.ops.promotion import common_dtype
from minigrad.ops.shape import reshape

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

__all__ = ["cat", "chunk", "concat", "concatenate", "hstack", "split", "stack", "unbind", "vstack"]


class CatBackward0(Node):
    """Hands each input its own part of the gradient."""

    def __init__(self, inputs: Sequence[Tensor], parts: Sequence[Key | None]) -> None:
        super().__init__(tuple(map(gradient_edge, inputs)))
        self.parts = parts

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        (g,) = grads
        return [
            None if g is None or target is None else g.reshape(-1)[:0] if part is None else g[part]
            for part, (target, _) in zip(self.parts, edges)
        ]


class StackBackward0(CatBackward0):
    pass


def _consecutive(dim: int, sizes: Sequence[int]) -> list[Key]:
    ends = itertools.accumulate(sizes)
    return [along(dim, slice(end - size, end)) for size, end in zip(sizes, ends)]


def _arrays(name: str, tensors: Sequence[Tensor]) -> list[np.ndarray]:
    if not isinstance(tensors, tuple | list):
        raise TypeError(
            f"{name}(): argument 'tensors' must be tuple of Tensors, not {type(tensors).__name__}"
        )
    if not tensors:
        error = ValueError if name == "cat" else RuntimeError
        raise error(f"{name} expects a non-empty list of Tensors")
    return [tensor._array for tensor in tensors]


@torch_api
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along a dimension that they already have."""
    arrays = _arrays("cat", tensors)
    if any(array.ndim == 0 for array in arrays):
        raise RuntimeError("a zero-dimensional tensor cannot be concatenated: use stack.")
    # `tensor([])` fits with any shape, so that a loop can start from it.
    joined = [array for array in arrays if array.shape != (0,)]
    first = joined[0].shape if joined else (0,)
    dim = wrap_dim(dim, len(first)) if joined else 0
    for shape in (array.shape for array in joined):
        if len(shape) != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}"
            )
        if shape[:dim] + shape[dim + 1 :] != first[:dim] + first[dim + 1 :]:
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {dim}, but got {list(first)} "
                f"and {list(shape)}."
            )
    array = np.concatenate(joined or arrays, dim, dtype=common_dtype(tensors), casting="unsafe")
    result = wrap(np.ascontiguousarray(array))
    if is_recorded(tensors):
        parts = iter(_consecutive(dim, [array.shape[dim] for array in joined]))
        own = [None if array.shape == (0,) else next(parts) for array in arrays]
        link(CatBackward0(tensors, own), [result])
    return result


concat = concatenate = cat


@torch_api
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    arrays = _arrays("stack", tensors)
    dim = wrap_dim(dim, arrays[0].ndim + 1)
    for position, array in enumerate(arrays):
        if array.shape != arrays[0].shape:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(arrays[0].shape)} at "
                f"entry 0 and {list(array.shape)} at entry {position}"
            )
    array = np.stack(arrays, dim, dtype=common_dtype(tensors), casting="unsafe")
    result = wrap(np.ascontiguousarray(array))
    if is_recorded(tensors):
        link(StackBackward0(tensors, [along(dim, i) for i in range(len(arrays))]), [result])
    return result


def _at_least(ndim: int, tensors: Sequence[Tensor]) -> list[Tensor]:
    return [
        x if x._array.ndim >= ndim else reshape(x, (1,) * (ndim - x.ndim) + x.shape)
        for x in tensors
    ]


@torch_api
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors as rows."""
    return cat(_at_least(2, tensors), 0)


@torch_api
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side."""
    tensors = _at_least(1, tensors)
    return cat(tensors, 1 if tensors and tensors[0].ndim > 1 else 0)


class SplitBackward0(Node):
    """Joins the gradients of the pieces, with zeros for those that were not used."""

    stacks = False

    def __init__(self, input: Tensor, dim: int) -> None:
        super().__init__((gradient_edge(input),))
        self.dim = dim

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        pieces = [np.zeros(*output) if g is None else g for g, output in zip(grads, self.outputs)]
        pieces = [g if isinstance(g, TensorBase) else wrap(np.asarray(g)) for g in pieces]
        whole = (stack if self.stacks else cat)(pieces, self.dim)
        return [whole if create_graph else array_of(whole)]


class SplitWithSizesBackward0(SplitBackward0):
    pass


class UnbindBackward0(SplitBackward0):
    stacks = True


def _pieces(
    node_type: type[SplitBackward0], input: Tensor, dim: int, parts: Sequence[Key]
) -> tuple[Tensor, ...]:
    pieces = tuple(wrap(input._array[part]) for part in parts)
    for piece in pieces:
        mark_view(piece, input, ONE_OF_MANY)
    if is_recorded([input]):
        link(node_type(input, dim), pieces)
    return pieces


def _dim_and_size(name: str, input: Tensor, dim: int) -> tuple[int, int]:
    if not input._array.ndim:
        raise RuntimeError(f"{name} expects at least a 1-dimensional tensor")
    dim = wrap_dim(dim, input._array.ndim)
    return dim, input._array.shape[dim]


@torch_api
def split(
    tensor: Tensor, split_size_or_sections: Any = None, dim: int = 0, *, split_size: Any = None
) -> tuple[Tensor, ...]:
    """Views of consecutive pieces: all of one size (the last may be less), or of listed sizes."""
    dim, total = _dim_and_size("split", tensor, dim)
    wanted = split_size if split_size_or_sections is None else split_size_or_sections
    if isinstance(wanted, Sequence):
        sizes = as_shape([wanted])
        if sum(sizes) != total or min(sizes, default=0) < 0:
            raise RuntimeError(f"split expects the sizes {list(sizes)} to sum exactly to {total}")
        return _pieces(SplitWithSizesBackward0, tensor, dim, _consecutive(dim, sizes))
    (size,) = as_shape([wanted])
    if size < 0 or (size == 0 and total):
        raise RuntimeError(f"split expects a positive split_size, but got {size}")
    sizes = tuple(min(size, total - start) for start in range(0, total, size or 1)) or (0,)
    return _pieces(SplitBackward0, tensor, dim, _consecutive(dim, sizes))


@torch_api
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Split into at most `chunks` views of one size; the last may be smaller."""
    dim, total = _dim_and_size("chunk", input, dim)
    if chunks <= 0:
        raise RuntimeError(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    return split(input, math.ceil(total / chunks) or [0] * chunks, dim)


@torch_api
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """The views at every index of `dim`."""
    if not input._array.ndim:
        raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
    dim, total = _dim_and_size("unbind", input, dim)
    return _pieces(UnbindBackward0, input, dim, [along(dim, i) for i in range(total)])
