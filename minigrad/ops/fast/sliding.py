"""The functions of ops/layers/sliding.py again, on compiled loops where the input is large.

Numba is loaded on first use, so small examples never wait for it.
"""

import functools
import math
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from minigrad.base.size import Shape
from minigrad.ops.fast import loops
from minigrad.ops.layers import sliding
from minigrad.ops.layers.sliding import Sliding, planes

SMALLEST = 1 << 16  # elements; below this, NumPy takes well under a millisecond


def unfold(images: np.ndarray, columns: np.ndarray, window: Sliding) -> None:
    if not _pays(columns):
        return sliding.unfold(images, columns, window)
    _run(loops.unfold, _flat(images, 2), _flat(columns, 3), *_geometry(window))


def fold(columns: np.ndarray, images: np.ndarray, window: Sliding) -> None:
    if not _pays(columns):
        return sliding.fold(columns, images, window)
    _run(loops.fold, _flat(columns, 3), _flat(images, 2), *_geometry(window))


def find_maxima(images: np.ndarray, window: Sliding) -> tuple[np.ndarray, np.ndarray]:
    if _pays(images) and window.dilation == (1, 1):
        shape = images.shape[:-2] + window.stops
        best, winners = np.empty(shape, images.dtype), np.empty(shape, np.int64)
        arrays = [_flat(planes(array), 1) for array in (images, best, winners)]
        spans, grid = _geometry(window)
        if window == sliding.slide(window.size, (2, 2), (2, 2), (0, 0), (1, 1)):
            done = _run(loops.find_maxima_2x2, *arrays, grid)
        else:
            done = _run(loops.find_maxima, *arrays, spans, grid)
        if done:
            return best, winners
    return sliding.find_maxima(images, window)


def return_to_winners(values: np.ndarray, winners: np.ndarray, size: Shape) -> np.ndarray:
    images = np.empty((*values.shape[:-2], *size), values.dtype)
    # The user can get at the winners, and the loop trusts them.
    if not (_pays(images) and winners.view(np.uint64).max() < size[0] * size[1]):
        return sliding.return_to_winners(values, winners, size)
    _run(loops.return_to_winners, *(_flat(planes(a), 1) for a in (values, winners, images)))
    return images


def _pays(array: np.ndarray) -> bool:
    return array.size >= SMALLEST and array.dtype.kind == "f" and _prepare()


def _flat(array: np.ndarray, kept_axes: int) -> np.ndarray:
    """Contiguous, aligned and writable, which is what the loops are compiled for, and flattened."""
    array = array if array.flags.carray else array.copy()
    return array.reshape(*array.shape[:kept_axes], math.prod(array.shape[kept_axes:]))


@functools.lru_cache(maxsize=64)
def _geometry(window: Sliding) -> tuple[np.ndarray, loops.Grid]:
    """The loops' `spans` and `grid`. A 1-d signal is an image one pixel high."""
    spans, width, one_row = [], window.size[-1], slice(0, 1)
    for stops, pixels in sliding.taps(window):
        (rows, across), (y, x) = ((one_row, *region[1:])[-2:] for region in (stops, pixels))
        spans.append([rows.start, rows.stop, across.start, across.stop, y.start * width + x.start])
    return np.array(spans, np.int64), (width, window.stops[-1], window.stride[0], window.stride[-1])


@functools.cache
def _prepare() -> bool:
    """Get ready for large inputs, and say whether Numba is allowed to compile."""
    import numba

    # Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Until then it
    # hands them back to the system, and every training step pays to have its pages mapped anew.
    np.empty(31 << 20, np.uint8)
    return not numba.config.DISABLE_JIT


# The loops allocate nothing, and without reference counting (`_nrt`) they compile sooner.
_OPTIONS = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_compiled: dict[str, Callable[..., Any]] = {}


def _run(loop: Callable[..., Any], *arguments: Any) -> Any:
    """Call `loop` as machine code. The first argument's dtype settles all the types."""
    name = f"{loop.__name__}_{arguments[0].dtype.char}{arguments[0].itemsize}"
    if name not in _compiled:
        _compiled[name] = _compile(loop, name, arguments)
    return _compiled[name](*arguments)


def _compile(loop: Any, name: str, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    import numba

    # A name of its own gives each variant its own cache file, which other processes cannot mix up.
    variant = FunctionType(loop.__code__, loop.__globals__)
    variant.__qualname__ = name
    signature = tuple(map(numba.typeof, arguments))
    try:
        return numba.njit([signature], cache=True, **_OPTIONS)(variant)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        # There is no folder to write to, or the cache is damaged.
        return numba.njit([signature], **_OPTIONS)(variant)
