"""The Freezer: it keeps an optimizer's masks, and takes the optimizer's steps.

`optimizer.freeze(weight[2:])` ends in `Freezer.change`, and `optimizer.step()` in `Freezer.step`.
On the way, freezable/selection.py turns the slice into an array of bools: for a weight of four
elements, `chosen` is [False, False, True, True]. `unfreeze` does the same, with `freeze=False`.

The state stays where torch keeps it. For Adam, `state[param]` is a dict with "exp_avg" and
"exp_avg_sq", which are shaped like the parameter, and "step", which is one count for all of it.
Only a parameter with a mask needs more: its mask has a count for each element.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from minigrad.freezing.checks import check_fits, check_writable
from minigrad.freezing.kernel import masked_update
from minigrad.freezing.masks import Mask, filled_like
from minigrad.freezing.rules import MAX_COUNT, Group, Rule, Slot

if TYPE_CHECKING:
    from minigrad.tensors.tensor import Tensor

NOTHING_FROZEN = np.array(False)  # 0-d, so the kernel's loop runs once, on the whole weight
NO_STEPS = np.array(0)


class Tensors(Protocol):
    """What the Freezer needs to know about tensors. It does all its work on their NumPy arrays."""

    def array_of(self, tensor: Tensor) -> np.ndarray:
        """The tensor's own memory, not a copy: a write to the array changes the tensor."""

    def from_numpy(self, array: np.ndarray) -> Tensor:
        """A tensor that uses this array as its memory."""

    def new_step(self, count: float) -> Tensor:
        """A value for state["step"]."""

    def increment_version(self, params: list[Tensor]) -> None:
        """Tell autograd that these were written in place."""


@dataclass(slots=True)
class Update:
    """One parameter that is about to take a step, with its arrays."""

    param: Tensor
    rule: Rule
    slots: tuple[Slot, ...]
    mask: Mask | None
    weight: np.ndarray
    grad: np.ndarray
    state: list[np.ndarray | None]  # one for each slot; None if it is unused, or not yet made


