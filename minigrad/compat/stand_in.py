"""Placeholders for the parts of PyTorch that are outside minigrad's scope."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from minigrad.base.errors import unsupported


class StandIn(ModuleType):
    """A module, class or function that minigrad lacks.

    Scripts often import more than they use, so importing it, or anything inside it, works.
    Calling it, or inheriting from it, raises a one-line error that names it.
    `working` holds the few members that do have an answer, such as `is_available`.
    """

    def __init__(self, name: str, /, **working: Any) -> None:
        super().__init__(name, f"{name} is outside minigrad's scope: using it raises an error.")
        self.__path__ = []  # a package, so that `import name.anything` reaches _Finder
        self.__spec__ = ModuleSpec(name, None, is_package=True)
        vars(self).update(working)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # probes by inspect, pickle, copy and the like
            raise AttributeError(name)
        return StandIn(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(self.__name__)

    __mro_entries__ = __getitem__ = __iter__ = __call__

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __repr__(self) -> str:
        return f"<{self.__name__}, which minigrad does not support>"


def stand_ins_for(name: str) -> Callable[[str], StandIn]:
    """The `__getattr__` of a module that minigrad has in part: its other names are stand-ins."""
    return StandIn(name).__getattr__


class _Finder:
    """An import hook that makes `import minigrad.cuda` work without a file of that name.

    It finds a StandIn that a package holds, or that the package's `__getattr__` would make.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parent_name, _, child = name.rpartition(".")
        parent = sys.modules.get(parent_name)
        held = getattr(parent, "__dict__", {}).get(child)
        maker = getattr(getattr(parent, "__getattr__", None), "__self__", None)
        if not (isinstance(held, StandIn) or isinstance(maker, StandIn)):
            return None
        return ModuleSpec(name, self, loader_state=getattr(parent, child))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: Any) -> None:
        sys.modules[blank.__name__] = blank.__spec__.loader_state


sys.meta_path.append(_Finder())
