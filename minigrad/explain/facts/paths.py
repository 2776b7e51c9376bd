"""The history of a few elements, in a fixed amount of memory."""

import numpy as np

from minigrad.explain.facts import kernels

_SAMPLED = 64  # elements followed in one parameter
_MOST_POINTS = 512


def sample(size: int) -> np.ndarray:
    """Some positions below `size`, evenly spread."""
    if size <= _SAMPLED:
        return np.arange(size)
    # Multiples of the golden ratio fall in step with no row length.
    return np.unique((np.arange(_SAMPLED) * 0.6180339887 % 1 * size).astype(np.intp))


class Paths:
    """Values over time. When it is full, it drops every other point and samples half as often."""

    def __init__(self, positions: np.ndarray, is_chosen: bool = False) -> None:
        self.positions = positions.astype(np.intp)  # in the flattened parameter
        self.is_chosen = is_chosen  # by the user
        self.count = 0
        self.steps = np.empty(_MOST_POINTS, np.int64)
        self.values = np.empty((_MOST_POINTS, len(positions)))
        self.zero = np.empty((_MOST_POINTS, len(positions)), bool)  # the gradient was
        self._offered = 0
        self._stride = 1

    def offer(self, step: int, weight: np.ndarray, grad: np.ndarray) -> None:
        """Take the weights as they stand after `step` steps, and the gradient about to be used."""
        if self._offered % self._stride == 0:
            if self.count == _MOST_POINTS:
                self.count, self._stride = _MOST_POINTS // 2, 2 * self._stride
                for history in (self.steps, self.values, self.zero):
                    history[: self.count] = history[::2]
            self.steps[self.count] = step
            kernels.note_elements(self.positions, weight, grad, self.values, self.zero, self.count)
            self.count += 1
        self._offered += 1
