"""The update rules. Each is written once, as arithmetic on one element.

The same lines are compiled into the Numba kernels, and run as they stand on NumPy arrays and on
torch tensors. A rule is a tuple of options, read from a parameter group at every step, with:

    slots()         the keys of its three state tensors in `optimizer.state`; None where unused
    factors(taken)  a step size and a correction, for an element that has taken so many steps
    update(...)     the new weight and state of an element

Only `factors` knows the step count, which is why every element can have a count of its own.
It runs in float64, and `update` in the parameter's precision. So differences such as `1 - beta2`
are taken beforehand: 1 - float32(0.999) is already wrong in its fifth digit.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from minigrad.updates.arithmetic import Values, maximum, sqrt, where

Group = Mapping[str, Any]
Slots = tuple[str | None, str | None, str | None]
State = tuple[Values, Values, Values]
Factors = tuple[Values, Values]
Updated = tuple[Values, State]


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

    def slots(self) -> Slots:
        return "momentum_buffer" if self.momentum else None, None, None

    def factors(self, taken: Values) -> Factors:
        return self.lr, 1.0 * (taken == 0)

    def update(self, weight: Values, grad: Values, state: State, factors: Factors) -> Updated:
        velocity, _, _ = state
        step_size, is_first = factors
        if self.maximize:
            grad = -grad
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        if self.momentum:
            velocity = where(is_first > 0, grad, self.momentum * velocity + self.undamped * grad)
            grad = grad + self.momentum * velocity if self.nesterov else velocity
        return weight - step_size * grad, (velocity, _, _)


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
    shrink: float
    amsgrad: bool
    decoupled: bool
    decays: bool  # a flag, so that a kernel without decay has no test for it

    @classmethod
    def from_group(cls, group: Group) -> "Adam":
        lr, weight_decay, maximize = _common(group)
        beta1, beta2 = map(float, group["betas"])
        return cls(
            lr, weight_decay, maximize, beta1, beta2, 1 - beta1, 1 - beta2, float(group["eps"]),
            1 - lr * weight_decay, bool(group["amsgrad"]), bool(group["decoupled_weight_decay"]),
            weight_decay != 0,
        )  # fmt: skip

    def slots(self) -> Slots:
        return "exp_avg", "exp_avg_sq", "max_exp_avg_sq" if self.amsgrad else None

    def factors(self, taken: Values) -> Factors:
        # Both averages start at zero, so they are too small at first. This is bias correction.
        step = taken + 1.0
        return self.lr / (1 - self.beta1**step), 1 / (1 - self.beta2**step) ** 0.5

    def update(self, weight: Values, grad: Values, state: State, factors: Factors) -> Updated:
        mean, square, peak = state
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

    def slots(self) -> Slots:
        velocity = "momentum_buffer" if self.momentum else None
        return "square_avg", velocity, "grad_avg" if self.centered else None

    def factors(self, taken: Values) -> Factors:
        return self.lr, 1.0

    def update(self, weight: Values, grad: Values, state: State, factors: Factors) -> Updated:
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

    @classmethod
    def from_group(cls, group: Group) -> "Adagrad":
        return cls(*_common(group), float(group["lr_decay"]), float(group["eps"]))

    def slots(self) -> Slots:
        return "sum", None, None

    def factors(self, taken: Values) -> Factors:
        return self.lr / (1 + taken * self.lr_decay), 1.0

    def update(self, weight: Values, grad: Values, state: State, factors: Factors) -> Updated:
        total, _, _ = state
        step_size, _ = factors
        if self.maximize:
            grad = -grad
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        total = total + grad * grad
        return weight - step_size * grad / (sqrt(total) + self.eps), (total, _, _)


Rule = SGD | Adam | RMSprop | Adagrad


def flags(rule: Rule) -> tuple[bool, ...]:
    """The options that are on or off, and which slots are in use. A kernel is made for each set."""
    return (*(option for option in rule if isinstance(option, bool)), *map(bool, rule.slots()))


def _common(group: Group) -> tuple[float, float, bool]:
    return float(group["lr"]), float(group["weight_decay"]), bool(group["maximize"])
