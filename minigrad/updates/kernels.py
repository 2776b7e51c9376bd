"""The loops that apply a rule: to every element, to some rows, or under a mask.

They are plain Python, which compiling.py hands to Numba. With NUMBA_DISABLE_JIT=1 they run as
they stand, so a debugger can step through them. Nothing here checks bounds: operands.py has.

Every array is flat. `a`, `b` and `c` are the rule's state, or None where it has less. `rule` and
`exact` hold the same options, in the parameter's precision and in float64. Each loop does the
part from `start` to `stop`, so that threads can share one step.
"""

from typing import Any

import numpy as np

from minigrad.updates import blocks, prefetch
from minigrad.updates.arithmetic import Values
from minigrad.updates.blocks import BLOCK, Array, index
from minigrad.updates.rules import Factors, Rule


def step_all(
    start: int, stop: int, weight: Array, grad: Array, a: Array, b: Array, c: Array,
    rule: Rule, factors: Factors,
) -> None:  # fmt: skip
    """Nothing is frozen, and all elements have taken the same number of steps."""
    for i in range(index(start), index(stop)):
        step_one(i, 0, weight, grad, a, b, c, rule, factors)


def step_rows(
    start: int, stop: int, weight: Array, grad: Array, a: Array, b: Array, c: Array,
    rule: Rule, exact: Rule, live_rows: Array, counts: Array, limit: int,
) -> None:  # fmt: skip
    """Whole rows are frozen, and each row has a count. Frozen rows are never even read."""
    width = len(weight) // len(counts)
    piece = prefetch.PIECE if len(live_rows) * width > prefetch.CACHED else width
    real = weight.dtype.type
    known, factors = -1, (real(0), real(0))
    for position in range(start, stop):
        row, next_row = live_rows[position], live_rows[min(position + 1, stop - 1)]
        if counts[row] != known:
            known = counts[row]
            step_size, correction = exact.factors(float(known))
            factors = real(step_size), real(correction)
        step_row(row, next_row, width, piece, weight, grad, a, b, c, rule, factors)
        counts[row] += counts[row] < limit


def step_row(
    row: int, next_row: int, width: int, piece: int,
    weight: Array, grad: Array, a: Array, b: Array, c: Array, rule: Rule, factors: Factors,
) -> None:  # fmt: skip
    """`step_all` on one row. It goes in pieces only to ask for the coming memory in between."""
    for offset in range(0, width, piece):
        prefetch.ahead_of(offset, row, next_row, width, weight, grad, a, b, c)
        first, size = row * width + offset, min(piece, width - offset)
        step_all(first, first + size, weight, grad, a, b, c, rule, factors)


def step_elements(
    start: int, stop: int, weight: Array, grad: Array, a: Array, b: Array, c: Array,
    rule: Rule, exact: Rule, frozen: Array, counts: Array, limit: int, block: Array, scratch: Any,
) -> None:  # fmt: skip
    """Any elements are frozen, and each has a count. blocks.py turns counts into factors."""
    for begin in range(start, stop, BLOCK):
        first, size = index(begin), index(min(BLOCK, stop - begin))
        if blocks.begin(first, size, exact, frozen, counts, limit, block, scratch):
            for j in range(size):
                i, factors = first + index(j), (block[j]["step_size"], block[j]["correction"])
                step_one(i, frozen[i], weight, grad, a, b, c, rule, factors)


def step_one(
    i: Any, is_frozen: int, weight: Array, grad: Array, a: Array, b: Array, c: Array,
    rule: Rule, factors: Factors,
) -> None:  # fmt: skip
    """Update element `i`, or leave its bits as they are."""
    old = weight[i]
    state = load(a, i, old), load(b, i, old), load(c, i, old)
    new, (new_a, new_b, new_c) = rule.update(old, grad[i], state, factors)
    # Select, never multiply by the mask: a frozen gradient may be NaN, and NaN * 0 is NaN.
    weight[i] = select(is_frozen, old, new)
    store(a, i, select(is_frozen, state[0], flush(new_a)))
    store(b, i, select(is_frozen, state[1], new_b))
    store(c, i, select(is_frozen, state[2], new_c))


def select(is_frozen: int, old: Values, new: Values) -> Values:
    return old if is_frozen else new


def flush(value: Values) -> Values:
    """Zero in place of a denormal number, one too small for the usual format (1e-38 in float32).

    Momentum without a gradient would decay into these and stay, and processors are slow on them.
    The test is not free either, so only a rule's first piece of state gets it: it decays fastest.
    """
    return type(value)(0) if abs(value) < np.finfo(type(value)).tiny else value


def load(array: Array, i: Any, default: Values) -> Values:
    return default if array is None else array[i]


def store(array: Array, i: Any, value: Values) -> None:
    if array is not None:
        array[i] = value
