"""How many threads minigrad uses: in its own kernels, and in NumPy's matrix products."""

import ctypes
import functools
import operator
import os
import time
from pathlib import Path

import numpy as np

# NumPy has no call for this, so we ask the BLAS it was linked with. Each build has its own names.
_BLAS_FUNCTIONS = (
    ("scipy_openblas_get_num_threads64_", "scipy_openblas_set_num_threads64_"),
    ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
    ("openblas_get_num_threads64_", "openblas_set_num_threads64_"),
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
)

_BLAS_SPINS = 0.1  # seconds for which its threads keep their cores after a matrix product

_chosen: int | None = None
_last_product = 0.0


def get_num_threads() -> int:
    """The most threads that an optimizer step or a matrix product may use.

    Until `set_num_threads` is called this is one per core, or `OMP_NUM_THREADS` where that is set.
    """
    return _chosen or _default()


def set_num_threads(count: int, /) -> None:
    """Use at most `count` threads in optimizer steps and in NumPy's matrix products.

    Small steps run on one thread anyway. A step's result never depends on the count.
    Apple's Accelerate BLAS cannot be told a count, and goes on choosing its own.
    """
    global _chosen
    if not hasattr(count, "__index__") or operator.index(count) < 1:
        raise RuntimeError(f"set_num_threads expects a positive integer, but got {count!r}.")
    _chosen = operator.index(count)
    if blas := _find_blas():
        library, _, setter = blas
        library[setter](_chosen)


def note_matrix_product() -> None:
    """Layers call this in backward, so that the optimizer step that follows knows of it."""
    global _last_product
    _last_product = time.monotonic()


def blas_holds_the_cores() -> bool:
    return time.monotonic() - _last_product < _BLAS_SPINS


@functools.cache
def _default() -> int:
    if blas := _find_blas():
        library, getter, _ = blas
        return library[getter]()
    return os.cpu_count() or 1


@functools.cache
def _find_blas() -> tuple[ctypes.CDLL, str, str] | None:
    """The library that holds NumPy's BLAS, and the names of its thread getter and setter."""
    numpy = Path(np.__file__).parent
    # A symbol is found through the module that links to it, except on Windows.
    paths = [
        *numpy.glob("_core/_multiarray_umath*.so"),
        *numpy.parent.glob("numpy.libs/*blas*.dll"),
    ]
    for path in paths:
        library = ctypes.CDLL(str(path))
        for getter, setter in _BLAS_FUNCTIONS:
            if hasattr(library, setter):
                return library, getter, setter
    return None
