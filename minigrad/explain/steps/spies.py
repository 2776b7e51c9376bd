"""See which gradients the user's hooks turn to zero.

That is what tells a mask from a dead ReLU, and from a hook that only logs or scales.
"""

import copy
import functools
import sys
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from minigrad.explain.graph.source import identify
from minigrad.explain.steps import kernels
from minigrad.explain.steps.engines import (
    ENGINES,
    Module,
    Tensor,
    flat,
    is_torch,
    negligible,
    numbers,
)
from minigrad.explain.steps.patches import Patches
from minigrad.explain.steps.shadows import Shadows, is_due

# Told the leaf that the hook is on (or None), what it zeroed, all the zeros, and who did it.
Listener = Callable[[Tensor | None, np.ndarray, np.ndarray, str], None]

_MODULE_HOOKS = "backward_hook", "full_backward_hook", "full_backward_pre_hook"
_HOOK_TABLES = "_backward_hooks", "_backward_pre_hooks"
_GLOBAL_TABLES = "_global_backward_hooks", "_global_backward_pre_hooks"
_PARAMETER, _ACTIVATION, _MODULE, _NODE = "the parameter", "an activation", "a module", "a node"


class Spy:
    """Stands in for a hook: calls it once, as the engine would, and compares before and after."""

    def __init__(self, spies: "Spies", hook: Any, target: str, leaf: Tensor | None = None) -> None:
        functools.update_wrapper(self, hook, updated=())
        self.spies, self.function, self.target = spies, hook, target
        self.leaf = None if leaf is None else weakref.ref(leaf)
        self.calls = 0

    def __call__(self, *args: Any) -> Any:
        guard = self.spies.patches.guard
        is_tensor_hook = self.target in (_PARAMETER, _ACTIVATION)
        given = args[:1] if is_tensor_hook else args[1 if self.target == _MODULE else 0]
        live = guard(self._mark_live, given)
        if live and self.target == _PARAMETER and is_due(self.calls):
            result = self._call_with_shadow(args[0], live[0])
        else:
            result = self.function(*args)
        self.calls += 1
        if live:
            returned = (result,) if is_tensor_hook else result
            guard(self._compare, live, given if result is None else returned)
        return result

    def _call_with_shadow(self, grad: Tensor, live: np.ndarray | None) -> Any:
        """Call the hook, and count as live what it masks, though there was nothing to remove."""
        if live is None or live.all():
            return self.function(grad)
        function, guard = self.function, self.spies.patches.guard
        shadows = Shadows(self.spies.engine, guard)
        try:
            guard(shadows.follow, self, grad)
            if self._is_tensor_method:  # bound before the shadows could patch it
                function = getattr(function.__self__, function.__name__, function)
            result = function(grad)
            masked = guard(shadows.masked, grad if result is None else result)
        finally:
            shadows.stop()
        if masked is not None and masked.shape == live.shape:
            live |= masked
        return result

    def _mark_live(self, grads: tuple[Tensor, ...]) -> list[np.ndarray | None]:
        marks: list[np.ndarray | None] = []
        for grad in grads:
            marks.append(None)
            if grad is not None and grad.is_floating_point():
                marks[-1] = live = np.empty(tuple(grad.shape), bool)
                kernels.mark_live(
                    flat(grad), negligible(self.spies.engine, grad.dtype), live.ravel()
                )
        return marks

    def _compare(self, marks: list[np.ndarray | None], grads: Any) -> None:
        if not isinstance(grads, tuple | list):
            return  # the engine is about to complain of it
        for live, grad in zip(marks, grads):
            if live is None or (grad is not None and getattr(grad, "shape", None) != live.shape):
                continue
            zero = np.ones_like(live) if grad is None else np.asarray(numbers(grad) == 0)
            blocked = np.asarray(live & zero)
            if blocked.any():
                self.spies.listener(self.leaf and self.leaf(), blocked, zero, self._culprit)

    @property
    def _is_tensor_method(self) -> bool:
        """Whether the hook is one such as `mask.mul`, whose code is the engine's."""
        return isinstance(getattr(self.function, "__self__", None), self.spies.engine.Tensor)

    @functools.cached_property
    def _culprit(self) -> str:
        where = "" if self._is_tensor_method else identify(self.function)[1]
        return f"A hook on {self.target}" + (f" ({where})" if where else "")

    # A copy of a hooked module, or a file it is saved to, gets the user's hook and not its spy.

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self.function, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        return next, (iter([self.function]),)


