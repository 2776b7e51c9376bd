"""The update rules. Each is written once, as arithmetic on one element.

The same lines run on numbers, on NumPy arrays and on torch tensors, and Numba compiles them.
A rule is a tuple of options, read from a parameter group at every step.

Only `factors` knows the step count, which is why every element can have a count of its own.
It runs in float64, and `update` in the parameter's precision. So differences such as `1 - beta2`
are computed earlier, in float64: 1 - float32(0.999) is already wrong in its fifth digit.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Protocol

from minigrad.freezing.arithmetic import Real, maximum, sqrt, where

Group = Mapping[str, Any]
State = tuple[Real, ...]
Factors = tuple[Real, Real]
Updated = tuple[Real, State]

MAX_COUNT = 2**31 - 1


class Slot(NamedTuple):
    """One piece of a rule's state: a tensor with a value for each element of the parameter."""

    key: str  # in `optimizer.state[param]`
    used: bool = True  # False if the rule's options do not need it
    start: float = 0.0  # its value before the first step


class Rule(Hashable, Protocol):
    @classmethod
    def from_group(cls, group: Group) -> "Rule":
        """The rule, with the options that a parameter group has now."""

    def slots(self) -> tuple[Slot, ...]:
        """The state that `update` takes and returns, in its order."""

    def count_limit(self) -> int:
        """The largest count that the rule needs: MAX_COUNT, or for SGD 1 (0 without momentum)."""

    def factors(self, taken: Real) -> Factors:
        """A step size and a correction. `taken` counts the element's steps before this one."""

    def update(self, weight: Real, grad: Real, state: State, factors: Factors) -> Updated:
        """An element's new weight and state."""


class SGD(NamedTuple):
    """Step along the gradient, or along a decaying sum of gradients."""

    lr: float
    weight_decay: float
    maximize: bool
    momentum: float
    undamped: float
    nesterov: bool

    @classmethod
    def from_group(cls, group: Group) -> "SGD":
        momentum, dampening = float(group["momentum"]), float(group["dampening"])
        return cls(*_common(group), momentum, 1 - dampening, bool(group["nesterov"]))

    def slots(self) -> tuple[Slot, ...]:
        return (Slot("momentum_buffer", used=self.momentum != 0),)

    def count_limit(self) -> int:
        return 1 if self.momentum else 0  # all that matters is whether momentum has begun

    def factors(self, taken: Real) -> Factors:
        return self.lr, 1.0 * (taken == 0)

    def update(self, weight: Real, grad: Real, state: State, factors: Factors) -> Updated:
        (velocity,) = state
        step_size, is_first = factors
        if self.maximize:
            grad = -grad
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        if self.momentum:
            velocity = where(is_first > 0, grad, self.momentum * velocity + self.undamped * grad)
            grad = grad + self.momentum * velocity if self.nesterov else velocity
        return weight - step_size * grad, (velocity,)


