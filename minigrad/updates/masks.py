"""Which elements of one parameter are frozen, and how many steps each has taken.

A mask is made of NumPy arrays where the kernels update the parameter, and otherwise of torch
tensors on the parameter's device. The code here keeps to what the two have in common.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.updates.engine import Engine, Tensor

Array = Any

MAX_COUNT = 2**31 - 1


def row_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape with one entry for each row, which broadcasts to `shape`: (4, 3) gives (4, 1)."""
    return (*shape[:1], *(1,) * (len(shape) - 1))


class Mask:
    """`frozen` (bool) and `counts` (int32). After changing them, call `settle`.

    Both have one entry for each row as long as every row is treated as a whole, and otherwise the
    parameter's shape.
    """

    def __init__(self, engine: Engine, param: Tensor, taken: float) -> None:
        """Nothing frozen, and every element has taken as many steps as the parameter."""
        self.engine, self.shape = engine, tuple(param.shape)
        self.rows = row_shape(self.shape)
        weight = engine.operand(param)
        self.frozen = engine.beside(weight, np.zeros(self.rows, bool))
        self.counts = engine.beside(weight, np.full(self.rows, _as_count(taken), np.int32))
        #: The parameter's own step count when we last looked. If it differs, the user changed it.
        self.taken = taken
        self.any_frozen = self.all_frozen = False
        #: The indices of the rows that are not frozen, or None for a mask of single elements.
        self.live_rows: Array | None = None

    def follow(self, weight: Array, taken: float) -> None:
        """Catch up with what was done to the parameter, or to its state, by other code."""
        if weight.shape != self.shape:
            raise RuntimeError(
                f"This parameter had shape {list(self.shape)} when part of it was frozen, and now "
                f"has shape {list(weight.shape)}. Make a new optimizer after resizing a parameter."
            )
        if self.frozen.device != weight.device:  # the model was moved, or cast to half precision
            self.frozen = self.engine.beside(weight, self.frozen)
            self.counts = self.engine.beside(weight, self.counts)
            self.settle()
        if taken != self.taken:  # the state was cleared, or its step was set by hand
            self.counts[...] = _as_count(taken)
            self.taken = taken

    def change(self, param: Tensor, chosen: Array, freeze: bool, reset: bool) -> None:
        """Freeze or thaw the `chosen` rows or elements."""
        if chosen.shape != self.frozen.shape and chosen.shape == self.shape:
            self.spread(param)
        if chosen.shape != self.frozen.shape:
            self.frozen[chosen.reshape(-1)] = freeze
        elif freeze:
            self.frozen |= chosen
        else:
            self.frozen &= ~chosen
        if reset:
            self.counts *= ~chosen
        self.settle()

    def spread(self, param: Tensor) -> None:
        """Give every element an entry of its own, laid out in memory like the parameter."""
        weight = self.engine.operand(param)
        counts = self.engine.allocate(weight, 3, self.counts.dtype)
        frozen = self.engine.allocate(weight, 4, self.frozen.dtype)
        counts[...], frozen[...] = self.counts, self.frozen
        self.counts, self.frozen = counts, frozen

    def settle(self) -> None:
        """Go back to one entry for each row if that loses nothing, and note what steps ask."""
        if self.frozen.shape != self.rows and same_along_rows(self.frozen, self.counts):
            self.frozen, self.counts = first_of_rows(self.frozen), first_of_rows(self.counts)
        self.any_frozen, self.all_frozen = bool(self.frozen.any()), bool(self.frozen.all())
        self.live_rows = None if self.frozen.shape == self.shape else _indices(~self.frozen)

    def common_count(self) -> int | None:
        """The count that all elements share, if none is frozen. Then no mask is needed."""
        if self.any_frozen or self.frozen.shape != self.rows:
            return None
        fewest, most = int(self.counts.min()), int(self.counts.max())
        return most if fewest == most else None

    def save(self) -> dict[str, Tensor]:
        as_tensor = self.engine.as_tensor
        return {
            "frozen": as_tensor(_copy(self.frozen)),
            "step_counts": as_tensor(_copy(self.counts)),
        }

    @classmethod
    def load(cls, engine: Engine, param: Tensor, saved: Mapping[str, Any]) -> "Mask":
        """The reverse of `save`. It is checked, because the kernels trust a mask."""
        frozen: Tensor = saved.get("frozen")
        counts: Tensor = saved.get("step_counts")
        dtypes = [str(getattr(tensor, "dtype", None)) for tensor in (frozen, counts)]
        if dtypes != ["torch.bool", "torch.int32"]:
            raise ValueError(
                "loaded state dict has a damaged 'freezing' entry: 'frozen' must be a bool tensor "
                "and 'step_counts' an int32 tensor. Do not cast them along with the weights."
            )
        mask = cls(engine, param, taken=0)
        if frozen.shape != counts.shape or frozen.shape not in (mask.shape, mask.rows):
            raise ValueError(
                f"loaded state dict has a freeze mask of shape {list(frozen.shape)} and counts of "
                f"shape {list(counts.shape)} for a parameter of shape {list(param.shape)}."
            )
        if bool((counts < 0).any()):
            raise ValueError("loaded state dict has negative step counts.")
        if frozen.shape != mask.rows:
            mask.spread(param)
        weight = engine.operand(param)
        mask.frozen[...] = engine.beside(weight, frozen) != 0  # a file's True may be any byte
        mask.counts[...] = engine.beside(weight, counts)
        mask.settle()
        return mask


def same_along_rows(*arrays: Array) -> bool:
    """Whether each row of each array holds one value. Most that do not are caught at row 0."""
    parts = [array[:1] for array in arrays] + list(arrays)
    return all(bool((part == first_of_rows(part)).all()) for part in parts)


def first_of_rows(array: Array) -> Array:
    return _copy(array[(slice(None), *(slice(1),) * (array.ndim - 1))])


def _copy(array: Array) -> Array:
    return array.copy() if isinstance(array, np.ndarray) else array.clone()


def _indices(flags: Array) -> Array:
    if isinstance(flags, np.ndarray):
        return np.flatnonzero(flags).astype(np.int64, copy=False)
    return flags.flatten().nonzero().flatten()


def _as_count(taken: float) -> int:
    return max(0, min(int(taken), MAX_COUNT))
