"""Checking a backward formula against finite differences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.gradients import grad
from minigrad.autograd.tensor_base import TensorBase, wrap
from minigrad.base.errors import unsupported, warn

_EXTRAS = (
    "check_batched_forward_grad",
    "check_batched_grad",
    "check_forward_ad",
    "check_fwd_over_rev",
    "check_grad_dtypes",
    "check_undefined_grad",
    "masked",
    "nondet_tol",
)


class GradcheckError(RuntimeError):
    """The backward pass disagrees with finite differences."""


def _tupled(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)


def _tracked(values: tuple[Any, ...]) -> list[Any]:
    return [value for value in values if isinstance(value, TensorBase) and value.requires_grad]


def _float_outputs(func: Callable[..., Any], inputs: tuple[Any, ...]) -> list[Any]:
    outputs = _tupled(func(*inputs))
    return [y for y in outputs if isinstance(y, TensorBase) and y._array.dtype.kind == "f"]


def _numerical(evaluate: Callable[[], Any], x: Any, size: int, eps: float) -> np.ndarray:
    """The Jacobian, one row for each element of `x`, found by nudging that element both ways."""
    jacobian = np.zeros((x.numel(), size))
    for row, index in enumerate(np.ndindex(x._array.shape)):
        original = x._array[index]
        try:
            x._array[index] = original + eps
            above = evaluate()._array.flatten()
            x._array[index] = original - eps
            jacobian[row] = (above - evaluate()._array.flatten()) / (2 * eps)
        finally:
            x._array[index] = original
    return jacobian


def _analytical(y: Any, x: Any) -> np.ndarray:
    """The same Jacobian, one column for each element of `y`, found by backward passes."""
    jacobian = np.zeros((x.numel(), y.numel()))
    for column in range(y.numel() if y.requires_grad else 0):
        seed = np.zeros(y._array.shape, y._array.dtype)
        seed.flat[column] = 1
        (slope,) = grad(y, x, wrap(seed), retain_graph=True, materialize_grads=True)
        jacobian[:, column] = slope._array.flatten()
    return jacobian


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
    **extras: Any,
) -> bool:
    """Return True if the gradients of `func(*inputs)` match finite differences. Use float64.

    The whole Jacobian is compared, which covers the random sample that `fast_mode` asks for.
    torch's further checks, such as `check_forward_ad`, may only be switched off.
    """
    for name, wanted in extras.items():
        if name not in _EXTRAS:
            raise TypeError(f"gradcheck() got an unexpected keyword argument '{name}'")
        if wanted:
            raise unsupported(f"gradcheck({name}={wanted})")
    inputs = _tupled(inputs)
    tracked = _tracked(inputs)
    if not tracked:
        raise ValueError("gradcheck expects at least one input tensor to require gradient")
    if any(x._array.dtype != np.float64 for x in tracked):
        warn("An input is not a double precision tensor, so rounding will likely fail this check.")
    outputs = _float_outputs(func, inputs)
    for i, y in enumerate(outputs):
        if not y.requires_grad and _tracked(tuple(outputs)):
            continue  # declared non-differentiable
        for j, x in enumerate(tracked):
            numerical = _numerical(lambda: _float_outputs(func, inputs)[i], x, y.numel(), eps)  # noqa: B023
            analytical = _analytical(y, x)
            if np.allclose(analytical, numerical, rtol=rtol, atol=atol):
                continue
            if not raise_exception:
                return False
            raise GradcheckError(
                f"Jacobian mismatch for output {i} with respect to input {j}.\n"
                f"Finite differences give\n{numerical}\nand backward gives\n{analytical}"
            )
    return True


def gradgradcheck(
    func: Callable[..., Any], inputs: Any, grad_outputs: Any = None, **options: Any
) -> bool:
    """`gradcheck` for second derivatives: it checks the backward pass of `func` as a function."""
    inputs = _tupled(inputs)
    if grad_outputs is None:
        uniform = np.random.default_rng(0).uniform
        arrays = [y._array for y in _tracked(_tupled(func(*inputs)))]
        grad_outputs = [
            wrap(uniform(-1, 1, y.shape).astype(y.dtype)).requires_grad_() for y in arrays
        ]

    def backward_pass(*arguments: Any) -> list[Any]:
        own, seeds = arguments[: len(inputs)], arguments[len(inputs) :]
        outputs = _tracked(_tupled(func(*own)))
        slopes = grad(outputs, _tracked(own), seeds, create_graph=True, allow_unused=True)
        return [slope for slope in slopes if slope is not None]

    return gradcheck(backward_pass, inputs + _tupled(grad_outputs), **options)
