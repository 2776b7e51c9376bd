"""Copying: into new memory, into another dtype, or into an existing tensor."""

from typing import Any

import numpy as np

from minigrad.autograd.op import Op, no_slope
from minigrad.autograd.tensor_base import TensorBase, wrap
from minigrad.autograd.writes import COPY, check_overlap, overwrite
from minigrad.base import dtypes
from minigrad.base.device import channels_last, check_device, contiguous_format, preserve_format
from minigrad.base.device import device as Device
from minigrad.base.size import broadcast_shapes, broadcasts_to
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import number, torch_api
from minigrad.ops.layout import CHANNELS_LAST, copy_of

__all__ = ["clone"]


class CopyOp(Op):
    """An Op whose kernel chooses the layout."""

    def wrap_result(self, array: np.ndarray, first_input: Any) -> Tensor:
        return wrap(array)


CLONE = CopyOp("CloneBackward0", copy_of, x=lambda g: g)
TO = CLONE.named("ToCopyBackward0")
FILL = Op("FillBackward2", lambda old, value, out: out.fill(value), old=no_slope)
FILL_WITH_TENSOR = COPY.named("FillBackward3")
ZERO = FILL.named("ZeroBackward0")


@torch_api
def clone(input: Tensor, *, memory_format: Any = None) -> Tensor:
    """A copy in new memory. Unlike `detach()`, it stays in the graph."""
    return CLONE(input, dtype=input._array.dtype, memory_format=memory_format)


def is_contiguous(input: Tensor, memory_format: Any = contiguous_format) -> bool:
    """Whether the elements lie in memory in reading order, without gaps."""
    array = input._array
    if memory_format is channels_last:
        return array.ndim == 4 and array.transpose(CHANNELS_LAST).flags.c_contiguous
    return array.flags.c_contiguous


def contiguous(input: Tensor, memory_format: Any = contiguous_format) -> Tensor:
    """This tensor if it is contiguous, and otherwise a copy that is."""
    if is_contiguous(input, memory_format):
        return input
    return clone(input, memory_format=memory_format)


def to(
    input: Tensor,
    *args: Any,
    dtype: Any = None,
    device: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Tensor:
    """Convert to a dtype, a device (only "cpu"), or those of another tensor.

    If nothing changes this is the tensor itself. Otherwise it is a new tensor, and not a leaf.
    """
    flags = [argument for argument in args if isinstance(argument, bool)]
    copy = copy or flags[1:] == [True]  # the first is non_blocking, and the CPU never waits
    for argument in args[: len(args) - len(flags)]:
        if isinstance(argument, TensorBase):
            dtype = dtypes.dtype_of(argument._array.dtype)
        elif isinstance(argument, str | int | Device):
            device = argument
        elif argument is not None:
            dtype = argument
    check_device(device)
    target = input._array.dtype if dtype is None else dtypes.to_numpy(dtype)
    laid_out = memory_format in (None, preserve_format) or is_contiguous(input, memory_format)
    if target == input._array.dtype and laid_out and not copy:
        return input
    source = input if target.kind == "f" else input.detach()
    return TO(source, dtype=target, memory_format=memory_format)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    """Convert to the dtype of `other`."""
    return to(input, other.dtype)


@torch_api
def copy_(input: Tensor, other: Tensor | float, non_blocking: bool = False) -> Tensor:
    """Overwrite this tensor with `other`, broadcasting and casting it."""
    shape = input._array.shape
    if isinstance(other, int | float | np.generic):
        check_overlap(input, ())
        return fill_(input, other)
    if not broadcasts_to(other._array.shape, shape):
        raise RuntimeError(
            f"output with shape {list(shape)} doesn't match the broadcast shape "
            f"{list(broadcast_shapes(shape, other._array.shape))}"
        )
    check_overlap(input, [other])
    return overwrite(COPY, input, other)


def fitted(value: Any, dtype: np.dtype) -> np.ndarray:
    """A number as a 0-d array of `dtype`; an error if it is too large for that."""
    value = number(value)
    if dtype.kind == "f":
        fits = not float(np.finfo(dtype).max) < abs(value) < np.inf
    else:  # torch lets -1 stand for 255 in a uint8
        limits = np.iinfo(dtype) if dtype.kind != "b" else None
        fits = limits is None or (limits.min or -limits.max) <= value <= limits.max
    if not fits:
        raise RuntimeError(f"value cannot be converted to type {dtype} without overflow: {value}")
    return np.array(value).astype(dtype)


def fill_(input: Tensor, value: Tensor | float) -> Tensor:
    """Overwrite every element with `value`."""
    if not isinstance(value, TensorBase):
        return overwrite(FILL, input, value=fitted(value, input._array.dtype))
    if value._array.ndim:
        raise RuntimeError(f"fill_ only supports 0-dimension value tensor, not {value.shape}")
    check_overlap(input, ())
    return overwrite(FILL_WITH_TENSOR, input, value)


def zero_(input: Tensor) -> Tensor:
    """Overwrite every element with zero."""
    return overwrite(ZERO, input, value=0)
