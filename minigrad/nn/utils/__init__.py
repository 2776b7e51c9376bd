"""Gradient clipping, and parameters as one vector."""

from typing import TYPE_CHECKING, NoReturn

from minigrad.base.errors import missing
from minigrad.compat.stand_in import StandIn
from minigrad.nn.utils import clip_grad, convert_parameters
from minigrad.nn.utils.clip_grad import *  # noqa: F403
from minigrad.nn.utils.convert_parameters import *  # noqa: F403

if not TYPE_CHECKING:  # a type checker cannot read this, and follows the imports instead
    __all__ = clip_grad.__all__ + convert_parameters.__all__

# Scripts often import these without using them.
parametrizations = StandIn("torch.nn.utils.parametrizations")
parametrize = StandIn("torch.nn.utils.parametrize")
prune = StandIn("torch.nn.utils.prune")
rnn = StandIn("torch.nn.utils.rnn")
spectral_norm = StandIn("torch.nn.utils.spectral_norm")
weight_norm = StandIn("torch.nn.utils.weight_norm")


def __getattr__(name: str) -> NoReturn:
    raise missing("torch.nn.utils", name)
