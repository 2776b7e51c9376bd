"""Questions about elements. The answers are bools or indices, so none has a gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.op import QUIET
from minigrad.autograd.tensor_base import array_of, wrap
from minigrad.base.size import broadcast_shapes
from minigrad.ops.arguments import require_same_dtype, torch_api
from minigrad.ops.promotion import promote

if TYPE_CHECKING:
    from minigrad.ops.promotion import Operand
    from minigrad.tensors.tensor import Tensor

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "eq",
    "equal",
    "ge",
    "gt",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "le",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "lt",
    "ne",
    "nonzero",
]


def _ask(question: Callable[..., Any], *arrays: Any) -> Tensor:
    try:
        return wrap(np.asarray(QUIET.copy().run(question, *arrays)))
    except ValueError:
        broadcast_shapes(*map(np.shape, arrays))
        raise


def _compare(question: Callable[..., Any], input: Operand, other: Operand) -> Tensor:
    return _ask(question, *map(array_of, promote([input, other])))


def _bitwise(question: Callable[..., Any], *operands: Operand) -> Tensor:
    arrays = list(map(array_of, promote(operands)))
    if np.result_type(*arrays).kind == "f":
        raise NotImplementedError(
            "&, |, ^ and ~ are not implemented for floats. They bind tighter than a comparison, "
            "so write (a > 0) & (b > 0) with parentheses."
        )
    return _ask(question, *arrays)


@torch_api
def eq(input: Tensor, other: Operand) -> Tensor:
    """`input == other`."""
    return _compare(np.equal, input, other)


@torch_api
def ne(input: Tensor, other: Operand) -> Tensor:
    """`input != other`."""
    return _compare(np.not_equal, input, other)


@torch_api
def lt(input: Tensor, other: Operand) -> Tensor:
    """`input < other`."""
    return _compare(np.less, input, other)


@torch_api
def le(input: Tensor, other: Operand) -> Tensor:
    """`input <= other`."""
    return _compare(np.less_equal, input, other)


@torch_api
def gt(input: Tensor, other: Operand) -> Tensor:
    """`input > other`."""
    return _compare(np.greater, input, other)


@torch_api
def ge(input: Tensor, other: Operand) -> Tensor:
    """`input >= other`."""
    return _compare(np.greater_equal, input, other)


@torch_api
def isnan(input: Tensor) -> Tensor:
    """Which elements are NaN."""
    return _ask(np.isnan, input._array)


@torch_api
def isinf(input: Tensor) -> Tensor:
    """Which elements are infinite."""
    return _ask(np.isinf, input._array)


@torch_api
def isfinite(input: Tensor) -> Tensor:
    """Which elements are neither NaN nor infinite."""
    return _ask(np.isfinite, input._array)


@torch_api
def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """True where both are nonzero."""
    return _ask(np.logical_and, input._array, other._array)


@torch_api
def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """True where either is nonzero."""
    return _ask(np.logical_or, input._array, other._array)


@torch_api
def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """True where exactly one is nonzero."""
    return _ask(np.logical_xor, input._array, other._array)


@torch_api
def logical_not(input: Tensor) -> Tensor:
    """True where `input` is zero."""
    return _ask(np.logical_not, input._array)


@torch_api
def bitwise_and(input: Tensor, other: Operand) -> Tensor:
    """`input & other`."""
    return _bitwise(np.bitwise_and, input, other)


@torch_api
def bitwise_or(input: Tensor, other: Operand) -> Tensor:
    """`input | other`."""
    return _bitwise(np.bitwise_or, input, other)


@torch_api
def bitwise_xor(input: Tensor, other: Operand) -> Tensor:
    """`input ^ other`."""
    return _bitwise(np.bitwise_xor, input, other)


@torch_api
def bitwise_not(input: Tensor) -> Tensor:
    """`~input`."""
    return _bitwise(np.invert, input)


@torch_api
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where `|input - other| <= atol + rtol * |other|`."""
    require_same_dtype("isclose", input, other)
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"rtol and atol must be greater than or equal to zero: {rtol}, {atol}")
    return _ask(lambda a, b: np.isclose(a, b, rtol, atol, equal_nan), input._array, other._array)


@torch_api
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


@torch_api
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all elements are the same."""
    return input._array.shape == other._array.shape and bool(eq(input, other)._array.all())


@torch_api
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The indices of the nonzero elements: a row for each, or a tensor for each dimension."""
    if as_tuple:
        return tuple(wrap(np.array(column)) for column in np.atleast_1d(input._array).nonzero())
    return wrap(np.argwhere(input._array))
