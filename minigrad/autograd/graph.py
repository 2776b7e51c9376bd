"""The names that torch keeps in `torch.autograd.graph`."""

from typing import Any

from minigrad.autograd.multi_grad import register_multi_grad_hook
from minigrad.autograd.node import Node
from minigrad.autograd.saved import save_on_cpu, saved_tensors_hooks
from minigrad.autograd.writes import increment_version
from minigrad.base.errors import missing

__all__ = [
    "Node",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


def __getattr__(name: str) -> Any:
    raise missing("torch.autograd.graph", name)
