"""The factors for a block of elements that each have a step count. Used by `step_elements`.

`rule.factors(counts[i])` in the loop itself would give the same numbers.
But raising a beta to a power costs fifty times the rest of an update, and keeps the loop from
vectorizing. So each block first fetches its factors, from a memo of the counts seen lately.
"""

from typing import Any

import numpy as np

from minigrad.freezing.rules import SGD, Rule

Scratch = tuple[np.ndarray, ...]

factors_of: Any = SGD.factors  # each variant is compiled with its own rule's

BLOCK = 256
MEMO = 4096  # a power of two
_NO_COUNTS = np.full(MEMO, -1, np.int32)
_PAIRS = {
    np.dtype(real): np.dtype([("step_size", real), ("correction", real)], align=True)
    for real in (np.float32, np.float64)
}

# A signed index might count from the end, and testing for that keeps a loop from vectorizing.
index: Any = np.uint64


def make_scratch(dtype: np.dtype) -> tuple[np.ndarray, Scratch]:
    """Room for one block's factors, and for what `fill_block` needs, per thread."""
    pair = _PAIRS[dtype]
    scratch = np.empty(BLOCK, np.uint32), _NO_COUNTS.copy(), np.zeros(MEMO, pair)
    return np.empty(BLOCK, pair), scratch


def fill_block(
    rule: Rule, frozen: np.ndarray, counts: np.ndarray, new_steps: float,
    factors: np.ndarray, scratch: Scratch,
) -> bool:  # fmt: skip
    """Fill in `factors` for a block's live elements. Returns whether it has any."""
    slots, memo_counts, memo = scratch
    fewest, most = np.uint32(2**31), np.int32(-1)
    for j in range(len(frozen)):
        # All ones where frozen: below any count as a signed number, above any as an unsigned one.
        signed = np.int32(counts[j] | -np.int32(frozen[j]))
        fewest, most = min(fewest, np.uint32(signed)), max(most, signed)
        slots[j] = signed & (MEMO - 1)
    if most < 0:
        return False
    if most - fewest < BLOCK:  # check the memo once for each count, not for each element
        for count in range(fewest, most + 1):
            recall(count, count, rule, new_steps, memo_counts, memo)
        for j in range(len(frozen)):
            factors[j] = memo[slots[j]]
    else:
        for j in range(len(frozen)):
            own = 0 if frozen[j] else counts[j]
            place = own + own // MEMO  # so that counts a round number apart do not collide
            factors[j] = memo[recall(own, place, rule, new_steps, memo_counts, memo)]
    return True


def recall(
    count: Any, place: Any, rule: Rule, new_steps: float, memo_counts: np.ndarray, memo: np.ndarray
) -> Any:
    """Make sure that `memo` has the factors for `count` at `place`, and return that slot."""
    slot = index(place & (MEMO - 1))
    if memo_counts[slot] != count:
        memo_counts[slot] = count
        memo[slot]["step_size"], memo[slot]["correction"] = factors_of(rule, count + new_steps)
    return slot
