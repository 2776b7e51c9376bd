"""Protect frozen elements while code that we do not know runs, because it may write anywhere.

Before a method of such an optimizer runs, we zero the frozen gradients and copy the parameters that
have a mask. Afterwards we put the frozen elements back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from minigrad.freezable.gradients import Handle, unshare_gradients, zero_frozen_grads
from minigrad.freezable.nesting import Key

if TYPE_CHECKING:
    from minigrad.freezable.backend import Tensor
    from minigrad.freezable.base import BaseFreezer

T = TypeVar("T")

WEIGHT: Key = (-1, None)  # the key of the weight itself, among those of its state


class Snapshot:
    """A copy of some parameters and their state, from which `restore` puts back what is frozen."""

    def __init__(self, freezer: BaseFreezer, params: Iterable[Tensor]) -> None:
        self.freezer = freezer
        self.before = {
            param: {key: tensor.clone() for key, tensor in freezer.per_element(param).items()}
            for param in params
        }

    def restore(self) -> None:
        for param, old in self.before.items():
            if param not in self.freezer.masks:  # an outer optimizer has thawed all of it
                continue
            frozen = self.freezer.frozen_on_device(param)
            for key, tensor in self.freezer.per_element(param).items():
                if key in old:
                    tensor.copy_(old[key].where(frozen, tensor))
                elif key[1] in self.freezer.start_values:  # state that was made meanwhile
                    tensor.masked_fill_(frozen, self.freezer.start_values[str(key[1])])

    def has_changed(self, param: Tensor) -> bool:
        old, now = self.before[param], self.freezer.per_element(param)
        return old.keys() != now.keys() or any(
            ((old[key] != now[key]) & ~old[key].isnan()).any() for key in old
        )


class Guard:
    """Protects frozen elements from `enter` until `leave`. Calling `leave` twice does no harm."""

    hides_gradients = True  # the gradient of a wholly frozen parameter is None meanwhile

    def __init__(self, freezer: BaseFreezer) -> None:
        self.freezer = freezer
        self.nest = freezer.nest()
        self.inner: list[Guard] = []  # for the optimizers inside this one
        self.snapshot: Snapshot | None = None
        self.zeroing: Handle | None = None
        self.hidden: list[tuple[Tensor, Tensor | None]] = []  # each parameter with its gradient

    def enter(self) -> None:
        self.protect_inner()
        self.protect(list(self.freezer.masks))

    def protect_inner(self) -> None:
        """An optimizer inside this one may have masks of its own."""
        outer, *members = self.nest.members
        self.inner = [Guard(vars(each)["_freezer"]) for each in members if "_freezer" in vars(each)]
        if any(guard.freezer.masks.keys() & self.freezer.masks.keys() for guard in self.inner):
            raise RuntimeError(
                "One parameter has a mask both in this optimizer and in the one inside it. "
                "Make all its freeze calls on the outer one."
            )
        for guard in self.inner:
            guard.freezer.outer[id(outer)] = guard.freezer.guarded[id(outer)] = outer
            guard.hides_gradients = self.hides_gradients
            guard.protect(list(guard.freezer.masks))

    def protect(self, params: list[Tensor], keep_gradients: Iterable[Tensor] = ()) -> None:
        if not params:
            return
        freezer = self.freezer
        self.snapshot = Snapshot(freezer, params)
        unshare_gradients(freezer, params)
        zero_frozen_grads(freezer, params)
        self.zeroing = Handle(freezer)  # the method may call backward itself
        if self.hides_gradients:
            idle = {param for param in params if freezer.masks[param].all_frozen}
            self.hidden = [(param, param.grad) for param in idle.difference(keep_gradients)]
        for param, _ in self.hidden:
            param.grad = None

    def leave(self) -> None:
        if self.snapshot is not None:
            self.snapshot.restore()
        if self.zeroing is not None:
            self.zeroing.remove()
        for param, grad in self.hidden:
            param.grad = grad
        self.snapshot, self.zeroing, self.hidden = None, None, []
        for guard in self.inner:
            guard.leave()


def ending_with(cleanup: Callable[[], None], work: Callable[[], T]) -> T:
    """`try: work() finally: cleanup()`, even if Ctrl-C lands in `cleanup`: it then runs again."""
    try:
        result = work()
        cleanup()
    except BaseException:
        cleanup()
        raise
    return result


def run_guarded(guard: Guard, work: Callable[[], T]) -> T:
    def start() -> T:
        guard.enter()
        guard.freezer.guard = guard
        return work()

    def finish() -> None:
        guard.freezer.guard = None
        guard.leave()

    return ending_with(finish, start)


def run_unguarded(freezer: BaseFreezer, work: Callable[[], T]) -> T:
    """Pause the guard, if there is one. Then `work` sees the optimizer as its user does."""
    if (guard := freezer.guard) is None:
        return work()
    freezer.guard = None
    guard.leave()
    try:
        return work()
    finally:
        guard.enter()
        freezer.guard = guard


def run_step(guard: Guard, step: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Call `step` under the guard. Its closure is the user's code, so that runs without it."""
    freezer = guard.freezer

    def unguarded(closure: Any) -> Any:
        if not callable(closure) or hasattr(closure, "parameters"):  # a model is no closure
            return closure
        return lambda *args, **kwargs: run_unguarded(freezer, lambda: closure(*args, **kwargs))

    if "closure" in kwargs:
        kwargs["closure"] = unguarded(kwargs["closure"])
    elif args:
        args = (unguarded(args[0]), *args[1:])
    return run_unguarded(freezer, lambda: run_guarded(guard, lambda: step(*args, **kwargs)))
