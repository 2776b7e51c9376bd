"""Argument checks that the module and parameter containers share."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

from minigrad.tensors.tensor import Tensor


def position(index: SupportsIndex, length: int) -> int:
    """An index, which may count from the end, as a position from the start."""
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for {length} items")
    return index % length


def as_iterable(items: Any, container: object, method: str) -> Iterable[Any]:
    """Refuse a lone module or tensor where several were expected."""
    if not isinstance(items, Iterable) or isinstance(items, Tensor):
        raise TypeError(
            f"{type(container).__name__}.{method} should be called with an iterable, "
            f"but got {type(items).__name__}"
        )
    return items


def as_pairs(items: Any, container: object) -> list[tuple[str, Any]]:
    """The (key, value) pairs of anything that `dict.update` would take."""
    if hasattr(items, "items"):
        return list(items.items())
    return list(dict(as_iterable(items, container, "update")).items())