class Spies:
    """Puts a spy on each gradient hook, now or as it is registered, and takes them off again."""

    def __init__(
        self,
        engine: ModuleType,
        patches: Patches,
        listener: Listener,
        is_watched: Callable[[Any], bool],
    ) -> None:
        self.engine, self.patches, self.listener = engine, patches, listener
        self._is_watched = is_watched
        self._hooked: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

        patches.callback(self._withdraw)
        patches.around(engine.Tensor, "register_hook", self._register_hook)
        if is_torch(engine):  # its nodes cannot be patched, but they all register through this
            patches.around(engine.autograd.Function, "_register_hook", self._register_node_hook)
        else:
            patches.around(engine.autograd.graph.Node, "register_hook", self._register_node_hook)
            patches.around(engine.autograd.graph.Node, "register_prehook", self._register_node_hook)
        for kind in _MODULE_HOOKS:
            patches.after(engine.nn.Module, f"register_{kind}", self.cover)
            patches.around(
                engine.nn.modules.module, f"register_module_{kind}", self._register_global
            )
        self.cover_global_hooks()

    def cover(self, owner: Tensor | Module) -> None:
        """Spy on the hooks that a leaf tensor or a module has, if it is being watched."""
        if not self._is_watched(owner):
            return
        is_tensor = isinstance(owner, self.engine.Tensor)
        self._cover(owner, *((_PARAMETER, owner) if is_tensor else (_MODULE, None)))

    def cover_global_hooks(self) -> None:
        """Spy on the backward hooks that run for every module."""
        self._cover(self.engine.nn.modules.module, _MODULE, None)

    def _cover(self, owner: Any, target: str, leaf: Tensor | None) -> None:
        for hooks in _hook_tables(owner):
            for key, hook in hooks.items():
                if not self._is_covered(hook):
                    hooks[key] = Spy(self, hook, target, leaf)
                    self._hooked[id(owner)] = owner

    def _is_covered(self, hook: Any) -> bool:
        return isinstance(hook, Spy) and (hook.spies is self or self._is_covered(hook.function))

    def _register_hook(self, original: Any, tensor: Tensor, hook: Any) -> Any:
        if not tensor.is_leaf:  # this hook goes when its graph does
            return original(tensor, Spy(self, hook, _ACTIVATION) if callable(hook) else hook)
        handle = original(tensor, hook)
        self.patches.guard(self.cover, tensor)
        return handle

    def _register_node_hook(self, original: Any, node: Any, hook: Any) -> Any:
        # The engine plants module hooks in the graph this way, and those have spies already.
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        is_planted = frame.f_globals.get("__name__", "").partition(".")[0] in ENGINES
        return original(node, hook if is_planted or not callable(hook) else Spy(self, hook, _NODE))

    def _register_global(self, original: Any, hook: Any) -> Any:
        handle = original(hook)
        self.patches.guard(self.cover_global_hooks)
        return handle

    def _withdraw(self) -> None:
        for owner in list(self._hooked.values()):
            for hooks in _hook_tables(owner):
                for key, hook in hooks.items():
                    while isinstance(hook, Spy) and not hook.spies.patches.is_active:
                        hooks[key] = hook = hook.function


def _hook_tables(owner: Tensor | Module | ModuleType) -> list[dict[int, Any]]:
    names = _GLOBAL_TABLES if isinstance(owner, ModuleType) else _HOOK_TABLES
    tables = (getattr(owner, name, None) for name in names)
    return [table for table in tables if table]
