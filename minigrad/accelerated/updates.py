"""An optimizer's step on compiled loops: pick one, and flatten the arrays for it."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from minigrad.accelerated import factors, update_loops, workers
from minigrad.accelerated.switch import fast_path_for
from minigrad.base.threads import get_num_threads
from minigrad.freezing import masks
from minigrad.freezing.kernel import masked_update as plain_update
from minigrad.freezing.rules import Factors, Rule
from minigrad.ops.layout import lay_out, memory_order
from minigrad.ops.products import ADDMM, MM

Kernel = Callable[..., None]
Arrays = Sequence[Any]  # the weight, its gradient, and three state arrays (None where unused)

ELEMENTS_PER_THREAD = 200_000  # with fewer, waking a thread costs more than it saves
WORTH_CROWDING = 2_000_000  # with fewer, sharing a core with a BLAS thread costs more than it saves
BLAS_SPINS = 0.1  # seconds for which its threads keep their cores after a matrix product
CHUNK = 16_384  # elements copied at a time from arrays that cannot be made flat
_PAGE = 4096
_LARGE = 65_536  # elements from which it matters where in a page an array starts
_GRAD = 1  # its place among the arrays

#: Says how many threads a step may use. `for_torch` sets it, to follow torch's setting.
thread_count: ContextVar[Callable[[], int]] = ContextVar("thread_count", default=get_num_threads)

_compiled: dict[tuple[object, ...], Kernel] = {}
_places_in_page = itertools.cycle(range(768, _PAGE, 768))
_last_product = 0.0


@fast_path_for(plain_update)
def masked_update(
    rule: Rule, weight: Any, grad: Any, state: Arrays,
    frozen: np.ndarray, counts: np.ndarray, new_steps: float,
) -> Any:  # fmt: skip
    if len(state) > 3:  # more state than the loops have room for
        return NotImplemented
    arrays = (weight, grad, *state, None, None, None)[:5]
    if frozen.ndim:
        _update_masked(rule, arrays, frozen, counts, float(new_steps))
    elif not frozen:
        taken = counts.item() + new_steps
        kernel, step_factors = _ready_for(rule, weight.dtype, taken, rule.update.__code__)
        if weight.size < ELEMENTS_PER_THREAD and (flat := _flatten(arrays)):
            kernel(
                0, weight.size, flat, rule, step_factors
            )  # too small for threads, so call it now
        else:
            _run_on_elements(kernel, arrays, (rule, step_factors))
    return None


@functools.lru_cache(maxsize=1, typed=True)
def _ready_for(rule: Rule, dtype: np.dtype, taken: float, code: object) -> tuple[Kernel, Factors]:
    """The parameters of a group usually share their kernel and their factors."""
    return kernel_for(update_loops.step_all, rule, dtype, code), rule.factors(taken)


def _update_masked(
    rule: Rule, arrays: Arrays, frozen: np.ndarray, counts: np.ndarray, new_steps: float
) -> None:
    weight, code = arrays[0], rule.update.__code__
    if frozen.ndim < weight.ndim:
        if weight.strides[0] == weight[0].nbytes and (flat := _flatten(arrays)):
            kernel = kernel_for(update_loops.step_rows, rule, weight.dtype, code)
            live, width = np.flatnonzero(~frozen).astype(np.int64, copy=False), weight[0].size
            arguments = flat, rule, rule, live, counts[live], new_steps, width
            return _run(kernel, len(live), len(live) * width, *arguments)
        frozen, counts = (x.reshape(masks.row_shape(weight.shape)) for x in (frozen, counts))

    if not any(counts.strides):  # every entry is a view of the same number
        kernel = kernel_for(update_loops.step_chosen, rule, weight.dtype, code)
        step_factors = rule.factors(counts.item(0) + new_steps)
        return _run_on_elements(kernel, arrays, (rule, step_factors), frozen)
    step_elements = kernel_for(update_loops.step_elements, rule, weight.dtype, code)

    def with_scratch(*arguments: object) -> None:
        step_elements(*arguments, new_steps, *factors.make_scratch(weight.dtype))

    return _run_on_elements(with_scratch, arrays, (rule, rule), frozen, counts)


def _run_on_elements(
    kernel: Kernel, arrays: Arrays, options: tuple[object, ...], *mask: np.ndarray
) -> None:
    """Call `kernel` on flat views of the arrays, or else on one copied piece after another."""
    weight = arrays[0]
    if (not mask or mask[0].shape == weight.shape) and (flat := _flatten((*arrays, *mask))):
        _run(kernel, weight.size, weight.size, flat[:5], *options, *flat[5:])
    else:
        for chunk in _chunks(arrays, *mask):
            kernel(0, len(chunk[0]), chunk[:5], *options, *chunk[5:])


@functools.lru_cache(maxsize=256, typed=True)
def kernel_for(loop: Kernel, rule: Any, dtype: np.dtype, code: object) -> Kernel:
    """`loop`, compiled. A new learning rate misses the cache above, but needs no new kernel.

    `code` is that of the rule's `update`, which a notebook may have replaced since the last step.
    """
    used = tuple(slot.used for slot in rule.slots())
    flags = tuple(option for option in rule if isinstance(option, bool))
    key = loop, dtype, type(rule), code, rule.factors.__code__, flags, used
    if key not in _compiled:
        from minigrad.accelerated import compiler

        try:
            _compiled[key] = compiler.compile_loop(loop, *specialize(loop, rule, dtype))
        except Exception as error:
            error.add_note("To run a rule as plain Python, set MINIGRAD_PLAIN=1.")
            raise
    return _compiled[key]


def specialize(loop: Kernel, rule: Any, dtype: np.dtype) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The Numba types of the loop's arguments, and the constants that fit it to `rule`."""
    from minigrad.accelerated.compiler import rule_type, typeof

    values, counts = np.empty(0, dtype), np.empty(0, np.int32)
    state = [values if slot.used else None for slot in rule.slots()]
    arrays = (values, values, *state, None, None, None)[:5]
    exact = rule_type(rule, np.dtype(np.float64))
    frozen, rows = np.empty(0, np.uint8), np.empty(0, np.int64)
    shared = typeof((dtype.type(0), dtype.type(0)))
    others = {
        update_loops.step_all: [shared],
        update_loops.step_chosen: [shared, typeof(frozen)],
        update_loops.step_rows: [exact, *map(typeof, (rows, counts, 0.0, 0))],
        update_loops.step_elements: [
            exact,
            *map(typeof, (frozen, counts, 0.0, *factors.make_scratch(dtype))),
        ],
    }[loop]
    signature = typeof(0), typeof(0), typeof(arrays), rule_type(rule, dtype), *others
    methods = {"update": type(rule).update, "factors_of": type(rule).factors}
    # Centered RMSprop subtracts from its first piece of state and takes the root: a 0 gives NaN.
    flushes = not getattr(rule, "centered", False)
    return signature, {**methods, "SLOTS": len(state), "FLUSHES": flushes}


