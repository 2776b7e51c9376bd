"""From records to findings: one function for each code, with its sentences and its fix."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from minigrad.explain.steps.findings import Finding, Level
from minigrad.explain.steps.kernels import DECAY, KICK, MOMENTUM, THAW_STEPS
from minigrad.explain.steps.ledger import NEVER, Ledger
from minigrad.explain.steps.names import expression
from minigrad.explain.steps.non_finite import Sighting
from minigrad.explain.steps.norms import Norm
from minigrad.explain.steps.record import Record, Stepper
from minigrad.explain.steps.regions import Region, describe, everything, fill_gaps

if TYPE_CHECKING:
    from minigrad.explain.steps.recorder import Recorder

_CODES = {MOMENTUM: "momentum-drift", DECAY: "decay-drift", KICK: "thaw-kick"}


class Archive:
    """Findings about what no longer exists. Of a repeated experiment, the first is kept."""

    def __init__(self) -> None:
        self.findings: dict[tuple, Finding] = {}

    def add(self, findings: Iterable[Finding]) -> None:
        for found in findings:
            key = found.code, found.level, found.parameter, found.model, found.cause
            self.findings.setdefault(key + (found.level == "warning" and found.elements,), found)

    def add_norm(self, norm: Norm) -> None:
        self.add(_running_stats(norm))


def diagnose(recorder: "Recorder") -> list[Finding]:
    """All findings: warnings first, and the earliest first among them."""
    findings = list(recorder.retired.findings.values())
    for record in recorder.records.values():
        findings += about_parameter(record, recorder.steps)
    for _, norm in recorder.layers.norms.values():
        findings += _running_stats(norm)
    sighting, is_harmful = recorder.non_finite.verdict()
    if sighting:
        findings.append(_non_finite(sighting, is_harmful))
    return sorted(findings, key=lambda found: (found.level != "warning", found.step))


def about_parameter(record: Record, steps: int) -> Iterator[Finding]:
    if 0 in record.shape:
        return
    if record.ledger and record.stepper:
        for cause in _CODES:
            yield from _zero_gradient(record, record.ledger, record.stepper, cause)
        yield from _stale_gradient(record, record.stepper)
    elif record.steps_held and record.holder:
        yield from _never_updated(record, record.holder)
    elif record.arrivals and not record.check_change():
        yield from _not_in_optimizer(record, steps)


def _zero_gradient(
    record: Record, ledger: Ledger, stepper: Stepper, cause: int
) -> Iterator[Finding]:
    """Drift or a kick: a warning if the script meant those elements to be frozen, else a note."""
    for is_meant in (1, 0):
        step = int(ledger.first[is_meant, cause])
        if step == NEVER:
            continue
        moved = ledger.kick[is_meant, 1] if cause == KICK else ledger.drift[is_meant, cause]
        elements = moved != 0
        if not elements.any():
            continue
        if is_meant:
            elements = _masked_along_with(elements, record, ledger, cause, step)
        region = describe(elements.reshape(record.shape))
        yield _finding(
            _CODES[cause], "warning" if is_meant else "note", record, region, step,
            float(max(moved.max(), -moved.min())),
            _zero_gradient_cause(record, stepper, cause, bool(is_meant)),
            *_freezing_fix(record, stepper, region, bool(is_meant)),
            float(ledger.kick[is_meant, 0].max()) if cause == KICK else None,
        )  # fmt: skip
        return


def _masked_along_with(
    moved: np.ndarray, record: Record, ledger: Ledger, cause: int, step: int
) -> np.ndarray:
    """The script's whole mask. Not all of it moves: a dead input has no momentum to coast on."""
    if cause == KICK:
        masked = (ledger.lifted > 0) & (ledger.lifted >= step - THAW_STEPS)
    else:
        masked = ledger.meant | (ledger.lifted > step)
    silent = ledger.quiet > ledger.step - step
    masked, silent = (masked | moved).reshape(record.shape), silent.reshape(record.shape)
    return fill_gaps(masked, silent, open_ended=bool(record.place and record.place.in_embedding))


