"""Read tensors of either engine, without importing one."""

import sys
from collections.abc import Callable
from functools import cache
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


def is_torch(engine: ModuleType) -> bool:
    return engine is not sys.modules["minigrad"]


def compiling_check(engine: ModuleType) -> Callable[[], bool]:
    """A function that says whether torch.compile is tracing its caller."""
    return engine.compiler.is_compiling if is_torch(engine) else lambda: False


def can_learn(tensor: Tensor) -> bool:
    """Whether the tensor holds real numbers, and could be given a gradient."""
    if type(tensor).__name__ == "UninitializedParameter" or tensor.device.type == "meta":
        return False
    is_inference = hasattr(tensor, "is_inference") and tensor.is_inference()
    return tensor.is_floating_point() and not is_inference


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
    array = getattr(tensor, "_array", None)  # a short cut on minigrad, where steps are quickest
    return (numbers(tensor) if array is None else array).ravel()


@cache
def negligible(engine: ModuleType, dtype: Any) -> float:
    """A gradient below this can become zero by mere scaling, as in clipping."""
    return float(engine.finfo(dtype).tiny) ** 0.5
