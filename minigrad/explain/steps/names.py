"""What things are called: parameters in their model, and models in the user's code."""

import sys
import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any

from minigrad.explain.steps.engines import ENGINES, Module, Tensor

Keys = tuple[str, ...]

# These hold a model without being part of its names, under this attribute.
_WRAPPERS = {
    "DataParallel": "module",
    "DistributedDataParallel": "module",
    "OptimizedModule": "_orig_mod",
}


@dataclass(frozen=True)
class Hidden:
    """Why `parameters()` misses something: the attribute at `keys` should be an nn.`wrapper`."""

    keys: Keys
    wrapper: str


@dataclass(frozen=True)
class Place:
    """Where a tensor or a module lives."""

    model: str  # the variable that holds the model
    keys: Keys
    root: weakref.ref[Module]
    layer: weakref.ref[Module]  # the module that it is an attribute of
    in_embedding: bool
    hidden: Hidden | None

    @property
    def name(self) -> str:
        """As in `named_parameters`: "layers.0.weight"."""
        return ".".join(self.keys)

    @property
    def code(self) -> str:
        """As one would type it: "model.layers[0].weight"."""
        return expression(self.model, self.keys)


class Models:
    """The modules seen so far, held weakly, and the place of everything in them."""

    def __init__(self, engine: ModuleType) -> None:
        self._nn, self._tensor_class = engine.nn, engine.Tensor
        self._modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
        self._places: dict[int, tuple[weakref.ref, Place]] = {}

    def add(self, module: Module) -> None:
        self._modules[id(module)] = module

    def __contains__(self, module: Module) -> bool:
        return id(module) in self._modules

    def modules(self) -> list[Module]:
        return list(self._modules.values())

    def tensors(self) -> list[Tensor]:
        things = (reference() for reference, _ in self._places.values())
        return [thing for thing in things if isinstance(thing, self._tensor_class)]

    def place_of(self, thing: Tensor | Module) -> Place | None:
        """Its place when the models were last surveyed."""
        reference, place = self._places.get(id(thing), (None, None))
        return place if reference and reference() is thing else None

    def survey(self) -> None:
        """Name everything afresh. Where models overlap, the largest gives the name."""
        modules, variables = [], variable_names()
        for module in self.modules():
            while key := _WRAPPERS.get(type(module).__name__):
                label = f"{variables.get(id(module), 'model')}.{key}"
                if (module := module._modules.get(key)) is not None:
                    variables.setdefault(id(module), label)
            if module is not None:
                modules.append(module)
        children = {id(child) for module in modules for child in module._modules.values()}
        roots = [module for module in modules if id(module) not in children]
        trees = [list(self._walk(root, variables.get(id(root), "model"))) for root in roots]
        self._places = {}
        for tree in sorted(trees, key=len, reverse=True):
            for thing, place in tree:
                self._places.setdefault(id(thing), (weakref.ref(thing), place))
                if isinstance(thing, self._nn.Module):
                    self.add(thing)

    def _walk(self, root: Module, label: str) -> Iterator[tuple[Any, Place]]:
        """Everything in a model: first what the model knows it has, in order, then the rest."""
        seen = set()
        top = weakref.ref(root)
        pending = deque([(root, Place(label, (), top, top, False, None))])
        while pending:
            thing, place = pending.pop()
            if id(thing) in seen:
                continue
            seen.add(id(thing))
            yield thing, place
            if not isinstance(thing, self._nn.Module):
                continue
            layer, is_embedding = weakref.ref(thing), isinstance(thing, self._nn.Embedding)
            for keys, member, wrapper in reversed(list(self._members(thing))):
                hidden = place.hidden or (
                    Hidden(place.keys + keys[:1], wrapper) if wrapper else None
                )
                entry = member, Place(label, place.keys + keys, top, layer, is_embedding, hidden)
                (pending.appendleft if wrapper else pending.append)(entry)

    def _members(self, module: Module) -> Iterator[tuple[Keys, Any, str | None]]:
        """A module's parameters and children, with the wrapper that each unregistered one lacks."""
        for name, member in (*module._parameters.items(), *module._modules.items()):
            if member is not None:
                yield (name,), member, None
        for name, value in vars(module).items():
            if isinstance(value, self._tensor_class) and value.requires_grad and value.is_leaf:
                yield (name,), value, "Parameter"
            elif isinstance(value, list | tuple | dict) and name not in ("_parameters", "_modules"):
                container = "Dict" if isinstance(value, dict) else "List"
                for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                    if isinstance(item, self._nn.Module):
                        yield (name, str(key)), item, f"Module{container}"
                    elif isinstance(item, self._nn.Parameter):
                        yield (name, str(key)), item, f"Parameter{container}"


def expression(variable: str, keys: Keys) -> str:
    return variable + "".join(
        f".{key}" if key.isidentifier() else f"[{key if key.isdigit() else repr(key)}]"
        for key in keys
    )


def variable_names() -> dict[int, str]:
    """The user's name for each object that their running code has a variable for, by its id.

    A caller's name wins over that of the function it calls.
    """
    names: dict[int, str] = {}
    frame: FrameType | None = sys._getframe()
    while frame:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ENGINES:
            variables = dict(frame.f_locals)
            attributes = getattr(variables.pop("self", None), "__dict__", {})
            names |= {id(value): f"self.{name}" for name, value in attributes.items()}
            for name, value in reversed(variables.items()):
                if name.isidentifier() and not name.startswith("_"):
                    names[id(value)] = name
        frame = frame.f_back
    return names
