"""Follows optimizers, models and their parameters through a run, by way of hooks."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from minigrad.explain.steps import diagnosis
from minigrad.explain.steps.blockage import Blockage
from minigrad.explain.steps.engines import Module, Optimizer, Tensor, can_learn, flat, is_torch
from minigrad.explain.steps.findings import Finding
from minigrad.explain.steps.idle import IdleBranches
from minigrad.explain.steps.layers import Layers
from minigrad.explain.steps.mix import Mix, read_mix
from minigrad.explain.steps.names import Models, variable_names
from minigrad.explain.steps.non_finite import NonFinite
from minigrad.explain.steps.patches import Patches
from minigrad.explain.steps.record import Record, Stepper
from minigrad.explain.steps.shadows import Shadows, is_due
from minigrad.explain.steps.spies import Spies


class Recorder:
    """Keeps a `Record` for each parameter of the optimizers and models that it is given."""

    def __init__(self, engine: ModuleType) -> None:
        self.engine = engine
        self.patches = Patches()
        if is_torch(engine):  # or torch.compile would try to compile our observations too
            self.patches.guard = engine.compiler.disable(self.patches.guard)  # type: ignore[method-assign]
        self.models = Models(engine)
        self.layers = Layers(self)
        self.non_finite = NonFinite()
        self.records: dict[int, Record] = {}  # by the tensor's id
        self.steppers: dict[int, Stepper] = {}  # by the optimizer's id
        self.kinds: Counter[str] = Counter()  # steps, by class of optimizer
        self.steps = 0  # of all optimizers together
        self.latest_step = 0  # as numbered by the optimizer that took it
        self.arrivals = 0  # of gradients, at all parameters together
        self.retired = diagnosis.Archive()

        self._spies = Spies(engine, self.patches, self._hook_zeroed, self._is_watched)
        self._shadows = Shadows(engine, self.patches.guard)  # of .grad, from backward to the step
        self._blockages: deque[Blockage] = deque(maxlen=64)
        self._unheld: dict[int, Record] = {}  # got a gradient since the last step
        self._idle: defaultdict[Stepper, IdleBranches] = defaultdict(IdleBranches)
        self._sweep_at = 64
        self._has_new_layers = False

        self.patches.callback(self._remove_hooks)
        self.patches.callback(self._shadows.stop)
        self.patches.after(engine.optim.Optimizer, "register_step_pre_hook", self._hook_last)
        self.patches.after(engine.nn.Module, "register_parameter", self._layer_made)
        self.non_finite.expect_from_grad_scaler(engine, self.patches)

    def close(self) -> None:
        self.patches.guard(self.survey)
        self.patches.guard(self._catch_up)
        self.patches.close()

    def findings(self) -> list[Finding]:
        """What there is to say so far."""
        self.patches.guard(self._catch_up)
        return diagnosis.diagnose(self)

    # Taking things on, and letting them go.

    def add_optimizer(self, optimizer: Optimizer) -> None:
        self._sweep()
        known = self.steppers.get(id(optimizer))
        if known and known.optimizer() is optimizer:  # load_state_dict calls __setstate__
            return
        stepper = self.steppers[id(optimizer)] = Stepper(optimizer)
        self._hook_last(optimizer)
        stepper.post_hook = optimizer.register_step_post_hook(partial(self._post_hook, stepper))
        self._unheld.clear()
        self.models.survey()
        for group in optimizer.param_groups:
            for tensor in group["params"]:
                if record := self.track(tensor):
                    record.holder = stepper

    def survey(self) -> None:
        """Look through the models for parameters and hooks that are new."""
        self._has_new_layers = False
        self.models.survey()
        for module in self.models.modules():
            self._spies.cover(module)
        for tensor in self.models.tensors():
            if (record := self.patches.guard(self.track, tensor)) and record.place is None:
                record.place = self.models.place_of(tensor)
        for record in self.records.values():
            if record.place and record.holder and record.holder.optimizer() is not None:
                place = self.models.place_of(record.tensor())
                record.was_replaced |= place is None or len(place.keys) < len(record.place.keys)

    def _is_watched(self, thing: Tensor | Module) -> bool:
        return id(thing) in self.records or thing in self.models

    def _layer_made(self, layer: Module) -> None:
        self._has_new_layers = True

    def track(self, tensor: Tensor) -> Record | None:
        """The record of a tensor, begun now if need be. Some kinds of tensor get none."""
        if record := self.records.get(id(tensor)):
            if record.fits(tensor):
                return record
            self._retire(id(tensor))
        if not can_learn(tensor):
            return None
        if len(self.records) >= self._sweep_at:
            self._sweep()

        place = self.models.place_of(tensor)
        name = place.name if place else variable_names().get(id(tensor), "")
        record = self.records[id(tensor)] = Record(self.engine, tensor, place, name)
        if tensor.is_leaf:
            self._spies.cover(tensor)
            record.hook = _hook_first(tensor, partial(self.gradient_arrived, record))
        return record

    def _sweep(self) -> None:
        """Turn what the script has dropped into findings, so that we keep nothing alive."""
        for key, stepper in list(self.steppers.items()):
            if stepper.optimizer() is None:
                del self.steppers[key]
                self._idle.pop(stepper, None)
        for key, record in list(self.records.items()):
            if record.stepper and record.stepper.optimizer() is None:
                record.book()
            if record.tensor() is None:
                self._retire(key)
        self.layers.sweep()
        self._sweep_at = 2 * len(self.records) + 64

    def _retire(self, key: int) -> None:
        record = self.records.pop(key)
        record.book()
        if record.hook:
            record.hook.remove()
        self.retired.add(diagnosis.about_parameter(record, self.steps))

    def _catch_up(self) -> None:
        for record in self.records.values():
            record.book()
            record.check_change()
        self.non_finite.check_weights(self.records.values())

    def _remove_hooks(self) -> None:
        for record in self.records.values():
            if record.hook:
                record.hook.remove()
        for stepper in self.steppers.values():
            stepper.pre_hook.remove()
            stepper.post_hook.remove()

    # Backward.

    def gradient_arrived(self, record: Record, tensor: Tensor) -> None:
        self.patches.guard(self._receive, record, tensor)

    def _receive(self, record: Record, tensor: Tensor) -> None:
        self.arrivals += 1
        if not record.fits(tensor):
            record = self.track(tensor) or record
        if tensor.grad is None:
            return
        grad = flat(tensor.grad)
        if not record.receive(grad):
            self.non_finite.suspect(record, grad, self.records.values())
        elif self.non_finite.suspects:
            self.non_finite.acquit(record)
        if not record.steps_held:
            self._unheld[id(tensor)] = record
        is_embedding = record.place and record.place.in_embedding
        if record.holder and (is_embedding or is_due(record.holder.steps)) and not grad.all():
            self._shadows.follow(record, tensor.grad)
        if self._blockages:
            self._trace_blockages(record, (grad == 0).reshape(record.shape))

    def _hook_zeroed(
        self, leaf: Tensor | None, blocked: np.ndarray, zero: np.ndarray, culprit: str
    ) -> None:
        if leaf is None:
            self._blockages.append(Blockage(blocked, zero, culprit))
        elif (record := self.records.get(id(leaf))) and record.fits(leaf):
            record.block(blocked, culprit)

    def _trace_blockages(self, record: Record, zero: np.ndarray) -> None:
        layer = record.place and record.place.layer()
        for blockage in list(self._blockages):
            caused = blockage.explain(zero, layer, self.layers.ids_of(layer))
            if caused is not None:
                record.block(caused, blockage.culprit)
            if blockage.is_spent:
                self._blockages.remove(blockage)

    def _note_edits(self) -> None:
        """Tell the records of the masks that the script has laid on `.grad` since backward."""
        for record in self._shadows.owners:
            tensor = record.tensor()
            if tensor is not None and record.fits(tensor):
                masked = self._shadows.masked(tensor.grad)
                if masked is not None:
                    record.note_edit(masked)
        self._shadows.stop()

    # Steps.

    def _hook_last(self, optimizer: Optimizer) -> None:
        """Come after the user's own step hooks, which may edit the gradients."""
        stepper = self.steppers.get(id(optimizer))
        if stepper and stepper.optimizer() is optimizer:
            if stepper.pre_hook:
                stepper.pre_hook.remove()
            register = self.patches.original(self.engine.optim.Optimizer, "register_step_pre_hook")
            stepper.pre_hook = register(optimizer, partial(self._pre_hook, stepper))

    def _pre_hook(self, stepper: Stepper, optimizer: Optimizer, args: Any, kwargs: Any) -> Any:
        begin = partial(self.patches.guard, self._before_step, stepper, optimizer)
        if callable(kwargs.get("closure")):
            return args, {**kwargs, "closure": _then_once(kwargs["closure"], begin)}
        if args and callable(args[-1]) and args[-1] is not optimizer:
            return (*args[:-1], _then_once(args[-1], begin)), kwargs
        return begin()

    def _before_step(self, stepper: Stepper, optimizer: Optimizer) -> None:
        self._note_edits()
        if getattr(optimizer, "found_inf", None):  # GradScaler tells a fused optimizer to skip
            return
        if not stepper.has_stepped:
            self._first_step(stepper, optimizer)
        elif self._has_new_layers:
            self.survey()
        stepper.stepping = []
        for group in optimizer.param_groups:
            mix, key = read_mix(optimizer, group)
            for tensor in group["params"]:
                self.patches.guard(self._begin, stepper, tensor, mix, key)
        self._idle[stepper].before_step(stepper.stepping, stepper.steps + 1)

    def _begin(self, stepper: Stepper, tensor: Tensor, mix: Mix, key: str | None) -> None:
        if record := self.track(tensor):
            if not record.before_step(stepper, tensor, mix, key, self.arrivals):
                self.non_finite.check_step(record)
            stepper.stepping.append(record)

    def _first_step(self, stepper: Stepper, optimizer: Optimizer) -> None:
        """Name the optimizer, and number its steps on from those of the one that it replaces."""
        self.survey()
        stepper.has_stepped = True
        stepper.variable = variable_names().get(id(optimizer), stepper.variable)
        tensors = [tensor for group in optimizer.param_groups for tensor in group["params"]]
        records = filter(None, map(self.track, tensors))
        stepper.steps = max((r.ledger.step for r in records if r.ledger), default=0)

    def _post_hook(self, stepper: Stepper, optimizer: Optimizer, args: Any, kwargs: Any) -> None:
        self.patches.guard(self._after_step, stepper)

    def _after_step(self, stepper: Stepper) -> None:
        records, stepper.stepping = stepper.stepping, []
        if not records:
            return
        self.steps += 1
        self.kinds[stepper.kind] += 1
        self.latest_step = stepper.steps = stepper.steps + 1
        for record in records:
            if not record.after_step(stepper.steps, record.tensor(), self.arrivals):
                self.non_finite.check_weights([record])
        if self._unheld:
            self._note_passed_over(stepper, records)
        self._blockages.clear()
        self._spies.cover_global_hooks()

    def _note_passed_over(self, stepper: Stepper, stepped: list[Record]) -> None:
        unheld, self._unheld = self._unheld.values(), {}
        for record in unheld:
            record.passed_over += not record.steps_held
            if record.passed_over == 1:
                record.passed_over_by = stepper, stepper.steps, _is_fixed_model(record, stepped)


