"""How far apart two arrays are, and what shape the difference has."""

import math

import numpy as np

OVERFLOWING = 1e15  # beyond this, the order of a sum decides which float32 results stay finite
FEWEST_UNITS = 6  # with fewer, "one unit differs" says nothing
MOST_TIED_UNITS = 4


def size(array: np.ndarray) -> float:
    """The Euclidean norm of the finite elements."""
    flat = array.astype(np.float64, copy=False).ravel()
    total = float(flat @ flat)
    return math.sqrt(total) if math.isfinite(total) else float(np.linalg.norm(_finite(flat)))


def _finite(array: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(array), array, 0)


class Gap:
    """The difference between minigrad's array and torch's. `distance` is its Euclidean norm."""

    def __init__(self, ours: np.ndarray, theirs: np.ndarray, peak: float = 0.0) -> None:
        self.ours, self.theirs = ours, theirs
        self.scale = max(size(ours), size(theirs))
        self.mismatch = ""
        if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            self.mismatch = (
                f"is {ours.dtype} {list(ours.shape)} on minigrad "
                f"and {theirs.dtype} {list(theirs.shape)} on torch"
            )
            self.distance = math.inf
            return
        self.difference = np.subtract(ours, theirs, dtype=np.float64)
        self.distance = size(self.difference)
        overflowing = max(self.scale, peak) > OVERFLOWING
        if not overflowing and (np.isfinite(ours) != np.isfinite(theirs)).any():
            self.distance = math.inf

    @property
    def relative(self) -> float:
        """The distance as a fraction of the larger array's norm."""
        return self.distance / self.scale if self.scale else self.distance

    def is_scaling(self) -> bool:
        """Whether one array is a multiple of the other, as a wrong factor would make it."""
        along = abs(float(np.vdot(_finite(self.difference), _finite(self.theirs))))
        return along >= 0.99 * self.distance * size(self.theirs)

    def tied_unit(self) -> tuple[int, int] | None:
        """The worst (axis, index), if a few rows or columns differ and all the others agree.

        That is the mark of a tie: for one sample, a unit was on in one engine and off in the other.
        """
        for axis, length in enumerate(self.theirs.shape):
            if length < FEWEST_UNITS:
                continue
            wrong, weight = (_energy(array, axis) for array in (self.difference, self.theirs))
            worst = np.argsort(-wrong)[: min(length // FEWEST_UNITS, MOST_TIED_UNITS)]
            worst = worst[wrong[worst] >= 1e-3 * wrong.sum()]
            if (
                wrong[worst].sum() >= 0.99 * wrong.sum()
                and weight[worst].sum() < 0.9 * weight.sum()
            ):
                return axis, int(worst[0])
        return None

    def describe(self) -> str:
        """Say how they differ, with the element that differs most."""
        if self.mismatch:
            return self.mismatch
        lopsided = np.isfinite(self.ours) != np.isfinite(self.theirs)
        worst = np.argmax(np.where(lopsided, np.inf, np.abs(_finite(self.difference))))
        index = tuple(map(int, np.unravel_index(worst, self.ours.shape)))
        values = f"{self.ours[index]:.7g} on minigrad and {self.theirs[index]:.7g} on torch"
        if self.ours.size == 1:
            return f"is {values}"
        amount = "" if math.isinf(self.distance) else f"differs by {100 * self.relative:.2g}%: "
        return f"{amount}at {list(index)} it is {values}".replace("1e+02%", "100%")


def _energy(array: np.ndarray, axis: int) -> np.ndarray:
    others = tuple(other for other in range(array.ndim) if other != axis)
    return np.square(_finite(array), dtype=np.float64).sum(axis=others)
