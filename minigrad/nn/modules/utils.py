"""Small helpers for writing layers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from minigrad.nn.parameter import Parameter
from minigrad.tensors.creation import empty

if TYPE_CHECKING:
    from minigrad.nn.modules.module import Module

__all__ = ["consume_prefix_in_state_dict_if_present"]

Sizes = int | Iterable[int]  # one size for every axis, or one for each


def _ntuple(count: int, sizes: Sizes) -> tuple[int, ...]:
    return tuple(sizes) if isinstance(sizes, Iterable) else (sizes,) * count


_single = partial(_ntuple, 1)
_pair = partial(_ntuple, 2)
_triple = partial(_ntuple, 3)
_quadruple = partial(_ntuple, 4)


def new_parameter(*shape: int, device: Any, dtype: Any, wanted: bool = True) -> Parameter | None:
    """A parameter for `reset_parameters` to fill, or None if the layer goes without it."""
    return Parameter(empty(shape, device=device, dtype=dtype)) if wanted else None


def show(module: Module, *names: str, **defaults: Any) -> str:
    """Settings for `extra_repr`: all of `names`, then those that differ from their `defaults`."""
    changed = [name for name, default in defaults.items() if getattr(module, name) != default]
    return ", ".join(f"{name}={getattr(module, name)}" for name in [*names, *changed])


class QuickLookup:
    """Put `weight = QuickLookup()` in a layer's class to make `self.weight` a fast lookup.

    It changes no behaviour. Without it, Python first fails to find the attribute and builds an
    AttributeError before it tries `Module.__getattr__`, which costs as much as a small operation.
    """

    def __init__(self, registry: str = "_parameters") -> None:
        self.registry = registry

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, module: Any, owner: type | None = None) -> Any:
        if module is None:
            return self
        try:
            return module.__dict__[self.registry][self.name]
        except KeyError:
            raise AttributeError(self.name) from None  # on to Module.__getattr__


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Strip `prefix` from the keys in place, such as the "module." that DataParallel adds."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    for path in [path for path in metadata if path and f"{path}.".startswith(prefix)]:
        metadata[path[len(prefix) :]] = metadata.pop(path)
