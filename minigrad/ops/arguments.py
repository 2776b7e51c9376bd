"""What all of torch's functions accept, and the named tuples that some return."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from minigrad.autograd.tensor_base import TensorBase
from minigrad.autograd.writes import store
from minigrad.base.dtypes import dtype_of

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])

_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}


def torch_api(function: F) -> F:
    """Let a function take `out=`, `axis=` and `keepdims=`, and say so if it gets a non-tensor."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if not kwargs:
                return function(*args)
            out = kwargs.pop("out", None)
            kwargs = {_NUMPY_SPELLINGS.get(name, name): value for name, value in kwargs.items()}
            return store(out, function(*args, **kwargs))
        except AttributeError as error:
            if error.name != "_array":
                raise
            raise TypeError(
                f"{function.__name__}(): argument must be Tensor, not {type(error.obj).__name__}. "
                "Convert it with torch.tensor(...)."
            ) from None

    return cast(F, call)


def number(value: Any) -> Any:
    """A Python number, from one or from a NumPy scalar or one-element tensor."""
    if isinstance(value, TensorBase):
        return value._array.item()
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, int | float):
        raise TypeError(f"argument must be Number, not {type(value).__name__}")
    return value


def require_floats(name: str, input: Tensor) -> None:
    if input._array.dtype.kind != "f":
        raise RuntimeError(
            f"{name} needs a floating point tensor, and got {dtype_of(input._array.dtype)}. "
            "Call float() on it first."
        )


def require_same_dtype(name: str, *tensors: Tensor) -> None:
    first = tensors[0]._array.dtype
    for tensor in tensors:
        if tensor._array.dtype != first:
            raise RuntimeError(
                f"{name}: the tensors must have the same dtype, but got {first} and "
                f"{tensor._array.dtype}. Data from NumPy is usually float64: call float() on it."
            )


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"torch.return_types.{name}(\nvalues={self.values!r},\nindices={self.indices!r})"


@functools.cache
def return_type(name: str) -> type[ValuesAndIndices]:
    return type(name, (ValuesAndIndices,), {"__reduce__": lambda self: (tuple, (tuple(self),))})
