"""`masked_update` as four loops for Numba, one for each kind of mask.

Nothing here checks bounds: freezing/checks.py has. `arrays` is the weight, its gradient and three
pieces of state (None where the rule has fewer), all flat. `rule` and `exact` hold the same options,
in the parameter's precision and in float64. Each loop does the part from `start` to `stop`, so that
threads can share one step.
"""

from typing import Any

import numpy as np

from minigrad.accelerated.factors import BLOCK, Scratch, factors_of, fill_block, index
from minigrad.freezing.rules import SGD, Factors, Rule

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray | None, np.ndarray | None]

# These are placeholders. Each loop is compiled with the values that fit its rule.
update: Any = SGD.update
SLOTS = 1  # how many pieces of state the rule has
FLUSHES = True  # whether its first piece of state goes through `flush`

PIECE = 64  # elements updated between two requests for memory
AHEAD = 256  # how many elements in advance it is requested
LINE = 16  # float32 elements in a cache line
CACHED = 1_000_000  # so few live elements stay in the cache, and need no requests


def step_all(start: int, stop: int, arrays: Arrays, rule: Rule, factors: Factors) -> None:
    """Nothing is frozen, and all elements have taken the same number of steps."""
    for i in range(index(start), index(stop)):
        step_one(i, 0, arrays, rule, factors)


def step_chosen(
    start: int, stop: int, arrays: Arrays, rule: Rule, factors: Factors, frozen: np.ndarray
) -> None:
    """The mask is by element, and all live elements have taken the same number of steps."""
    for i in range(index(start), index(stop)):
        step_one(i, frozen[i], arrays, rule, factors)


def step_rows(
    start: int, stop: int, arrays: Arrays, rule: Rule, exact: Rule,
    live_rows: np.ndarray, counts: np.ndarray, new_steps: float, width: int,
) -> None:  # fmt: skip
    """Whole rows are frozen, and each live row has a count. Frozen rows are never even read."""
    piece = PIECE if len(live_rows) * width > CACHED else width
    real = arrays[0].dtype.type
    known, factors = -1, (real(0), real(0))
    for position in range(start, stop):
        row, next_row = live_rows[position], live_rows[min(position + 1, stop - 1)]
        if counts[position] != known:
            known = counts[position]
            step_size, correction = factors_of(exact, known + new_steps)
            factors = real(step_size), real(correction)
        for offset in range(0, width, piece):
            read_ahead(offset, row, next_row, width, arrays)
            first = row * width + offset
            step_all(first, first + min(piece, width - offset), arrays, rule, factors)


def step_elements(
    start: int, stop: int, arrays: Arrays, rule: Rule, exact: Rule,
    frozen: np.ndarray, counts: np.ndarray, new_steps: float,
    block: np.ndarray, scratch: Scratch,
) -> None:  # fmt: skip
    """The mask is by element, and the counts differ. factors.py turns counts into factors."""
    for begin in range(start, stop, BLOCK):
        first, size = index(begin), index(min(BLOCK, stop - begin))
        skip, taken = frozen[first : first + size], counts[first : first + size]
        if fill_block(exact, skip, taken, new_steps, block, scratch):
            for j in range(size):
                own = block[j]["step_size"], block[j]["correction"]
                step_one(first + index(j), skip[j], arrays, rule, own)


def step_one(i: int, is_frozen: int, arrays: Arrays, rule: Rule, factors: Factors) -> None:
    """Update element `i`, or leave its bits as they are."""
    weight, grad, a, b, c = arrays
    old = weight[i]
    state = load(a, i, old), load(b, i, old), load(c, i, old)
    new, new_state = update(rule, old, grad[i], state[:SLOTS], factors)
    new_a, new_b, new_c = new_state + state[SLOTS:]
    # Select, never multiply by the mask: a frozen gradient may be NaN, and NaN * 0 is NaN.
    weight[i] = select(is_frozen, old, new)
    store(a, i, select(is_frozen, state[0], flush(new_a) if FLUSHES else new_a))
    store(b, i, select(is_frozen, state[1], new_b))
    store(c, i, select(is_frozen, state[2], new_c))


def read_ahead(offset: int, row: int, next_row: int, width: int, arrays: Arrays) -> None:
    """Ask for a piece further on. The processor cannot foresee a jump over frozen rows."""
    weight, grad, a, b, c = arrays
    offset += min(width, AHEAD)
    first = row * width + offset if offset < width else (next_row - 1) * width + offset
    for i in range(first, first + min(width, PIECE), LINE):
        prefetch(weight, i)
        prefetch(grad, i)
        prefetch(a, i)
        prefetch(b, i)
        prefetch(c, i)


def load(array: np.ndarray | None, i: int, default: float) -> float:
    return default if array is None else array[i]


def store(array: np.ndarray | None, i: int, value: float) -> None:
    if array is not None:
        array[i] = value


# intrinsics.py says how these three are compiled.


def select(is_frozen: int, old: float, new: float) -> float:
    return old if is_frozen else new


def flush(value: float) -> float:
    """Zero in place of a denormal number, one too small for the usual format (1e-38 in float32).

    Momentum without a gradient would decay into these and stay, and processors are slow on them.
    The test is not free either, so only a rule's first piece of state gets it: it decays fastest.
    """
    return 0 * value if abs(value) < np.finfo(type(value)).tiny else value


def prefetch(array: np.ndarray | None, i: int) -> None:
    """Start loading `array[i]` into the cache. It is only a hint: any `i` is safe."""
