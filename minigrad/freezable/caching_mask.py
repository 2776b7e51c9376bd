"""A mask that also keeps what is worked out from it, so that a step need not do that again."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minigrad.base.size import Shape
from minigrad.freezing.masks import Mask, as_count
from minigrad.freezing.rules import MAX_COUNT

if TYPE_CHECKING:
    from minigrad.freezable.backend import Tensor
    from minigrad.freezable.proxies import Partition


class CachingMask(Mask):
    def __init__(self, shape: Shape, steps_taken: float, count_limit: int = MAX_COUNT) -> None:
        super().__init__(shape, steps_taken, count_limit)
        #: The parameter's own step count when we last looked, or None if a step is changing it.
        self.last_step: float | None = steps_taken
        self.on_device: Tensor | None = None
        self.partition: Partition | None = None
        self.kernel_arrays: tuple[np.ndarray, np.ndarray] | None = None

    def follow(self, steps_taken: float) -> None:
        """Catch up, if other code has cleared the parameter's state or set its step by hand."""
        if self.last_step not in (steps_taken, None):
            self.counts[...] = as_count(steps_taken)
            self.new_steps = 0
            self.forget()
        self.last_step = steps_taken

    def for_kernel(self) -> tuple[np.ndarray, np.ndarray]:
        """If all live elements have one count, as in pruning, the kernel gets just that number.

        It comes as a view of the full shape. A step is much faster with one array less to read.
        """
        if self.kernel_arrays is None:
            frozen, counts = super().for_kernel()
            count = counts.flat[frozen.argmin()]  # of the first live element
            parts = (slice(1), ...) if frozen.ndim else ()  # row 0 is checked first, to stop early
            if all(((counts[part] == count) | frozen[part]).all() for part in parts):
                counts = np.broadcast_to(count, counts.shape)
            self.kernel_arrays = frozen, counts
        return self.kernel_arrays

    def expand(self, weight: object) -> None:
        """A mask stays on the host, also where its weight is no NumPy array."""
        super().expand(weight if isinstance(weight, np.ndarray) else np.empty(self.shape, bool))

    def change(self, chosen: np.ndarray, freeze: bool, reset: bool) -> None:
        self.forget()  # first, so that Ctrl-C cannot leave the old counts in a cache
        super().change(chosen, freeze, reset)

    def compact(self) -> None:
        super().compact()
        self.forget()

    def forget(self) -> None:
        self.on_device = None
        self.partition = None
        self.kernel_arrays = None


class CohortMask(CachingMask):
    """The mask of a `freezable` optimizer, whose step counts are kept by the cohorts.

    In place of a count, each element has the number of its cohort. A reset sets that to 0.
    """

    @property
    def cohort_numbers(self) -> np.ndarray:
        return self.counts
