"""Telling a tie from a fault.

When a ReLU's input is within rounding of zero, or two inputs of a max are within rounding of each
other, the engines can take different branches. Both are right, yet the gradients can be percents
apart. So each engine notes the branches it took, and a gap is excused only if some of them differ.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

# The nodes that can branch. Mul may apply a mask; a name with no number is a custom Function's.
BRANCHING = re.compile(
    "Relu|Threshold|Hardtanh|Clamp|Abs|Max|Min|Amax|Amin|Topk|Sort|Median|Where|MaskedFill|IndexPut"
    "|Mul|Backward$"
)

# Among n activations a tie has a chance of about n * 1e-7, and shifts the gradient by about
# 1 / sqrt(n). So the largest tie to expect grows as the root of the number of passes.
LARGEST_AT_FIRST = 0.05
FEWEST_ELEMENTS = 500  # until this many have been compared, any tie is too unlikely
FEW_FLIPS, FEW_FLIPS_SHARE = 4, 0.01
LONGEST_RUN = 8  # of passes in a row

UNKNOWN = 2  # no gradient arrived, so the branch does not show

Branches = list[tuple[str, np.ndarray]]


def branches_taken(grad_in: np.ndarray, grad_out: np.ndarray) -> np.ndarray:
    """A small code for each input of a node: was its gradient passed, scaled, turned or blocked?"""
    if grad_in.shape == grad_out.shape:
        return _sign(grad_in) * _sign(grad_out) + np.int8(UNKNOWN) * (grad_in == grad_out)
    return _sign(grad_in) if grad_out.size == 1 else np.abs(_sign(grad_in))


def _sign(array: np.ndarray) -> np.ndarray:
    return np.subtract(array > 0, array < 0, dtype=np.int8)


class Ties:
    """Decides whether gradients that are beyond tolerance can be put down to ties.

    Training can settle on a kink, and then ties grow frequent. They still come one by one at first,
    while a wrong branch shows in every pass from its first. So each tie widens the limits a little.
    """

    def __init__(self) -> None:
        self._count = 0
        self._run = 0  # how many of those were in the passes just before this one
        self._last_pass = 0

    def explain(
        self, ours: Branches, theirs: Branches, share: float, number: int, elements: int
    ) -> bool:
        """In backward pass `number`, the gap is this `share` of the whole gradient."""
        self._run = self._run if number == self._last_pass + 1 else 0
        self._last_pass = number
        leeway = 1 + self._count - self._run
        self._count += 1
        self._run += 1
        flips = [(count, size) for count, size in _flips(ours, theirs) if count]
        return (
            bool(flips)
            and all(count <= leeway * (FEW_FLIPS + FEW_FLIPS_SHARE * size) for count, size in flips)
            and share <= leeway * LARGEST_AT_FIRST * math.sqrt(number)
            and elements >= FEWEST_ELEMENTS
            and self._run <= leeway * LONGEST_RUN
            and not self._run == number > 2  # not one pass has agreed
        )


def _flips(ours: Branches, theirs: Branches) -> Iterator[tuple[int, int]]:
    """For each node that ran on both engines: how many inputs branched otherwise, of how many."""
    waiting = defaultdict(list)
    for name, codes in reversed(theirs):
        waiting[name, codes.shape].append(codes)
    for name, codes in ours:
        if twins := waiting[name, codes.shape]:
            other = twins.pop()
            flipped = (codes != other) & (codes != UNKNOWN) & (other != UNKNOWN)
            yield int(flipped.sum()), codes.size
