"""`nll_loss(log_softmax(input), target)` with its two nodes written out by hand.

The graph, the saved values and the numbers are the same; anything unusual goes the general way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.grad_mode import state
from minigrad.autograd.node import Edge, Grad
from minigrad.autograd.op import QUIET, OpNode
from minigrad.autograd.saved import Saved
from minigrad.autograd.tensor_base import TensorBase, gradient_edge, wrap
from minigrad.ops.layers.nll import NLL, Picks
from minigrad.ops.scans import LOG_SOFTMAX

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

_LONG = np.dtype(np.int64)


class LogSoftmaxBackward0(OpNode):
    op = LOG_SOFTMAX
    options = {"dims": (1,)}  # noqa: RUF012 (never written to)

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        g, saved = grads[0], self.saved
        if create_graph or g is None or not saved:
            return super().backward(grads, edges, create_graph)
        # One array serves all the steps, which counts when there are many classes.
        result = np.exp(saved[0].unpack(self, False))
        result *= np.add.reduce(g, 1, keepdims=True)
        return [np.subtract(g, result, out=result)]


class NllLossBackward0(OpNode):
    op = NLL

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        g, saved = grads[0], self.saved
        if create_graph or g is None or not saved:
            return super().backward(grads, edges, create_graph)
        log_p = saved[0].unpack(self, False)
        saved[1].unpack(self, False)  # this refuses a target that was overwritten
        result = np.zeros(log_p.shape, log_p.dtype)
        result.put(self.options["picks"].scores, -g[()] / len(log_p))
        return [result]


def _forward(x: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    log_p = x - np.maximum.reduce(x, 1, keepdims=True)
    log_p -= np.log(np.add.reduce(np.exp(log_p), 1, keepdims=True))
    return log_p, np.array((0 - np.add.reduce(log_p.take(scores))) / len(x))


def try_cross_entropy(input: Any, target: Any) -> Tensor | None:
    """The mean loss, if it is to be recorded and each row of scores has one valid label."""
    if not (
        isinstance(input, TensorBase)
        and isinstance(target, TensorBase)
        and input._requires_grad
        and state.grad_enabled
        and not state.inference
    ):
        return None
    x, labels = input._array, target._array
    fits = x.ndim == 2 and x.size and labels.shape == x.shape[:1]
    if not (fits and labels.dtype is _LONG and x.flags.c_contiguous):
        return None
    samples = np.arange(len(x))
    try:
        scores = np.ravel_multi_index((samples, labels), x.shape)
    except ValueError:  # a label is out of range, perhaps in order to be ignored
        return None
    log_p, loss = map(wrap, QUIET.copy().run(_forward, x, scores))

    softmax = LogSoftmaxBackward0((gradient_edge(input),))
    softmax.outputs = ((x.shape, x.dtype),)
    log_p._edge, log_p._requires_grad = (softmax, 0), True
    softmax.saved = [Saved("out", log_p, True)]

    nll = NllLossBackward0(((softmax, 0),))
    nll.outputs = (((), x.dtype),)
    nll.options = {"picks": Picks(samples, scores, None, len(x)), "reduction": "mean"}
    nll.saved = [Saved("x", log_p), Saved("target", target)]
    loss._edge, loss._requires_grad = (nll, 0), True
    return loss
