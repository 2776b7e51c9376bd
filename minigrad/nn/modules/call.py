"""Calling a module that has hooks. Global hooks always run before the module's own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minigrad.autograd.hooks import Hook
from minigrad.base.errors import warn
from minigrad.nn.modules import hooks
from minigrad.nn.modules.backward_hooks import FullBackwardHooks, attach_legacy_hooks

if TYPE_CHECKING:
    from minigrad.nn.modules.module import Module


def call_with_hooks(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run `module.forward` between its forward hooks, and plant its backward hooks in the graph."""
    # Backward hooks are fixed now: adding or removing one later does not affect this call.
    pre_hooks = [*hooks._global_backward_pre_hooks.values(), *module._backward_pre_hooks.values()]
    full_hooks = _backward_hooks(module, full=True)
    legacy_hooks = _backward_hooks(module, full=False)
    full = FullBackwardHooks(module, pre_hooks, full_hooks) if pre_hooks or full_hooks else None

    output = None
    started = set()
    try:
        for key, hook in (
            *hooks._global_forward_pre_hooks.items(),
            *module._forward_pre_hooks.items(),
        ):
            args, kwargs = _run_pre_hook(module, key, hook, args, kwargs)
        if full:
            args = full.watch_inputs(args)

        output = module.forward(*args, **kwargs)

        for key, hook in _forward_hooks(module):
            started.add(key)
            output = _run_forward_hook(module, key, hook, args, kwargs, output)
        if full:
            output = full.watch_output(output)
        if legacy_hooks:
            attach_legacy_hooks(module, legacy_hooks, args, output)
        return output
    except Exception:
        always = {*hooks._global_forward_hooks_always_called, *module._forward_hooks_always_called}
        for key, hook in _forward_hooks(module):
            if key in always - started:
                try:
                    output = _run_forward_hook(module, key, hook, args, kwargs, output)
                except Exception as error:
                    warn(
                        "a forward hook with always_call=True raised an exception that was "
                        f"silenced, so that the earlier error can be seen: {error}"
                    )
        raise


def _backward_hooks(module: Module, full: bool) -> list[Hook]:
    found: list[Hook] = []
    if hooks._global_is_full_backward_hook is full:
        found += hooks._global_backward_hooks.values()
    if module._is_full_backward_hook is full:
        found += module._backward_hooks.values()
    return found


def _forward_hooks(module: Module) -> list[tuple[int, Hook]]:
    """A copy, since a hook may remove itself."""
    return [*hooks._global_forward_hooks.items(), *module._forward_hooks.items()]


def _run_pre_hook(
    module: Module, key: int, hook: Hook, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    with_kwargs = key in module._forward_pre_hooks_with_kwargs
    result = hook(module, args, kwargs) if with_kwargs else hook(module, args)
    if result is None:
        return args, kwargs
    if not with_kwargs:
        return (result if isinstance(result, tuple) else (result,)), kwargs
    if not (isinstance(result, tuple) and len(result) == 2):
        raise RuntimeError(
            f"forward pre-hook must return None or a tuple of (new_args, new_kwargs), got {result}"
        )
    return result


def _run_forward_hook(
    module: Module,
    key: int,
    hook: Hook,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    output: Any,
) -> Any:
    if key in module._forward_hooks_with_kwargs or key in hooks._global_forward_hooks_with_kwargs:
        result = hook(module, args, kwargs, output)
    else:
        result = hook(module, args, output)
    return output if result is None else result
