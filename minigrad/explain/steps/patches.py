"""Changes to the engine that are undone afterwards, and that cannot break the user's program."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

_MOST_PROBLEMS = 5


class Patches(ExitStack):
    """Everything to undo when watching ends."""

    def __init__(self) -> None:
        super().__init__()
        self.is_active = True
        self.problems: list[str] = []

    def close(self) -> None:
        self.is_active = False
        super().close()

    def guard(self, observe: Callable[..., Any], *args: Any) -> Any:
        """Run one observation. If it fails, the report says so and the program goes on."""
        if not self.is_active:
            return None
        try:
            return observe(*args)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}".splitlines()[0]
            if problem not in self.problems and len(self.problems) < _MOST_PROBLEMS:
                self.problems.append(problem)
            return None

    def around(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        """Have calls of `owner.name(...)` go to `replacement(original, ...)`."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            if self.is_active:
                return replacement(original, *args, **kwargs)
            return original(*args, **kwargs)

        patched._patches = self  # type: ignore[attr-defined]

        def restore() -> None:
            # Watches need not end in the order they began: take off only those that have ended.
            current = getattr(owner, name)
            while not getattr(getattr(current, "_patches", None), "is_active", True):
                current = current.__wrapped__
            setattr(owner, name, current)
            if any(
                getattr(base, name, None) is current for base in getattr(owner, "__bases__", ())
            ):
                delattr(owner, name)  # it was inherited

        setattr(owner, name, patched)
        self.callback(restore)

    @staticmethod
    def original(owner: Any, name: str) -> Any:
        """`owner.name` without the patches of any watch."""
        function = getattr(owner, name)
        while hasattr(function, "_patches"):
            function = function.__wrapped__
        return function

    def after(self, owner: Any, name: str, observe: Callable[[Any], Any]) -> None:
        """Call `observe(instance)` after each call of a method."""

        def call_then_observe(original: Any, instance: Any, /, *args: Any, **kwargs: Any) -> Any:
            result = original(instance, *args, **kwargs)
            self.guard(observe, instance)
            return result

        self.around(owner, name, call_then_observe)
