"""Read tensors of either engine, without importing one."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

Tensor = Any  # minigrad's or torch's; so are the two below
Module = Any
Optimizer = Any

ENGINES = ("minigrad", "torch")

_NUMPY_HAS = ("torch.float32", "torch.float64")


def package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def engine_of(tensor: Tensor) -> ModuleType:
    """The package, minigrad or torch, that made this tensor."""
    return next(
        sys.modules[name] for name in map(package_of, type(tensor).__mro__) if name in ENGINES
    )


def numbers(tensor: Tensor) -> np.ndarray:
    """The values as a dense float32 or float64 array. It may share the tensor's memory."""
    try:
        array = tensor.numpy(force=True)
    except TypeError:  # NumPy has neither sparse arrays nor bfloat16
        tensor = tensor.detach().to_dense()
        array = (tensor if str(tensor.dtype) in _NUMPY_HAS else tensor.float()).numpy(force=True)
    return array.astype(np.float32) if array.itemsize < 4 else array


def flat(tensor: Tensor) -> np.ndarray:
    """The values in one contiguous row, as the kernels take them."""
    return numbers(tensor).ravel()


def negligible(engine: ModuleType, tensor: Tensor) -> float:
    """A gradient below this can become zero by mere scaling, as in clipping."""
    return float(engine.finfo(tensor.dtype).tiny) ** 0.5
