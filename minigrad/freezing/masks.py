"""Which elements of one parameter are frozen, and how many steps each one has taken.

Why count for each element? Adam corrects its first steps by the step count. An element that was
frozen for 1,000 steps has not taken them, so it cannot use the count of the whole parameter.
"""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.base.fast_paths import has_fast_path
from minigrad.base.size import Shape
from minigrad.freezing.rules import MAX_COUNT, Rule


class Mask:
    """Two arrays of one shape: `frozen` (bool) and `counts` (int32).

    People mostly freeze whole rows. So the arrays have only one entry for each row while all the
    elements of a row agree, and otherwise one for each element. A (4, 3) weight has a (4, 1) or a
    (4, 3) mask. In a 1-d weight, each element is a row.

    Between two changes of the mask, the elements that are not frozen all take the same steps. So
    those steps are counted once, in `new_steps`, and are only added to `counts` at the next change.
    For example: take 3 steps, freeze element 0, take 5 steps, unfreeze it, and take 2 steps. Then
    `counts` is [3, 8] and `new_steps` is 2, so `step_counts()` is [5, 10].
    """

    def __init__(self, shape: Shape, steps_taken: float, count_limit: int = MAX_COUNT) -> None:
        """Nothing is frozen, and every element has taken as many steps as the parameter."""
        self.shape = tuple(shape)  # the parameter's
        self.frozen = np.zeros(row_shape(shape), bool)
        self.counts = np.full(row_shape(shape), as_count(steps_taken), np.int32)
        self.new_steps = 0
        self.count_limit = count_limit  # no count goes above this
        self.any_frozen = False
        self.all_frozen = False

    def count_step(self, rule: Rule) -> int:
        """Count one step for the elements that are not frozen. Returns the old `new_steps`."""
        before = self.new_steps
        if before < rule.count_limit():  # SGD stops at 1: it only asks if this step is the first
            self.new_steps += 1
        return before

    def step_counts(self) -> np.ndarray:
        """How many steps each element has taken: `counts`, plus `new_steps` where not frozen."""
        if self.new_steps == 0:
            return self.counts
        room = np.asarray(self.count_limit - self.counts)
        added = np.minimum(room, self.new_steps, out=room)
        added *= ~self.frozen
        return np.add(self.counts, added, out=added)

    def change(self, chosen: np.ndarray, freeze: bool, reset: bool) -> None:
        """Freeze or thaw wherever `chosen` is True. With `reset`, those counts restart at 0."""
        self.counts, self.new_steps = self.step_counts(), 0
        if chosen.shape != self.frozen.shape:  # `chosen` is by row, but the mask is by element
            self.frozen[chosen.reshape(-1)] = freeze
        elif freeze:
            self.frozen |= chosen
        else:
            self.frozen &= ~chosen
        if reset:
            self.counts *= ~chosen  # 0 where chosen, and the same elsewhere
        self.compact()

    def for_kernel(self) -> tuple[np.ndarray, np.ndarray]:
        """Views of `frozen` and `counts`, 1-d if they are by row."""
        if self.frozen.shape == self.shape:
            return self.frozen, self.counts
        return self.frozen.reshape(-1), self.counts.reshape(-1)

    def expand(self, weight: np.ndarray) -> None:
        """Give every element an entry of its own."""
        if self.frozen.shape != self.shape:
            counts = filled_like(weight, self.counts, np.int32)
            frozen = filled_like(weight, self.frozen, bool)
            self.counts, self.frozen = counts, frozen

    def compact(self) -> None:
        """After a change: go back to one entry for each row if possible, and refresh the flags."""
        if self.frozen.shape != row_shape(self.shape) and same_along_rows(self.frozen, self.counts):
            self.frozen, self.counts = first_of_rows(self.frozen), first_of_rows(self.counts)
        self.any_frozen = bool(self.frozen.any())
        self.all_frozen = bool(self.frozen.all())

    def common_count(self) -> int | None:
        """After a change: the count that all elements share, if none is frozen."""
        if self.any_frozen or self.frozen.shape != row_shape(self.shape):
            return None
        fewest, most = int(self.counts.min()), int(self.counts.max())
        return most if fewest == most else None

    def check_shape(self, shape: Shape) -> None:
        if shape != self.shape:
            raise RuntimeError(
                f"This parameter had shape {list(self.shape)} when part of it was frozen, and now "
                f"has shape {list(shape)}. Make a new optimizer after resizing a parameter."
            )


@has_fast_path
def filled_like(weight: np.ndarray, values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A new array in the memory order of `weight`, so that one loop can walk through both."""
    return np.full_like(weight, values, dtype)


def row_shape(shape: Shape) -> Shape:
    """The shape with one entry for each row, which broadcasts to `shape`: (4, 3) gives (4, 1)."""
    return (*shape[:1], *(1,) * (len(shape) - 1))


def same_along_rows(*arrays: np.ndarray) -> bool:
    """Whether each row of each array holds one value. Row 0 is checked first, to stop early."""
    parts = [array[:1] for array in arrays] + list(arrays)
    return all(bool((part == first_of_rows(part)).all()) for part in parts)


def first_of_rows(array: np.ndarray) -> np.ndarray:
    return array[(slice(None), *(slice(1),) * (array.ndim - 1))].copy()


def as_count(steps_taken: float) -> int:
    return max(0, min(int(steps_taken), MAX_COUNT))
