"""Whole derivatives of a function, put together from backward passes.

In each, `inputs` is a tensor or a tuple of them, and `create_graph` keeps the result
differentiable. An output that does not depend on an input gives zeros, or an error if `strict`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.grad_mode import enable_grad
from minigrad.autograd.gradients import grad
from minigrad.base.errors import unsupported

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Func = Callable[..., Any]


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


def _pull_back(ys: Any, xs: Any, seeds: Any, create_graph: bool, strict: bool) -> list[Any]:
    """`grad`, where an output may be a constant."""
    pairs = [(y, seed) for y, seed in zip(ys, seeds, strict=True) if y.requires_grad]
    outputs, weights = [y for y, _ in pairs], [seed for _, seed in pairs]
    slopes = grad(outputs, xs, weights, True, create_graph, allow_unused=True)
    if strict and any(slope is None for slope in slopes):
        raise RuntimeError("The function is independent of an input, which strict=True forbids.")
    return [x.new_zeros(x.shape) if slope is None else slope for x, slope in zip(xs, slopes)]


def _gradient_of(func: Func, inputs: Any, strict: bool) -> Func:
    return lambda *xs: _like(inputs, _pull_back([func(*xs)], xs, [None], True, strict))


def vjp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """Return `func(*inputs)`, and `v` times its Jacobian: one backward pass."""
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        slopes = _pull_back(_tupled(outputs), xs, _tupled(v), create_graph, strict)
    return _finish(outputs, _tupled(outputs), create_graph), _finish(inputs, slopes, create_graph)


def jvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """Return `func(*inputs)`, and its Jacobian times `v`: the backward of a backward pass."""
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        ys = _tupled(outputs)
        seeds = [y.new_zeros(y.shape, requires_grad=True) for y in ys]
        backward_pass = _pull_back(ys, xs, seeds, True, strict)
        slopes = _pull_back(backward_pass, seeds, _tupled(v), create_graph, strict)
    return _finish(outputs, ys, create_graph), _finish(outputs, slopes, create_graph)


def jacobian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """The derivative of each output element by each input element.

    It takes one backward pass for each output element; `vectorize` gives the same, no faster.
    """
    if strategy != "reverse-mode":
        raise unsupported(f"strategy={strategy!r}")
    with enable_grad():
        xs = _fresh(inputs, create_graph)
        outputs = func(*xs)
        rows = []
        for y in _tupled(outputs):
            blocks = [x.new_zeros(y.shape + x.shape) for x in xs]
            for index in np.ndindex(y._array.shape):
                slopes = _pull_back([y[index]], xs, [None], create_graph, strict)
                for block, slope in zip(blocks, slopes):
                    block[index] = slope
            rows.append(_like(inputs, blocks))
    return _like(outputs, rows)


def hessian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The second derivatives of a function that returns one number."""
    gradient = _gradient_of(func, inputs, strict)
    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


def vhp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """Return `func(*inputs)`, and `v` times its Hessian."""
    values = []

    def remembered(*xs: Any) -> Any:
        values.append(func(*xs))
        return values[0]

    _, product = vjp(_gradient_of(remembered, inputs, strict), inputs, v, create_graph, strict)
    return _finish(None, values, create_graph), product


hvp = vhp  # a Hessian is symmetric
