"""Layers, losses and the `Module` class that models are built from."""

from minigrad.compat.stand_in import StandIn
from minigrad.nn import functional, init, modules, utils
from minigrad.nn.modules import *  # noqa: F403 (every layer, as listed there)
from minigrad.nn.modules.placeholders import placeholder
from minigrad.nn.parameter import Buffer, Parameter

__all__ = ["Buffer", "Parameter", "functional", "init", "modules", "utils"]
__all__ += modules.__all__

# Scripts often import these without using them.
attention = StandIn("torch.nn.attention")
parallel = StandIn("torch.nn.parallel")

__getattr__ = placeholder
