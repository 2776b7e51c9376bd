"""The five optimizers whose rule we know: how they use the Freezer of `freezing/`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from minigrad.base.errors import warn
from minigrad.freezable.backend import Backend, Group, Step
from minigrad.freezable.base import BaseFreezer
from minigrad.freezable.caching_mask import CachingMask
from minigrad.freezable.guard import Guard, Snapshot, ending_with, run_step
from minigrad.freezable.guarded_methods import guarded, unknown_methods
from minigrad.freezable.methods import Freezable
from minigrad.freezable.nesting import is_wrapper
from minigrad.freezing.freezer import Freezer, Update
from minigrad.freezing.rules import Rule

if TYPE_CHECKING:
    from minigrad.freezable.backend import Optimizer, Tensor

Loss = TypeVar("Loss")
AnyTensor = TypeVar("AnyTensor")

# What these options ask for, the kernels cannot do.
_REFUSED = {
    "differentiable": "a step runs outside autograd, so nothing can be differentiated through it",
    "capturable": "step counts live on the CPU, so a step cannot be captured in a CUDA graph",
}
# Checkpoints from older versions of torch lack some of these.
_LATER_OPTIONS = ("maximize", "foreach", "fused", "decoupled_weight_decay", *_REFUSED)


class BuiltinFreezer(Freezer, BaseFreezer):
    """A Freezer that also notices when other code edits or replaces the optimizer's state."""

    masks: dict[Tensor, CachingMask]  # type: ignore[assignment]

    def __init__(self, optimizer: Optimizer, backend: Backend, rule_type: type[Rule]) -> None:
        Freezer.__init__(self, rule_type, optimizer.defaults, backend)
        BaseFreezer.__init__(self, optimizer, backend)

    @property
    def state(self) -> dict[Tensor, dict[str, Any]]:  # type: ignore[override]
        return self._optimizer().state  # type: ignore[union-attr]  # loading replaces the dict

    def step(self, groups: list[Group]) -> None:
        self.look_for_outer_optimizers()
        if self.masks and (tied := self.sharing_memory() & self.masks.keys()):
            # The step of another parameter would move their frozen elements.
            ending_with(Snapshot(self, tied).restore, lambda: self.update(groups))
        else:
            self.update(groups)

    def update(self, groups: list[Group]) -> None:
        super().step(groups)

    def is_exact(self, param: Tensor) -> bool:
        return not getattr(self.optimizer, "_has_own_step", False)

    def step_counts(self, param: Tensor) -> np.ndarray:
        return (self.mask_of(param) or self.new_mask(param)).step_counts()

    def mask_of(self, param: Tensor) -> CachingMask | None:
        """The parameter's mask, brought up to date, or None if it needs none."""
        mask = self.masks.get(param)
        if mask is not None:
            mask.check_shape(param.shape)
            mask.follow(self.steps_taken(param))
        return mask

    def new_mask(self, param: Tensor) -> CachingMask:
        return CachingMask(param.shape, self.steps_taken(param), self.count_limit)

    def begin_step(self, update: Update) -> float:
        mask = update.mask
        if not isinstance(mask, CachingMask):
            return super().begin_step(update)
        mask.last_step = None  # if Ctrl-C lands here, the new count is not taken for an edit
        steps_before = super().begin_step(update)
        mask.last_step = self.steps_taken(update.param)
        return steps_before

    def blank_state(self, param: Tensor) -> dict[str, object]:
        rule = self.rule_type.from_group(self.index.group_of(param))
        state = {"step": self.backend.new_step(0.0)} if self.keeps_step else {}
        used = [slot for slot in rule.slots() if slot.used]
        return {**state, **{key: self.backend.new_state(param, start) for key, _, start in used}}


class MaskedOptimizer(Freezable[AnyTensor]):
    """A built-in optimizer, whose `_rule` we know."""

    _rule: ClassVar[type[Rule]]
    _has_own_step: ClassVar[bool] = False  # in a user's subclass
    _freezer: BuiltinFreezer
    defaults: Group
    param_groups: list[Group]

    def _new_freezer(self) -> BuiltinFreezer:
        return BuiltinFreezer(self, self._backend, self._rule)  # type: ignore[arg-type]

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        """Update every parameter that has a gradient, except for its frozen elements.

        `closure`, if given, is called first, to compute the loss and its gradients. `step` returns
        what it returns. If any parameter cannot be updated, none is.
        """
        loss = None
        if closure is not None:
            with self._backend.enable_grad():
                loss = closure()
        self._freezer.step(self.param_groups)
        return loss

    def add_param_group(self, param_group: Group) -> None:
        """Add a dict of "params" and options. Options it lacks are taken from the defaults."""
        for option, reason in _REFUSED.items():
            if isinstance(param_group, dict) and param_group.get(option, self.defaults.get(option)):
                raise NotImplementedError(f"{option}=True is not supported: {reason}.")
        super().add_param_group(param_group)  # type: ignore[misc]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`load_state_dict` ends here too, and has changed nothing so far."""
        for group in state.get("param_groups", ()):
            defaults = state.get("defaults") or self.defaults
            for option in _LATER_OPTIONS:
                if option in defaults and (option in _REFUSED or option not in group):
                    group[option] = defaults[option]
            try:
                self._rule.from_group(dict.fromkeys(_LATER_OPTIONS) | group)
            except KeyError as missing:
                raise ValueError(
                    f"loaded state dict lacks the option {missing}, which {type(self).__name__} "
                    "needs. Was it saved by another kind of optimizer?"
                ) from None
        super().__setstate__(state)

    def __init_subclass__(cls, **kwargs: object) -> None:
        """The methods of a user's subclass, or of a mixin, may write to frozen elements."""
        super().__init_subclass__(**kwargs)
        if is_wrapper(cls) or cls.__module__.startswith("minigrad."):
            return
        for name, method in unknown_methods(cls).items():
            setattr(cls, name, guarded(method))
        owner = next(base for base in cls.__mro__ if "step" in vars(base))
        if owner is cls or not issubclass(owner, MaskedOptimizer):
            cls._has_own_step = True
            cls.step = cls._backend.eagerly(_guarded_step(cls.step))  # type: ignore[method-assign, assignment]


def _guarded_step(step: Step) -> Step:
    @functools.wraps(step)
    def guarded_step(self: MaskedOptimizer[Any], *args: object, **kwargs: object) -> object:
        freezer = self._freezer
        loss = run_step(Guard(freezer), functools.partial(step, self), *args, **kwargs)
        masks = freezer.masks.items()
        if any(mask.last_step not in (None, freezer.steps_taken(param)) for param, mask in masks):
            warn(
                f"{type(self).__name__}.step does its own arithmetic. Frozen elements stay put, "
                "but they have no step count of their own for when they thaw. For that, subclass "
                "Optimizer instead, and use freezable()."
            )
        return loss

    return guarded_step
