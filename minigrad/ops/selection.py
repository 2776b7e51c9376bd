"""Choosing between values, element by element. The gradient goes to the value chosen."""

from typing import Any

import numpy as np

from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import TensorBase
from minigrad.base.errors import warn
from minigrad.base.fast_paths import has_fast_path
from minigrad.base.size import broadcast_shapes
from minigrad.ops.annotations import Operand, Tensor
from minigrad.ops.arguments import export_own, torch_api
from minigrad.ops.checks import c_name, require_tensors
from minigrad.ops.comparison import nonzero
from minigrad.ops.conversion import fitted
from minigrad.ops.layout import laid_out_like
from minigrad.ops.pointwise import KEEP_WHERE
from minigrad.ops.promotion import Pointwise, cast, promote


def choose(condition: Any, a: Any, b: Any) -> Any:
    """`where` for formulas: it takes arrays as well as tensors."""
    return WHERE(a, b, condition)


KEEP = KEEP_WHERE.named("WhereBackward0")  # a faster `choose(condition, g, 0)`
WHERE: Pointwise = Pointwise(
    "WhereBackward0",
    has_fast_path(lambda a, b, condition: np.where(condition, a, b)),
    a=lambda g, condition: KEEP(g, condition),
    b=lambda g, condition: KEEP(g, ~condition),
    condition=None,
)


@torch_api
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where `condition` holds and `other` elsewhere; given neither, the true indices.

    Both sides are still differentiated, so a NaN slope on the side not chosen gives NaN.
    """
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    if condition._array.dtype == np.uint8:
        warn("where received a uint8 condition tensor. This is deprecated: use a bool tensor.")
        condition = cast(condition, np.dtype(bool))
    if condition._array.dtype.kind != "b":
        raise RuntimeError(
            f"where expected condition to be a boolean tensor, not {condition.dtype}"
        )
    values = promote([input, other])
    broadcast_shapes(condition._array.shape, *map(np.shape, values))
    return laid_out_like(condition, WHERE(*values, condition))


def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """This tensor where `condition` holds, and `other` elsewhere."""
    return where(condition, input, other)


MASKED_FILL = Op(
    "MaskedFillBackward0",
    lambda x, mask, value: np.where(mask, value, x),
    x=lambda g, mask: KEEP(g, ~mask),
    mask=None,
)
MASKED_FILL_WITH_TENSOR = Op(
    "MaskedFillBackward1",
    lambda x, value, mask: np.where(mask, value, x),
    x=lambda g, mask: KEEP(g, ~mask),
    value=lambda g, mask: KEEP(g, mask),
    mask=None,
)


@torch_api
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A copy with `value` wherever `mask` is True."""
    if mask._array.dtype.kind != "b":
        raise RuntimeError(
            f"masked_fill_ only supports boolean masks, but got mask with dtype {c_name(mask)}. "
            "Call bool() on it, or compare: mask == 0."
        )
    broadcast_shapes(input._array.shape, mask._array.shape)
    dtype = input._array.dtype
    if not isinstance(value, TensorBase):
        return MASKED_FILL(input, mask, value=fitted(value, dtype))
    if value._array.ndim:
        raise RuntimeError(
            f"masked_fill_ only supports a 0-dimensional value tensor, not {value.shape}"
        )
    return MASKED_FILL_WITH_TENSOR(input, cast(value, dtype), mask)


def _unless_beaten(g: Any, beaten: Any, tied: Any) -> Any:
    return choose(beaten, 0, choose(tied, g / 2, g))


MAXIMUM = Pointwise(
    "MaximumBackward0",
    np.maximum,
    a=lambda g, a, b: _unless_beaten(g, a < b, a == b),
    b=lambda g, a, b: _unless_beaten(g, b < a, a == b),
)
MINIMUM = Pointwise(
    "MinimumBackward0",
    np.minimum,
    a=lambda g, a, b: _unless_beaten(g, a > b, a == b),
    b=lambda g, a, b: _unless_beaten(g, b > a, a == b),
)


@torch_api
def maximum(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair. A tie splits the gradient in half."""
    require_tensors("maximum", input=input, other=other)
    return MAXIMUM.apply(input, other)


@torch_api
def minimum(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair. A tie splits the gradient in half."""
    require_tensors("minimum", input=input, other=other)
    return MINIMUM.apply(input, other)


def _clip(x: np.ndarray, low: Any, high: Any) -> np.ndarray:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _inside(g: Any, x: Any, low: Any, high: Any) -> Any:
    g = g if low is None else KEEP(g, x >= low)
    return g if high is None else KEEP(g, x <= high)


CLAMP = Pointwise("ClampBackward1", _clip, x=_inside)
CLAMP_MIN, CLAMP_MAX = CLAMP.named("ClampMinBackward0"), CLAMP.named("ClampMaxBackward0")
CLAMP_TO_TENSORS = Pointwise(
    "ClampBackward0",
    _clip,
    x=_inside,
    low=lambda g, x, low, high: choose((x < low) & (high is None or low < high), g, 0),
    high=lambda g, x, low, high: choose((x > high) | (low is not None and high < low), g, 0),
)


def _clamp(op: Pointwise, input: Tensor, low: Any, high: Any) -> Tensor:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        raise RuntimeError("clamp: At least one of 'min' or 'max' must not be None")
    input, *bounds = promote([input, *bounds])
    low, high = (None if low is None else bounds[0]), (None if high is None else bounds[-1])
    if any(isinstance(bound, TensorBase) for bound in bounds):
        broadcast_shapes(input._array.shape, *map(np.shape, bounds))
        return CLAMP_TO_TENSORS(input, low, high)
    return op(input, low=low, high=high)


@torch_api
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Bring each element into [min, max]. Elements that were moved pass no gradient."""
    return _clamp(CLAMP, input, min, max)


clip = clamp


@torch_api
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """`clamp(input, min=min)`."""
    return _clamp(CLAMP_MIN, input, min, None)


@torch_api
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """`clamp(input, max=max)`."""
    return _clamp(CLAMP_MAX, input, None, max)


export_own(globals(), only_torch_api=True)