class Freezer:
    # The optimizer's own `state`, a defaultdict. The subclass in freezable/builtin.py supplies it.
    state: dict[Tensor, dict[str, Any]]

    def __init__(self, rule_type: type[Rule], defaults: Group, tensors: Tensors) -> None:
        self.rule_type = rule_type
        self.tensors = tensors
        self.masks: dict[Tensor, Mask] = {}
        rule = rule_type.from_group(defaults)
        self.start_values = {slot.key: slot.start for slot in rule.slots()}
        self.keeps_step = rule.count_limit() == MAX_COUNT  # as in torch, SGD's state has no "step"
        self.count_limit = MAX_COUNT if self.keeps_step else 1

    # Taking a step

    def step(self, groups: list[dict[str, Any]]) -> None:
        """Update every parameter that has a gradient, except where it is frozen."""
        updates = []
        for group in groups:
            rule = self.rule_type.from_group(group)  # a scheduler may have changed the options
            slots = rule.slots()
            for param in group["params"]:
                if (grad := param.grad) is not None:
                    update = self.gather(param, grad, rule, slots)
                    if update.mask is None or not update.mask.all_frozen:
                        updates.append(update)

        # Only now is anything written. So if one parameter fails its checks, none has moved.
        self.tensors.increment_version([update.param for update in updates])
        for update in updates:
            rule, mask = update.rule, update.mask
            new_steps = self.begin_step(update)
            frozen, counts = NOTHING_FROZEN, NO_STEPS  # without a mask, all steps count as new
            if mask is not None:  # Adam's bias correction then uses its counts, not state["step"]
                frozen, counts = mask.for_kernel()
                new_steps = mask.count_step(rule)
            masked_update(rule, update.weight, update.grad, update.state, frozen, counts, new_steps)

    def gather(self, param: Tensor, grad: Tensor, rule: Rule, slots: tuple[Slot, ...]) -> Update:
        """Collect and check the arrays of one parameter. This changes nothing."""
        array_of = self.tensors.array_of
        weight, gradient = array_of(param), array_of(grad)
        check_writable(weight, "parameter")
        check_fits(weight, gradient, "gradient")
        saved = self.state.get(param, {})
        state = []
        for slot in slots:
            piece = None
            if slot.used and (tensor := saved.get(slot.key)) is not None:
                piece = array_of(tensor)
                check_fits(weight, piece, slot.key)
                check_writable(piece, slot.key)
            state.append(piece)
        return Update(param, rule, slots, self.mask_of(param), weight, gradient, state)

    def begin_step(self, update: Update) -> float:
        """Add 1 to state["step"], and make the state at the first step. Returns the old count."""
        if self.keeps_step:
            steps_before = self.steps_taken(update.param)
            self.set_step(update.param, steps_before + 1)
        else:  # SGD only needs to know whether this step is the first
            steps_before = float(any(piece is not None for piece in update.state))
        for position, slot in enumerate(update.slots):
            if slot.used and update.state[position] is None:
                update.state[position] = self.start_state(update.param, slot.key, update.weight)
        return steps_before

    def start_state(self, param: Tensor, key: str, weight: np.ndarray) -> np.ndarray:
        state = self.state[param]
        if state.get(key) is None:  # it exists already if a parameter is listed twice
            piece = filled_like(weight, self.start_values[key], weight.dtype)
            state[key] = self.tensors.from_numpy(piece)
        return self.tensors.array_of(state[key])

    # Freezing and thawing

    def change(self, param: Tensor, chosen: np.ndarray, freeze: bool, reset: bool) -> None:
        """Freeze or thaw where `chosen` is True. It has an entry for each row or each element.

        Weights and state are not touched, so a thawed element goes on where it stopped. Only with
        `reset` does its state start again.
        """
        mask = self.mask_of(param) or self.new_mask(param)
        if reset:
            self.reset_state(param, chosen)
        if chosen.shape == mask.shape:
            mask.expand(self.tensors.array_of(param))
        mask.change(chosen, freeze, reset)
        self.masks[param] = mask
        self.drop_if_unneeded(param, mask)

    def mask_of(self, param: Tensor) -> Mask | None:
        mask = self.masks.get(param)
        if mask is not None:
            mask.check_shape(param.shape)
        return mask

    def new_mask(self, param: Tensor) -> Mask:
        return Mask(param.shape, self.steps_taken(param), self.count_limit)

    def reset_state(self, param: Tensor, chosen: np.ndarray) -> None:
        pieces = {key: self.tensors.array_of(piece) for key, piece in self.pieces_of(param).items()}
        for key, piece in pieces.items():
            check_fits(self.tensors.array_of(param), piece, key)
        for key, piece in pieces.items():
            np.copyto(piece, self.start_values[key], where=chosen)

    def drop_if_unneeded(self, param: Tensor, mask: Mask) -> None:
        """Once nothing is frozen and all counts are equal, the mask is no longer needed."""
        count = mask.common_count()
        if count is None or count > 2**24:  # "step" is a float32, which cannot count further
            return
        del self.masks[param]
        if count == self.steps_taken(param):
            return
        if self.keeps_step:  # "step" is higher after a reset, or if every element missed a step
            self.set_step(param, count)
        else:  # every element was reset, and SGD marks "not begun" by having no state
            for key in self.start_values:
                self.state[param].pop(key, None)

    # The state, in torch's form

    def pieces_of(self, param: Tensor) -> dict[str, Tensor]:
        """The state that `param` has so far, without "step"."""
        state = self.state.get(param, {})
        return {key: state[key] for key in self.start_values if state.get(key) is not None}

    def steps_taken(self, param: Tensor) -> float:
        """The number of steps that updated some element. For SGD: 1 once it has state, else 0."""
        if not self.keeps_step:
            return float(bool(self.pieces_of(param)))
        step = self.state.get(param, {}).get("step", 0)
        return step.item() if hasattr(step, "item") else step

    def set_step(self, param: Tensor, count: float) -> None:
        """Write state["step"]: in place as torch does, if it is a tensor that we can write to."""
        state = self.state[param]
        counter = self.tensors.array_of(state["step"]) if "step" in state else None
        if isinstance(counter, np.ndarray):
            counter[()] = count
        else:
            state["step"] = self.tensors.new_step(float(count))
