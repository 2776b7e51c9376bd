"""How far apart two arrays are."""

import math

import numpy as np

OVERFLOWING = 1e15  # beyond this, the order of a sum decides which float32 results stay finite


def size(array: np.ndarray) -> float:
    """The Euclidean norm of the finite elements."""
    quick = _quick_size(array)
    return quick if 1e-15 < quick < math.inf else _quick_size(_finite(array).astype(np.float64))


def _quick_size(array: np.ndarray) -> float:
    return math.sqrt(np.vdot(array, array))


def _finite(array: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(array), array, 0)


def _lopsided(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Where only one of the two is finite, or they are infinities of opposite signs."""
    return (np.isfinite(ours) != np.isfinite(theirs)) | (np.isinf(ours) & (ours == -theirs))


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
        self.difference = ours - theirs
        self.distance = _quick_size(self.difference)
        if not math.isfinite(self.distance):
            lopsided = _lopsided(ours, theirs).any()
            overflowing = max(self.scale, peak) > OVERFLOWING
            self.distance = math.inf if lopsided and not overflowing else size(self.difference)

    @property
    def relative(self) -> float:
        """The distance as a fraction of the larger array's norm."""
        return self.distance / self.scale if self.scale else self.distance

    def describe(self) -> str:
        """Say how they differ, with the element that differs most."""
        if self.mismatch:
            return self.mismatch
        lopsided = _lopsided(self.ours, self.theirs)
        worst = np.argmax(np.where(lopsided, np.inf, np.abs(_finite(self.difference))))
        index = tuple(map(int, np.unravel_index(worst, self.ours.shape)))
        values = f"{self.ours[index]:.7g} on minigrad and {self.theirs[index]:.7g} on torch"
        if self.ours.size == 1:
            return f"is {values}"
        amount = "" if math.isinf(self.distance) else f"differs by {self.relative:.2%}: "
        return f"{amount}at {list(index)} it is {values}"
