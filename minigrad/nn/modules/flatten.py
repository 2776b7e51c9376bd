"""Layers that only change the shape."""

from collections.abc import Sequence

from minigrad.nn.modules.module import Module
from minigrad.nn.modules.utils import show
from minigrad.tensors.tensor import Tensor

__all__ = ["Flatten", "Unflatten"]


class Flatten(Module):
    """Merge the dimensions from `start_dim` to `end_dim`: by default, all but the batch."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return show(self, "start_dim", "end_dim")


class Unflatten(Module):
    """Split dimension `dim` into several, of sizes `unflattened_size`."""

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        is_sequence = isinstance(unflattened_size, tuple | list)
        if not (is_sequence and all(isinstance(size, int) for size in unflattened_size)):
            raise TypeError(f"unflattened_size must be a tuple of ints, got {unflattened_size!r}")
        self.dim = dim
        self.unflattened_size = unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)

    def extra_repr(self) -> str:
        return show(self, "dim", "unflattened_size")
