"""The names that torch keeps in `torch.autograd.graph`."""

from typing import Any

from minigrad.autograd.node import Node
from minigrad.autograd.saved import saved_tensors_hooks
from minigrad.autograd.writes import increment_version
from minigrad.base.errors import missing

__all__ = ["Node", "increment_version", "saved_tensors_hooks"]


def __getattr__(name: str) -> Any:
    raise missing("torch.autograd.graph", name)
