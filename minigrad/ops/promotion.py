"""Which dtype a mixed operation has. torch's rules are not NumPy's.

Floats beat integers, which beat bools, and no float is widened to hold an integer. Within one
kind, a tensor with dimensions outranks a 0-d tensor, which outranks a Python number.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.autograd.node import NO_EDGE
from minigrad.autograd.op import QUIET, Op
from minigrad.autograd.tensor_base import (
    TensorBase,
    gradient_edge,
    is_recorded,
    tensor_with_edge,
    wrap,
)
from minigrad.base import dtypes
from minigrad.base.errors import refuse_torch, unsupported
from minigrad.base.size import broadcast_shapes
from minigrad.ops.annotations import Operand, Tensor
from minigrad.ops.layout import in_order_of

__all__ = ["can_cast", "promote_types", "result_type"]


def _operand(value: Any) -> Any:
    """A tensor or a Python number."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, complex):
        raise unsupported("complex tensors")
    if not isinstance(value, TensorBase | int | float):
        refuse_torch(value)
        raise TypeError(f"argument must be Tensor or Number, not {type(value).__name__}")
    return value


def dtype_for(number: float) -> np.dtype:
    """The dtype that a tensor made from this Python number gets."""
    if isinstance(number, float):
        return dtypes.get_default_dtype().numpy
    return np.dtype(np.bool_ if isinstance(number, bool) else np.int64)


def _claim(operand: Any) -> tuple[tuple[int, int], np.dtype]:
    """How strongly an operand asks for its dtype, and that dtype."""
    if isinstance(operand, TensorBase):
        dtype, rank = operand._array.dtype, 2 if operand._array.ndim else 1
    else:
        dtype, rank = dtype_for(operand), 0
    return (dtypes.KIND_RANK[dtype.kind], rank), dtype


def common_dtype(operands: Sequence[Any]) -> np.dtype:
    claims = set(map(_claim, operands))
    if len(claims) == 1:
        return claims.pop()[1]
    strongest = max(claims)[0]
    return np.result_type(*[dtype for strength, dtype in claims if strength == strongest])


def cast(operand: Any, dtype: np.dtype) -> Any:
    """The operand as `dtype`, at the same place in the graph: backward casts gradients back."""
    if not isinstance(operand, TensorBase):
        return float(operand) if dtype.kind == "f" else np.array(operand).astype(dtype)
    if operand._array.dtype == dtype:
        return operand
    array = QUIET.copy().run(operand._array.astype, dtype)
    edge = gradient_edge(operand) if dtype.kind == "f" and is_recorded([operand]) else NO_EDGE
    return tensor_with_edge(array, edge, operand._counter)


def floats(input: Tensor) -> Tensor:
    """`input`, as the default float dtype if it holds integers or bools."""
    if input._array.dtype.kind == "f":
        return input
    return cast(input, dtypes.get_default_dtype().numpy)


def promote(operands: Sequence[Any], floating: bool = False) -> Sequence[Any]:
    """Bring the operands to one dtype; with `floating`, to a float dtype."""
    shared: Any = None
    for operand in operands:  # usually these are float tensors of one dtype, and Python numbers
        if isinstance(operand, TensorBase):
            if shared is None:
                shared = operand._array.dtype
            elif operand._array.dtype is not shared:
                break
        elif type(operand) is not float and type(operand) is not int:
            break
    else:
        kind = None if shared is None else shared.kind
        if kind == "f":
            return operands
        if kind == "i" and not floating and float not in map(type, operands):
            return [cast(operand, shared) for operand in operands]

    operands = [_operand(value) for value in operands]
    dtype = common_dtype(operands)
    if floating and dtype.kind != "f":
        dtype = dtypes.get_default_dtype().numpy
    promoted = [cast(operand, dtype) for operand in operands]
    if not any(isinstance(operand, TensorBase) for operand in promoted):
        promoted[0] = wrap(np.asarray(promoted[0], dtype))
    return promoted


class Pointwise(Op):
    """An Op that works element by element. Its result lies in memory like its first input."""

    def wrap_result(self, array: np.ndarray, first_input: Any) -> Tensor:
        if type(array) is not np.ndarray:  # NumPy gives a scalar for 0-d inputs
            array = np.asarray(array)
        elif array.ndim > 1 and isinstance(first_input, TensorBase):
            model = first_input._array
            if array.strides != model.strides:
                array = in_order_of(model, array)
        return wrap(array)

    def apply(self, *operands: Any, floating: bool = False, **options: Any) -> Tensor:
        """Call it as torch would: promote the operands, and explain shapes that do not fit."""
        try:
            return self.forward(promote(operands, floating), options)
        except ValueError:
            broadcast_shapes(*map(np.shape, operands))
            raise


def result_type(tensor1: Operand, tensor2: Operand) -> dtypes.dtype:
    """The dtype of `tensor1 + tensor2`."""
    return dtypes.dtype_of(common_dtype([_operand(tensor1), _operand(tensor2)]))


def promote_types(type1: dtypes.dtype, type2: dtypes.dtype) -> dtypes.dtype:
    """The dtype that tensors of these two dtypes add up to."""
    return result_type(wrap(np.zeros(1, type1.numpy)), wrap(np.zeros(1, type2.numpy)))


def can_cast(from_: dtypes.dtype, to: dtypes.dtype) -> bool:
    """Whether a result of one dtype may be written in place into a tensor of the other."""
    return dtypes.KIND_RANK[from_.numpy.kind] <= dtypes.KIND_RANK[to.numpy.kind]
