"""Branches that backward does reach, but only with zeros: a loss with a weight of 0, say."""

from collections import defaultdict

import numpy as np

from minigrad.explain.steps.ledger import NEVER
from minigrad.explain.steps.record import IDLE, Record

_LONG_ENOUGH = 10  # steps; a layer that is dropped at random is back sooner


class IdleBranches:
    """Notices when whole layers stay without a gradient while others learn."""

    def __init__(self) -> None:
        # For each idle parameter: since which step, and its totals of drift before that.
        self._since: dict[Record, tuple[int, np.ndarray]] = {}

    def before_step(self, records: list[Record], step: int) -> None:
        idle = _idle(records) if any(record.is_silent for record in records) else []
        if not idle and not self._since:
            return
        since, self._since = self._since, {}
        for record in idle:
            ledger = record.ledger
            if ledger is None or ledger.meant.all():
                continue
            start, earlier = since.get(record) or (step, ledger.drift[0].copy())
            if step - start + 1 < _LONG_ENOUGH:
                self._since[record] = start, earlier
                continue
            # Now that we know, the drift of these steps moves from the note to the warning.
            record.mark_meant(np.ones_like(ledger.meant), IDLE)
            drift = ledger.drift[0] - earlier
            ledger.drift[0], ledger.drift[1] = earlier, ledger.drift[1] + drift
            began = np.where(drift.any(axis=1), start, NEVER)
            ledger.first[1, :2] = np.minimum(ledger.first[1, :2], began)


def _idle(records: list[Record]) -> list[Record]:
    layers = defaultdict(list)
    for record in records:
        if record.ledger and record.ledger.is_open:
            layers[id(record.place.layer() if record.place else record)].append(record)
    silent = [layer for layer in layers.values() if all(record.is_silent for record in layer)]
    learning = [layer for layer in layers.values() if layer not in silent]
    # A bias that learns beside a weight that does not has an input of zeros. Then the silence is
    # that of a dead layer, and nobody chose it.
    if not learning or any(layer[0].is_silent for layer in learning):
        return []
    return [record for layer in silent for record in layer]
