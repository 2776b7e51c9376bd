"""Comparing the engines event by event.

Training amplifies rounding: left alone, two correct float32 runs end up percents apart, and no
tolerance could both allow that and catch a derivative that is 1% off. So once a step has been
checked, minigrad goes on from torch's numbers. Each step then shows its own rounding and no more.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from minigrad.compare.events import Event, Findings
from minigrad.compare.gaps import Gap, size
from minigrad.compare.ties import Ties

TOLERANCE = 2e-4  # of a tensor's norm
# A small result is often the difference of large ones, and keeps their rounding.
RESIDUE = 2e-6  # of the largest that the loss, or the whole gradient, has been
# Where rounding is large, it was nearly as large in the steps before. A fault is a jump.
JUMP, MEMORY = 10, 0.99
STORAGE = 2 * float(np.finfo(np.float32).eps)  # of a parameter's norm, when an update is added
# A gradient that is zero in theory, such as a bias's before BatchNorm, is nothing but rounding.
NOISE = 1e-4  # of the largest norm that the whole gradient has had
ZERO_GRADIENT = 1e-6
ZERO_LOSS = 1e-3
ZERO_BUFFER = 1e-5  # for each element, such as the running mean of centred data
# A script with no optimizer keeps its own gradients, until a line runs backward this often.
LOOP_LENGTH = 10

PHRASES = {
    "backward": "runs backward",
    "autograd.grad": "calls autograd.grad",
    "step": "steps an optimizer",
    "end of step": "finishes an optimizer step",
    "end": "ends",
}


class Judge:
    """Checks each of minigrad's events against torch's, and fills in `findings`."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self._peaks: dict[str, float] = defaultdict(float)
        self._recent_gaps: dict[tuple[str, str], float] = defaultdict(float)
        self._visits: Counter[str] = Counter()
        self._elements = 0
        self._ties = Ties()
        self._excused: list[tuple[dict[str, float], str]] = []  # the current run of seeming ties
        self._before_step: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def compare(self, ours: Event, theirs: Event) -> bool:
        """Return whether the engines are still together."""
        with np.errstate(all="ignore"):
            if ours.kind != theirs.kind:
                self._out_of_step(ours, theirs)
            elif ours.kind == "step":
                self._start_step(ours, theirs)
            elif ours.kind == "end of step":
                self._end_step(ours, theirs)
            elif ours.kind != "end":
                self._backward(ours, theirs)
            if not self.findings.parting:
                self._buffers(ours, theirs)
        return not self.findings.parting

    def _out_of_step(self, ours: Event, theirs: Event) -> None:
        found = self.findings
        we, they = (PHRASES[e.kind] + (e.place and f" ({e.place})") for e in (ours, theirs))
        found.ran_out = "end" in (ours.kind, theirs.kind)
        found.parting = (
            f"after step {found.steps or found.backwards}:\n"
            f"  the script {we} on minigrad, but {they} on torch"
        )

    def _backward(self, ours: Event, theirs: Event) -> None:
        found = self.findings
        found.backwards += 1
        self._visits[ours.place] += 1
        self._elements += sum(grad.size for grad in theirs.grads.values())
        in_closure = bool(self._before_step)  # of optimizer.step(closure)
        step = found.steps + (not in_closure) if found.steps else found.backwards
        moment = f"at step {step}, in backward pass {found.backwards} ({ours.place})"

        faults = self._loss_faults(ours, theirs) or _unpaired("gradient", ours.grads, theirs.grads)
        gaps = {} if faults else self._gradient_gaps(ours, theirs)
        if not (faults or gaps):
            self._excused.clear()
            if self._visits[ours.place] >= LOOP_LENGTH or in_closure:
                self._copy_gradients(ours, theirs)
            return

        # Weights that already differ are the cause, and the rest only the effect.
        parting = _parting(moment, _value_faults(ours, theirs) + faults + _gradient_faults(gaps))
        whole = max(_norm_of(ours.grads), _norm_of(theirs.grads))
        share = math.hypot(*(gap.distance for gap in gaps.values())) / whole if whole else math.inf
        sizes = {name: gap.relative for name, gap in gaps.items()}
        branches = ours.branches, theirs.branches
        if gaps and self._ties.explain(*branches, share, found.backwards, self._elements):
            found.ties += 1
            found.largest_tie = max(found.largest_tie, share)
            self._excused = [*self._excused[-100:], (sizes, parting)]
            self._copy_gradients(ours, theirs)
            return
        # If the passes just before showed the same, they were no ties: the fault began there.
        for earlier_sizes, earlier in reversed(self._excused):
            if not any(earlier_sizes.get(name, 0) >= gap / JUMP for name, gap in sizes.items()):
                break
            parting = earlier
        found.parting = parting

    def _buffers(self, ours: Event, theirs: Event) -> None:
        faults = []
        for name in filter(theirs.buffers.__contains__, ours.buffers):
            self.findings.buffers = True
            mine, other = ours.buffers[name], theirs.buffers[name]
            if mine.dtype.kind == "f" or mine.dtype != other.dtype:
                gap = Gap(mine, other)
                same = self._within("buffer", name, gap, ZERO_BUFFER * math.sqrt(mine.size))
            else:  # counts and masks are exact
                gap = Gap(mine.astype(float), other.astype(float))
                same = np.array_equal(mine, other)
            if not same:
                faults.append(f"the buffer {name} {gap.describe()}")
        if faults:
            moment = f"before backward pass {self.findings.backwards} ({ours.place})"
            moment = "by the end of the script" if ours.kind == "end" else moment
            self.findings.parting = _parting(moment, faults)

    def _loss_faults(self, ours: Event, theirs: Event) -> list[str]:
        if ours.loss is None or theirs.loss is None:
            return []
        key = f"loss at {ours.place}"
        gap = Gap(ours.loss, theirs.loss, self._peaks[key])
        self.findings.largest_loss = max(self.findings.largest_loss, gap.scale)
        floor = RESIDUE * max(self._raise_peak(key, gap.scale), 1)
        if self._within("loss", ours.place, gap, floor) or _is_noise(gap, ZERO_LOSS):
            return []
        return [f"the loss {gap.describe()}"]

    def _gradient_gaps(self, ours: Event, theirs: Event) -> dict[str, Gap]:
        """The gradients that are further apart than rounding explains."""
        # Kept for each tensor, since a script may train several models, of different scales.
        whole = _norm_of(theirs.grads)
        beyond = {}
        for name, grad in ours.grads.items():
            peak = self._raise_peak(f"whole gradient around {name}", whole)
            gap = Gap(grad, theirs.grads[name], peak)
            noise = max(NOISE * peak, ZERO_GRADIENT * math.sqrt(grad.size))
            if not (self._within("gradient", name, gap, RESIDUE * peak) or _is_noise(gap, noise)):
                beyond[name] = gap
        return beyond

    def _start_step(self, ours: Event, theirs: Event) -> None:
        self.findings.steps += 1
        faults = (
            _unpaired("place in the optimizer", ours.values, theirs.values)
            or _unpaired("gradient", ours.grads, theirs.grads)
            or _value_faults(ours, theirs)
            or _gradient_faults(self._gradient_gaps(ours, theirs))
        )
        if faults:
            moment = f"at step {self.findings.steps}, just before the update ({ours.place})"
            self.findings.parting = _parting(moment, faults)
            return
        self._copy_gradients(ours, theirs)
        self._before_step = {n: (v.copy(), theirs.values[n]) for n, v in ours.values.items()}

    def _end_step(self, ours: Event, theirs: Event) -> None:
        faults = []
        moved = {}
        for name, (our_start, their_start) in self._before_step.items():
            mine, other = ours.values[name], theirs.values[name]
            gap = Gap(mine - our_start, other - their_start, size(other))
            peak = self._raise_peak(f"update of {name}", gap.scale)
            floor = STORAGE * size(other) + TOLERANCE * peak / 10
            if not self._within("update", name, gap, floor):
                faults.append(f"the update of {name} {gap.describe()}")
            # What stayed put on both engines is left alone: the script may check that it did.
            moved[name] = (mine != our_start) | (other != their_start)
        self._before_step = {}
        if faults:
            moment = f"at step {self.findings.steps}, in the optimizer's update ({ours.place})"
            self.findings.parting = _parting(moment, faults)
            return
        for name, where in moved.items():
            self._copy(ours.values[name], theirs.values[name], where)

    def _within(self, what: str, name: str, gap: Gap, floor: float) -> bool:
        recent = self._recent_gaps[what, name]
        if gap.distance > TOLERANCE * gap.scale + floor:
            return gap.distance <= JUMP * recent  # not remembered, so the limit cannot creep up
        self._recent_gaps[what, name] = max(gap.distance, MEMORY * recent)
        if TOLERANCE * gap.scale > floor:  # nearer to zero, a relative gap means nothing
            largest = self.findings.largest_gaps
            largest[what] = max(largest.get(what, 0.0), gap.relative)
        return True

    def _raise_peak(self, key: str, norm: float) -> float:
        self._peaks[key] = max(self._peaks[key], norm)
        return self._peaks[key]

    def _copy_gradients(self, ours: Event, theirs: Event) -> None:
        for name, grad in ours.grads.items():
            self._copy(grad, theirs.grads[name])

    def _copy(self, ours: np.ndarray, theirs: np.ndarray, where: np.ndarray | bool = True) -> None:
        if ours.flags.writeable:
            np.copyto(ours, theirs, where=where)
            self.findings.copied = True


