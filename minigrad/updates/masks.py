"""Which elements of one parameter are frozen, and how many steps each has taken."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.updates.engine import Engine, Tensor

MAX_COUNT = 2**31 - 1


def row_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape with one entry for each row, which broadcasts to `shape`: (4, 3) gives (4, 1)."""
    return (*shape[:1], *(1 for _ in shape[1:]))


class Mask:
    """`frozen` (bool) and `counts` (int32), on the parameter's device.

    Both have one entry for each row as long as every row is treated as a whole, and otherwise the
    parameter's shape. After changing them, call `settle`.
    """

    def __init__(self, engine: Engine, param: Tensor, taken: float) -> None:
        """Nothing frozen, and every element has taken as many steps as the parameter."""
        self.shape = tuple(param.shape)
        rows = row_shape(self.shape)
        self.frozen = engine.from_numpy(np.zeros(rows, bool)).to(param.device)
        self.counts = engine.from_numpy(np.full(rows, _as_count(taken), np.int32)).to(param.device)
        #: The parameter's own step count when we last looked. If it differs, the user changed it.
        self.taken = taken
        self.any_frozen = self.all_frozen = False
        #: The indices of the rows that are not frozen, or None for a mask of single elements.
        self.live_rows: Tensor | None = None

    def follow(self, param: Tensor, taken: float) -> None:
        """Catch up with what was done to the parameter, or to its state, by other code."""
        if param.shape != self.shape:
            raise RuntimeError(
                f"This parameter had shape {list(self.shape)} when part of it was frozen, and now "
                f"has shape {list(param.shape)}. Make a new optimizer after resizing a parameter."
            )
        if self.frozen.device != param.device:
            self.frozen, self.counts = self.frozen.to(param.device), self.counts.to(param.device)
            if self.live_rows is not None:
                self.live_rows = self.live_rows.to(param.device)
        if taken != self.taken:  # the state was cleared, or its step was set by hand
            self.counts.fill_(_as_count(taken))
            self.taken = taken

    def change(self, engine: Engine, param: Tensor, chosen: Tensor, freeze: bool) -> None:
        """Freeze or thaw the `chosen` rows or elements."""
        if chosen.numel() > self.frozen.numel():
            self.spread(engine, param)
        if freeze:
            self.frozen |= chosen
        else:
            self.frozen &= ~chosen

    def spread(self, engine: Engine, param: Tensor) -> None:
        """Give every element an entry of its own, laid out in memory like the parameter."""
        self.counts = engine.allocate(param, 3, engine.count_type).copy_(self.counts)
        self.frozen = engine.allocate(param, 4, engine.bool_type).copy_(self.frozen)

    def settle(self) -> None:
        """Go back to one entry for each row if that loses nothing, and note what steps ask."""
        rows = row_shape(self.shape)
        if self.frozen.shape != rows and same_along_rows(self.frozen, self.counts):
            self.frozen, self.counts = first_of_rows(self.frozen), first_of_rows(self.counts)
        self.any_frozen, self.all_frozen = bool(self.frozen.any()), bool(self.frozen.all())
        by_rows = self.frozen.shape != self.shape
        self.live_rows = (~self.frozen).flatten().nonzero().flatten().clone() if by_rows else None

    def common_count(self) -> int | None:
        """The count of all elements, if they have the same and none is frozen: no mask is needed."""
        if self.any_frozen or self.frozen.shape != row_shape(self.shape):
            return None
        fewest, most = int(self.counts.min()), int(self.counts.max())
        return most if fewest == most else None

    def save(self) -> dict[str, Tensor]:
        return {"frozen": self.frozen.clone(), "step_counts": self.counts.clone()}

    @classmethod
    def load(cls, engine: Engine, param: Tensor, saved: Mapping[str, Any]) -> "Mask":
        """The reverse of `save`. It is checked, because the kernels trust a mask."""
        frozen: Tensor = saved.get("frozen")
        counts: Tensor = saved.get("step_counts")
        dtypes = getattr(frozen, "dtype", None), getattr(counts, "dtype", None)
        if dtypes[0] is not engine.bool_type or dtypes[1] is not engine.count_type:
            raise ValueError(
                "loaded state dict has a damaged 'freezing' entry: 'frozen' must be a bool tensor "
                "and 'step_counts' an int32 tensor. Do not cast them along with the weights."
            )
        if frozen.shape != counts.shape or frozen.shape not in (
            param.shape,
            row_shape(param.shape),
        ):
            raise ValueError(
                f"loaded state dict has a freeze mask of shape {list(frozen.shape)} and step counts "
                f"of shape {list(counts.shape)} for a parameter of shape {list(param.shape)}."
            )
        if bool((counts < 0).any()):
            raise ValueError("loaded state dict has negative step counts.")
        mask = cls(engine, param, taken=0)
        if frozen.shape != mask.frozen.shape:
            mask.spread(engine, param)
        mask.frozen.copy_(frozen)
        mask.counts.copy_(counts)
        mask.settle()
        return mask


def same_along_rows(*tensors: Tensor) -> bool:
    """Whether each row of each tensor holds one value. Most that do not are caught at row 0."""
    parts = [tensor[:1] for tensor in tensors] + list(tensors)
    return all(bool((part == first_of_rows(part)).all()) for part in parts)


def first_of_rows(tensor: Tensor) -> Tensor:
    first = tensor[(slice(None), *(slice(1) for _ in tensor.shape[1:]))]
    return first.clone().contiguous()


def _as_count(taken: float) -> int:
    return max(0, min(int(taken), MAX_COUNT))