def _zero_gradient_cause(record: Record, stepper: Stepper, cause: int, is_meant: bool) -> str:
    kind = stepper.kind
    zeroed = (
        record.intent.sentence
        if is_meant
        else "The gradient was zero at times, as behind a dead ReLU or in an unseen embedding row"
    )
    if cause == KICK:
        return (
            f"{zeroed}. All that while {kind} went on counting steps, so when the gradient came"
            " back, it divided by too small an average of squared gradients and overshot."
        )
    if cause == DECAY:
        return f"{zeroed}, and {kind}'s weight decay moved the weights all the same."
    if not stepper.is_known:
        return (
            f"{zeroed}, and {kind} moved the weights with a zero gradient. Its rule is not one that"
            " minigrad knows, so its state and its weight decay cannot be told apart."
        )
    return f"{zeroed}, and {kind}'s momentum from earlier steps moved the weights all the same."


def _freezing_fix(
    record: Record, stepper: Stepper, region: Region, is_meant: bool
) -> tuple[str, str]:
    code, optimizer = _code(record), stepper.variable
    if is_meant and record.intent.kind == "requires_grad":
        return _drop_gradient(record)
    if is_meant and record.intent.kind == "idle":
        advice = "Leave the branch out of the loss, or drop its gradient before each step:"
        return advice, f"{code}.grad = None"
    if is_meant and record.intent.kind == "unused":
        advice = "An optimizer skips a parameter only if its .grad is None. Clear gradients with:"
        return advice, f"{optimizer}.zero_grad(set_to_none=True)"

    if region.is_whole:
        index, target = "[...]", code
    elif region.is_view:
        index, target = region.text, code + region.text
    else:
        index, target = f"[{region.rows or 'mask'}]", f"{code}, {region.rows or 'mask'}"
    if not stepper.is_known:
        advice = f"{stepper.kind} cannot freeze. Save a copy of the weights, and after each step:"
        return advice, f"{code}.data{index} = saved{index}"
    lead = "Freeze them instead" if is_meant else "If they should stay put, freeze them"
    if not stepper.can_freeze:
        lead += f", with minigrad.for_torch.{stepper.rule_name} as the optimizer"
    return f"{lead}:", f"{optimizer}.freeze({target})"


def _drop_gradient(record: Record) -> tuple[str, str]:
    advice = "An optimizer looks at .grad, never at requires_grad. When you freeze, also write:"
    return advice, f"{_code(record)}.grad = None"


def _stale_gradient(record: Record, stepper: Stepper) -> Iterator[Finding]:
    if record.stale_drift is None or record.stale_from is None:
        return
    moved = np.abs(np.nan_to_num(record.stale_drift))
    if not moved.any():
        return
    again = f"{stepper.kind} used the .grad left from an earlier step again."
    fix = "Clear all the gradients before each backward:", f"{stepper.variable}.zero_grad()"
    if record.stale_reason == "requires_grad":
        cause, fix = f"requires_grad is False, but {again}", _drop_gradient(record)
    elif record.stale_reason == "unused":
        cause = f"Backward did not reach this branch, and {again}"
    else:
        cause = f"No backward ran between two steps, so {again}"
        fix = "Step once for each backward. Right after the step, write:", fix[1]
    region, step = everything(record.shape), record.stale_from
    yield _finding(
        "stale-gradient", "warning", record, region, step, float(moved.max()), cause, *fix
    )


def _never_updated(record: Record, holder: Stepper) -> Iterator[Finding]:
    if record.starved_from is None or record.check_change():
        return
    held = f"{holder.kind} holds this tensor, but"
    if not record.is_leaf:
        cause = f"{held} it is a slice or a copy: the model computes with the original."
        advice = "Give the optimizer the whole parameter, and freeze the part that should stay:"
        fix = f"{holder.variable}.freeze(weight, where)"
    elif record.arrivals:
        cause = f"{held} its gradient was always cleared between backward and the step."
        advice = "Clear gradients before backward, not after it:"
        fix = f"{holder.variable}.zero_grad(); loss.backward(); {holder.variable}.step()"
    elif record.was_replaced:
        cause = f"{held} the model no longer does: it was replaced after the optimizer was made."
        advice, fix = _rebuild(record, holder)
    else:
        cause = (
            f"{held} no backward ever reached it. Either backward is not called, or the loss does"
            " not use it, or the graph is cut on the way, as by .detach(), .item(), .data,"
            " torch.tensor(...) or no_grad."
        )
        advice = "Keep to tensor operations from here to the loss. If it should not learn, say so:"
        fix = f"{_code(record)}.requires_grad_(False)"
    region, step = everything(record.shape), record.starved_from
    yield _finding("never-updated", "warning", record, region, step, 0.0, cause, advice, fix)


