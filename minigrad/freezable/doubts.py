"""Reasons not to promise "exact" for an optimizer that we do not know, whatever a trial says.

A trial is short. A list of slow weights, or a table of options by `id`, may not be used until step
1,000. But we can see from the start that it is there.
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from numbers import Number
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.freezable.nesting import Nest, State, is_library_code, step_hook_tables
from minigrad.freezable.proxies import is_piece

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Optimizer, Tensor

# Attributes that lead back to the real optimizer, or that GradScaler lends it for a step.
NOT_ITS_OWN = {"step", "_freezer", "_inner_step", "grad_scale", "found_inf"}
_GRADIENT_HOOKS = "backward", "post_accumulate_grad"
_DEPTH, _WIDTH = 5, 50  # how far we follow references, and how many items of a container we try


def about_optimizer(backend: Backend, nest: Nest) -> str | None:
    """A reason that holds for all its parameters. This is quick enough to ask at every step."""
    if keeps_state_elsewhere(backend, nest):
        return "it keeps state outside `state`"
    hooks = [hook for table in step_hook_tables(nest.members[1:]) for hook in table.values()]
    if any(not str(getattr(hook, "__module__", "")).startswith("minigrad.") for hook in hooks):
        return "an optimizer inside it has step hooks"  # they would run in the middle of our step
    if any(hasattr(each, name) for each in nest.members for name in ("eval", "first_step")):
        return "it also writes outside its step"
    return None


def about_state(backend: Backend, state: State, param: Tensor, is_known: bool) -> str | None:
    """A reason in the state of one parameter."""
    # Factors, or a history, belong neither to single elements nor to all of them.
    if not all(is_piece(backend, x, param) or is_scalar(backend, x) for x in state.values()):
        return "its state cannot be split by element"
    if not is_known and is_packed(backend, state):
        return "its state is quantized or sparse"
    return None


def is_packed(backend: Backend, state: State) -> bool:
    """Whether some state is quantized or sparse, so that we cannot write to one element of it."""
    tensors = [value for value in state.values() if isinstance(value, backend.tensor_type)]
    return not all(map(backend.is_plain, tensors))


def is_scalar(backend: Backend, value: object) -> bool:
    if isinstance(value, backend.tensor_type):
        return value.numel() == 1
    if isinstance(value, list | tuple):
        return all(is_scalar(backend, item) for item in value)
    return value is None or isinstance(value, Number | str | np.generic)


def comparable(scalars: object) -> object:
    """Something that is equal for equal scalars, to the last bit. They may be in lists or dicts."""
    if isinstance(scalars, dict):
        return frozenset((key, comparable(value)) for key, value in scalars.items())
    if isinstance(scalars, list | tuple):
        return tuple(map(comparable, scalars))
    return repr(scalars.tolist() if hasattr(scalars, "tolist") else scalars)


def keeps_state_elsewhere(backend: Backend, nest: Nest) -> bool:
    """Whether it has tensors, or a list or table of anything, besides its parameters' state."""
    usual = [*nest.members, *nest.tables, *(member.param_groups for member in nest.members)]
    kept: list[object] = []
    for member in nest.members:
        for name, value in vars(member).items():
            if name in NOT_ITS_OWN or is_hook_table(name) or any(value is each for each in usual):
                continue
            if name != "defaults" and isinstance(value, list | set | Mapping) and value:
                return True
            kept.append(value)
        for group in member.param_groups:
            kept += [value for key, value in group.items() if key != "params"]
    for table in nest.tables:
        keys = [key for key in table if not isinstance(key, backend.tensor_type)]
        kept += [table[key] for key in keys]
    return _reaches_tensors(backend, kept, _DEPTH)


def code_reaches_outside(backend: Backend, nest: Nest) -> bool:
    """Whether its code uses `id`, or tensors that it finds in a global, a closure or its class."""
    classes = {cls for member in nest.members for cls in type(member).__mro__}
    members = [value for cls in classes for name, value in vars(cls).items() if name != "_backend"]
    return _reaches_tensors(backend, members, _DEPTH)


def updates_during_backward(optimizer: Optimizer, param: Tensor) -> bool:
    """Whether `param` has a gradient hook that was written in the optimizer's class, as in LOMO."""
    tables = [getattr(param, f"_{kind}_hooks", None) for kind in _GRADIENT_HOOKS]
    hooks = [getattr(hook, "func", hook) for table in tables if table for hook in table.values()]
    prefixes = tuple(f"{cls.__qualname__}." for cls in type(optimizer).__mro__)
    return any(getattr(hook, "__qualname__", "").startswith(prefixes) for hook in hooks)


def is_hook_table(name: str) -> bool:
    return name.startswith("_optimizer_") and name.endswith("_hooks")


def _reaches_tensors(backend: Backend, values: list[Any], depth: int) -> bool:
    """Follow references, one level at a time. A model or an optimizer counts, and so does `id`."""
    further: dict[int, object] = {}
    for value in values:
        if isinstance(value, backend.tensor_type | np.ndarray):
            if math.prod(value.shape) > 1 or getattr(value, "requires_grad", False):
                return True
        elif value is id or isinstance(value, backend.optimizer_type):
            return True
        elif not isinstance(value, Number | str | bytes | type | ModuleType):
            if hasattr(type(value), "named_parameters"):
                return True
            further.update((id(each), each) for each in _references(value))
    return bool(further and depth) and _reaches_tensors(backend, [*further.values()], depth - 1)


def _references(value: Any) -> Iterable[object]:
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if inspect.ismethod(value):
        return [value.__self__, value.__func__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if inspect.isfunction(value):
        return _used_by(inspect.unwrap(value))
    if isinstance(value, Mapping):
        return [*islice(value, _WIDTH), *islice(value.values(), _WIDTH)]
    if isinstance(value, Collection):
        return islice(value, _WIDTH)
    return getattr(value, "__dict__", {}).values()


def _used_by(function: Any) -> list[object]:
    """What a function finds in its closure and its globals. The libraries' own code is trusted."""
    if not inspect.isfunction(function) or is_library_code(function.__globals__.get("__name__")):
        return []
    known = {"id": id} | function.__globals__
    found = [known[name] for name in _names(function.__code__) if name in known]
    return [*found, *inspect.getclosurevars(function).nonlocals.values()]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a comprehension or an inner function
            yield from _names(constant)
