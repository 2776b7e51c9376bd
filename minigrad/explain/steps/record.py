"""What happened to one parameter: the gradients it got, who zeroed them, and the steps it took."""

import sys
import weakref
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

from minigrad.explain.steps import kernels
from minigrad.explain.steps.engines import Optimizer, Tensor, flat, negligible
from minigrad.explain.steps.ledger import Ledger
from minigrad.explain.steps.mix import Mix, rule_name
from minigrad.explain.steps.names import Place
from minigrad.explain.steps.paths import Paths, sample
from minigrad.explain.steps.regions import whole_slices


class Stepper:
    """An optimizer, held weakly so that a script that builds many still frees them."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = weakref.ref(optimizer)
        self.kind = type(optimizer).__name__
        self.rule_name = rule_name(optimizer.__class__)
        self.is_known = self.rule_name is not None
        # A script that gets minigrad for `import torch` will have to do without it tomorrow.
        is_posing = sys.modules.get("torch") is sys.modules["minigrad"]
        self.can_freeze = hasattr(optimizer, "frozen") and not is_posing
        self.variable = "optimizer"
        self.steps = 0
        self.has_stepped = False
        self.stepping: list[Record] = []  # the parameters of the step under way
        self.pre_hook: Any = None
        self.post_hook: Any = None


@dataclass(frozen=True)
class Intent:
    """How the script showed that it meant to freeze something."""

    kind: Literal["mask", "requires_grad", "unused", "idle"]
    sentence: str


_EDITED = Intent("mask", "The script zeroed .grad after backward")
_COPIED_BACK = Intent("mask", "The script copied weights and state back after each step")
_SWITCHED_OFF = Intent("requires_grad", "requires_grad is False, but a .grad of zeros was left")
_UNUSED = Intent("unused", "Backward did not reach this branch, but a .grad of zeros was left")
IDLE = Intent("idle", "The loss did not depend on this branch, so its whole gradient was zero")


class Record:
    """One parameter's story. The recorder calls its methods as things happen."""

    def __init__(self, engine: ModuleType, tensor: Tensor, place: Place | None, name: str) -> None:
        self.tensor = weakref.ref(tensor)
        self.values = tensor.detach()  # outlives the parameter, for a last look
        self.shape, self.dtype = tuple(tensor.shape), tensor.dtype
        self.is_parameter = isinstance(tensor, engine.nn.Parameter)
        self.is_leaf = tensor.is_leaf
        self.place, self.name = place, name
        self.was_replaced = False  # it has left its model
        self.hook: Any = None
        self._negligible = negligible(engine, tensor.dtype)
        self._eps = float(engine.finfo(tensor.dtype).eps)

        self.start: np.ndarray | None = None  # the weights when it first got a gradient
        self.ledger: Ledger | None = None
        self.paths: Paths | None = None
        self.intent = _COPIED_BACK  # the one kind that the ledger finds without being told

        self.arrivals = 0  # gradients from backward
        self.holder: Stepper | None = None  # the last optimizer to hold it
        self.stepper: Stepper | None = None  # the last to step it
        self.steps_held = 0
        self.starved_from: int | None = None  # the first step at which it lacked a gradient
        self.passed_over = 0  # steps by other parameters while it had a gradient and no optimizer
        self.passed_over_by: tuple[Stepper, int, bool] | None = None  # who, when, and by design?
        self.has_changed = False
        self.is_silent = False  # backward left nothing but zeros for the step under way
        self.stale_from: int | None = None
        self.stale_drift: np.ndarray | None = None
        self.stale_reason: Literal["requires_grad", "unused", "no backward"] = "unused"

        self._has_arrived = False
        self._live: np.ndarray | None = None  # where backward left a gradient
        self._blocked: tuple[np.ndarray, str] | None = None  # where a hook removed one, and which
        self._last_grad: tuple[weakref.ref, int] | None = None
        self._backwards_at_step: int | None = None
        self._is_stale = False
        self._unbooked: tuple[Tensor, str | None] | None = None

    @property
    def label(self) -> str:
        """Its name in its model, or its variable, or else a description."""
        return self.place.name if self.place else self.name or f"a tensor of shape {self.shape}"

    def fits(self, tensor: Tensor) -> bool:
        """Whether this is still the same tensor, and not recast or resized."""
        return tensor.dtype == self.dtype and tensor.shape == self.shape and self.tensor() is tensor

    def weights(self) -> np.ndarray:
        tensor = self.tensor()
        return flat(tensor if tensor is not None and self.fits(tensor) else self.values)

    def check_change(self) -> bool:
        if not self.has_changed and self.start is not None:
            self.has_changed = not np.array_equal(self.start, self.weights(), equal_nan=True)
        return self.has_changed

    def receive(self, grad: np.ndarray) -> bool:
        """Backward has just written `.grad`. Returns whether it is finite."""
        if self._live is None:
            self._live = np.empty(grad.size, bool)
        if self.start is None:
            self.start = self.weights().copy()
        elif not self.steps_held:
            self.check_change()
        self.arrivals += 1
        self._has_arrived = True
        return kernels.mark_live(grad, self._negligible, self._live)

    def block(self, elements: np.ndarray, culprit: str) -> None:
        """A hook has kept a gradient from these elements."""
        earlier = self._blocked[0] if self._blocked else False
        self._blocked = elements.ravel() | earlier, culprit

    def note_edit(self, masked: np.ndarray) -> None:
        """The script has masked these elements of `.grad`: treat them as if they had been live."""
        if self._live is not None:
            self._live |= masked.ravel()

    def before_step(
        self, stepper: Stepper, tensor: Tensor, mix: Mix, key: str | None, backwards: int
    ) -> bool:
        """An optimizer is about to step. Returns whether the gradient it will use is finite.

        `backwards` is any count that goes up when a backward pass runs.
        """
        weight, grad = flat(tensor), tensor.grad
        self.book(weight)
        self.holder, self.is_silent = stepper, False
        if grad is None:
            if self.starved_from is None and tensor.requires_grad:
                self.starved_from = stepper.steps + 1
            return True

        if self.start is None:
            self.start = weight.copy()
        if self.ledger is None:
            self.ledger = Ledger(weight.size, weight.dtype, self._eps)
        if self.paths is None:
            self.paths = Paths(sample(weight.size))
        values, state = flat(grad), stepper.optimizer().state.get(tensor)  # type: ignore[union-attr]

        backward_ran = self._backwards_at_step not in (None, backwards)
        # Two optimizers may share a parameter, and one backward.
        is_shared = self.stepper not in (None, stepper) and not backward_ran
        is_refreshed = self._has_arrived or is_shared
        self._is_stale = not is_refreshed and self._is_left_over(grad, values)
        if self._is_stale and self.stale_from is None:
            self.stale_from = stepper.steps + 1
            unused = "unused" if backward_ran else "no backward"
            self.stale_reason = unused if tensor.requires_grad else "requires_grad"  # type: ignore[assignment]
        if stepper is not self.stepper:
            self.ledger.change_optimizer(has_state=bool(state))
        self.stepper, self._unbooked = stepper, (tensor, key)
        is_finite = self.ledger.open(mix, weight, values, _buffer(state, key))
        self.paths.offer(stepper.steps, weight, values)

        # Without any backward the gradients are written by hand, and zeros show no intent.
        expects_backward = self.arrivals > 0 or backward_ran or not tensor.requires_grad
        is_zero = values.size > 0 and values[-1] == 0 and not values.any()
        self.is_silent = is_zero and self._has_arrived
        self._find_masks(
            stepper.steps + 1, tensor, is_zero and expects_backward and not is_refreshed
        )
        return is_finite

    def after_step(self, step: int, tensor: Tensor, backwards: int) -> bool:
        """The optimizer has stepped. Returns whether the weights are finite."""
        self.steps_held += 1
        self._has_arrived, self._blocked, self._backwards_at_step = False, None, backwards
        if self.ledger is None or not self.ledger.is_open:
            return True
        grad = tensor.grad
        self._last_grad = None if grad is None else (weakref.ref(grad), grad._version)
        return self.ledger.close(step, flat(tensor))

    def book(self, weight: np.ndarray | None = None) -> None:
        """Enter the last step in the ledger, now that the script has had its chance to undo it."""
        ledger = self.ledger
        if ledger is None or not ledger.is_unbooked or self._unbooked is None:
            return
        tensor, key = self._unbooked
        self._unbooked = None
        optimizer = self.stepper and self.stepper.optimizer()
        if weight is None:
            if not self.fits(tensor):
                return
            weight, self.values = flat(tensor), tensor.detach()
        ledger.book(weight, _buffer(optimizer.state.get(tensor), key) if optimizer else None)
        if self._is_stale:
            earlier = 0 if self.stale_drift is None else self.stale_drift
            with np.errstate(all="ignore"):
                self.stale_drift = earlier + (weight - ledger.before)

    def frozen(self) -> np.ndarray | None:
        """The elements frozen in its optimizer, if that is one of ours."""
        tensor, optimizer = self.tensor(), self.holder and self.holder.optimizer()
        if tensor is None or optimizer is None or not hasattr(optimizer, "frozen"):
            return None
        return optimizer.frozen(tensor).numpy(force=True).ravel()

    def _is_left_over(self, grad: Tensor, values: np.ndarray) -> bool:
        """Whether this is the last step's gradient, and not one that the script wrote itself."""
        if self.ledger is None or self._last_grad is None:
            return False
        (reference, version), last = self._last_grad, self.ledger.grad
        is_untouched = grad._version == version
        if reference() is not grad or not (values.any() and np.isfinite(values).all()):
            return False
        if is_untouched and np.array_equal(values, last):
            return True
        # Clipping rewrites a stale gradient too, but only scales it down.
        size, last_size = np.abs(values).max(), np.abs(last).max()
        is_scaled = size <= last_size and np.allclose(values / size, last / last_size, atol=1e-2)
        return bool(self.arrivals and is_scaled)

    def _find_masks(self, step: int, tensor: Tensor, is_skipped: bool) -> None:
        """Work out which of this step's zero gradients are the script's doing.

        A mask shows only where there was a gradient to remove, so we take it to stay in force until
        some element under it gets a gradient. Then we start again from what this step shows.
        """
        ledger = self.ledger
        assert ledger is not None
        earlier = None
        if kernels.any_released(ledger.grad, ledger.meant):
            earlier, ledger.meant = ledger.meant, np.zeros_like(ledger.meant)

        if self._blocked is not None:
            blocked, culprit = self._blocked
            self.mark_meant(blocked, Intent("mask", f"{culprit} zeroed the gradient"))
        if self._has_arrived:
            self.mark_meant(self._live, _EDITED)
        elif is_skipped:
            intent = _UNUSED if tensor.requires_grad else _SWITCHED_OFF
            self.mark_meant(np.ones_like(ledger.meant), intent)

        if earlier is not None:
            ledger.lifted[earlier & ~ledger.meant] = step

    def mark_meant(self, was_live: Any, intent: Intent) -> None:
        """Blame the script for the zeros in the gradient where `was_live`."""
        assert self.ledger is not None
        meant, grad = self.ledger.meant, self.ledger.grad
        if not kernels.any_erased(was_live, grad, meant):
            return
        zero = grad == 0
        erased = (was_live & zero).reshape(self.shape)
        erased = whole_slices(erased, zero.reshape(self.shape)).ravel()
        if (frozen := self.frozen()) is not None:
            erased = erased & ~frozen
        if erased.any():
            meant |= erased
            if self.intent is _COPIED_BACK:
                self.intent = intent


def _buffer(state: dict[str, Any] | None, key: str | None) -> np.ndarray | None:
    buffer = state.get(key) if state and key else None
    return None if buffer is None else flat(buffer)
