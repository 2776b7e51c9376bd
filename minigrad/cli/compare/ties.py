"""Telling a tie from a fault.

When a ReLU's input is within rounding of zero, or two inputs of a max are within rounding of each
other, the engines can take different branches. Both are right, yet the gradients can differ by
percents. A tie is rare, passing, and shows in one unit; a wrong derivative is none of these.
"""

import math

from minigrad.cli.compare.gaps import Gap

# Among n activations a tie has a chance of about n * 1e-7, and shifts the gradient by about
# 1 / sqrt(n). So the largest tie to expect grows as the root of the number of passes.
LARGEST_AT_FIRST = 0.02
FEWEST_ELEMENTS = 500  # until this many have been compared, any tie is too unlikely
MOST_REPEATS = 4  # of the same unit, in consecutive passes

# Some ties show in no single unit: those in the loss itself, or above a frozen layer.
LARGEST_SPREAD = 0.1
QUIET_PASSES = 50  # that must come between two such ties


class Ties:
    """Decides whether gradients that are beyond tolerance can be put down to a tie."""

    def __init__(self) -> None:
        self._repeats: dict[tuple[str, int, int], int] = {}
        self._last_pass = 0
        self._last_spread = 0

    def explain(self, gaps: dict[str, Gap], share: float, number: int, elements: int) -> bool:
        """`gaps` are from backward pass `number`, and are this `share` of the whole gradient."""
        if share > LARGEST_AT_FIRST * math.sqrt(number) or elements < FEWEST_ELEMENTS:
            return False
        earlier = self._repeats if number == self._last_pass + 1 else {}
        units = [(name, *unit) for name, gap in gaps.items() if (unit := gap.tied_unit())]
        self._repeats = {unit: earlier.get(unit, 0) + 1 for unit in units}
        self._last_pass = number
        if units:
            return min(self._repeats.values()) <= MOST_REPEATS
        quiet = number - self._last_spread > QUIET_PASSES
        self._last_spread = number
        scaled = all(gap.is_scaling() for gap in gaps.values())
        return quiet and share <= LARGEST_SPREAD and not scaled