def _rebuild(record: Record, stepper: Stepper) -> tuple[str, str]:
    model = record.place.model if record.place else "model"
    fix = f"{stepper.variable} = torch.optim.{stepper.kind}({model}.parameters(), ...)"
    return "Make the optimizer after the last change to the model:", fix


def _not_in_optimizer(record: Record, steps: int) -> Iterator[Finding]:
    region, code, place = everything(record.shape), _code(record), record.place
    if record.holder and record.holder.optimizer() is not None:
        if record.arrivals > 1:
            cause = f"It gets gradients, but its {record.holder.kind} never took a step."
            fix = "After backward, write:", f"{record.holder.variable}.step()"
            yield _finding("never-updated", "note", record, region, 1, 0.0, cause, *fix)
        return
    # One backward on the side, for a saliency map say, is not training.
    if record.passed_over_by is None or record.passed_over < min(2, steps):
        return
    stepper, step, is_fixed = record.passed_over_by
    cause = "It gets gradients, but no optimizer holds it, so it never changes."
    advice = "If it should stay as it is, set its requires_grad to False. Otherwise:"
    fix_line = f'{stepper.variable}.add_param_group({{"params": [{code}]}})'
    if place and place.hidden:
        wrapper, attribute = place.hidden.wrapper, expression(place.model, place.hidden.keys)
        container = "dict" if wrapper.endswith("Dict") else "list"
        kept = "is a plain tensor" if wrapper == "Parameter" else f"sits in a Python {container}"
        cause += f" It {kept}, which parameters() passes by."
        advice = "Register it with the model before making the optimizer:"
        fix_line = f"{attribute} = nn.{wrapper}({attribute})"
    elif is_fixed:
        advice = "If this model is not meant to learn, spare backward the work:"
        fix_line = f"{place.model if place else code}.requires_grad_(False)"
    is_input = place is None and not record.is_parameter
    level: Level = "note" if is_fixed or is_input else "warning"
    yield _finding("not-in-optimizer", level, record, region, step, 0.0, cause, advice, fix_line)


def _running_stats(norm: Norm) -> Iterator[Finding]:
    spell, place = norm.verdict(), norm.place
    if spell is None or place is None:
        return
    yield Finding(
        "running-stats", "warning", f"{place.name}.running_mean".lstrip("."), place.model,
        "[:]", norm.size, spell.first_step, spell.distance,
        "The layer's weights are frozen, but it is in training mode, where every forward pass"
        " updates running_mean and running_var. So its outputs still change.",
        "After every call of train(), write:", f"{place.code}.eval()",
    )  # fmt: skip


def _non_finite(sighting: Sighting, is_harmful: bool) -> Finding:
    record = sighting.record
    value = "NaN" if sighting.is_nan else "infinity"
    cause = f"The first {value} of the run appeared here, in the "
    cause += "weights." if sighting.in_weight else "gradient."
    advice = "To have backward stop at the operation that makes it, begin the script with:"
    fix = "torch.autograd.set_detect_anomaly(True)"
    if not is_harmful:
        cause += " It never reached the weights."
    elif sighting.has_diverged:
        cause += " The weights had grown huge by then, so the steps are too large."
        advice = "Lower the learning rate, or clip the gradients before each step:"
        parameters = f"{record.place.model}.parameters()" if record.place else f"[{_code(record)}]"
        fix = f"torch.nn.utils.clip_grad_norm_({parameters}, 1.0)"
    elif sighting.in_weight:
        advice = "Check how the weights are made and edited, and that the optimizer's eps is not 0:"
        fix = f"assert {_code(record)}.isfinite().all()"
    else:
        cause += " Look for log(0), sqrt(0), a division by zero, an overflow or a NaN in the data."
    level: Level = "warning" if is_harmful else "note"
    return _finding(
        "non-finite", level, record, sighting.region, sighting.step, None, cause, advice, fix
    )


def _code(record: Record) -> str:
    return record.place.code if record.place else record.name or "parameter"


def _finding(
    code: str, level: Level, record: Record, region: Region, step: int, distance: float | None,
    cause: str, advice: str, fix: str, learning_rates: float | None = None,
) -> Finding:  # fmt: skip
    model = record.place.model if record.place else None
    return Finding(
        code, level, record.label, model, region.text, region.count, step, distance,
        cause, advice, fix, learning_rates,
    )  # fmt: skip
