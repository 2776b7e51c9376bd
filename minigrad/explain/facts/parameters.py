"""What is known of one parameter: where it lives, the gradients it got, and the steps it took."""

import weakref
from dataclasses import dataclass
from types import ModuleType
from typing import TypeVar

import numpy as np

from minigrad.explain import registry
from minigrad.explain.engines import Tensor, can_freeze, flat, negligible
from minigrad.explain.facts.breaks import Break
from minigrad.explain.facts.ledger import Ledger
from minigrad.explain.facts.masks import Masks
from minigrad.explain.facts.mix import Mix
from minigrad.explain.facts.models import Place
from minigrad.explain.facts.optimizers import OptimizerFacts
from minigrad.explain.facts.paths import Paths, sample
from minigrad.explain.sites import NOWHERE, Site, key_of

V = TypeVar("V")
Checksum = tuple[float, float]


@dataclass
class Gradients:
    count: int = 0  # that backward left in `.grad`
    in_graphs: int = 0  # passes that had the parameter in their graph, `autograd.grad` included
    last_site: Site = NOWHERE
    is_fresh: bool = False  # `.grad` holds a gradient that no step has used
    zero_streak: int = 0  # how many of the last ones were nothing but zeros
    blocker: tuple[str, Site] | None = None  # the node that sent zeros or None, and its line
    cleared_at: Site = NOWHERE
    cleared_clock: int = -1
    cleared_unused: Site | None = None  # where a fresh gradient was last cleared
    missing: Break | None = None  # why a step found none
    asked_at: Site = NOWHERE  # the backward pass that should have brought it


@dataclass
class Steps:
    count: int = 0  # that an optimizer took while it held the parameter
    trainable: int = 0  # those of them at which it required grad
    missing_streak: int = 0  # how many of the last of those found no gradient
    is_stale: bool = False  # the step under way uses the last step's gradient again
    by: OptimizerFacts | None = None  # the last optimizer to step it
    last_grad: tuple[weakref.ref[Tensor], int] | None = None  # and its version
    passes_before: int | None = None  # the run's backward passes, at the last one
    pending: tuple[Tensor, str | None] | None = None  # not yet in the ledger


