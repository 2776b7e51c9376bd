"""Keeping an optimizer's masks, which is the same whoever takes the steps.

`BuiltinFreezer` takes them with one of our rules. `CohortFreezer` leaves them to the optimizer.
"""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from minigrad.base.errors import warn
from minigrad.freezable import selection, sharding
from minigrad.freezable.caching_mask import CachingMask
from minigrad.freezable.gradients import GradientHooks
from minigrad.freezable.guard import WEIGHT, Guard
from minigrad.freezable.guarded_methods import guard_other_optimizer
from minigrad.freezable.lookup import ParameterIndex
from minigrad.freezable.nesting import Key, Nest, is_wrapper, stepping_now

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Optimizer, Tensor

Promise = Literal["exact", "values"]


class BaseFreezer(ABC):
    start_values: dict[str, float]  # what each piece of state starts as, as far as we know

    def __init__(self, optimizer: Optimizer, backend: Backend) -> None:
        self._optimizer = weakref.ref(optimizer)  # no cycle: its state is large
        self.backend = backend
        self.masks: dict[Tensor, CachingMask] = {}
        self.index = ParameterIndex(self._optimizer, backend)
        self.gradient_hooks = GradientHooks(self)
        self.guard: Guard | None = None  # while a method that we do not know is running
        self.outer = weakref.WeakValueDictionary[int, Any]()  # by id: those that step this one
        self.guarded = weakref.WeakValueDictionary[int, Any]()  # others that need no new guard
        self.had_masks: bool | None = None  # at the last step

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer()  # type: ignore[return-value]  # it owns us

    @abstractmethod
    def new_mask(self, param: Tensor) -> CachingMask:
        """A mask with nothing frozen."""

    @abstractmethod
    def change(self, param: Tensor, chosen: np.ndarray, freeze: bool, reset: bool) -> None:
        """Freeze or thaw the `chosen` rows or elements; or raise, and change nothing."""

    @abstractmethod
    def is_exact(self, param: Tensor) -> bool:
        """Whether the optimizer's own step follows the definition of freezing."""

    @abstractmethod
    def blank_state(self, param: Tensor) -> dict[str, object]:
        """State with all its keys, for a checkpoint that needs some before any step."""

    @abstractmethod
    def step_counts(self, param: Tensor) -> np.ndarray:
        """For each row or element, as in a mask."""

    def frozen(self, param: Tensor) -> np.ndarray:
        """For each row or element, as in a mask."""
        mask = self.masks.get(param) or CachingMask(param.shape, 0)
        mask.check_shape(param.shape)
        return mask.frozen

    def promise(self, param: Tensor) -> Promise:
        has_other_writers = self.outer or param in self.index.shared
        return "exact" if self.is_exact(param) and not has_other_writers else "values"

    def new_guard(self) -> Guard:
        return Guard(self)

    def look_for_outer_optimizers(self) -> None:
        """In `Lookahead(ours)`, we only meet the outer one when it calls our step."""
        if self.had_masks != bool(self.masks):  # this is too slow for every step
            self.had_masks = bool(self.masks)
            for caller in stepping_now():
                if not hasattr(type(caller), "_freezer") and not is_wrapper(type(caller)):
                    self.outer[id(caller)] = caller
            self.guard_other_optimizers()

    def guard_other_optimizers(self) -> None:
        for other in (*self.outer.values(), *self.nest().members[1:]):
            if self.masks and id(other) not in self.guarded:
                guard_other_optimizer(self, other)
                self.guarded[id(other)] = other

    def nest(self) -> Nest:
        return Nest(self.optimizer, self.backend)

    def sharing_memory(self) -> set[Tensor]:
        """The parameters that overlap another one, as after `head.weight.data = table.data`."""
        if self.index.have_moved(self.parameters()):
            self.masked_by_group()  # it warns if one was replaced
        return self.index.shared

    def per_element(self, param: Tensor) -> dict[Key, Tensor]:
        """This process's part of each plain piece of state, and last that of the weight."""
        backend, nest = self.backend, self.nest()
        found = nest.read(param)
        for (number, key), value in list(found.items()):
            if isinstance(value, tuple):  # such as (mean, square)
                found.update(((number, (key, i)), item) for i, item in enumerate(value))
        for number, member in enumerate(nest.members):  # some have a table of their own
            for name, value in vars(member).items():
                if isinstance(value, dict) and name != "state":
                    by_tensor = isinstance(next(iter(value), None), backend.tensor_type)
                    found[number, f".{name}"] = value.get(param if by_tensor else id(param))
        pieces = {
            key: sharding.local(value)
            for key, value in found.items()
            if isinstance(value, backend.tensor_type) and value is not param
            if value.shape == param.shape and key[1] != "step" and backend.is_plain(value)
        }
        return pieces | {WEIGHT: sharding.local(param)}

    def change_view(
        self, target: Tensor, where: selection.Index, freeze: bool, reset: bool
    ) -> None:
        """Freeze or thaw `target[where]`."""
        with self.backend.no_grad():
            if (param := self.index.find(target)) is None:
                return
            sharding.refuse_unsupported(param)
            chosen = selection.choose(self.backend, param, target, where)
            if param.numel() == 0:
                return
            had_mask = param in self.masks
            self.change(param, chosen, freeze, reset)
            self.gradient_hooks.cover(param)
            if not had_mask:
                self.guard_other_optimizers()

    def read(self, target: Tensor, counts: bool) -> Tensor:
        """`step_counts` or `frozen`, for each element of a parameter or a view of one."""
        if (param := self.index.find(target)) is None:
            param = target
        values = self.step_counts(param) if counts else self.frozen(param)
        values = selection.to_view(self.backend, values, param, target)
        return self.backend.from_numpy(values).to(param.device)

    def masked_by_group(self) -> list[list[Tensor]]:
        """The parameters that have a mask, in a list for each group."""
        found: list[list[Tensor]] = [[] for _ in self.optimizer.param_groups]
        for param in self.masks:
            if (number := self.index.group_number(param)) is not None:
                found[number].append(param)
            else:
                warn(
                    "A parameter that was partly frozen is no longer in this optimizer, and "
                    "whatever replaced it is not frozen. Freeze after sharding, not before."
                )
        return found

    def parameters(self) -> list[Tensor]:
        return [param for group in self.optimizer.param_groups for param in group["params"]]

    def to_param_device(self, param: Tensor, array: np.ndarray) -> Tensor:
        """This process's rows of `array`, copied to the device of `param`."""
        with self.backend.no_grad():
            return self.backend.to_device(array[sharding.local_rows(param)].copy(), param)

    def frozen_on_device(self, param: Tensor) -> Tensor:
        """The mask's `frozen`, on the device of `param`. It is copied once, not at every step."""
        mask = self.masks[param]
        mask.check_shape(param.shape)
        if mask.on_device is None or mask.on_device.device != param.device:
            mask.on_device = self.to_param_device(param, mask.frozen)
        return mask.on_device
