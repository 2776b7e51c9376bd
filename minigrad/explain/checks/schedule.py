"""A scheduler is stepped at the wrong time, with the wrong number, or not at all."""

from dataclasses import dataclass, field
from itertools import pairwise

from minigrad.explain import events
from minigrad.explain.checks.check import Check, Level, Verdict, Verdicts
from minigrad.explain.facts.optimizers import ByOptimizer, OptimizerFacts
from minigrad.explain.facts.run import Run
from minigrad.explain.fixes import statements
from minigrad.explain.fixes.fix import NO_FIX, Fix
from minigrad.explain.sites import Site

ENOUGH_STEPS = 10  # of the optimizer, for a scheduler that has not stepped
REMADE = 3
EACH_BATCH = "scheduler-every-batch"
_MOST_NUMBERS = 64


@dataclass
class Schedule:
    """What the schedulers of one optimizer did."""

    length: int | None = None  # of a schedule that counts batches
    half_cycle: int = 0  # of a cosine
    mode: str = ""  # of ReduceLROnPlateau
    given: list[float] = field(default_factory=list)  # the first arguments of its `step`
    is_given_counts: bool = False  # they come from comparisons, as an accuracy does
    came_first: Site | None = None
    steps: int = 0
    steps_seen: int = 0  # of the optimizer, at the scheduler's last step
    in_vain: int = 0  # how many of its last steps came after none of the optimizer's
    remade: int = 0  # how many schedulers in a row its line made, each of which took one step


class Schedules(Check):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._of: ByOptimizer[Schedule] = ByOptimizer()
        self._last: dict[Site, tuple[Schedule, int]] = {}  # with its first parameter's key
        self._has_compared = False  # since the last step of an optimizer

    def on_op(self, op: events.Op) -> None:
        self._has_compared |= op.name.strip("_") in ("eq", "argmax")

    def on_step_ended(self, event: events.StepEnded) -> None:
        self._has_compared = False

    def on_scheduler_made(self, event: events.SchedulerMade) -> None:
        if not (optimizer := self.run.optimizer(event.scheduler.optimizer)):
            return
        scheduler = event.scheduler
        key = optimizer.parameters[0].key if optimizer.parameters else 0
        new = self._of[optimizer] = Schedule(getattr(scheduler, "total_steps", None))
        new.half_cycle = getattr(scheduler, "T_max", 0)
        new.mode = vars(scheduler).get("mode", "") if hasattr(scheduler, "patience") else ""
        old, old_key = self._last.get(event.site, (new, 0))
        is_again = old.steps == 1 and scheduler.last_epoch <= 0 and key == old_key
        new.remade = old.remade + 1 if is_again else 1
        self._last[event.site] = new, key

    def on_scheduler_stepped(self, event: events.SchedulerStepped) -> None:
        optimizer = self.run.optimizer(event.scheduler.optimizer)
        if optimizer is None or (schedule := self._of.get(optimizer)) is None:
            return
        schedule.steps += 1
        schedule.in_vain = schedule.in_vain + 1 if schedule.steps_seen == optimizer.steps else 0
        schedule.steps_seen = optimizer.steps
        if event.args and event.args[0] is not None:
            if len(schedule.given) < _MOST_NUMBERS:
                schedule.given.append(float(event.args[0]))
                schedule.is_given_counts = self._has_compared
        elif not (optimizer.steps or optimizer.scaler.skipped):
            # Many steps in a row wind a schedule forward on purpose, as for a resume.
            schedule.came_first = event.site if optimizer.scheduler.steps == 1 else None

    def about_optimizer(self, optimizer: OptimizerFacts) -> Verdicts:
        if (schedule := self._of.get(optimizer)) is None:
            return
        is_left_behind = schedule.in_vain >= (REMADE if optimizer.steps else 1)
        if is_left_behind and (other := self._successor(optimizer)):
            cause = (
                f"This scheduler sets the rate of an optimizer ({optimizer.made}) that another has"
                f" replaced ({other.made})."
            )
            yield _verdict(optimizer.scheduler.made, cause, "Make a scheduler for each optimizer.")
        elif optimizer.steps:
            verdict = _wrong_number(optimizer, schedule) or self._wrong_time(optimizer, schedule)
            if verdict:
                yield verdict

    def _wrong_time(self, optimizer: OptimizerFacts, schedule: Schedule) -> Verdict | None:
        scheduler = optimizer.scheduler
        made, stepped, count = scheduler.made, scheduler.stepped, scheduler.steps
        is_complete = self.run.is_over and self.run.error is None
        if (site := schedule.came_first) and count > 1:
            cause = "The scheduler steps before the optimizer, so every rate comes one step early."
            fix = statements.move(site, "after", optimizer.first_step)
            return _verdict(site, cause, "Step it after the optimizer.", fix)
        if 0 < 2 * schedule.half_cycle < schedule.steps >= optimizer.steps - 1:
            cause = (
                f"This cosine falls in {schedule.half_cycle} steps, but it is stepped after each of"
                f" {optimizer.steps} batches. So the rate goes down and up again and again."
            )
            advice = "Give `T_max` in batches, or step the scheduler once an epoch."
            # If the run is just that many equal parts long, T_max counts epochs.
            is_sure = is_complete and optimizer.steps % schedule.half_cycle == 0
            fix = statements.move_after_inner_loop(stepped) if is_sure else NO_FIX
            return _verdict(
                stepped, cause, advice, fix, "warning" if is_sure else "note", EACH_BATCH
            )
        if schedule.remade >= REMADE:
            cause = "The scheduler is made again in each round, so it never gets past its start."
            fix = statements.move_out_of_loop(made)
            return _verdict(made, cause, "Make it once, before the loop.", fix)
        has_moved = any(p.has_changed for p in optimizer.parameters)  # or a rate of 0 is the news
        if not count and optimizer.steps >= ENOUGH_STEPS and is_complete and has_moved:
            cause = "This scheduler is never stepped, so the rate stays at its first value."
            advice = "Call its `step()` after each epoch or each batch, as its settings count."
            return _verdict(made, cause, advice)
        if schedule.length and 0 < 2 * count <= min(schedule.length, optimizer.steps):
            cause = (
                f"This schedule has {schedule.length} steps, one for each batch, but it was stepped"
                f" {count} times in {optimizer.steps} batches."
            )
            fix = statements.move_across_blocks(stepped, "after", optimizer.last_step)
            fix = fix if schedule.length >= optimizer.steps and is_complete else NO_FIX
            advice = "Step it after each step of the optimizer."
            return _verdict(stepped, cause, advice, fix, pitfall=EACH_BATCH)
        return None

    def _successor(self, optimizer: OptimizerFacts) -> OptimizerFacts | None:
        steppers = [p.steps.by for p in optimizer.parameters if p.steps.by]
        if not steppers and any(p.has_changed for p in optimizer.parameters):  # by master copies
            steppers = [other for other in self.run.optimizers.values() if other.steps]
        # A wrapper, such as SAM, shares its groups and so its rate with the optimizer inside it.
        others = (other for other in steppers if not other.groups & optimizer.groups)
        return next((other for other in others if not other.scheduler.made), None)


