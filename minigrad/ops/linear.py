"""The linear layer. It has no node of its own: as in torch, it is a transpose and a product."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from minigrad.autograd.tensor_base import TensorBase
from minigrad.ops.layer_checks import c_name, optional_tensors, require_tensors, type_name
from minigrad.ops.products import ADDMM, addmm, matmul
from minigrad.ops.shape import T

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`. Each row of `weight`, (out, in), belongs to one output."""
    if _is_plain_batch(input, weight, bias):
        transposed = weight._array.flags.c_contiguous
        return ADDMM(bias, input, T(weight), beta=1, alpha=1, b_transposed=transposed)
    _check(input, weight, bias)
    if bias is None:
        return matmul(input, weight.t())
    if input.ndim == 2:
        return addmm(bias, input, weight.t())
    if weight.ndim == 2 and bias.ndim == 1 and input.is_contiguous():
        *batch, features = input.shape
        rows = addmm(bias, input.view(math.prod(batch), features), weight.t())
        return rows.view(*batch, len(weight))
    return matmul(input, weight.t()) + bias


def _is_plain_batch(input: object, weight: object, bias: object) -> bool:
    """The usual case, which needs none of the other checks."""
    if not (
        isinstance(input, TensorBase)
        and isinstance(weight, TensorBase)
        and isinstance(bias, TensorBase)
    ):
        return False
    x, w, b = input._array, weight._array, bias._array
    fits = x.ndim == 2 and b.ndim == 1 and w.shape == (len(b), x.shape[1])
    return fits and x.dtype is w.dtype is b.dtype


def _check(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    require_tensors("linear", input=input, weight=weight)
    optional_tensors("linear", bias=bias)
    if not (input.ndim and weight.ndim):
        raise RuntimeError(
            f"both arguments to linear need to be at least 1D, but they are {input.ndim}D and "
            f"{weight.ndim}D"
        )
    if input.dtype != weight.dtype:
        if bias is None:
            found = (
                f"m1 and m2 to have the same dtype, but got: {c_name(input)} != {c_name(weight)}"
            )
            phrase = f"expected {found}"
        else:
            found = f"{type_name(input)} and {type_name(weight)}"
            phrase = f"mat1 and mat2 must have the same dtype, but got {found}"
        raise RuntimeError(
            f"{phrase}. The input needs the dtype of the layer's weight: convert it with "
            f".to({weight.dtype}). Data from NumPy is usually float64."
        )
