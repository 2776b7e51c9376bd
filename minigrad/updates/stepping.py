"""`step`, for both engines: check every parameter, and only then update them."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from minigrad.updates import on_cpu, shortcut
from minigrad.updates.engine import Engine, Operand, Tensor
from minigrad.updates.masks import MAX_COUNT, Mask
from minigrad.updates.operands import checked_operands
from minigrad.updates.rules import SGD, Rule


class Stepping:
    """The part of an optimizer that applies `_rule`. It keeps `state` just as torch does.

    Users subclass optimizers and add attributes such as `_masks`, hence the long private names.
    """

    _engine: ClassVar[Engine]
    _rule: ClassVar[Any]

    defaults: dict[str, Any]
    param_groups: list[dict[str, Any]]
    state: dict[Tensor, dict[str, Any]]
    _freeze_masks: dict[Tensor, Mask]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, except for its frozen elements.

        `closure`, if given, is called first, to compute the loss and its gradients. `step` returns
        what it returns. If any parameter cannot be updated, none is.
        """
        loss = None
        if closure is not None:
            with self._engine.enable_grad():
                loss = closure()
        engine = self._engine
        stepped, usual, others = [], [], []
        for group in self.param_groups:
            rule = self._rule.from_group(group)
            slots = rule.slots()
            for param in group["params"]:
                if (grad := param.grad) is None:
                    continue
                state, masked = self.state.get(param, {}), param in self._freeze_masks
                if not masked and (
                    ready := shortcut.prepare(engine, rule, slots, param, grad, state)
                ):
                    usual.append(ready)
                else:
                    operands = checked_operands(engine, param, grad, state, slots)
                    mask = self._freeze_mask(param)
                    if mask is not None and mask.all_frozen:
                        continue
                    others.append((param, rule, operands, mask))
                stepped.append(param)

        shortcut.run(engine, usual)
        elsewhere: list[tuple[Any, ...]] = []  # the steps that no kernel can take
        for param, rule, operands, mask in others:
            self._apply_rule(param, rule, operands, mask, elsewhere)
        if elsewhere:
            engine.update_with_tensors(elsewhere)
        engine.increment_version(stepped)
        return loss

    def _apply_rule(
        self, param: Tensor, rule: Rule, operands: list[Operand], mask: Mask | None, elsewhere: list
    ) -> None:
        engine, slots = self._engine, rule.slots()
        # SGD keeps no step count. All it asks is whether an element's momentum has begun.
        counted = self._rule is not SGD
        taken = self._steps_taken(param) if counted else operands[2] is not None
        limit = MAX_COUNT if counted else 1 if slots[0] else 0
        for slot, key in enumerate(slots):
            if key and operands[2 + slot] is None:
                operands[2 + slot] = engine.operand(self._start_state(param, slot, key))
        if type(operands[0]) is not np.ndarray:
            elsewhere.append((rule, operands, taken, mask, limit))
        elif mask is None:
            on_cpu.update(rule, operands, taken, engine.get_num_threads)
        else:
            on_cpu.update_masked(rule, operands, mask, limit, engine.get_num_threads)
        if counted:
            self._set_step(param, taken + 1)
        if mask is not None:
            mask.taken = self._steps_taken(param)

    def _start_state(self, param: Tensor, slot: int, key: str) -> Tensor:
        engine, state = self._engine, self.state[param]
        if self._rule is not SGD and "step" not in state:
            state["step"] = engine.new_step(0)
        if state.get(key) is None:
            weight = engine.operand(param)
            fresh = engine.allocate(weight, slot, weight.dtype)
            fresh[...] = self._initial_value(key)
            state[key] = engine.as_tensor(fresh)
        return state[key]

    def _initial_value(self, key: str) -> float:
        return self.defaults["initial_accumulator_value"] if key == "sum" else 0.0

    def _steps_taken(self, param: Tensor) -> float:
        """How many steps `param` has taken as a whole, going by its state."""
        engine, state = self._engine, self.state.get(param, {})
        if self._rule is SGD:
            return state.get("momentum_buffer") is not None
        step = state.get("step", 0)
        return engine.operand(step).item() if isinstance(step, engine.tensor_type) else step

    def _set_step(self, param: Tensor, count: float) -> None:
        engine, state = self._engine, self.state[param]
        step = state.get("step")
        array = engine.operand(step) if isinstance(step, engine.tensor_type) else None
        if type(array) is np.ndarray:
            array[()] = count
        else:  # a plain number, or on a GPU, where reading it would make every step wait
            state["step"] = engine.new_step(count)

    def _freeze_mask(self, param: Tensor) -> Mask | None:
        """The parameter's mask, brought up to date, or None if it needs none."""
        mask = self._freeze_masks.get(param)
        if mask is not None:
            mask.follow(self._engine.operand(param), self._steps_taken(param))
        return mask
