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
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from minigrad.autograd.node import Edge, Grad, Node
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
    order: Literal["C", "K"] = "C"  # results are contiguous; "K" keeps the kernel's layout

    def __init__(
        self, name: str, kernel: Callable[..., Any], /, **formulas: Formula | None
    ) -> None:
        self.name, self.kernel, self.formulas = name, kernel, formulas
        self.derivatives = [
            (formula, formula.__code__.co_varnames[: formula.__code__.co_argcount])
            for formula in formulas.values()
            if formula is not None
        ]
        self._plans: dict[tuple[bool, ...], _Plan] = {}

    def named(self, name: str) -> Self:
        """The same operation, with another name on its nodes."""
        return type(self)(name, self.kernel, **self.formulas)

    @cached_property
    def node_type(self) -> type[OpNode]:
        return type(self.name, (OpNode,), {"op": self})

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        arrays, has_tensor = [], False
        for value in inputs:
            if isinstance(value, TensorBase):
                value, has_tensor = value._array, True
            arrays.append(value)
        if not has_tensor:
            return self.kernel(*arrays, **options)
        array = QUIET.copy().run(self.kernel, *arrays, **options)
        # asarray, because NumPy returns a 0-d result as a scalar, which cannot be written to.
        result = wrap(np.asarray(array, order=self.order))
        if self.derivatives and is_recorded(inputs):
            self.record(inputs, options, result)
        return result

    def record(self, inputs: Sequence[Any], options: dict[str, Any], result: Tensor) -> OpNode:
        """Give `result` a node that keeps just what the formulas of its live inputs ask for."""
        edges = tuple(map(gradient_edge, inputs[: len(self.derivatives)]))
        node = self.node_type(edges)
        node.outputs = ((result._array.shape, result._array.dtype),)
        node.options = options
        result._edge, result._requires_grad = (node, 0), True

        live = tuple([target is not None for target, _ in edges])
        plan = self._plans.get(live) or self._plans.setdefault(live, _Plan(self, live))
        for name, position in plan.shapes:
            options[name] = np.shape(inputs[position])
        saved = [Saved(name, inputs[position]) for name, position in plan.inputs]
        for undeclared in inputs[len(self.formulas) :]:
            saved.append(Saved("index", undeclared))
        if plan.output:
            saved.append(Saved("out", result, is_output=True))
        node.saved = saved
        return node


class _Plan:
    """What to keep, given which inputs need a gradient. `x * 2` keeps the 2 and not the `x`."""

    def __init__(self, op: Op, live: tuple[bool, ...]) -> None:
        asked = {
            name for (_, names), needed in zip(op.derivatives, live) if needed for name in names
        }
        inputs = list(enumerate(op.formulas))
        self.inputs = [(name, i) for i, name in inputs if name in asked]
        self.shapes = [(f"{name}_shape", i) for i, name in inputs if f"{name}_shape" in asked]
        self.output = "out" in asked


class OpNode(Node):
    """The node that an Op leaves behind."""

    op: Op
    options: dict[str, Any]

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        known = {"g": grads[0], **self.options}
        for saved in saved_by(self):
            known[saved.name] = saved.unpack(self, create_graph)
        if grads[0] is None:
            return [None] * len(edges)
        results = []
        for (target, _), (formula, names) in zip(edges, self.op.derivatives):
            results.append(None if target is None else formula(*map(known.__getitem__, names)))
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
