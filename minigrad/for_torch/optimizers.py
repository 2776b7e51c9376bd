"""The five optimizers, with the arguments of `torch.optim`; and `freezable`, for any other."""

from typing import cast

import torch

from minigrad.for_torch.backend import BACKEND
from minigrad.for_torch.freezer import TorchFreezer
from minigrad.freezable import sharding
from minigrad.freezable.backend import Group
from minigrad.freezable.builtin import MaskedOptimizer
from minigrad.freezable.methods import Freezable
from minigrad.freezable.wrapping import freezable_class, make_freezable
from minigrad.freezing import rules


class FreezableOptimizer(Freezable[torch.Tensor], torch.optim.Optimizer):
    """What a type checker knows about the result of `freezable`."""


def freezable(optimizer: torch.optim.Optimizer) -> FreezableOptimizer:
    """Give any optimizer `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`, and return it.

        optimizer = for_torch.freezable(torch.optim.NAdam(model.parameters()))
        optimizer.freeze(model.head.weight[3:])

    It may be wrapped by accelerate or Lightning. `optimizer.freeze_promise()` says whether freezing
    is exact for its rule, or only holds the frozen values.
    """
    make_freezable(optimizer, BACKEND, _blank)
    return cast(FreezableOptimizer, optimizer)


def _blank(cls: type[torch.optim.Optimizer]) -> object:
    """Pickles of freezable optimizers name this function: keep it here."""
    return object.__new__(freezable_class(cls, BACKEND, _blank))


class _ForTorch(MaskedOptimizer[torch.Tensor]):
    _backend = BACKEND

    # With fused=True, torch's constructors promise GradScaler that `step` unscales the gradients.
    # Ours leaves that to the scaler.
    _step_supports_amp_scaling = property(lambda self: False, lambda self, value: None)

    def _new_freezer(self) -> TorchFreezer:
        return TorchFreezer(self, self._backend, self._rule)  # type: ignore[arg-type]

    def add_param_group(self, param_group: Group) -> None:
        """Add a dict of "params" and options. Options it lacks are taken from the defaults."""
        super().add_param_group(param_group)
        added = self.param_groups.pop()  # torch has made its "params" a list by now
        for param in added["params"]:
            sharding.refuse_unsupported(param)
        self.param_groups.append(added)


class SGD(_ForTorch, torch.optim.SGD):
    """`torch.optim.SGD` with `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`."""

    _rule = rules.SGD


class Adam(_ForTorch, torch.optim.Adam):
    """`torch.optim.Adam` with `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`."""

    _rule = rules.Adam


class AdamW(Adam, torch.optim.AdamW):
    """`torch.optim.AdamW` with `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`."""


class RMSprop(_ForTorch, torch.optim.RMSprop):
    """`torch.optim.RMSprop` with `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`."""

    _rule = rules.RMSprop


class Adagrad(_ForTorch, torch.optim.Adagrad):
    """`torch.optim.Adagrad` with `freeze`, `unfreeze`, `frozen` and `zero_frozen_grads`."""

    _rule = rules.Adagrad
