"""`freeze`, `unfreeze` and their companions, for both engines.

The definition: each element follows the path it would take in torch as a Parameter of its own,
whose `.grad` is None while it is frozen.
"""

import functools
from collections.abc import Callable
from typing import Any

from minigrad.base.errors import warn
from minigrad.updates import selection
from minigrad.updates.engine import Tensor
from minigrad.updates.masks import Mask
from minigrad.updates.operands import matching
from minigrad.updates.rules import SGD
from minigrad.updates.stepping import Stepping


class Freezing(Stepping):
    """The part of an optimizer that keeps its masks."""

    def freeze(self, target: Tensor, where: Any = None) -> None:
        """Stop some elements of a parameter: they keep their value and their state, bit for bit.

        `target` is a parameter of this optimizer, or any view of one. `where` narrows it to the
        elements that `target[where]` selects: any index, or a bool mask. Calls add up.

            optimizer.freeze(layer.weight[500:])
            optimizer.freeze(layer.weight, [3, 7, 9])
            optimizer.freeze(layer.weight, layer.weight.abs() < 0.01)
        """
        self._change_mask(target, where, freeze=True, reset=False)

    def unfreeze(self, target: Tensor, where: Any = None, *, reset: bool = False) -> None:
        """Let some elements move again. `target` and `where` are as in `freeze`.

        They resume where they stopped, with their momentum and their own step count. With
        `reset=True` they start afresh, as under a new optimizer, whether or not they were frozen.
        """
        self._change_mask(target, where, freeze=False, reset=reset)

    def frozen(self, target: Tensor) -> Tensor:
        """A new bool tensor shaped like `target`, a parameter or a view: True where frozen."""
        return self._read_mask(target, "frozen")

    def step_counts(self, target: Tensor) -> Tensor:
        """A new int32 tensor with the shape of `target`: how many steps each element has taken.

        SGD does not count: it gives 1 where an element's momentum has begun, and otherwise 0.
        """
        return self._read_mask(target, "counts")

    def zero_frozen_grads(self) -> None:
        """Set the gradient of every frozen element to zero, in place.

        `step` does not need this. Call it before clipping, so that frozen elements do not count
        in the norm.
        """
        engine = self._engine
        masks = [(p, self._freeze_mask(p)) for p in self._freeze_masks if p.grad is not None]
        for param, _ in masks:
            matching(engine, engine.operand(param), param.grad, "gradient")
        with engine.no_grad():
            for param, mask in masks:
                if mask is not None and mask.any_frozen:
                    param.grad.masked_fill_(engine.as_tensor(mask.frozen), 0)

    def _change_mask(self, target: Tensor, where: Any, freeze: bool, reset: bool) -> None:
        engine = self._engine
        with engine.no_grad():
            param = selection.find_parameter(engine, self._all_parameters(), target)
            if param is None:
                return
            chosen = selection.choose(engine, param, target, where)
            if param.numel() == 0:
                return
            mask = self._freeze_mask(param) or Mask(engine, param, self._steps_taken(param))
            state = self._element_state(param) if reset else {}
            for key, tensor in state.items():
                matching(engine, engine.operand(param), tensor, key)

            mask.change(param, chosen, freeze, reset)
            for key, tensor in state.items():
                tensor.masked_fill_(engine.as_tensor(chosen), self._initial_value(key))
            self._freeze_masks[param] = mask
            self._drop_needless_mask(param, mask)

    def _drop_needless_mask(self, param: Tensor, mask: Mask) -> None:
        """Go back to torch's plain state, once nothing is frozen and all counts are equal."""
        count = mask.common_count()
        if count is None or count > 2**24:  # beyond that, a float32 `step` cannot count
            return
        del self._freeze_masks[param]
        if count != mask.taken:
            if self._rule is SGD:
                self.state[param].pop("momentum_buffer", None)
            else:
                self._set_step(param, count)

    def _read_mask(self, target: Tensor, what: str) -> Tensor:
        engine = self._engine
        param = selection.find_parameter(engine, self._all_parameters(), target)
        if param is None:
            param = target
        mask = self._freeze_mask(param) or Mask(engine, param, self._steps_taken(param))
        return selection.to_view(engine, getattr(mask, what), param, target)

    def _all_parameters(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def _element_state(self, param: Tensor) -> dict[str, Tensor]:
        """The tensors in the state of `param` that hold a value for each element."""
        return {
            key: value
            for key, value in self.state.get(param, {}).items()
            if key in _STATE_KEYS and value is not None
        }

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        owner = next(base for base in cls.__mro__ if "step" in vars(base))
        if owner is cls or not issubclass(owner, Stepping):  # its own step, or a mixin's
            cls.step = _keeping_frozen(cls.step)  # type: ignore[method-assign]


_STATE_KEYS = (
    "momentum_buffer", "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "square_avg", "grad_avg", "sum"
)  # fmt: skip


def _keeping_frozen(step: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the `step` of a user's subclass, which may write anywhere: put frozen values back."""

    @functools.wraps(step)
    def guarded(self: Freezing, *args: Any, **kwargs: Any) -> Any:
        def tensors(param: Tensor) -> dict[str, Tensor]:
            return {"weight": param, **self._element_state(param)}

        with self._engine.no_grad():
            before = {
                param: (
                    self._read_mask(param, "frozen"),
                    {key: tensor.clone() for key, tensor in tensors(param).items()},
                )
                for param in self._freeze_masks
            }
        result = step(self, *args, **kwargs)
        with self._engine.no_grad():
            for param, (was_frozen, old) in before.items():
                mask = self._freeze_masks.get(param)
                if mask is None:
                    continue
                if mask.taken != self._steps_taken(param):
                    warn(
                        f"{type(self).__name__}.step does its own arithmetic. Frozen elements stay "
                        "put, but they have no step count of their own for when they thaw."
                    )
                keep = was_frozen & self._engine.as_tensor(mask.frozen)
                for key, tensor in tensors(param).items():
                    tensor[keep] = old[key][keep] if key in old else self._initial_value(key)
        return result

    return guarded
