"""The fully connected layer, and the layer that does nothing."""

import math
from typing import Any

from minigrad.nn import functional as F
from minigrad.nn import init
from minigrad.nn.modules.module import Module
from minigrad.nn.modules.utils import QuickLookup, new_parameter, show
from minigrad.tensors.tensor import Tensor

__all__ = ["Identity", "Linear"]


class Identity(Module):
    """Return the input. It accepts any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Module):
    """`input @ weight.T + bias`, on the last dimension.

    `weight` has shape (out_features, in_features): each row is one output neuron.
    """

    weight = QuickLookup()
    bias = QuickLookup()

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.weight = new_parameter(out_features, in_features, device=device, dtype=dtype)
        self.register_parameter(
            "bias", new_parameter(out_features, device=device, dtype=dtype, wanted=bias)
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and bias uniformly within ±1/sqrt(in_features)."""
        reset_by_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{show(self, 'in_features', 'out_features')}, bias={self.bias is not None}"


def reset_by_fan_in(weight: Tensor, bias: Tensor | None) -> None:
    """Draw both uniformly within ±1/sqrt(fan_in), the number of inputs to one output."""
    init.kaiming_uniform_(weight, a=math.sqrt(5))  # this slope makes Kaiming's bound that one
    if bias is not None:
        fan_in = math.prod(weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0.0
        init.uniform_(bias, -bound, bound)
