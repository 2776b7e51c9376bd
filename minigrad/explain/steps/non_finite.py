"""The first NaN or infinity. The later ones only follow from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from minigrad.explain.steps.engines import is_torch
from minigrad.explain.steps.patches import Patches
from minigrad.explain.steps.record import Record
from minigrad.explain.steps.regions import Region, describe

_HUGE = 1e6  # weights that have grown beyond this were blown up by too large steps


@dataclass(frozen=True)
class Sighting:
    """A NaN or an infinity in one tensor."""

    record: Record
    step: int
    in_weight: bool
    is_nan: bool
    has_diverged: bool
    region: Region


class NonFinite:
    """Keeps the first sighting that did harm, and the first that did none.

    A bad gradient is only a suspect until an optimizer uses it: GradScaler skips such steps, and so
    do careful scripts.
    """

    def __init__(self) -> None:
        self.suspects: dict[Record, Sighting] = {}  # in the order in which they were seen
        self._confirmed: Sighting | None = None
        self._dropped: Sighting | None = None
        self._is_expected = False

    def expect_from_grad_scaler(self, engine: ModuleType, patches: Patches) -> None:
        """Overflows are how a GradScaler finds its scale, and only torch has one."""
        if is_torch(engine):
            patches.after(engine.amp.GradScaler, "scale", self._scaler_at_work)

    def _scaler_at_work(self, scaler: object) -> None:
        self._is_expected |= scaler.is_enabled()  # type: ignore[attr-defined]

    def suspect(self, record: Record, grad: np.ndarray, everyone: Iterable[Record]) -> None:
        """Backward has left a bad gradient."""
        if not self.suspects:
            self.check_weights(everyone)  # a bad weight would be the cause
        if not (self._confirmed or record in self.suspects):
            self.suspects[record] = _sight(record, grad, ~np.isfinite(grad), in_weight=False)

    def acquit(self, record: Record) -> None:
        """Backward has left a good gradient, so any earlier bad one was thrown away."""
        sighting = self.suspects.pop(record, None)
        self._dropped = self._dropped or sighting

    def check_step(self, record: Record) -> None:
        """An optimizer is about to use a bad gradient."""
        if self._confirmed or record.ledger is None:
            return
        grad = record.ledger.grad
        bad, frozen = ~np.isfinite(grad), record.frozen()
        if frozen is not None and frozen[bad].all():
            self.acquit(record)
        else:
            self._confirm(_sight(record, grad, bad, in_weight=False))

    def check_weights(self, records: Iterable[Record]) -> None:
        for record in records:
            if self._confirmed:
                return
            if record.start is None:
                continue
            weights = record.weights()
            # An infinity that was there from the start is a mask, such as a forbidden transition.
            bad = ~np.isfinite(weights) & (weights != record.start)
            if bad.any():
                self._confirm(_sight(record, weights, bad, in_weight=True))

    def _confirm(self, sighting: Sighting) -> None:
        self._confirmed = next(iter(self.suspects.values()), sighting)
        self.suspects.clear()

    def verdict(self) -> tuple[Sighting | None, bool]:
        """The sighting to report, and whether it deserves a warning."""
        if self._confirmed or self._is_expected:
            return self._confirmed, True
        if self.suspects:
            return next(iter(self.suspects.values())), True
        return self._dropped, False


def _sight(record: Record, values: np.ndarray, bad: np.ndarray, in_weight: bool) -> Sighting:
    done = record.holder.steps if record.holder else record.arrivals - 1
    weights = record.weights()
    return Sighting(
        record,
        max(done + (not in_weight), 1),
        in_weight,
        is_nan=bool(np.isnan(values[bad]).any()),
        has_diverged=bool(((np.abs(weights) > _HUGE) & (weights != record.start)).any()),
        region=describe(bad.reshape(record.shape)),
    )
