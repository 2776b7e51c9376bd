"""Adding hooks to one module, or to every module. `call.py` runs them."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING

from minigrad.autograd.hooks import Hook, RemovableHandle, add_hook

if TYPE_CHECKING:
    from minigrad.nn.modules.module import Module

HookDict = OrderedDict[int, Hook]

# What each module holds. The longer names record which hook ids were given that option.
HOOK_DICTS = (
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_backward_pre_hooks",
    "_backward_hooks",
)

_global_forward_pre_hooks: HookDict = OrderedDict()
_global_forward_hooks: HookDict = OrderedDict()
_global_forward_hooks_with_kwargs: OrderedDict[int, bool] = OrderedDict()
_global_forward_hooks_always_called: OrderedDict[int, bool] = OrderedDict()
_global_backward_pre_hooks: HookDict = OrderedDict()
_global_backward_hooks: HookDict = OrderedDict()
_global_is_full_backward_hook: bool | None = None

_global_parameter_registration_hooks: HookDict = OrderedDict()
_global_buffer_registration_hooks: HookDict = OrderedDict()
_global_module_registration_hooks: HookDict = OrderedDict()


def register_forward_pre_hook(
    self: Module, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
) -> RemovableHandle:
    """Call `hook(module, args)` before each forward. It may return new arguments.

    With `with_kwargs` it is `hook(module, args, kwargs)`, and may return `(args, kwargs)`.
    """
    options = [(self._forward_pre_hooks_with_kwargs, with_kwargs)]
    return _add_with_options(self._forward_pre_hooks, hook, prepend, options)


def register_forward_hook(
    self: Module,
    hook: Hook,
    *,
    prepend: bool = False,
    with_kwargs: bool = False,
    always_call: bool = False,
) -> RemovableHandle:
    """Call `hook(module, args, output)` after each forward. It may return a new output.

    With `with_kwargs` it is `hook(module, args, kwargs, output)`. With `always_call` it runs
    even if forward raises.
    """
    options = [
        (self._forward_hooks_with_kwargs, with_kwargs),
        (self._forward_hooks_always_called, always_call),
    ]
    return _add_with_options(self._forward_hooks, hook, prepend, options)


def register_full_backward_pre_hook(
    self: Module, hook: Hook, prepend: bool = False
) -> RemovableHandle:
    """Call `hook(module, grad_output)` before gradients enter the module.

    A tuple that it returns replaces `grad_output`, for the parameters as well as the inputs.
    """
    return add_hook(self._backward_pre_hooks, hook, prepend)


def register_full_backward_hook(self: Module, hook: Hook, prepend: bool = False) -> RemovableHandle:
    """Call `hook(module, grad_input, grad_output)` once the inputs' gradients are known.

    `grad_input` has one entry per positional argument, and a returned tuple replaces it. The
    parameters' gradients do not pass through the hook, and their `.grad` may still be unset:
    use `parameter.register_hook` for those.
    """
    self._is_full_backward_hook = _one_kind(self._is_full_backward_hook, full=True)
    return add_hook(self._backward_hooks, hook, prepend)


def register_backward_hook(self: Module, hook: Hook) -> RemovableHandle:
    """The legacy hook: `hook(module, grad_input, grad_output)` on the module's last operation.

    `grad_input` belongs to that operation, not to the module: for a Linear on a 2-D input it is
    for (bias, input, weight.T). Prefer `register_full_backward_hook`.
    """
    self._is_full_backward_hook = _one_kind(self._is_full_backward_hook, full=False)
    return add_hook(self._backward_hooks, hook)


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_forward_pre_hook` for every module. It runs before their own hooks."""
    return add_hook(_global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """`Module.register_forward_hook` for every module. It runs before their own hooks."""
    options = [
        (_global_forward_hooks_with_kwargs, with_kwargs),
        (_global_forward_hooks_always_called, always_call),
    ]
    return _add_with_options(_global_forward_hooks, hook, False, options)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_full_backward_pre_hook` for every module."""
    return add_hook(_global_backward_pre_hooks, hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_full_backward_hook` for every module."""
    return _add_global_backward_hook(hook, full=True)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """The legacy `Module.register_backward_hook` for every module."""
    return _add_global_backward_hook(hook, full=False)


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, parameter)` whenever one is added. It may return another."""
    return add_hook(_global_parameter_registration_hooks, hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` whenever one is added. It may return another."""
    return add_hook(_global_buffer_registration_hooks, hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, child)` whenever one is added. It may return another."""
    return add_hook(_global_module_registration_hooks, hook)


def _add_with_options(
    hooks: HookDict, hook: Hook, prepend: bool, options: list[tuple[OrderedDict[int, bool], bool]]
) -> RemovableHandle:
    chosen = [ids for ids, wanted in options if wanted]
    handle = add_hook(hooks, hook, prepend, extra_dict=chosen)
    for ids in chosen:
        ids[handle.id] = True
    return handle


def _add_global_backward_hook(hook: Hook, full: bool) -> RemovableHandle:
    global _global_is_full_backward_hook
    _global_is_full_backward_hook = _one_kind(_global_is_full_backward_hook, full, "globally")
    return add_hook(_global_backward_hooks, hook)


def _one_kind(was_full: bool | None, full: bool, where: str = "on a single Module") -> bool:
    """Both kinds of backward hook share one dict, so the first kind used is kept for good."""
    if was_full not in (None, full):
        raise RuntimeError(
            f"Cannot use both regular backward hooks and full backward hooks {where}, "
            "even after removing the first: use full backward hooks throughout"
        )
    return full
