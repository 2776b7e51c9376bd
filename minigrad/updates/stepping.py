"""`step`, for both engines: check every parameter, and only then update them."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from minigrad.updates import on_cpu
from minigrad.updates.engine import Engine, Tensor
from minigrad.updates.masks import MAX_COUNT, Mask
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
        checked = []
        for group in self.param_groups:
            rule = self._rule.from_group(group)
            keys = rule.slots()
            for param in group["params"]:
                if param.grad is not None:
                    operands, mask = self._checked_operands(param, keys), self._freeze_mask(param)
                    if mask is None or not mask.all_frozen:
                        checked.append((param, rule, keys, operands, mask))
        for update in checked:
            self._apply_rule(*update)
        return loss

    def _checked_operands(self, param: Tensor, keys: tuple[Any, ...]) -> list[Any]:
        """The weight, gradient and state of `param`, checked: the kernels have no bounds checks."""
        operand = self._engine.operand
        weight = operand(param)
        if type(weight) is np.ndarray and not (weight.flags.carray and weight.dtype.kind == "f"):
            _check_writable(weight, "parameter")
        operands = [weight, self._matching_operand(weight, param.grad, "gradient")]
        state = self.state.get(param, {})
        for key in keys:
            tensor = state.get(key) if key else None
            operands.append(None if tensor is None else self._matching_operand(weight, tensor, key))
        return operands

    def _matching_operand(self, weight: Any, tensor: Tensor, name: str) -> Any:
        engine = self._engine
        other = engine.operand(tensor) if isinstance(tensor, engine.tensor_type) else tensor
        if other is not tensor and type(other) is type(weight) and other.shape == weight.shape:
            if type(other) is not np.ndarray:
                if other.dtype == weight.dtype and other.device == weight.device:
                    return other
            elif other.dtype == weight.dtype:
                if name != "gradient" and not other.flags.carray:
                    _check_writable(other, name)
                return other
        found = _describe(other) if other is not tensor else f"a {type(tensor).__name__}"
        raise RuntimeError(
            f"The {name} does not match its parameter in shape, dtype or device: the parameter is "
            f"{_describe(weight)}, but its {name} is {found}. If you resized, cast or moved the "
            "parameter, make a new optimizer and call zero_grad(). Nothing has been updated."
        )

    def _apply_rule(
        self,
        param: Tensor,
        rule: Rule,
        keys: tuple[Any, ...],
        operands: list[Any],
        mask: Mask | None,
    ) -> None:
        engine = self._engine
        taken = self._steps_taken(param)
        for slot, key in enumerate(keys):
            if key and operands[2 + slot] is None:
                operands[2 + slot] = engine.operand(self._start_state(param, slot, key))
        # SGD keeps no step count. All it asks is whether an element's momentum has begun.
        limit = MAX_COUNT if type(rule) is not SGD else 1 if rule.momentum else 0
        if type(operands[0]) is not np.ndarray:
            assert engine.update_with_tensors is not None
            engine.update_with_tensors(rule, operands, taken, mask, limit)
        elif mask is None:
            on_cpu.update(rule, operands, taken, engine.get_num_threads())
        else:
            frozen, counts = engine.operand(mask.frozen), engine.operand(mask.counts)
            rows = None if mask.live_rows is None else engine.operand(mask.live_rows)
            threads = engine.get_num_threads()
            on_cpu.update_masked(rule, operands, frozen, counts, rows, limit, threads)
        engine.increment_version(param)
        if type(rule) is not SGD:
            self._set_step(param, taken + 1)
        if mask is not None:
            mask.taken = self._steps_taken(param)

    def _start_state(self, param: Tensor, slot: int, key: str) -> Tensor:
        state = self.state[param]
        if self._rule is not SGD and "step" not in state:
            state["step"] = self._engine.new_step(0)
        if state.get(key) is None:
            state[key] = self._engine.allocate(param, slot).fill_(self._initial_value(key))
        return state[key]

    def _initial_value(self, key: str) -> float:
        return self.defaults["initial_accumulator_value"] if key == "sum" else 0.0

    def _steps_taken(self, param: Tensor) -> float:
        """How many steps `param` has taken as a whole, going by its state."""
        state = self.state.get(param, {})
        if self._rule is SGD:
            return state.get("momentum_buffer") is not None
        step = state.get("step", 0)
        return step.item() if isinstance(step, self._engine.tensor_type) else step

    def _set_step(self, param: Tensor, count: float) -> None:
        engine, state = self._engine, self.state[param]
        step = state.get("step")
        if (
            isinstance(step, engine.tensor_type)
            and type(array := engine.operand(step)) is np.ndarray
        ):
            array.fill(count)
        else:  # a plain number, or on a GPU, where reading it would make every step wait
            state["step"] = engine.new_step(count)

    def _freeze_mask(self, param: Tensor) -> Mask | None:
        """The parameter's mask, brought up to date, or None if it needs none."""
        mask = self._freeze_masks.get(param) if self._freeze_masks else None
        if mask is not None:
            mask.follow(param, self._steps_taken(param))
        return mask


def _check_writable(array: np.ndarray, name: str) -> None:
    if array.dtype.kind != "f":
        raise RuntimeError(f"Only floating point tensors can be optimized, not {array.dtype}.")
    if not array.flags.writeable or any(
        n > 1 and not s for n, s in zip(array.shape, array.strides)
    ):
        if array.size:
            raise RuntimeError(
                f"The {name} cannot be updated in place: it is read-only, or more than one element "
                "of it refers to a single memory location, as after expand(). clone() it first."
            )


def _describe(operand: Any) -> str:
    dtype = str(operand.dtype).removeprefix("torch.")
    return f"{dtype} of shape {list(operand.shape)} on {operand.device}"
