"""Run one step on NumPy arrays: pick the loop, and hand it flat arrays whatever their layout."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.base.threads import blas_holds_the_cores
from minigrad.updates import blocks, kernels, workers
from minigrad.updates.rules import Rule, flags

if TYPE_CHECKING:
    from minigrad.updates.masks import Mask

Kernel = Callable[..., None]
Threads = Callable[[], int]  # asked only when a step is large enough to share
Operands = list[Any]  # the weight, its gradient, and three state arrays (None where unused)

ELEMENTS_PER_THREAD = 200_000  # with fewer, waking a thread costs more than it saves
WORTH_CROWDING = 2_000_000  # with fewer, sharing a core with a BLAS thread costs more than it saves
CHUNK = 16_384  # elements copied at a time from arrays that cannot be made flat
_PAGE = 4096
_LARGE = 65_536  # elements from which it matters where in a page an array starts
_GRAD = 1  # its place among the operands

_compiled: dict[tuple[Any, ...], Kernel] = {}


def update(rule: Rule, operands: Operands, taken: float, threads: Threads) -> None:
    """Update every element. All have taken the same number of steps."""
    weight = operands[0]
    kernel, factors = kernel_for(kernels.step_all, rule, weight.dtype), rule.factors(taken)
    if flat := _flatten(operands):
        run(kernel, weight.size, weight.size, threads, (*flat, rule, factors))
    else:
        for chunk in _chunks(operands):
            kernel(0, len(chunk[0]), *chunk, rule, factors)


def update_masked(
    rule: Rule, operands: Operands, mask: "Mask", limit: int, threads: Threads
) -> None:
    """Update the live elements, and add one to their counts, up to `limit`."""
    weight, frozen, counts, live_rows = operands[0], mask.frozen, mask.counts, mask.live_rows
    if live_rows is not None and _rows_are_outermost(weight) and (flat := _flatten(operands)):
        step_rows = kernel_for(kernels.step_rows, rule, weight.dtype)
        arguments = *flat, rule, rule, live_rows, counts.ravel(), limit
        run(step_rows, len(live_rows), len(live_rows) * weight[0].size, threads, arguments)
        return
    step_elements = kernel_for(kernels.step_elements, rule, weight.dtype)

    def kernel(*arguments: Any) -> None:
        step_elements(*arguments, *blocks.make_scratch(weight.dtype))

    if live_rows is None and (flat := _flatten([*operands, frozen, counts])):
        arguments = *flat[:5], rule, rule, *flat[5:], limit
        run(kernel, weight.size, weight.size, threads, arguments)
        return
    for *chunk, is_frozen, taken in _chunks(operands, frozen, counts):
        # A row's count may turn up in many chunks, so the kernel only gets a copy to add to.
        kernel(0, len(taken), *chunk, rule, rule, is_frozen, taken.copy(), limit)
    for taken, is_frozen in _chunks([counts], frozen):
        taken += ~is_frozen & (taken < limit)


def empty_like(weight: np.ndarray, dtype: Any, slot: int) -> np.ndarray:
    """An array laid out like `weight`, that starts at a place in the page chosen by `slot`.

    Large arrays otherwise all start at the same place in a page. A loop that walks several of
    them then keeps evicting its own cache lines, which can double the time of a step.
    """
    if weight.size < _LARGE:
        return np.empty_like(weight, dtype)
    dtype, axes = np.dtype(dtype), _memory_order(weight)
    padded = np.empty(weight.size + _PAGE // dtype.itemsize, dtype)
    wanted = (weight.ctypes.data + 768 * (slot + 1)) // 64 * 64
    start = (wanted - padded.ctypes.data) % _PAGE // dtype.itemsize
    flat = padded[start : start + weight.size]
    return flat.reshape(weight.transpose(axes).shape).transpose(np.argsort(axes))


@functools.lru_cache(maxsize=256)
def kernel_for(loop: Kernel, rule: Rule, dtype: np.dtype) -> Kernel:
    """`loop`, compiled. A new learning rate misses the cache above, but needs no new kernel."""
    key = loop, dtype, type(rule), flags(rule)
    if key not in _compiled:
        from minigrad.updates.compiling import compile_loop  # slow: it imports Numba

        _compiled[key] = compile_loop(loop, rule, dtype)
    return _compiled[key]


def run(kernel: Kernel, size: int, work: int, threads: Threads, arguments: tuple[Any, ...]) -> None:
    """Call `kernel` on `size` items that hold `work` elements, on threads if that pays."""
    pays = work >= 2 * ELEMENTS_PER_THREAD and (
        work >= WORTH_CROWDING or not blas_holds_the_cores()
    )
    if pays and (count := threads()) > 1:
        workers.run_in_parts(kernel, size, min(count, work // ELEMENTS_PER_THREAD), *arguments)
    else:
        kernel(0, size, *arguments)


def _flatten(arrays: list[Any]) -> list[Any] | None:
    """Flat views of the arrays, if they have no gaps and all lie in memory in the same order."""
    if not arrays[0].flags.c_contiguous:  # transposed, perhaps, or channels-last
        axes = _memory_order(arrays[0])
        arrays = [None if array is None else array.transpose(axes) for array in arrays]
    flat = []
    for array in arrays:
        if array is not None:
            if not array.flags.carray:
                return None
            array = array.ravel()
        flat.append(array)
    return flat


def _chunks(operands: Operands, *others: Any) -> Any:
    """Flat pieces of arrays of any layout. What is written to an operand's piece is copied back."""
    arrays = [*operands, *others]
    present = [position for position, array in enumerate(arrays) if array is not None]
    written = [position < len(operands) and position != _GRAD for position in present]
    access: Any = [["readwrite" if flag else "readonly", "contig", "aligned"] for flag in written]
    with np.nditer(
        [arrays[position] for position in present],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=access,
        buffersize=CHUNK,
    ) as pieces:
        for piece in pieces:
            by_position = dict(zip(present, piece))
            yield [by_position.get(position) for position in range(len(arrays))]


def _memory_order(array: np.ndarray) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


def _rows_are_outermost(weight: np.ndarray) -> bool:
    return weight.strides[0] == weight[0].nbytes
