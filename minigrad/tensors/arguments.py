"""The arguments that every factory and sampler shares: sizes, numbers, dtype, device and `out`."""

import operator
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from minigrad.autograd.tensor_base import TensorBase, wrap
from minigrad.autograd.writes import store
from minigrad.base.device import check_device, strided
from minigrad.base.dtypes import dtype_of, get_default_dtype, to_numpy
from minigrad.base.errors import refuse_torch, unsupported
from minigrad.base.size import Shape, as_shape
from minigrad.ops.annotations import Tensor


class Options(TypedDict, total=False):
    """The keyword arguments of a factory such as `zeros` or `randn`."""

    dtype: Any
    requires_grad: bool
    out: Tensor | None
    device: Any
    layout: Any
    pin_memory: bool


class Request:
    """A factory's `Options`, checked before any work is done or any random number is drawn."""

    def __init__(
        self,
        default: np.dtype | None = None,
        /,
        *,
        dtype: Any = None,
        requires_grad: bool = False,
        out: Tensor | None = None,
        device: Any = None,
        layout: Any = None,
        pin_memory: bool = False,
    ) -> None:
        check_device(device)
        if layout not in (None, strided):
            raise unsupported(f"sparse tensors (layout={layout})")
        if pin_memory:
            raise unsupported("pin_memory=True: it runs on the CPU only")
        if out is not None:
            default = read_array(out, "out").dtype
        if dtype is not None:
            self.dtype = to_numpy(dtype)
        else:
            self.dtype = get_default_dtype().numpy if default is None else default
        if out is not None and self.dtype != default:
            raise RuntimeError(
                f"dtype {dtype_of(self.dtype)} does not match dtype of out parameter "
                f"({out.dtype}). Pass only one of the two."
            )
        if requires_grad and self.dtype.kind != "f":
            raise RuntimeError(
                "Only Tensors of floating point and complex dtype can require gradients, and this "
                f"one would be {dtype_of(self.dtype)}. Write 1.0 for 1, or give a float dtype."
            )
        self.requires_grad = requires_grad
        self.out = out

    def deliver(self, array: np.ndarray) -> Tensor:
        """Turn the values a factory made into the tensor that was asked for."""
        result = wrap(array.astype(self.dtype, copy=False))
        if self.out is not None:
            result = store(self.out, result)
        return result.requires_grad_(True) if self.requires_grad else result


def read_array(tensor: Any, name: str = "input") -> np.ndarray:
    """The array behind an argument that has to be a tensor."""
    if not isinstance(tensor, TensorBase):
        refuse_torch(tensor)
        raise TypeError(f"argument '{name}' must be Tensor, not {type(tensor).__name__}")
    return tensor._array


def read_shape(positional: tuple[Any, ...], keyword: Sequence[int] | None = None) -> Shape:
    """The shape in `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if keyword is not None:
        if positional:
            raise TypeError("got multiple values for argument 'size'")
        return read_size(keyword)
    if not positional:
        raise TypeError("missing the required argument 'size'. For a 0-d tensor, pass ().")
    shape = as_shape(positional)
    if shape and min(shape) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension {min(shape)}: {list(shape)}. "
            "Dimension size must be non-negative."
        )
    return shape


def read_size(size: Any) -> Shape:
    """The shape in a `size` argument that has to be a sequence, as in `full((2, 3), 7)`."""
    if not isinstance(size, tuple | list):
        raise TypeError(
            f"argument 'size' must be tuple of ints, not {type(size).__name__}. "
            "For one dimension, write (n,)."
        )
    return read_shape((size,))


def read_integer(value: Any, name: str) -> int:
    """A Python int from anything that can serve as an index."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"argument '{name}' must be int, not {type(value).__name__}") from None