class Adam(NamedTuple):
    """Step along the mean gradient, divided by its root mean square. AdamW is `decoupled`."""

    lr: float
    weight_decay: float
    maximize: bool
    beta1: float
    beta2: float
    one_minus_beta1: float
    one_minus_beta2: float
    eps: float
    shrink: float  # 1 - lr * weight_decay, for AdamW
    amsgrad: bool
    decoupled: bool
    decays: bool  # weight_decay != 0; as a flag, it lets the compiler drop the test

    @classmethod
    def from_group(cls, group: Group) -> "Adam":
        lr, weight_decay, maximize = _common(group)
        beta1, beta2 = map(float, group["betas"])
        return cls(
            lr, weight_decay, maximize, beta1, beta2, 1 - beta1, 1 - beta2, float(group["eps"]),
            1 - lr * weight_decay, bool(group["amsgrad"]), bool(group["decoupled_weight_decay"]),
            weight_decay != 0,
        )  # fmt: skip

    def slots(self) -> tuple[Slot, ...]:
        return Slot("exp_avg"), Slot("exp_avg_sq"), Slot("max_exp_avg_sq", used=self.amsgrad)

    def count_limit(self) -> int:
        return MAX_COUNT

    def factors(self, taken: Real) -> Factors:
        # Both averages start at zero, so they are too small at first. This is bias correction.
        step = taken + 1.0
        return self.lr / (1 - self.beta1**step), 1 / (1 - self.beta2**step) ** 0.5

    def update(self, weight: Real, grad: Real, state: State, factors: Factors) -> Updated:
        # The textbook's step is lr * m_hat / (sqrt(v_hat) + eps). Here m is `mean`, and its
        # correction is part of `step_size`. v is `square`, and sqrt(v_hat) is sqrt(v) * correction.
        mean, square, peak = state  # only amsgrad keeps a `peak`: the largest v so far
        step_size, correction = factors
        if self.maximize:
            grad = -grad
        if self.decays:
            if self.decoupled:
                weight = weight * self.shrink
            else:
                grad = grad + self.weight_decay * weight
        mean = self.beta1 * mean + self.one_minus_beta1 * grad
        square = self.beta2 * square + self.one_minus_beta2 * grad * grad
        peak = maximum(peak, square) if self.amsgrad else square
        weight = weight - step_size * mean / (sqrt(peak) * correction + self.eps)
        return weight, (mean, square, peak)


class RMSprop(NamedTuple):
    """Step along the gradient, divided by its recent root mean square."""

    lr: float
    weight_decay: float
    maximize: bool
    alpha: float
    one_minus_alpha: float
    eps: float
    momentum: float
    centered: bool

    @classmethod
    def from_group(cls, group: Group) -> "RMSprop":
        alpha, eps, momentum = float(group["alpha"]), float(group["eps"]), float(group["momentum"])
        return cls(*_common(group), alpha, 1 - alpha, eps, momentum, bool(group["centered"]))

    def slots(self) -> tuple[Slot, ...]:
        velocity = Slot("momentum_buffer", used=self.momentum != 0)
        return Slot("square_avg"), velocity, Slot("grad_avg", used=self.centered)

    def count_limit(self) -> int:
        return MAX_COUNT

    def factors(self, taken: Real) -> Factors:
        return self.lr, 1.0

    def update(self, weight: Real, grad: Real, state: State, factors: Factors) -> Updated:
        square, velocity, mean = state
        step_size, _ = factors
        if self.maximize:
            grad = -grad
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        variance = square = self.alpha * square + self.one_minus_alpha * grad * grad
        if self.centered:
            mean = self.alpha * mean + self.one_minus_alpha * grad
            variance = square - mean * mean
        direction = grad / (sqrt(variance) + self.eps)
        if self.momentum:
            direction = velocity = self.momentum * velocity + direction
        return weight - step_size * direction, (square, velocity, mean)


class Adagrad(NamedTuple):
    """Step along the gradient, divided by the root of the sum of all its squares so far."""

    lr: float
    weight_decay: float
    maximize: bool
    lr_decay: float
    eps: float
    initial_sum: float

    @classmethod
    def from_group(cls, group: Group) -> "Adagrad":
        own = group["lr_decay"], group["eps"], group["initial_accumulator_value"]
        return cls(*_common(group), *map(float, own))

    def slots(self) -> tuple[Slot, ...]:
        return (Slot("sum", start=self.initial_sum),)

    def count_limit(self) -> int:
        return MAX_COUNT

    def factors(self, taken: Real) -> Factors:
        return self.lr / (1 + taken * self.lr_decay), 1.0

    def update(self, weight: Real, grad: Real, state: State, factors: Factors) -> Updated:
        (total,) = state
        step_size, _ = factors
        if self.maximize:
            grad = -grad
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        total = total + grad * grad
        return weight - step_size * grad / (sqrt(total) + self.eps), (total,)


def _common(group: Group) -> tuple[float, float, bool]:
    return float(group["lr"]), float(group["weight_decay"]), bool(group["maximize"])
