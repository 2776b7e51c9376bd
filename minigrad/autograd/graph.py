"""The names that torch keeps in `torch.autograd.graph`."""

from minigrad.autograd.node import Node
from minigrad.autograd.saved import saved_tensors_hooks
from minigrad.autograd.writes import increment_version

__all__ = ["Node", "increment_version", "saved_tensors_hooks"]
