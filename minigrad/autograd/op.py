"""An operation is one declaration: a name, a NumPy kernel, and a formula for each input.

    MUL = Op("MulBackward0", np.multiply, a=lambda g, b: g * b, b=lambda g, a: g * a)

A formula turns `g`, the gradient of the result, into the gradient of one input. Its other
parameters say, by name, what forward has to keep for it:

    a, b, ...   an input        } saved: checked for in-place writes,
    out         the result      } and freed by backward
    a_shape     the shape of input `a`
    any other   a keyword option of the call, such as `dim`

An input that has no gradient, such as a mask, comes last and has None for its formula.
Inputs after the declared ones, such as any number of index tensors, are always saved.

Formulas use only operators and other Ops. An Op given bare arrays just runs its kernel, so the
same formula runs on arrays in a plain backward pass and on tensors under create_graph.
The engine undoes broadcasting and fixes dtypes, so formulas need not.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad.autograd.node import NO_EDGE, Edge, Grad, Node
from minigrad.autograd.saved import Saved, saved_by
from minigrad.autograd.tensor_base import (
    TensorBase,
    array_of,
    as_tensor,
    gradient_edge,
    is_recorded,
    wrap,
)

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

Formula = Callable[..., Any]

# torch gives inf and NaN silently where NumPy warns. NumPy keeps that setting in a context
# variable, and entering a prepared context is ten times cheaper than `np.errstate`.
QUIET = contextvars.Context()
QUIET.run(np.seterr, all="ignore")


class Op:
    def __init__(
        self, name: str, kernel: Callable[..., Any], /, **formulas: Formula | None
    ) -> None:
        self.name, self.kernel, self.formulas = name, kernel, formulas
        self.derivatives = [_Derivative(f) for f in formulas.values() if f is not None]
        self._plans: dict[tuple[bool, ...], _Plan] = {}

    def named(self, name: str) -> Self:
        """The same operation, with another name on its nodes."""
        return type(self)(name, self.kernel, **self.formulas)

    @cached_property
    def node_type(self) -> type[OpNode]:
        return type(self.name, (OpNode,), {"op": self, "__module__": "builtins"})

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        arrays, has_tensor = [], False
        for value in inputs:
            if isinstance(value, TensorBase):
                value, has_tensor = value._array, True
            arrays.append(value)
        if not has_tensor:
            return self.kernel(*arrays, **options)
        array = QUIET.copy().run(self.kernel, *arrays, **options)
        result = wrap(self.lay_out(array, arrays))
        if self.derivatives and is_recorded(inputs):
            self.record(inputs, options, result)
        return result

    def lay_out(self, array: Any, inputs: Sequence[Any]) -> np.ndarray:
        """The kernel's result as torch would have it: contiguous, and an array even if 0-d."""
        return np.asarray(array, order="C")

    def plan(self, live: tuple[bool, ...]) -> _Plan:
        return self._plans.get(live) or self._plans.setdefault(live, _Plan(self, live))

    def record(self, inputs: Sequence[Any], options: dict[str, Any], result: Tensor) -> OpNode:
        """Give `result` a node that keeps just what the formulas of its live inputs ask for."""
        edges: tuple[Edge, ...] = ()
        live: tuple[bool, ...] = ()
        for value in inputs[: len(self.derivatives)]:
            edge = gradient_edge(value)
            edges += (edge,)
            live += (edge is not NO_EDGE,)
        plan = self.plan(live)

        node = self.node_type(edges)
        node.outputs = ((result._array.shape, result._array.dtype),)
        node.options = options
        node.saved = saved = []
        result._edge, result._requires_grad = (node, 0), True
        for name, position in plan.shapes:
            options[name] = np.shape(array_of(inputs[position]))
        for name, position in plan.inputs:
            saved.append(Saved(name, inputs[position]))
        for undeclared in inputs[len(self.formulas) :]:
            saved.append(Saved("index", undeclared))
        if plan.output:
            saved.append(Saved("out", result, True))
        return node


class _Derivative:
    """A formula, and a way to pick its arguments out of a dict of everything that was kept."""

    def __init__(self, formula: Formula) -> None:
        code = formula.__code__
        self.names = code.co_varnames[: code.co_argcount]
        self.formula = formula
        self.pick = itemgetter(*self.names) if len(self.names) > 1 else None


class _Plan:
    """What to keep, given which inputs need a gradient. `x * 2` keeps the 2 and not the `x`."""

    def __init__(self, op: Op, live: tuple[bool, ...]) -> None:
        needed = compress(op.derivatives, live) if len(live) > 1 else op.derivatives
        asked = {name for derivative in needed for name in derivative.names}
        inputs = list(enumerate(op.formulas))
        self.inputs = [(name, i) for i, name in inputs if name in asked]
        self.shapes = [(f"{name}_shape", i) for i, name in inputs if f"{name}_shape" in asked]
        self.output = "out" in asked


class OpNode(Node):
    """The node that an Op leaves behind."""

    op: Op
    options: dict[str, Any]

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        known = self.options.copy()
        g = known["g"] = grads[0]
        for saved in self.saved or saved_by(self):
            known[saved.name] = saved.unpack(self, create_graph)
        results: list[Grad] = []
        for edge, derivative in zip(edges, self.op.derivatives):
            if edge is NO_EDGE or g is None:
                results.append(None)
            elif derivative.pick is None:
                results.append(derivative.formula(g))
            else:
                results.append(derivative.formula(*derivative.pick(known)))
        return list(map(as_tensor, results)) if create_graph else results

    def _peek(self, name: str) -> Any:
        found = [saved.unpack(self, True) for saved in saved_by(self) if saved.name == name]
        return found[0] if found else None

    # torch's names for looking at what a node saved.
    _saved_self = property(lambda self: self._peek([*self.op.formulas][0]))  # noqa: RUF015
    _saved_other = _saved_mat2 = property(lambda self: self._peek([*self.op.formulas][-1]))
    _saved_result = property(lambda self: self._peek("out"))


def no_slope(g: Grad) -> np.ndarray:
    """The formula for an input that the result does not follow, such as that of `floor`."""
    return np.zeros(g.shape, array_of(g).dtype)


def link(node: Node, results: Sequence[TensorBase]) -> None:
    """Make `results` the outputs of a node that is written by hand and not declared as an Op."""
    node.outputs = [(result._array.shape, result._array.dtype) for result in results]
    for index, result in enumerate(results):
        result._set_history(node, index)
