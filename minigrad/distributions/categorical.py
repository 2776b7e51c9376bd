"""A choice of one among several classes."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from minigrad.autograd.grad_mode import enable_grad
from minigrad.base.dtypes import finfo
from minigrad.base.size import Size
from minigrad.base.summation import add_up
from minigrad.distributions.distribution import REAL, Constraint, Distribution
from minigrad.ops.shape import broadcast_tensors
from minigrad.tensors.creation import arange
from minigrad.tensors.random import multinomial
from minigrad.tensors.tensor import Tensor


def _is_simplex(p: Any) -> Any:
    return (p >= 0).all(-1) & (abs(add_up(p, (p.ndim - 1,)) - 1) < 1e-6)


class Categorical(Distribution):
    """Draws an index along the last axis of `probs`, or of `logits`, their logarithms.

    Neither has to be normalized. The one not given is worked out when it is first used.
    """

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "probs": Constraint("Simplex()", _is_simplex),
        "logits": Constraint("IndependentConstraint(Real(), 1)", REAL.check),
    }
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        given = probs if logits is None else logits
        if given is None or not (probs is None or logits is None):
            raise ValueError("Either `probs` or `logits` must be specified, but not both.")
        if given.dim() < 1:
            name = "probs" if logits is None else "logits"
            raise ValueError(f"`{name}` parameter must be at least one-dimensional.")
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
        else:
            self.logits = given - given.logsumexp(-1, keepdim=True)
        self._num_events = given.shape[-1]
        super().__init__(given.shape[:-1], validate_args=validate_args)

    # Both are kept for later, so they need their graph even if the first use is under no_grad.
    @cached_property
    @enable_grad()
    def probs(self) -> Tensor:
        return self.logits.softmax(-1)

    @cached_property
    @enable_grad()
    def logits(self) -> Tensor:
        eps = finfo(self.probs.dtype).eps
        return self.probs.clamp(eps, 1 - eps).log()

    param_shape = property(lambda self: Size((*self.batch_shape, self._num_events)))
    mode = property(lambda self: self.probs.argmax(-1))
    # Classes are labels, not amounts, so they have no mean.
    mean = property(lambda self: self.probs.new_full(self.batch_shape, math.nan))
    variance = stddev = mean

    @property
    def support(self) -> Constraint:
        last = self._num_events - 1
        name = f"IntegerInterval(lower_bound=0, upper_bound={last})"
        return Constraint(name, lambda x: (x % 1 == 0) & (x >= 0) & (x <= last))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = self.probs.detach().reshape(-1, self._num_events)
        draws = multinomial(rows, math.prod(sample_shape), replacement=True)
        return draws.T.reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the probability of the classes in `value`."""
        self._validate_sample(value)
        index, logits = value.long().unsqueeze(-1), self.logits
        if value.shape != self.batch_shape:
            index, logits = broadcast_tensors(index, logits)
            index = index[..., :1]
        return logits.gather(-1, index).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=finfo(self.logits.dtype).min)  # 0 * -inf would be NaN
        return -(finite * self.probs).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every class, along a new first axis."""
        classes = arange(self._num_events).view(-1, *[1] * len(self.batch_shape))
        return classes.expand(-1, *self.batch_shape) if expand else classes

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distribution, broadcast to a larger batch."""
        new = copy.copy(self)
        new.batch_shape = Size(batch_shape)
        for name, value in self._parameters().items():
            setattr(new, name, value.expand(new.param_shape))
        return new