def _run(kernel: Kernel, size: int, work: int, *arguments: object) -> None:
    """Call `kernel` on `size` items that hold `work` elements, on threads if that pays."""
    pays = work >= 2 * ELEMENTS_PER_THREAD and (
        work >= WORTH_CROWDING or time.monotonic() - _last_product > BLAS_SPINS
    )
    if pays and (count := thread_count.get()()) > 1:
        workers.run_in_parts(kernel, size, min(count, work // ELEMENTS_PER_THREAD), *arguments)
    else:
        kernel(0, size, *arguments)


@fast_path_for(MM.kernel)
@fast_path_for(ADDMM.kernel)
def _note_matrix_product(*arrays: object, **options: object) -> Any:
    """The product itself stays plain. `_run` only needs to know when BLAS last ran."""
    global _last_product
    _last_product = time.monotonic()
    return NotImplemented


@fast_path_for(masks.filled_like)
def _filled_like(weight: np.ndarray, values: Any, dtype: Any) -> Any:
    """Large arrays all start at the same place in a page, unless we choose the place.

    A loop that walks several of them then keeps evicting its own cache lines, which can double the
    time of a step.
    """
    if weight.size < _LARGE:
        return NotImplemented
    itemsize = np.dtype(dtype).itemsize
    padded = np.empty(weight.size + _PAGE // itemsize, dtype)
    wanted = (weight.ctypes.data + next(_places_in_page)) // 64 * 64
    start = (wanted - padded.ctypes.data) % _PAGE // itemsize
    array = lay_out(padded[start : start + weight.size], weight.shape, memory_order(weight))
    array[...] = values
    return array


def _flatten(arrays: Arrays) -> tuple[Any, ...] | None:
    """Flat views of the arrays, if they have no gaps and all lie in memory in the same order."""
    if not arrays[0].flags.c_contiguous:  # transposed, perhaps, or channels-last
        axes = memory_order(arrays[0])
        arrays = [None if array is None else array.transpose(axes) for array in arrays]
    flat = []
    for array in arrays:
        if array is not None:
            if not array.flags.carray:
                return None
            array = array.ravel()
        flat.append(array)
    return tuple(flat)


def _chunks(written: Arrays, *others: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Flat pieces of arrays of any layout. What is written to a piece is copied back."""
    arrays = [*written, *others]
    present = [position for position, array in enumerate(arrays) if array is not None]
    copy_back = [position < len(written) and position != _GRAD for position in present]
    access: Any = [["readwrite" if flag else "readonly", "contig", "aligned"] for flag in copy_back]
    with np.nditer(
        [arrays[position] for position in present],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=access,
        buffersize=CHUNK,
    ) as pieces:
        for piece in pieces:
            by_position = dict(zip(present, piece))
            yield tuple(by_position.get(position) for position in range(len(arrays)))
