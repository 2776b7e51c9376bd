"""Convolution layers."""

from collections.abc import Callable
from typing import Any

from minigrad.base.errors import unsupported
from minigrad.nn import functional as F
from minigrad.nn.modules.linear import reset_by_fan_in
from minigrad.nn.modules.module import Module
from minigrad.nn.modules.utils import QuickParameter, Sizes, _ntuple, new_parameter, show
from minigrad.tensors.tensor import Tensor

__all__ = ["Conv1d", "Conv2d"]


class _ConvNd(Module):
    """A convolution over `_axes` spatial axes."""

    _axes: int
    _convolve: Callable[..., Tensor]
    weight = QuickParameter()
    bias = QuickParameter()

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = _ntuple(self._axes, kernel_size)
        self.stride = _ntuple(self._axes, stride)
        self.padding = padding if isinstance(padding, str) else _ntuple(self._axes, padding)
        self.dilation = _ntuple(self._axes, dilation)
        self.transposed = False
        self.output_padding = _ntuple(self._axes, 0)
        self.groups = groups
        self.padding_mode = padding_mode
        self._check_settings()

        shape = (out_channels, in_channels // groups, *self.kernel_size)
        self.weight = new_parameter(*shape, device=device, dtype=dtype)
        self.register_parameter(
            "bias", new_parameter(out_channels, device=device, dtype=dtype, wanted=bias)
        )
        self.reset_parameters()

    def _check_settings(self) -> None:
        if self.groups <= 0:
            raise ValueError(f"groups must be a positive integer, got {self.groups}")
        for name in ("in_channels", "out_channels"):
            if getattr(self, name) % self.groups:
                raise ValueError(
                    f"{name} must be divisible by groups: {show(self, name, 'groups')}"
                )
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"Invalid padding string {self.padding!r}: use 'same' or 'valid'")
        if self.padding == "same" and any(step != 1 for step in self.stride):
            raise ValueError("padding='same' is not supported for strided convolutions")
        if self.padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(
                "padding_mode must be one of 'zeros', 'reflect', 'replicate' and 'circular', "
                f"got {self.padding_mode!r}"
            )
        if self.padding_mode != "zeros":
            raise unsupported(f"padding_mode={self.padding_mode!r}")

    def reset_parameters(self) -> None:
        """Draw the weight and bias uniformly within ±1/sqrt(the size of one filter)."""
        reset_by_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Subclasses call this with a masked or standardized weight."""
        return self._convolve(
            input, weight, bias, self.stride, self.padding, self.dilation, self.groups
        )

    def extra_repr(self) -> str:
        zeros, ones = _ntuple(self._axes, 0), _ntuple(self._axes, 1)
        settings = show(self, "kernel_size", "stride", padding=zeros, dilation=ones, groups=1)
        bias = ", bias=False" if self.bias is None else ""
        return f"{self.in_channels}, {self.out_channels}, {settings}{bias}"


class Conv1d(_ConvNd):
    """Slide filters along an input of shape (N, in_channels, L) or (in_channels, L).

    `weight` has shape (out_channels, in_channels / groups, kernel_size): one filter per row.
    """

    _axes = 1
    _convolve = staticmethod(F.conv1d)


class Conv2d(_ConvNd):
    """Slide filters over an input of shape (N, in_channels, H, W) or (in_channels, H, W).

    `weight` has shape (out_channels, in_channels / groups, *kernel_size): one filter per row.
    """

    _axes = 2
    _convolve = staticmethod(F.conv2d)
