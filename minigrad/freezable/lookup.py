"""Find the parameter that a tensor is, or is a view of, without trying every parameter."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minigrad.freezable import sharding
from minigrad.freezable.selection import contains, reach

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Group, Tensor


class ParameterIndex:
    """An optimizer's parameters, by identity and by address.

    Parameters are added, cast and moved behind our back. So every answer is checked, and the index
    is rebuilt when it has none.
    """

    def __init__(self, optimizer: Callable[[], Any], backend: Backend) -> None:
        self.optimizer, self.backend = optimizer, backend  # the first is a weak reference
        self.places: dict[Tensor, tuple[int, int]] = {}  # the number of its group, and its own
        self.starts: list[tuple[int, int]] = []  # where each block of memory begins, in order
        self.blocks: list[list[Tensor]] = []  # the parameters in it: one, unless they overlap
        self.pointers: list[int] = []  # where they were when `have_moved` last looked
        self.shared: set[Tensor] = set()  # those that overlapped another then

    def find(self, target: Tensor) -> Tensor | None:
        """The parameter that `target` is, or is a view of. An empty view has none."""
        if not isinstance(target, self.backend.tensor_type):
            raise TypeError(
                f"Expected a parameter or a view of one, but got {type(target).__name__}. "
                "For a whole module, make one call for each of its parameters()."
            )
        if self._is_listed(target):
            return target
        if target.numel() == 0:
            return None
        owners = self._owners(target)
        if not owners or (target.is_leaf and target.requires_grad and target._base is None):
            self._rebuild()
            owners = [target] if target in self.places else self._owners(target)
        if len(owners) > 1:
            owners = [owner for owner in owners if owner is target._base]
            if not owners:
                raise ValueError(
                    "Several of this optimizer's parameters share the memory of this view. Say "
                    "which you mean: pass the parameter and an index, as in "
                    "freeze(weight, slice(0, 2))."
                )
        if not owners:
            raise ValueError(
                f"This tensor of shape {list(target.shape)} is neither a parameter of this "
                "optimizer nor a view of one. Indexing with a list or a mask, as in "
                "weight[[1, 2]], makes a copy: pass the index as a separate argument, as in "
                "freeze(weight, [1, 2]). Otherwise, check that the optimizer was given this "
                "parameter. (In distributed training, a slice of a sharded parameter is a copy "
                "too: write freeze(weight, slice(0, 2)).)"
            )
        return owners[0]

    def group_number(self, param: Tensor) -> int | None:
        if not self._is_listed(param):
            self._rebuild()
        return self.places[param][0] if param in self.places else None

    def group_of(self, param: Tensor) -> Group:
        return self.optimizer().param_groups[self.group_number(param) or 0]

    def have_moved(self, params: list[Tensor]) -> bool:
        """Whether any parameter has new memory since the last call. Then `shared` is updated."""
        pointers = self.backend.pointers(params)
        if pointers == self.pointers:
            return False
        self._rebuild()
        self.shared = {param for block in self.blocks if len(block) > 1 for param in block}
        self.pointers = pointers
        return True

    def _is_listed(self, param: Tensor) -> bool:
        try:
            group, position = self.places[param]
            return self.optimizer().param_groups[group]["params"][position] is param
        except LookupError:
            return False

    def _owners(self, view: Tensor) -> list[Tensor]:
        if sharding.is_sharded(view):
            return []
        block = bisect_right(self.starts, self.backend.address(view)) - 1
        near = self.blocks[block] if block >= 0 else []
        listed = [param for param in near if self._is_listed(param)]
        return [param for param in listed if contains(self.backend, param, view)]

    def _rebuild(self) -> None:
        self.places = {
            param: (number, position)
            for number, group in enumerate(self.optimizer().param_groups)
            for position, param in enumerate(group["params"])
        }
        whole = [param for param in self.places if not sharding.is_sharded(param)]
        whole = [param for param in whole if param.data.numel()]  # a lazy layer's is empty
        extents = {param: self._extent(param) for param in whole}
        self.starts, self.blocks, end = [], [], (-1, -1)
        for param in sorted(extents, key=extents.__getitem__):
            first, last = extents[param]
            if first > end:
                self.starts.append(first)
                self.blocks.append([])
            self.blocks[-1].append(param)
            end = max(end, last)

    def _extent(self, tensor: Tensor) -> list[tuple[int, int]]:
        """The addresses of the first and the last element in memory."""
        memory, start = self.backend.address(tensor)
        return [(memory, start + offset * tensor.element_size()) for offset in reach(tensor)]
