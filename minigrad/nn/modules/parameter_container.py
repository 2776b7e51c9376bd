"""Modules that hold parameters. Tensors put in become Parameters; other objects stay as given."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any, NoReturn, Self, SupportsIndex

from minigrad.nn.modules.collection_checks import as_iterable, as_pairs, position
from minigrad.nn.modules.module import Module
from minigrad.nn.parameter import Parameter
from minigrad.tensors.tensor import Tensor


class _ParameterContainer(Module):
    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"{type(self).__name__} should not be called: index it instead")

    def _store(self, name: str, value: Any) -> None:
        is_plain_tensor = isinstance(value, Tensor) and not isinstance(value, Parameter)
        setattr(self, name, Parameter(value) if is_plain_tensor else value)


class ParameterList(_ParameterContainer):
    """A list whose parameters are registered, under the names "0", "1" and so on."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __getitem__(self, idx: SupportsIndex | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self)[idx])
        return getattr(self, str(position(idx, self._size)))

    def __setitem__(self, idx: SupportsIndex, param: Any) -> None:
        self._store(str(position(idx, self._size)), param)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(self._size))

    def __iadd__(self, parameters: Iterable[Any]) -> Self:
        return self.extend(parameters)

    def append(self, value: Any) -> Self:
        """Add a parameter at the end."""
        self._store(str(self._size), value)
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add several parameters at the end."""
        for value in as_iterable(values, self, "extend"):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return "\n".join(_line(i, value, named_by_dtype=True) for i, value in enumerate(self))


class ParameterDict(_ParameterContainer):
    """A dict whose parameters are registered under their keys.

    As in torch, the keys of a plain dict are taken in sorted order; an OrderedDict or a list of
    pairs keeps its own.
    """

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"a ParameterDict key must be a string, not {type(key).__name__}")
        self._store(key, value)
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: Any) -> Any:
        merged = other.copy()
        merged.update(self)
        return merged

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """The parameters."""
        return (self[key] for key in self._keys)

    def items(self) -> Iterator[tuple[str, Any]]:
        """The (name, parameter) pairs."""
        return ((key, self[key]) for key in self._keys)

    def get(self, key: str, default: Any = None) -> Any:
        """The parameter under `key`, or else `default`."""
        return self[key] if key in self else default  # noqa: SIM401 (this is `get`)

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The parameter under `key`, after storing `default` there if there was none."""
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        """Remove and return a parameter."""
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        """Remove and return the last (name, parameter) pair."""
        key, _ = self._keys.copy().popitem()
        return key, self.pop(key)

    def clear(self) -> None:
        """Remove every parameter."""
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        """A new container of the same parameters."""
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """A new container with `default` under each key."""
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: Any) -> None:
        """Add or replace parameters from a mapping, or from (name, parameter) pairs."""
        pairs = as_pairs(parameters, self)
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            pairs.sort(key=lambda pair: pair[0])
        for key, value in pairs:
            self[key] = value

    def extra_repr(self) -> str:
        return "\n".join(_line(key, value, named_by_dtype=False) for key, value in self.items())


def _line(key: object, value: Any, named_by_dtype: bool) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    kind = value.dtype if named_by_dtype else value.type()
    return f"  ({key}): Parameter containing: [{kind} of size {'x'.join(map(str, value.shape))}]"
