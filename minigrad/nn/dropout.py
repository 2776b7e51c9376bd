"""Dropout: multiplying by random zeros. It draws random numbers, so it cannot live in ops/."""

import numpy as np

from minigrad.autograd.tensor_base import wrap
from minigrad.base.errors import warn
from minigrad.ops.checks import require_tensors, type_name
from minigrad.tensors.random import keep_mask
from minigrad.tensors.tensor import Tensor


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p` and scale the rest by 1 / (1 - p)."""
    _check("dropout", input, p)
    return _drop(input, p, training, inplace, whole_channels=False)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of `input`, ([N,] C, L)."""
    _check("dropout1d", input, p)
    if input.ndim not in (2, 3):
        raise RuntimeError(
            f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input"
        )
    if input.ndim == 3:
        return _drop(input, p, training, inplace, whole_channels=True)
    dropped = _drop(input.unsqueeze(0), p, training, inplace, whole_channels=True)
    return input if inplace else dropped.squeeze(0)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of `input`, (N, C, H, W)."""
    _check("dropout2d", input, p)
    if input.ndim != 4:
        warn(
            f"dropout2d: Received a {input.ndim}{'D' if input.ndim == 3 else '-D'} input to "
            "dropout2d, and takes its first two axes as batch and channel. Use dropout for single "
            "elements and dropout1d for the channels of a sequence."
        )
    return _drop(input, p, training, inplace, whole_channels=True)


def _check(function: str, x: Tensor, p: float) -> None:
    require_tensors(function, input=x)
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _drop(x: Tensor, p: float, training: bool, inplace: bool, whole_channels: bool) -> Tensor:
    array = x._array
    if not training or p == 0 or not array.size:
        return x
    if p == 1:
        noise = np.zeros((), array.dtype)
    elif array.dtype.kind != "f":
        raise RuntimeError(
            f"result type Float can't be cast to the desired output type {type_name(x)}. Dropout "
            "rescales what it keeps, so it needs floats."
        )
    else:
        if whole_channels:
            keep = _channels_to_keep(array, 1 - p)
        else:
            keep = keep_mask(array.shape, 1 - p, like=array)
        noise = np.asarray(keep / array.dtype.type(1 - p))
    return x.mul_(wrap(noise)) if inplace else x * wrap(noise)


def _channels_to_keep(array: np.ndarray, probability: float) -> np.ndarray:
    if array.ndim < 2:
        raise RuntimeError("Feature dropout requires at least 2 dimensions: a batch and channels")
    return keep_mask(array.shape[:2] + (1,) * (array.ndim - 2), probability)
