"""The history of a few elements, in a fixed amount of memory."""

import numpy as np

SAMPLED = 64  # elements followed in a parameter, unless the user picks them
MOST_POINTS = 512


class Paths:
    """Values over time. When it is full, every other point is dropped and it samples half as often."""

    def __init__(self, positions: np.ndarray, is_chosen: bool = False) -> None:
        self.is_chosen = is_chosen  # by the user
        self.positions = positions  # in the flattened parameter
        self.points: list[tuple[int, np.ndarray, np.ndarray]] = []  # step, values, zero gradient
        self._offered = 0
        self._stride = 1

    @classmethod
    def sample(cls, size: int) -> "Paths":
        if size <= SAMPLED:
            return cls(np.arange(size))
        # Multiples of the golden ratio spread evenly, and fall in step with no row length.
        return cls(np.unique((np.arange(SAMPLED) * 0.6180339887 % 1 * size).astype(np.intp)))

    def offer(self, step: int, weight: np.ndarray, grad: np.ndarray) -> None:
        """Take the weights as they stand after `step` steps, and the gradient about to be used."""
        if self._offered % self._stride == 0:
            self.points.append((step, weight[self.positions], grad[self.positions] == 0))
            if len(self.points) > MOST_POINTS:
                del self.points[1::2]
                self._stride *= 2
        self._offered += 1
