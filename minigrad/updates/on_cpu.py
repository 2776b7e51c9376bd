"""Run one step on NumPy arrays: pick the loop, and hand it flat arrays whatever their layout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.updates import kernels, workers
from minigrad.updates.rules import Rule

Operands = list[Any]  # the weight, its gradient, and three state arrays (None where unused)

ELEMENTS_PER_THREAD = 200_000  # with fewer, waking a thread costs more than it saves
CHUNK = 16_384  # elements copied at a time from arrays that cannot be made flat
_PAGE = 4096
_GRAD = 1  # its place among the operands

_compiled: dict[tuple[Any, ...], Callable[..., None]] = {}


def update(rule: Rule, operands: Operands, taken: float, threads: int) -> None:
    """Update every element. All have taken the same number of steps."""
    weight = operands[0]
    kernel, factors = _kernel(kernels.step_all, rule, weight), rule.factors(taken)
    if flat := _flatten(operands):
        _run(kernel, weight.size, weight.size, threads, *flat, rule, factors)
    else:
        for chunk in _chunks(operands):
            kernel(0, len(chunk[0]), *chunk, rule, factors)


def update_masked(
    rule: Rule, operands: Operands, frozen: Any, counts: Any, live_rows: Any, limit: int,
    threads: int,
) -> None:  # fmt: skip
    """Update the live elements, and count their step. `live_rows` is None for an element mask."""
    weight = operands[0]
    if live_rows is not None and _rows_are_outermost(weight) and (flat := _flatten(operands)):
        kernel, work = _kernel(kernels.step_rows, rule, weight), len(live_rows) * weight[0].size
        mask = live_rows, counts.ravel(), limit
        _run(kernel, len(live_rows), work, threads, *flat, rule, rule, *mask)
        return
    kernel = _kernel(kernels.step_elements, rule, weight)
    if live_rows is None and (flat := _flatten([*operands, frozen, counts])):
        _run(kernel, weight.size, weight.size, threads, *flat[:5], rule, rule, *flat[5:], limit)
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
    dtype, axes = np.dtype(dtype), _memory_order(weight)
    padded = np.empty(weight.size + _PAGE // dtype.itemsize, dtype)
    wanted = (weight.ctypes.data + 768 * (slot + 1)) // 64 * 64
    start = (wanted - padded.ctypes.data) % _PAGE // dtype.itemsize
    flat = padded[start : start + weight.size]
    return flat.reshape(weight.transpose(axes).shape).transpose(np.argsort(axes))


def _kernel(loop: Callable[..., None], rule: Rule, weight: np.ndarray) -> Callable[..., None]:
    key = loop, weight.dtype, type(rule), rule.slots(), *[x for x in rule if type(x) is bool]
    if key not in _compiled:
        from minigrad.updates.compiling import compile_loop  # slow: it imports Numba

        _compiled[key] = compile_loop(loop, rule, weight.dtype)
    return _compiled[key]


def _run(kernel: Callable[..., None], size: int, work: int, threads: int, *arguments: Any) -> None:
    parts = min(threads, work // ELEMENTS_PER_THREAD)
    if parts > 1:
        workers.run_in_parts(kernel, size, parts, *arguments)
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
    with np.nditer(
        [arrays[position] for position in present],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=[["readwrite" if flag else "readonly", "contig", "aligned"] for flag in written],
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
