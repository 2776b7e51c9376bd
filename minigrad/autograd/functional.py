"""Whole derivatives of a function, put together from backward passes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.grad_mode import enable_grad
from minigrad.autograd.gradients import grad
from minigrad.autograd.tensor_base import wrap

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]


def _tupled(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _like(model: Any, values: Any) -> Any:
    """`values` as a tuple if `model` is one, else its only item."""
    return tuple(values) if isinstance(model, tuple) else values[0]


def _finish(model: Any, values: Any, create_graph: bool) -> Any:
    return _like(model, [value if create_graph else value.detach() for value in values])


def _fresh(inputs: Any, create_graph: bool) -> tuple[Any, ...]:
    return tuple(
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tupled(inputs)
    )


def _pull_back(ys: Any, xs: Any, seeds: Any, create_graph: bool) -> tuple[Any, ...]:
    """`grad`, where a constant output or an unused input simply means zeros."""
    pairs = [(y, seed) for y, seed in zip(ys, seeds, strict=True) if y.requires_grad]
    outputs, weights = [y for y, _ in pairs], [seed for _, seed in pairs]
    return grad(outputs, xs, weights, True, create_graph, materialize_grads=True)


def _gradient_of(func: Callable[..., Any], inputs: Any) -> Callable[..., Any]:
    return lambda *xs: _like(inputs, _pull_back([func(*xs)], xs, [None], create_graph=True))


def vjp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False) -> Any:
    """Return `func(*inputs)`, and `v` times its Jacobian: one backward pass."""
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        slopes = _pull_back(_tupled(outputs), xs, _tupled(v), create_graph)
    return _finish(outputs, _tupled(outputs), create_graph), _finish(inputs, slopes, create_graph)


def jvp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False) -> Any:
    """Return `func(*inputs)`, and its Jacobian times `v`: the backward of a backward pass."""
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        ys = _tupled(outputs)
        seeds = [wrap(np.zeros_like(y._array)).requires_grad_() for y in ys]
        slopes = _pull_back(_pull_back(ys, xs, seeds, True), seeds, _tupled(v), create_graph)
    return _finish(outputs, ys, create_graph), _finish(outputs, slopes, create_graph)


def jacobian(func: Callable[..., Any], inputs: Any, create_graph: bool = False) -> Any:
    """The derivative of each output element by each input element: one pass for each row."""
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        blocks = []
        for y in _tupled(outputs):
            row = [x.new_zeros(y.shape + x.shape) for x in xs]
            for index in np.ndindex(y._array.shape):
                for block, slope in zip(row, _pull_back([y[index]], xs, [None], create_graph)):
                    block[index] = slope
            blocks.append(_like(inputs, row))
    return _like(outputs, blocks)


def hessian(func: Callable[..., Any], inputs: Any, create_graph: bool = False) -> Any:
    """The second derivatives of a function that returns one number."""
    return jacobian(_gradient_of(func, inputs), inputs, create_graph)


def vhp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False) -> Any:
    """Return `func(*inputs)`, and `v` times its Hessian."""
    values = []

    def remembered(*xs: Any) -> Any:
        values.append(func(*xs))
        return values[0]

    _, product = vjp(_gradient_of(remembered, inputs), inputs, v, create_graph)
    return _finish(None, values, create_graph), product


hvp = vhp  # a Hessian is symmetric