def _is_fixed_model(record: Record, stepped: list[Record]) -> bool:
    """Whether a parameter belongs to a whole model that is evidently not meant to learn.

    A teacher in eval mode is one, and so is a network through which an input is optimized.
    """
    root: Module | None = record.place and record.place.root()
    if root is None or any(other.place and other.place.root() is root for other in stepped):
        return False
    trains_inputs = all(other.place is None and other.ledger for other in stepped)
    return trains_inputs or not root.training


def _hook_first(tensor: Tensor, hook: Callable[[Tensor], None]) -> Any:
    """Have `hook` see each gradient as backward leaves it, even if the tensor is frozen for now."""
    requires_grad = tensor.requires_grad
    tensor.requires_grad = True
    try:
        handle = tensor.register_post_accumulate_grad_hook(hook)
    finally:
        tensor.requires_grad = requires_grad
    hooks = tensor._post_accumulate_grad_hooks
    for key in list(hooks)[:-1]:
        hooks[key] = hooks.pop(key)
    return handle


def _then_once(closure: Callable[..., Any], observe: Callable[[], Any]) -> Callable[..., Any]:
    """A closure runs backward inside `step`. The step proper begins when it first returns."""
    pending = [observe]

    def closure_then_observe(*args: Any, **kwargs: Any) -> Any:
        loss = closure(*args, **kwargs)
        if pending:
            pending.pop()()
        return loss

    return closure_then_observe