class ParameterFacts:
    """Any leaf that is trained counts as a parameter."""

    def __init__(self, engine: ModuleType, tensor: Tensor, place: Place | None) -> None:
        self.tensor, self.id, self.key = weakref.ref(tensor), id(tensor), key_of(tensor)
        self.values = tensor.detach()  # outlives the parameter, for a last look
        self.shape, self.dtype = tuple(tensor.shape), tensor.dtype
        self.is_parameter = isinstance(tensor, engine.nn.Parameter)
        self.requires_grad = tensor.requires_grad
        self.eps = float(engine.finfo(tensor.dtype).eps)
        self.place = place
        self.variable = ""
        self.making = registry.making_of(tensor)
        self.holder: OptimizerFacts | None = None  # the last optimizer to hold it
        self.grads, self.steps = Gradients(), Steps()
        self.masks = Masks(self.shape, negligible(engine, tensor.dtype))
        self.ledger: Ledger | None = None
        self.paths: Paths | None = None
        self.start: np.ndarray | None = None  # the weights when it first got a gradient
        self.checksum: Checksum | None = None  # when training began, if it has no gradient
        self._has_changed = False
        self._view: tuple[int, np.ndarray] | None = None  # on torch: its address, and its values

    @property
    def label(self) -> str:
        """Its name in its model, or its variable, or else a description."""
        if self.place or self.variable:
            return self.place.name if self.place else self.variable
        origin = f" from {self.making.site}" if self.making.site else ""
        return f"a tensor of shape {self.shape}{origin}"

    @property
    def full_name(self) -> str:
        """With its model's, so that it tells two models apart."""
        return f"{self.place.model.name}.{self.label}" if self.place else self.label

    @property
    def was_replaced(self) -> bool:
        """Whether it has left its model."""
        return self.place is not None and self.id not in self.place.model.parts

    def code_at(self, site: Site) -> str | None:
        """How to write it on that line, if it can be reached from there."""
        in_model = self.place and not self.was_replaced and self.place.code_at(site)
        return in_model or site.names.get(self.key)

    def fits(self, tensor: Tensor) -> bool:
        """Whether this is still the same tensor, and not recast or resized."""
        if self.tensor() is not tensor:
            return False
        if isinstance(tensor, Tensor) and tensor._array is self.values._array:
            return True  # a short cut on minigrad, where steps are quickest
        return tensor.dtype == self.dtype and tensor.shape == self.shape

    def current(self) -> Tensor:
        tensor = self.tensor()
        return tensor if tensor is not None and self.fits(tensor) else self.values

    def weights(self) -> np.ndarray:
        return self._flat(self.current())

    def _flat(self, tensor: Tensor) -> np.ndarray:
        """Making a NumPy view of a torch tensor is slow, so we keep it while the address stays."""
        if isinstance(tensor, Tensor) or not self._is_viewable(tensor):
            return flat(tensor)
        if self._view is None or self._view[0] != tensor.data_ptr():
            self.values = tensor.detach()
            self._view = tensor.data_ptr(), flat(self.values)
        return self._view[1]

    @staticmethod
    def _is_viewable(tensor: Tensor) -> bool:
        is_dense = tensor.is_cpu and not tensor.is_sparse and tensor.is_contiguous()
        return is_dense and tensor.element_size() >= 4  # NumPy gets a copy of a shorter float

    def total(self) -> Checksum:
        """A sum alone would not do: weights may be normalized, or their gradients sum to zero."""
        values = self.current().detach().float().nan_to_num()
        return float(values.sum()), float(values.norm())

    @property
    def has_changed(self) -> bool:
        if not self._has_changed and self.start is not None:
            self._has_changed = not np.array_equal(self.start, self.weights(), equal_nan=True)
        elif not self._has_changed and self.checksum is not None:
            self._has_changed = self.checksum != self.total()
        return self._has_changed

    @property
    def is_starved(self) -> bool:
        """Whether it was there to be trained, and no step ever found a gradient on it."""
        return bool(self.steps.trainable and not self.ledger and not self.has_changed)

    def frozen(self) -> np.ndarray | None:
        """The elements frozen in its optimizer, if that can freeze."""
        tensor, optimizer = self.tensor(), self.holder.optimizer() if self.holder else None
        if tensor is None or optimizer is None or not can_freeze(optimizer):
            return None
        try:
            return optimizer.frozen(tensor).numpy(force=True).ravel()
        except ValueError:  # the script has taken it out of the optimizer
            return None

    def receive(self, grad: np.ndarray, site: Site) -> bool:
        """Backward has just written `.grad`. Returns whether it is finite."""
        if self.start is None:
            self.start = self.weights().copy()
        grads = self.grads
        grads.count += 1
        grads.last_site, grads.is_fresh, grads.cleared_unused = site, True, None
        is_finite, is_zero = self.masks.receive(grad)
        grads.zero_streak = grads.zero_streak + 1 if is_zero else 0
        return is_finite

    def clear(self, site: Site, clock: int) -> None:
        self.grads.cleared_at, self.grads.cleared_clock = site, clock
        if self.grads.is_fresh:
            self.grads.is_fresh, self.grads.cleared_unused = False, site

    def before_step(
        self, stepper: OptimizerFacts, tensor: Tensor, mix: Mix, key: str | None, passes: int
    ) -> None:
        """`key` is that of the momentum buffer. `passes` counts the run's backward passes."""
        weight, grad, steps = self._flat(tensor), tensor.grad, self.steps
        buffer = _buffer(stepper, tensor, key, weight)
        is_same_buffer = steps.by is stepper and steps.pending and steps.pending[1] == key
        if is_same_buffer and self.ledger and self.ledger.is_pending:
            # This is `record_step`, with the weight and the buffer that we have just read.
            steps.pending = None
            self.ledger.record(weight, buffer)
        self.record_step()
        self.holder, self.requires_grad = stepper, tensor.requires_grad
        steps.is_stale = False
        if grad is None:
            steps.missing_streak += tensor.requires_grad
            return
        steps.missing_streak = 0
        if self.start is None:
            self.start = weight.copy()
        if self.ledger is None:
            self.ledger = Ledger(weight.size, weight.dtype, self.eps)
        if self.paths is None:
            self.paths = Paths(sample(weight.size))
        values = _like(weight, grad)

        backward_ran = steps.passes_before not in (None, passes)
        # Two optimizers may share a parameter, and one backward.
        is_shared = steps.by not in (None, stepper) and not backward_ran
        is_refreshed = self.grads.is_fresh or is_shared
        steps.is_stale = not is_refreshed and self._is_left_over(grad, values)
        if stepper is not steps.by:
            self.ledger.change_optimizer()
        steps.by, steps.pending = stepper, (tensor, key)
        self.ledger.open(mix, weight, values, buffer)
        self.paths.offer(stepper.step_number, weight, values)

        # Without any backward the gradients are written by hand, and zeros show no intent.
        expects_backward = self.grads.count > 0 or backward_ran or not tensor.requires_grad
        is_skipped = expects_backward and not is_refreshed and not self.grads.cleared_unused
        self.masks.find(self, stepper.step_number + 1, is_skipped and not values.any())

    def after_step(self, step: int, passes: int) -> None:
        tensor, steps = self.current(), self.steps
        steps.count += 1
        steps.trainable += self.requires_grad
        self.grads.is_fresh, steps.passes_before = False, passes
        self.masks.end_step()
        if self.ledger and self.ledger.is_open:
            grad = tensor.grad
            steps.last_grad = None if grad is None else (weakref.ref(grad), grad._version)
            self.ledger.close(step, self._flat(tensor))

    def record_step(self) -> None:
        """Enter the last step in the ledger, now that the script has had its chance to undo it."""
        if self.ledger is None or not self.ledger.is_pending or self.steps.pending is None:
            return
        tensor, key = self.steps.pending
        self.steps.pending = None
        if self.fits(tensor):
            weight, self.values = flat(tensor), tensor.detach()
            self.ledger.record(weight, _buffer(self.steps.by, tensor, key, weight))

    def _is_left_over(self, grad: Tensor, values: np.ndarray) -> bool:
        """Whether this is the last step's gradient, and not one that the script wrote itself."""
        if self.ledger is None or self.steps.last_grad is None:
            return False
        reference, version = self.steps.last_grad
        last = self.ledger.grad
        if reference() is not grad or not (values.any() and np.isfinite(values).all()):
            return False
        if grad._version == version and np.array_equal(values, last):
            return True
        # Clipping rewrites a stale gradient too, but only scales it down.
        size, last_size = np.abs(values).max(), np.abs(last).max()
        is_scaled = size <= last_size and np.allclose(values / size, last / last_size, atol=1e-2)
        return bool(self.grads.count and is_scaled)


ByParameter = weakref.WeakKeyDictionary[ParameterFacts, V]


def _buffer(
    stepper: OptimizerFacts | None, tensor: Tensor, key: str | None, weight: np.ndarray
) -> np.ndarray | None:
    """The momentum buffer, if there is one."""
    optimizer = stepper and stepper.optimizer()
    buffer = optimizer.state.get(tensor, {}).get(key) if optimizer and key else None
    return None if buffer is None else _like(weight, buffer)


def _like(weight: np.ndarray, tensor: Tensor) -> np.ndarray:
    """The kernels check nothing, and a script can put anything into `.grad` or the state."""
    return flat(tensor).astype(weight.dtype, copy=False).reshape(weight.shape)
