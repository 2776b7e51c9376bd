"""The switches that decide whether operations are recorded. Each thread has its own."""

import copy
import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from minigrad.base.errors import warn

F = TypeVar("F", bound=Callable[..., Any])


class _State(threading.local):
    def __init__(self) -> None:
        self.grad_enabled = True
        self.inference = False
        self.anomaly = False
        self.check_nan = True
        self.saved_hooks: tuple[Callable[..., Any], Callable[..., Any]] | None = None
        self.reached: Any = None  # during a backward pass, the nodes that it sends gradients to
        self.tracer: Any = None  # see hooks.Tracer


state = _State()


class Mode:
    """Sets some fields of `state` for a `with` block, or for the calls of a decorated function."""

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._outer: tuple[dict[str, Any], ...] = ()  # a stack, since one object may be nested

    def __enter__(self) -> None:
        current = state.__dict__
        self._outer += (current.copy(),)
        current.update(self._settings)

    def __exit__(self, *exception: object) -> None:
        outer, self._outer = self._outer[-1], self._outer[:-1]
        current = state.__dict__
        for name in self._settings:
            current[name] = outer[name]

    def __call__(self, function: F) -> F:
        def call(*args: Any, **kwargs: Any) -> Any:
            with copy.copy(self):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The mode holds while the body runs, and not while it waits at a `yield`.
            body = function(*args, **kwargs)
            resume, value = body.send, None
            while True:
                try:
                    with copy.copy(self):
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = body.send, (yield item)
                except BaseException as error:
                    resume, value = body.throw, error

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(F, functools.wraps(function)(wrapper))


class _BareMode(Mode):
    """A mode that also decorates without parentheses, as in `@no_grad`."""

    def __new__(cls, mode: Any = None) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class _ImmediateMode(Mode):
    """A mode that also works as a plain call, as in `set_grad_enabled(False)`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.__exit__()  # decorating a function must not switch the mode by itself
        return super().__call__(function)


class no_grad(_BareMode):
    """Record nothing: results have no `grad_fn`, and leaves may be changed in place."""

    def __init__(self) -> None:
        super().__init__(grad_enabled=False)


class enable_grad(_BareMode):
    """Record operations again, inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(grad_enabled=True)


class inference_mode(_BareMode):
    """Like `no_grad`, but tensors made inside can never be saved for a backward pass."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(grad_enabled=not mode, inference=bool(mode))


class set_grad_enabled(_ImmediateMode):
    """Switch recording on or off: from now on, for a `with` block, or as a decorator."""

    def __init__(self, mode: bool) -> None:
        super().__init__(grad_enabled=bool(mode))


class detect_anomaly(Mode):
    """Raise at the first node whose backward gives NaN, and show where that node was made."""

    def __init__(self, check_nan: bool = True) -> None:
        super().__init__(anomaly=True, check_nan=check_nan)
        warn("Anomaly Detection has been enabled. It is slow, so use it only to debug.")


class set_detect_anomaly(_ImmediateMode):
    """Switch `detect_anomaly` on or off, from now on or for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        super().__init__(anomaly=bool(mode), check_nan=check_nan)


def is_grad_enabled() -> bool:
    """Whether this thread records operations now."""
    return state.grad_enabled


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return state.inference


def is_anomaly_enabled() -> bool:
    """Whether this thread is inside `detect_anomaly`."""
    return state.anomaly
