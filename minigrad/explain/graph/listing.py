"""`list_hooks`: every hook on a tensor, a model or an optimizer."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from minigrad.autograd.tensor_base import TensorBase
from minigrad.explain.graph.attached import HookInfo, hooks_on_node, identify, users_hooks
from minigrad.explain.graph.names import Names, checked_names, is_module, variables_of_caller
from minigrad.explain.graph.nodes import Graph, is_tensor, top_edge
from minigrad.explain.graph.report import Line, Report
from minigrad.explain.text import counted, printable
from minigrad.nn.modules import hooks as module_hooks
from minigrad.nn.modules.module import Module
from minigrad.optim import optimizer as optimizer_module

STAGES = ("forward", "backward", "step", "saving", "loading", "adding a member")

# (stage, kind, the name of the dict that holds them). The names are torch's, on both engines.
GLOBAL_MODULE_HOOKS = (
    ("forward", "forward pre-hook", "_global_forward_pre_hooks"),
    ("forward", "forward hook", "_global_forward_hooks"),
    ("backward", "full backward pre-hook", "_global_backward_pre_hooks"),
    ("adding a member", "parameter registration hook", "_global_parameter_registration_hooks"),
    ("adding a member", "buffer registration hook", "_global_buffer_registration_hooks"),
    ("adding a member", "module registration hook", "_global_module_registration_hooks"),
)
BEFORE_CHILDREN = (
    ("forward", "forward pre-hook", "_forward_pre_hooks"),
    ("saving", "state_dict pre-hook", "_state_dict_pre_hooks"),
    ("loading", "load_state_dict pre-hook", "_load_state_dict_pre_hooks"),
)
AFTER_CHILDREN = (
    ("forward", "forward hook", "_forward_hooks"),
    ("saving", "state_dict post-hook", "_state_dict_hooks"),
    ("loading", "load_state_dict post-hook", "_load_state_dict_post_hooks"),
)
LEAF_HOOKS = (
    ("backward", "tensor hook", "_backward_hooks"),
    ("backward", "post-accumulate hook", "_post_accumulate_grad_hooks"),
)
OPTIMIZER_HOOKS = (
    ("step", "step pre-hook", "_optimizer_step_pre_hooks"),
    ("step", "step post-hook", "_optimizer_step_post_hooks"),
    ("saving", "state_dict pre-hook", "_optimizer_state_dict_pre_hooks"),
    ("saving", "state_dict post-hook", "_optimizer_state_dict_post_hooks"),
    ("loading", "load_state_dict pre-hook", "_optimizer_load_state_dict_pre_hooks"),
    ("loading", "load_state_dict post-hook", "_optimizer_load_state_dict_post_hooks"),
)


class HookList(Report, list[HookInfo]):
    """What `list_hooks` found. Print it, or use it as a list."""

    def __init__(self, hooks: list[HookInfo], remarks: list[str]) -> None:
        super().__init__(sorted(hooks, key=lambda hook: STAGES.index(hook.stage)))
        self._remarks = remarks

    def _lines(self) -> list[Line]:
        heading = f"{counted(len(self), 'hook')}, in running order" if self else "No hooks."
        lines: list[Line] = [[(heading, "name")]]
        rows = [[printable(text) for text in (h.kind, h.owner, h.function)] for h in self]
        widths = [max(map(len, column)) + 2 for column in zip(*rows)]
        for stage, group in groupby(zip(self, rows), lambda pair: pair[0].stage):
            lines.append([(f"during {stage}", "info")])
            for hook, row in group:
                kind, owner, function = map(str.ljust, row, widths)
                lines.append(
                    [
                        (f"  {kind}", "hook"),
                        (f"on {owner}", ""),
                        (function, "name"),
                        (hook.location, "info"),
                    ]
                )
        return lines + [[(remark, "info")] for remark in self._remarks]


def list_hooks(target: Any, *more: Any, names: Any = None) -> HookList:
    """List the hooks on tensors, models and optimizers, in the order they run.

    For a tensor these are all that `backward()` from it would run: its own, and those in the
    graph behind it. For a model they are the hooks of its modules and parameters, and the global
    ones; modules are taken to be called in the order they were added. `names` is as for `draw`.

    >>> list_hooks(model, optimizer)  # doctest: +SKIP

    Each item of the result has a `stage`, `kind`, `owner`, `function` and `location`.
    """
    names = checked_names(names)
    hooks: list[HookInfo] = []
    remarks = []
    for item in (target, *more):
        if is_tensor(item):
            hooks += _tensor_hooks(item, names)
            if not isinstance(item, TensorBase) and item.grad_fn is not None:
                remarks = ["In a graph of real torch, only leaves and named tensors show hooks."]
        elif is_module(item):
            hooks += _model_hooks(item, Names(item if names is None else names, {}))
        elif hasattr(item, "_optimizer_step_pre_hooks"):
            hooks += _optimizer_hooks(item)
        else:
            raise TypeError(
                f"list_hooks takes tensors, models and optimizers, not {type(item).__name__}"
            )
    return HookList(hooks, remarks)


def _tensor_hooks(tensor: Any, given_names: Any) -> list[HookInfo]:
    root, _ = top_edge(tensor)
    order = [] if root is None else Graph(root).running_order()
    names = Names(given_names, variables_of_caller())
    names.add_tensor("this tensor", tensor)
    if root is None:
        return list(_parameter_hooks(tensor, names))
    return [hook for node in order for hook in hooks_on_node(node, names)]


def _model_hooks(model: Any, names: Names) -> Iterator[HookInfo]:
    names.add_module("", model)
    shared = module_hooks if isinstance(model, Module) else sys.modules["torch.nn.modules.module"]
    yield from _in_dicts(shared, "every module", GLOBAL_MODULE_HOOKS)
    kind = "full" if shared._global_is_full_backward_hook else "legacy"
    yield from _described(
        "backward", f"{kind} backward hook", "every module", shared._global_backward_hooks
    )
    yield from _in_call_order(model, names, set())
    yield from _in_backward_order(model, names, set())


def _in_call_order(module: Any, names: Names, seen: set[int]) -> Iterator[HookInfo]:
    owner = names.describe_module(module)
    yield from _in_dicts(module, owner, BEFORE_CHILDREN)
    for child in _unseen(module.children(), seen):
        yield from _in_call_order(child, names, seen)
    yield from _in_dicts(module, owner, AFTER_CHILDREN)


def _in_backward_order(module: Any, names: Names, seen: set[int]) -> Iterator[HookInfo]:
    owner = names.describe_module(module)
    yield from _described("backward", "full backward pre-hook", owner, module._backward_pre_hooks)
    if not module._is_full_backward_hook:
        yield from _described("backward", "legacy backward hook", owner, module._backward_hooks)
    for child in reversed(_unseen(module.children(), seen)):
        yield from _in_backward_order(child, names, seen)
    for parameter in reversed(_unseen(module.parameters(recurse=False), seen)):
        yield from _parameter_hooks(parameter, names)
    for buffer in _unseen(module.buffers(recurse=False), seen):
        yield from _parameter_hooks(buffer, names)
    if module._is_full_backward_hook:
        yield from _described("backward", "full backward hook", owner, module._backward_hooks)


def _parameter_hooks(leaf: Any, names: Names) -> Iterator[HookInfo]:
    idle = "" if leaf.requires_grad else " (idle: requires_grad=False)"
    return _in_dicts(leaf, names.of(leaf) + idle, LEAF_HOOKS)


def _optimizer_hooks(optimizer: Any) -> Iterator[HookInfo]:
    ours = isinstance(optimizer, optimizer_module.Optimizer)
    shared = optimizer_module if ours else sys.modules["torch.optim.optimizer"]
    everyone = "every optimizer"
    yield from _described("step", "step pre-hook", everyone, shared._global_optimizer_pre_hooks)
    yield from _in_dicts(optimizer, type(optimizer).__name__, OPTIMIZER_HOOKS)
    yield from _described("step", "step post-hook", everyone, shared._global_optimizer_post_hooks)


def _in_dicts(holder: Any, owner: str, table: Sequence[tuple[str, str, str]]) -> Iterator[HookInfo]:
    for stage, kind, attribute in table:
        yield from _described(stage, kind, owner, getattr(holder, attribute))


def _described(stage: str, kind: str, owner: str, hooks: Any) -> list[HookInfo]:
    return [HookInfo(stage, kind, owner, *identify(hook)) for hook in users_hooks(hooks)]


def _unseen(members: Any, seen: set[int]) -> list[Any]:
    """A module or parameter that is used in two places is listed once."""
    fresh = [member for member in members if id(member) not in seen]
    seen.update(map(id, fresh))
    return fresh
