"""Data loading, checkpointing, and the handle that removes a hook."""

from typing import NoReturn

from minigrad.base.errors import missing
from minigrad.compat.stand_in import StandIn
from minigrad.utils import checkpoint, data, hooks

__all__ = ["checkpoint", "data", "hooks"]

# Scripts often import these without using them.
benchmark = StandIn("torch.utils.benchmark")
model_zoo = StandIn("torch.utils.model_zoo")
tensorboard = StandIn("torch.utils.tensorboard")


def __getattr__(name: str) -> NoReturn:
    raise missing("torch.utils", name)
