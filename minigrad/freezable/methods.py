"""The methods of an optimizer that can freeze."""

from __future__ import annotations

import functools
from typing import Any, ClassVar, Generic, Literal, TypeVar, overload

from minigrad.freezable import checkpoints, gradients
from minigrad.freezable.backend import Backend
from minigrad.freezable.base import BaseFreezer, Promise
from minigrad.freezable.checkpoints import KEY, StateDict
from minigrad.freezable.guard import run_unguarded
from minigrad.freezable.nesting import unwrapped
from minigrad.freezable.selection import Index

Tensor = TypeVar("Tensor", bound=Any)  # minigrad's or torch's

METHODS = "freeze", "unfreeze", "frozen", "step_counts", "freeze_promise", "zero_frozen_grads"
_NOT_PICKLED = "_freezer", "_inner_step"


class Freezable(Generic[Tensor]):
    """It comes before an optimizer class among the bases, so `super()` leads to that class."""

    _backend: ClassVar[Backend]

    def _new_freezer(self) -> BaseFreezer:
        raise NotImplementedError

    @functools.cached_property
    def _freezer(self) -> BaseFreezer:
        inner: Any = unwrapped(self)  # Lightning's wrapper inherits from the class that it wraps
        return self._new_freezer() if inner is self else inner._freezer

    def freeze(self, target: Tensor, where: Index = None) -> None:
        """Stop some elements of a parameter: they keep their value and their state, bit for bit.

        `target` is a parameter of this optimizer, or any view of one. `where` narrows it to the
        elements that `target[where]` selects: any index, or a bool mask. Calls add up.

            optimizer.freeze(layer.weight[500:])
            optimizer.freeze(layer.weight, [3, 7, 9])
            optimizer.freeze(layer.weight, layer.weight.abs() < 0.01)
        """
        self._change_mask(target, where, freeze=True, reset=False)

    def unfreeze(self, target: Tensor, where: Index = None, *, reset: bool = False) -> None:
        """Let some elements move again. `target` and `where` are as in `freeze`.

        They resume where they stopped, with their momentum and their own step count. With
        `reset=True` they start afresh, as under a new optimizer, whether or not they were frozen.
        """
        self._change_mask(target, where, freeze=False, reset=reset)

    def _change_mask(self, target: Tensor, where: Index, freeze: bool, reset: bool) -> None:
        change = functools.partial(self._freezer.change_view, target, where, freeze, reset)
        self._backend.eagerly(run_unguarded)(self._freezer, change)

    def frozen(self, target: Tensor) -> Tensor:
        """A new bool tensor shaped like `target`, a parameter or a view: True where frozen."""
        return self._freezer.read(target, counts=False)  # type: ignore[return-value]

    def step_counts(self, target: Tensor) -> Tensor:
        """A new int32 tensor with the shape of `target`: how many steps each element has taken.

        A rule that does not count, such as SGD, gives 1 where an element has state, else 0.
        """
        return self._freezer.read(target, counts=True)  # type: ignore[return-value]

    def freeze_promise(self, target: Tensor | None = None) -> Promise:
        """What `freeze` promises for a parameter, or else for all of them.

        "exact": each element follows the path it would take as a Parameter of its own, whose
        `.grad` is None while it is frozen. "values": frozen values keep their bits, and their
        gradients reach nothing, but no more is promised.
        """
        freezer = self._freezer
        freezer.sharing_memory()  # parameters may have been tied since the last step
        params = freezer.parameters() if target is None else [freezer.index.find(target)]
        promises = (freezer.promise(param) for param in params if param is not None)
        return "values" if "values" in promises else "exact"

    @overload
    def zero_frozen_grads(self, *, always: Literal[True]) -> gradients.Handle: ...
    @overload
    def zero_frozen_grads(self, *, always: bool = False) -> gradients.Handle | None: ...
    def zero_frozen_grads(self, *, always: bool = False) -> gradients.Handle | None:
        """Set the gradient of every frozen element to zero, in place.

        `step` does not need this. Call it before clipping, so that frozen elements do not count
        in the norm. With `always=True` it is also done after each backward, for whatever is frozen
        by then, until you call `remove()` on the handle that is returned.
        """
        for work in (gradients.unshare_gradients, gradients.zero_frozen_grads):
            self._backend.eagerly(work)(self._freezer, self._freezer.masks)
        return gradients.Handle(self._freezer) if always else None

    def state_dict(self) -> StateDict:
        """The state and the groups as in torch, and under "freezing" any masks."""
        return checkpoints.save(self._freezer, super().state_dict)  # type: ignore[misc]

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore what `state_dict` returned, here or in the matching optimizer of `torch.optim`.

        The saved masks replace the present ones, so freeze after loading, not before.
        """
        own_load = super().load_state_dict  # type: ignore[misc]
        run_unguarded(self._freezer, lambda: checkpoints.load(self._freezer, own_load, state_dict))

    def __getstate__(self) -> dict[str, Any]:
        own: Any = super().__getstate__()
        state = {key: value for key, value in own.items() if key not in _NOT_PICKLED}
        masks = checkpoints.save_masks(self._freezer)
        return state | ({KEY: masks} if masks else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. `load_state_dict` comes through here too, without masks."""
        own = {key: value for key, value in state.items() if key != KEY}
        super().__setstate__(own)  # type: ignore[misc]
        if KEY in state:
            checkpoints.install_masks(self._freezer, state[KEY])