def _wrong_number(optimizer: OptimizerFacts, schedule: Schedule) -> Verdict | None:
    given, stepped = schedule.given, optimizer.scheduler.stepped
    falls = sum(later < earlier for earlier, later in pairwise(given))
    rises = sum(later > earlier for earlier, later in pairwise(given))
    if not schedule.mode:  # epochs count up, also in fractions
        if 3 * falls > len(given) - 1 and any(number % 1 for number in given) and falls:
            cause = (
                f"This scheduler takes its argument for the number of the epoch. It is given"
                f" {given[0]:.3g}, then {given[1]:.3g}."
            )
            advice = "Only ReduceLROnPlateau takes the loss. Call `step()` without an argument."
            return _verdict(stepped, cause, advice, statements.drop_arguments(stepped, "step"))
        return None
    if len(given) < 4:
        return None
    if all(later == earlier + 1 for earlier, later in pairwise(given)):
        cause = "This scheduler takes its argument for the loss, and it is given the epoch."
        return _verdict(stepped, cause, "Pass it the validation loss.")
    # A loss may well rise from the start, by overfitting. An accuracy that does is improving.
    if schedule.mode == "max":
        is_backwards = falls >= 3 * rises and given[0] == max(given) > given[-1]
    else:
        is_backwards = schedule.is_given_counts and rises >= 2 * falls and given[-1] > given[0] >= 0
    if not is_backwards:
        return None
    cause = (
        f'With mode="{schedule.mode}", the scheduler sees no progress, and will cut the rate. The'
        f" number that it is given at {stepped} went from {given[0]:.3g} to {given[-1]:.3g}."
    )
    return _verdict(optimizer.scheduler.made, cause, 'Use "min" for a loss, and "max" for a score.')


def _verdict(
    site: Site, cause: str, advice: str, fix: Fix = NO_FIX, level: Level = "warning",
    pitfall: str = "scheduler-before-step",
) -> Verdict:  # fmt: skip
    return Verdict("scheduler-misuse", site, cause, advice, pitfall, fix, level=level)
