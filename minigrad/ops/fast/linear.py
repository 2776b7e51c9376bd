"""`addmm(bias, input, weight.t())` with its two nodes written out by hand.

A small model spends most of a step in the machinery of Op, and most of its Ops are these two.
The graph, the saved values and the numbers are the same; anything unusual goes the general way.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.accumulate import AccumulateGrad
from minigrad.autograd.grad_mode import state
from minigrad.autograd.node import NO_EDGE, Edge, Grad
from minigrad.autograd.op import QUIET, OpNode
from minigrad.autograd.saved import Saved
from minigrad.autograd.tensor_base import TensorBase, gradient_edge, stand_in, wrap
from minigrad.base.threads import note_matrix_product
from minigrad.ops.products import ADDMM
from minigrad.ops.shape import T

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor


class TBackward0(OpNode):
    op = T

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        return [None if grads[0] is None else grads[0].T]


class AddmmBackward0(OpNode):
    op = ADDMM
    options = {"beta": 1, "alpha": 1, "b_transposed": True}  # noqa: RUF012 (never written to)

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        g, saved = grads[0], self.saved
        if create_graph or g is None or not saved or edges is not self.next_functions:
            return super().backward(grads, edges, create_graph)
        x = saved[0].unpack(self, False)
        to_input = None if edges[1] is NO_EDGE else g @ saved[1].unpack(self, False).T
        to_weight = g.T @ x
        note_matrix_product()
        self._offer(to_weight)
        return [np.add.reduce(g), to_input, to_weight.T]

    def _offer(self, to_weight: np.ndarray) -> None:
        """Let the weight keep this array as its `.grad`, uncopied, unless a hook will see it."""
        transpose = self.next_functions[2][0]
        if transpose is not None and self.hooks is None and transpose.hooks is None:
            weight = transpose.next_functions[0][0]
            if isinstance(weight, AccumulateGrad) and state.tracer is None:
                weight.unshared = weakref.ref(to_weight)


def _affine(x: np.ndarray, transposed: np.ndarray, bias: np.ndarray) -> np.ndarray:
    y = x @ transposed
    y += bias
    return y


def try_linear(input: Any, weight: Any, bias: Any) -> Tensor | None:
    """The layer's result, if this is a batch of rows and a weight that is being trained."""
    if not (
        isinstance(input, TensorBase)
        and isinstance(weight, TensorBase)
        and isinstance(bias, TensorBase)
        and weight._requires_grad
        and state.grad_enabled
        and not state.inference
    ):
        return None
    x, w, b = input._array, weight._array, bias._array
    fits = x.ndim == 2 and b.ndim == 1 and w.shape == (len(b), x.shape[1])
    if not (fits and x.dtype is w.dtype is b.dtype and w.flags.c_contiguous):
        return None

    transposed = w.T
    transpose = TBackward0((gradient_edge(weight),))
    transpose.outputs = ((transposed.shape, w.dtype),)

    y = QUIET.copy().run(_affine, x, transposed, b)
    edges = gradient_edge(bias), gradient_edge(input), (transpose, 0)
    node = AddmmBackward0(edges)
    node.outputs = ((y.shape, y.dtype),)
    node.saved = saved = [Saved("a", input)]
    if edges[1] is not NO_EDGE:
        saved.append(Saved("b", stand_in(transposed, edges[2], weight._counter)))
    result = wrap(y)
    result._edge, result._requires_grad = (node, 0), True
    return result