def _is_noise(gap: Gap, limit: float) -> bool:
    """Both are tiny, and they have nothing to do with each other."""
    return gap.scale <= limit and 0.1 < gap.relative < math.inf


def _norm_of(arrays: dict[str, np.ndarray]) -> float:
    return math.hypot(*map(size, arrays.values()))


def _unpaired(what: str, ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    return [
        f"{name} has a {what} on {engine} only"
        for engine, names, others in (("minigrad", ours, theirs), ("torch", theirs, ours))
        for name in names
        if name not in others
    ]


def _value_faults(ours: Event, theirs: Event) -> list[str]:
    shared = [name for name in ours.values if name in theirs.values]
    floor = RESIDUE * _norm_of(theirs.values)
    gaps = {name: Gap(ours.values[name], theirs.values[name]) for name in shared}
    return [
        f"the value of {name} {gap.describe()}"
        for name, gap in gaps.items()
        if gap.distance > TOLERANCE * gap.scale + floor
    ]


def _gradient_faults(gaps: dict[str, Gap]) -> list[str]:
    return [f"the gradient of {name} {gap.describe()}" for name, gap in gaps.items()]


def _parting(moment: str, faults: list[str], most: int = 8) -> str:
    more = [f"and {len(faults) - most} more"] if len(faults) > most else []
    return "\n  ".join([f"{moment}:", *faults[:most], *more])
