"""What distributions share: their shapes, and the checks of their arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from minigrad.autograd.grad_mode import no_grad
from minigrad.autograd.op import QUIET
from minigrad.base.errors import unsupported
from minigrad.base.size import Size
from minigrad.tensors.tensor import Tensor


@dataclass(frozen=True, repr=False)
class Constraint:
    """A set of allowed values, under torch's name for it."""

    name: str
    check: Callable[[Any], Any]  # it takes a tensor or an array

    def __repr__(self) -> str:
        return self.name

    def holds_for(self, value: Tensor) -> bool:
        """Whether all of `value` is allowed. Checking its array is fast, and records no nodes."""
        return bool(QUIET.copy().run(self.check, value._array).all())


REAL = Constraint("Real()", lambda x: x == x)  # only NaN differs from itself


class Distribution:
    """A batch of distributions. A sample has shape `sample_shape + batch_shape + event_shape`.

    Parameters, and the values given to `log_prob`, are checked unless `validate_args=False`.
    """

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {}
    has_rsample = False
    has_enumerate_support = False
    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if not self._validate_args:
            return
        for name, value in self._parameters().items():
            if not self.arg_constraints[name].holds_for(value):
                raise ValueError(
                    f"Expected parameter {name} ({_describe(value)}) of distribution {self} to "
                    f"satisfy the constraint {self.arg_constraints[name]}, but found invalid "
                    f"values:\n{value}"
                )

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Switch the checks on or off for every distribution that does not say."""
        Distribution._validate_args = bool(value)

    @property
    def support(self) -> Constraint:
        """The values that a sample can have."""
        return REAL

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample that is cut off from the graph."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample through which gradients flow to the parameters."""
        raise NotImplementedError(f"{type(self).__name__} has no rsample: use sample and log_prob")

    def entropy(self) -> Tensor:
        """The mean of `-log_prob` over all samples."""
        raise unsupported(f"{type(self).__name__}.entropy")

    def perplexity(self) -> Tensor:
        """`exp(entropy)`."""
        return self.entropy().exp()

    def _parameters(self) -> dict[str, Tensor]:
        return {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        if not self._validate_args:
            return
        if not isinstance(value, Tensor):
            raise ValueError(f"The value argument to log_prob must be a Tensor, not {value!r}")
        shape = self._extended_shape()
        if any(a != b and 1 not in (a, b) for a, b in zip(value.shape[::-1], shape[::-1])):
            raise ValueError(
                f"Value is not broadcastable with batch_shape+event_shape: {value.shape} vs {shape}"
            )
        if not self.support.holds_for(value):
            raise ValueError(
                f"Expected value argument ({_describe(value)}) to be within the support "
                f"({self.support}) of the distribution {self}, but found invalid values:\n{value}"
            )

    def __repr__(self) -> str:
        shown = (f"{k}: {x if x.numel() == 1 else x.shape}" for k, x in self._parameters().items())
        return f"{type(self).__name__}({', '.join(shown)})"


def _describe(value: Tensor) -> str:
    return f"{type(value).__name__} of shape {tuple(value.shape)}"
