"""Carry masks through `state_dict`, pickle and `deepcopy`, for both engines.

A state dict is torch's, with one more key if any parameter has a mask. docs/freezing.md describes
it. Masks stay out of "state", where torch's loader would cast them to the parameter's dtype.
"""

import copy
from typing import Any

from minigrad.base.errors import warn
from minigrad.updates.freezing import Freezing
from minigrad.updates.masks import Mask

StateDict = dict[str, Any]

_KEY = "freezing"
# What these options ask for, the kernels cannot do.
_REFUSED = {
    "differentiable": "a step runs outside autograd, so nothing can be differentiated through it",
    "capturable": "step counts live on the CPU, so a step cannot be captured in a CUDA graph",
}
# Checkpoints from older versions of torch lack some of these.
_LATER_OPTIONS = ("maximize", "foreach", "fused", "decoupled_weight_decay", *_REFUSED)


class MaskedOptimizer(Freezing):
    """All that our optimizers add to an engine's `Optimizer`, which must follow it as a base."""

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a dict of "params" and options. Options it lacks are taken from the defaults."""
        for option, reason in _REFUSED.items():
            if isinstance(param_group, dict) and param_group.get(option, self.defaults.get(option)):
                raise NotImplementedError(f"{option}=True is not supported: {reason}.")
        self._engine_optimizer().add_param_group(param_group)
        vars(self).setdefault("_freeze_masks", {})

    def state_dict(self) -> StateDict:
        """The state and the groups as in torch, and under "freezing" any masks."""
        # As the first hook, so that the user's own hooks see the masks.
        with self._engine_optimizer().register_state_dict_post_hook(_add_masks, prepend=True):
            return self._engine_optimizer().state_dict()

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore what `state_dict` returned, here or in the matching optimizer of `torch.optim`.

        The saved masks replace the present ones, so freeze after loading, not before.
        """
        loaded: dict[Any, Mask] = {}

        def check(_: Any, state_dict: StateDict) -> None:
            loaded.update(self._read_checkpoint(state_dict))

        def install(_: Any) -> None:
            if not loaded and any(mask.any_frozen for mask in self._freeze_masks.values()):
                warn("The loaded state dict has nothing frozen, so now nothing is. Freeze again.")
            # torch shares state tensors with the dict they came from. Steps taken by their first
            # owner would then run ahead of our counts.
            for param in loaded.keys() & self.state.keys():
                self.state[param] = copy.deepcopy(self.state[param])
            self._finish_loading(loaded)

        base = self._engine_optimizer()
        with (
            base.register_load_state_dict_pre_hook(check),
            base.register_load_state_dict_post_hook(install, prepend=True),
        ):
            base.load_state_dict(state_dict)

    def __getstate__(self) -> dict[str, Any]:
        masks = {
            param: mask.save() for param in self._freeze_masks if (mask := self._freeze_mask(param))
        }
        return {**self._engine_optimizer().__getstate__(), **({_KEY: masks} if masks else {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._engine_optimizer().__setstate__(
            {key: value for key, value in state.items() if key != _KEY}
        )
        if "_freeze_masks" not in vars(self):  # torch's load_state_dict also comes through here
            saved = state.get(_KEY, {})
            self._finish_loading({param: self._load_mask(param, saved[param]) for param in saved})

    def _read_checkpoint(self, state_dict: StateDict) -> dict[Any, Mask]:
        """The masks in `state_dict`. Raises if it does not fit, before anything has changed."""
        groups = state_dict["param_groups"]
        for group in groups:
            try:
                self._rule.from_group(dict.fromkeys(_LATER_OPTIONS) | group)
            except KeyError as missing:
                raise ValueError(
                    f"loaded state dict lacks the option {missing}, which {type(self).__name__} "
                    "needs. Was it saved by another kind of optimizer?"
                ) from None
        if [len(group["params"]) for group in groups] != [
            len(group["params"]) for group in self.param_groups
        ]:
            return {}  # the engine's loader says so
        indices = [index for group in groups for index in group["params"]]
        params = dict(zip(indices, self._all_parameters()))
        saved = state_dict.get(_KEY, {})
        if unknown := [index for index in saved if index not in params]:
            raise ValueError(f"loaded state dict has masks for unknown parameters: {unknown}.")
        return {params[index]: self._load_mask(params[index], saved[index]) for index in saved}

    def _load_mask(self, param: Any, saved: dict[str, Any]) -> Mask:
        with self._engine.no_grad():
            return Mask.load(self._engine, param, saved)

    def _finish_loading(self, masks: dict[Any, Mask]) -> None:
        """Finish loading: the state and the groups are already in place."""
        self._freeze_masks = masks
        for param, mask in masks.items():
            mask.taken = self._steps_taken(param)
        for group in self.param_groups:
            for option in _LATER_OPTIONS:
                if option in self.defaults and (option in _REFUSED or option not in group):
                    group[option] = self.defaults[option]
        for param in self._all_parameters():
            if "step" in self.state.get(param, {}):
                self._set_step(param, self._steps_taken(param))  # makes it a tensor on the CPU

    def _engine_optimizer(self) -> Any:
        """The engine's `Optimizer`."""
        return super()


def _add_masks(optimizer: MaskedOptimizer, state_dict: StateDict) -> None:
    indices = [index for group in state_dict["param_groups"] for index in group["params"]]
    masks = {
        index: optimizer._freeze_mask(param)
        for index, param in zip(indices, optimizer._all_parameters())
    }
    if saved := {index: mask.save() for index, mask in masks.items() if mask is not None}:
        state_dict[_KEY] = saved
