"""Zeroing the gradients of frozen elements: once, or after every backward."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from minigrad.freezable import sharding
from minigrad.freezing.checks import check_fits

if TYPE_CHECKING:
    from minigrad.autograd.hooks import RemovableHandle
    from minigrad.freezable.backend import Tensor
    from minigrad.freezable.base import BaseFreezer


def zero_frozen_grads(freezer: BaseFreezer, params: Iterable[Tensor]) -> None:
    masks = freezer.masks
    found = [
        (param, grad, freezer.frozen_on_device(param))
        for param in params
        if (grad := param.grad) is not None and param in masks and masks[param].any_frozen
    ]
    for param, grad, _ in found:
        if not grad.is_sparse:
            check_fits(sharding.local(param), sharding.local(grad), "gradient")  # type: ignore[arg-type]
    for param, grad, frozen in found:
        if grad.is_sparse:  # only torch has these
            listed = frozen.expand(param.shape)[tuple(grad._indices())]  # type: ignore[attr-defined]
            grad._values().masked_fill_(listed, 0)  # type: ignore[attr-defined]
        else:
            sharding.local(grad).masked_fill_(frozen, 0)


def unshare_gradients(freezer: BaseFreezer, params: Collection[Tensor]) -> None:
    """`autograd.grad` may give two parameters one tensor, or one number for all of a tensor."""
    grads = {param: param.grad for param in freezer.parameters()} if params else {}
    dense = {p: sharding.local(g) for p, g in grads.items() if g is not None and not g.is_sparse}
    users = Counter(grad.data_ptr() for grad in dense.values())
    for param in params:
        grad, whole = dense.get(param), param.grad
        if grad is None or whole is None:
            continue
        if users[grad.data_ptr()] > 1 or 0 in grad.stride():
            param.grad = whole.clone()


class GradientHooks:
    """A hook on each parameter that has a mask, for as long as any `Handle` is in force."""

    def __init__(self, freezer: BaseFreezer) -> None:
        self.freezer = weakref.ref(freezer)  # a model must not keep its old optimizers alive
        self.handles: set[Handle] = set()
        self.hooks: dict[Tensor, RemovableHandle] = {}

    def cover(self, param: Tensor) -> None:
        if self.handles and param not in self.hooks:
            wanted, param.requires_grad = param.requires_grad, True  # it may be thawed later
            self.hooks[param] = param.register_post_accumulate_grad_hook(self.zero_frozen_grads)
            param.requires_grad = wanted

    def zero_frozen_grads(self, param: Tensor) -> None:
        if (freezer := self.freezer()) is not None:
            zero_frozen_grads(freezer, [param])


class Handle:
    """What `zero_frozen_grads(always=True)` returns. End it with `remove()`, or use `with`."""

    def __init__(self, freezer: BaseFreezer) -> None:
        self._owner = freezer.gradient_hooks
        self._owner.handles.add(self)
        for param in freezer.masks:
            self._owner.cover(param)

    def remove(self) -> None:
        self._owner.handles.discard(self)
        while self._owner.hooks and not self._owner.handles:
            self._owner.hooks.popitem()[1].remove()

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
