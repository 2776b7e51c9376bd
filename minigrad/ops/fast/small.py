"""A shortcut for arithmetic on small tensors, where Python's calls cost more than NumPy's work.

For float tensors of one dtype, in no special mode, most of what lies between `a * b` and its node
has nothing to do. These functions build the same tensor, node and saved values as `Op.__call__`,
without the calls in between. Any other case takes the general way.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from minigrad.autograd.grad_mode import state
from minigrad.autograd.node import NO_EDGE, Edge, Grad, turns
from minigrad.autograd.op import QUIET, Op, OpNode
from minigrad.autograd.saved import Saved
from minigrad.autograd.tensor_base import TensorBase, gradient_edge
from minigrad.autograd.version import VersionCounter

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])

_new = object.__new__


def shortcut(op: Op, general: F) -> F:
    """`general(a)` or `general(a, b)`, for a function that does nothing to floats but call `op`."""
    kernel, node_type = op.kernel, _lean_node_type(op)
    unary = len(op.derivatives) == 1
    plans = [[op.plan((a, b)) for b in (False, True)] for a in (False, True)]

    @functools.wraps(general)
    def call(a: Tensor, b: Any = None, /) -> Tensor:
        x, mode = a._array, state.__dict__
        dtype = x.dtype
        usual = dtype.kind == "f" and a._view is None and not a._counter.inference
        if isinstance(b, TensorBase):
            y = b._array
            usual = usual and y.dtype is dtype and b._view is None and not b._counter.inference
            usual = usual and (x.ndim < 2 or x.flags.c_contiguous)
            edge_b = b._edge or gradient_edge(b) if usual else NO_EDGE
        else:
            y, edge_b = b, NO_EDGE
            usual = usual and (b is None if unary else type(b) is float or type(b) is int)
        if not usual or mode["inference"] or mode["anomaly"] or mode["saved_hooks"]:
            return general(a) if unary and b is None else general(a, b)
        try:
            array = QUIET.copy().run(kernel, x) if unary else QUIET.copy().run(kernel, x, y)
        except ValueError:
            return general(a, b)  # it explains which shapes do not fit

        result = _new(TensorBase._result_type)
        result._array = array if type(array) is np.ndarray else np.asarray(array)
        result._counter = VersionCounter()
        if not mode["grad_enabled"]:
            return result
        edge_a = a._edge or gradient_edge(a)
        if edge_a is NO_EDGE and edge_b is NO_EDGE:
            return result

        node = _new(node_type)
        node.next_functions = (edge_a,) if unary else (edge_a, edge_b)
        node.turn = next(turns)
        node.outputs = ((array.shape, dtype),)
        node.saved = saved = []
        result._edge, result._requires_grad = (node, 0), True
        plan = plans[edge_a is not NO_EDGE][edge_b is not NO_EDGE]
        for name, position in plan.inputs:
            saved.append(_keep(name, b, edge_b) if position else _keep(name, a, edge_a))
        if plan.output:
            saved.append(_keep("out", result, None))
        return result

    return cast(F, call)


def _lean_node_type(op: Op) -> type[OpNode]:
    """The Op's node, with the loops of a plain backward pass unrolled for one or two inputs."""
    first, second = op.derivatives[0], op.derivatives[-1]
    formula_a, pick_a, formula_b, pick_b = first.formula, first.pick, second.formula, second.pick
    unary = first is second

    def backward(node: OpNode, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> Any:
        g, kept = grads[0], node.saved
        if create_graph or g is None or kept is None:
            return OpNode.backward(node, grads, edges, create_graph)
        known = {"g": g}
        for saved in kept:
            known[saved.name] = saved.unpack(node, False)
        grad_a = grad_b = None
        if edges[0] is not NO_EDGE:
            grad_a = formula_a(g) if pick_a is None else formula_a(*pick_a(known))
        if unary:
            return [grad_a]
        if edges[1] is not NO_EDGE:
            grad_b = formula_b(g) if pick_b is None else formula_b(*pick_b(known))
        return [grad_a, grad_b]

    members = {"backward": backward, "options": {}, "__module__": op.node_type.__module__}
    return type(op.name, (op.node_type,), members)


def _keep(name: str, value: Any, edge: Edge | None) -> Saved:
    if not isinstance(value, TensorBase):
        return Saved(name, value)
    saved = _new(Saved)
    saved.name, saved.value = name, value._array
    saved.counter = counter = value._counter
    saved.version = counter.count
    if value._edge is None and value._requires_grad:
        saved.leaf = value
    else:
        saved.edge = edge
    return saved
