"""Training goes on with a new optimizer or scheduler, and the old one's state is lost."""

import weakref
from collections import Counter
from dataclasses import dataclass
from typing import Any

from minigrad.explain import events
from minigrad.explain.checks.check import Check, Level, Verdict, Verdicts
from minigrad.explain.engines import Marks
from minigrad.explain.facts.optimizers import ByOptimizer, OptimizerFacts
from minigrad.explain.facts.run import Run
from minigrad.explain.fixes import parameters, statements
from minigrad.explain.fixes.fix import NO_FIX, Fix
from minigrad.explain.sites import NOWHERE, Site

REMADE = 4


@dataclass
class Checkpoint:
    """What `torch.load` returned, without its tensors."""

    optimizers: dict[object, tuple[int, set[float]]]  # by key: how many parameters, and its rates
    schedulers: list[object]  # their keys
    applied_at: Site = NOWHERE  # where a model was loaded from it
    resumed: OptimizerFacts | None = None  # the last optimizer to be loaded from it


@dataclass
class Rounds:
    """The optimizers that one line has made in a row, each to go on where the last one stopped."""

    settings: object
    count: int = 0
    stepped_at: int = 0


class LostState(Check):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._checkpoint: Checkpoint | None = None
        self._loaded: Marks[Site] = Marks()  # by optimizer; by its facts, for its scheduler
        self._schedulers: ByOptimizer[weakref.ref[Any]] = ByOptimizer()
        self._loaded_rates: Marks[list[float]] = Marks()  # by optimizer
        self._reset = weakref.WeakSet[OptimizerFacts]()  # loaded, and then given a new schedule
        self._rounds: dict[Site, Rounds] = {}
        self._made: Counter[tuple[str, int]] = Counter()  # optimizers, by file and line

    def on_optimizer_made(self, event: events.OptimizerMade) -> None:
        self._made[event.site.file, event.site.line] += 1

    def on_checkpoint_read(self, event: events.CheckpointRead) -> None:
        contents = event.contents if isinstance(event.contents, dict) else {}
        entries = [(key, value) for key, value in contents.items() if isinstance(value, dict)]
        optimizers = {
            key: (sum(len(g["params"]) for g in groups), {_first_rate(g) for g in groups})
            for key, value in entries
            if (groups := value.get("param_groups")) and value.get("state")
        }
        schedulers = [key for key, value in entries if value.get("last_epoch", 0) > 0]
        if optimizers or schedulers:
            self._checkpoint = Checkpoint(optimizers, schedulers)

    def on_state_loaded(self, event: events.StateLoaded) -> None:
        self._loaded.set(event.owner, event.site)
        if isinstance(event.owner, self.run.engine.optim.Optimizer):
            self._loaded_rates.set(event.owner, _rates(event.owner))
        if isinstance(event.owner, self.run.engine.nn.Module):
            if self._checkpoint and not self._checkpoint.applied_at:
                self._checkpoint.applied_at = event.site
        elif self._checkpoint and (optimizer := self.run.optimizers.get(id(event.owner))):
            self._checkpoint.resumed = optimizer
        elif optimizer := self.run.optimizer(getattr(event.owner, "optimizer", None)):
            self._loaded.set(optimizer, event.site)

    def on_scheduler_made(self, event: events.SchedulerMade) -> None:
        optimizer = self.run.optimizer(event.scheduler.optimizer)
        if optimizer:
            self._schedulers[optimizer] = weakref.ref(event.scheduler)
            if self._loaded_rates.get(optimizer.optimizer()) and event.scheduler.last_epoch == 0:
                self._reset.add(optimizer)
            if event.scheduler.last_epoch > 0:
                self._loaded.set(optimizer, event.site)

    def on_step_began(self, event: events.StepBegan) -> None:
        optimizer = self.run.optimizers[id(event.optimizer)]
        if optimizer.steps:
            return
        if loaded_at := self._loaded.get(event.optimizer):
            self._check_scheduler(optimizer, loaded_at)
        elif self._checkpoint and self._checkpoint.applied_at:
            self._check_optimizer(optimizer, self._checkpoint)

    def on_step_ended(self, event: events.StepEnded) -> None:
        optimizer = self.run.optimizers[id(event.optimizer)]
        if optimizer.steps == 1:
            # Stages change the rate or the parameters, and federated rounds load other weights.
            settings = optimizer.first_rate, [parameter.key for parameter in optimizer.parameters]
            last = self._rounds.get(optimizer.made, Rounds(None))
            writes = (self.run.writes.to(p.current()) for p in optimizer.parameters)
            is_reloaded = any(write and write.clock >= last.stepped_at for write in writes)
            has_state = any(event.optimizer.state.values()) and not self._loaded.get(
                event.optimizer
            )
            goes_on = settings == last.settings and has_state and not is_reloaded
            self._rounds[optimizer.made] = Rounds(settings, last.count + 1 if goes_on else 1)
        if rounds := self._rounds.get(optimizer.made):
            rounds.stepped_at = self.run.clock

    def _note(
        self, site: Site, cause: str, advice: str, fix: Fix = NO_FIX, level: Level = "warning",
        pitfall: str = "resume-loses-optimizer",
    ) -> None:  # fmt: skip
        self.found[site] = Verdict("lost-state", site, cause, advice, pitfall, fix, level=level)

    def _check_optimizer(self, optimizer: OptimizerFacts, checkpoint: Checkpoint) -> None:
        old, groups = checkpoint.resumed, getattr(optimizer.optimizer(), "param_groups", [])
        scheduler_at = self._loaded.get(optimizer)
        if old and not old.steps and old.parameters == optimizer.parameters and optimizer.made:
            cause = "This makes a new optimizer, and the loaded state stays in the old one."
            advice = "Load the state into the optimizer that takes the steps, once that is made."
            return self._note(optimizer.made, cause, advice)
        is_only_scheduler = (
            not checkpoint.optimizers and scheduler_at is not optimizer.scheduler.made
        )
        if scheduler_at and is_only_scheduler:
            cause = "The scheduler is resumed here, but the optimizer, which has the rate, is not."
            self._note(scheduler_at, cause, "Save the optimizer's `state_dict()` too, and load it.")
        for key, (count, rates) in checkpoint.optimizers.items():
            if count != sum(len(group["params"]) for group in groups):
                continue
            site = checkpoint.applied_at
            cause = (
                "The weights are loaded here, but not the optimizer's state, which the checkpoint"
                f" has under {key!r}. So {optimizer.kind} starts again, at its first rate."
            )
            # With another rate it may be fine-tuning, which does want a fresh start.
            is_resume = self._made[optimizer.made.file, optimizer.made.line] > 1
            is_resume = is_resume or rates == {_first_rate(group) for group in groups}
            name = optimizer.name_at(site) if len(checkpoint.optimizers) == 1 else None
            advice, fix = "To resume, load that too.", parameters.load_too(site, name, key)
            self._note(site, cause, advice, fix, "warning" if is_resume else "note")

    def _check_scheduler(self, optimizer: OptimizerFacts, site: Site) -> None:
        scheduler = optimizer.scheduler
        if not scheduler.made or scheduler.steps:
            return
        stepping: Any = optimizer.optimizer()
        is_resumed = getattr(self._schedulers[optimizer](), "last_epoch", 0) > 0
        if (
            is_resumed
            and optimizer in self._reset
            and self._loaded_rates.get(stepping) != _rates(stepping)
        ):
            cause = f"Making this scheduler resets the learning rate that {site} has loaded."
            self._note(scheduler.made, cause, "Make it before you load the optimizer's state.")
        if is_resumed or self._loaded.get(optimizer):
            return
        if not any(stepping.state.values()) and not self._checkpoint:
            return  # what was loaded is the state of a new optimizer
        cause = "The optimizer's state is loaded here, but not its scheduler's, which starts again."
        keys = self._checkpoint.schedulers if self._checkpoint else []
        fix = NO_FIX
        if len(keys) == 1:
            fix = parameters.load_too(site, site.names.get(scheduler.key), keys[0])
        advice = "Save the scheduler's `state_dict()` too, and load it."
        self._note(site, cause, advice, fix, pitfall="resume-loses-scheduler")

    def about_run(self) -> Verdicts:
        for site, rounds in self._rounds.items():
            if rounds.count >= REMADE and site:
                cause = (
                    f"This line made a new optimizer {rounds.count} times for the same weights."
                    " Each time, the momentum and the other state of the last one were lost."
                )
                advice, fix = "Make it once, before the loop.", statements.move_out_of_loop(site)
                yield Verdict("lost-state", site, cause, advice, "resume-loses-optimizer", fix)


def _rates(optimizer: Any) -> list[float]:
    return [float(group.get("lr") or 0) for group in optimizer.param_groups]


def _first_rate(group: dict[str, Any]) -> float:
    return float(group.get("initial_lr", group.get("lr")) or 0)
