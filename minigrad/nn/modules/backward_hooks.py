"""How a module's backward hooks get into the graph, which knows operations but not modules.

Full hooks put one identity node on the module's inputs and another on its outputs:

    inputs -> [identity] -> forward's operations -> [identity] -> outputs
               full hooks            ^               pre-hooks
                                 parameters

Backward runs from right to left, so the parameters' gradients come after the pre-hooks and never
meet the full hooks. Legacy hooks add no node: they sit on the last of forward's operations.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from functools import partial, update_wrapper
from typing import TYPE_CHECKING, Any

from minigrad.autograd.function import Function
from minigrad.autograd.grad_mode import is_grad_enabled
from minigrad.autograd.hooks import Hook, call_hook
from minigrad.autograd.node import Node
from minigrad.base.errors import warn
from minigrad.tensors.tensor import Tensor

if TYPE_CHECKING:
    from minigrad.nn.modules.module import Module

Grads = tuple[Tensor | None, ...]


class BackwardHookFunction(Function):
    """The identity on a module's inputs or outputs, whose backward runs the module's hooks.

    Values that are not tensors pass through too, so that hooks see None in their places.
    """

    @staticmethod
    def forward(ctx: Any, module_hooks: FullBackwardHooks, side: str, *values: Any) -> Any:
        ctx.module_hooks, ctx.side = module_hooks, side
        ctx.set_materialize_grads(side == "inputs")  # unused inputs get zeros, unused outputs None
        constants = [v for v in values if isinstance(v, Tensor) and not v.requires_grad]
        ctx.mark_non_differentiable(*constants)
        return values

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Grads:
        hooks = ctx.module_hooks
        run = hooks.at_inputs if ctx.side == "inputs" else hooks.at_outputs
        return None, None, *run(ctx._node(), grads)


class FullBackwardHooks:
    """The full backward hooks and pre-hooks of one call of a module."""

    def __init__(self, module: Module, pre_hooks: list[Hook], hooks: list[Hook]) -> None:
        self.module = module
        self.pre_hooks = pre_hooks
        self.hooks = hooks
        self.grad_output: Grads | None = None  # carried from one identity node to the other

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Pass the positional arguments through an identity node."""
        self.input_count = len(args)
        self.inputs_need_grad = _needs_node(args)
        if not self.inputs_need_grad:
            return args
        return BackwardHookFunction.apply(self, "inputs", *args)

    def watch_output(self, output: Any) -> Any:
        """Pass the module's result through an identity node."""
        if not isinstance(output, Tensor | tuple):
            warn(
                "For backward hooks to be called, module output should be a Tensor or a tuple "
                f"of Tensors, but {type(self.module).__name__} returned {type(output).__name__}"
            )
            return output
        outputs = output if isinstance(output, tuple) else (output,)
        if not _needs_node(outputs):
            return output
        outputs = BackwardHookFunction.apply(self, "outputs", *outputs)
        if isinstance(output, Tensor):
            return outputs[0]
        return outputs if type(output) is tuple else type(output)(*outputs)

    def at_outputs(self, node: Node, grad_output: Grads) -> Grads:
        """Backward is about to enter the module: run the pre-hooks."""
        for hook in self.pre_hooks:
            result = call_hook("full backward pre-hook", node, hook, self.module, grad_output)
            grad_output = _replace(grad_output, result, "Backward pre hook", "grad_output")
        if self.inputs_need_grad:
            self.grad_output = grad_output
        else:
            self._run_hooks_early(node, grad_output)
        return grad_output

    def at_inputs(self, node: Node, grad_input: Grads) -> Grads:
        """Backward is leaving the module: run the hooks."""
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is None:  # this gradient did not come through the module's outputs
            return grad_input
        for hook in self.hooks:
            result = call_hook(
                "full backward hook", node, hook, self.module, grad_input, grad_output
            )
            grad_input = _replace(grad_input, result, "Backward hook", "grad_input")
        return grad_input

    def _run_hooks_early(self, node: Node, grad_output: Grads) -> None:
        """There is no node on the inputs to wait for, as on a network's first layer."""
        warn(
            "Full backward hook is firing early, since no inputs require gradients: grad_input "
            "holds only None, and the gradients of the module's parameters are not computed yet"
        )
        grad_input = (None,) * self.input_count
        for hook in self.hooks:
            result = call_hook(
                "full backward hook", node, hook, self.module, grad_input, grad_output
            )
            if result is not None and not (
                isinstance(result, tuple) and all(grad is None for grad in result)
            ):
                raise RuntimeError(
                    "Backward hook for Modules where no input requires gradient should always "
                    "return None: there is no grad_input to replace"
                )


def _needs_node(values: tuple[Any, ...]) -> bool:
    return is_grad_enabled() and any(isinstance(v, Tensor) and v.requires_grad for v in values)


def _replace(grads: Grads, result: Any, hook: str, name: str) -> Grads:
    """The gradients to go on with, after a hook has returned `result`."""
    if result is None:
        return grads
    if len(result) != len(grads):
        raise RuntimeError(
            f"{hook} returned an invalid number of {name}, got {len(result)}, but expected "
            f"{len(grads)}: return None, or a tuple like the {name} it was given"
        )
    for old, new in zip(grads, result):
        if old is None or new is None:
            continue
        if not isinstance(new, Tensor):
            raise TypeError(f"{hook} returned {type(new).__name__} in {name}: expected a tensor")
        for what, before, after in (("size", old.shape, new.shape), ("type", old.dtype, new.dtype)):
            if before != after:
                raise RuntimeError(
                    f"{hook} has changed the {what} of value from {before} to {after}: "
                    f"return a tuple like the {name} it was given"
                )
    return tuple(result)


def attach_legacy_hooks(
    module: Module, hooks: list[Hook], args: tuple[Any, ...], output: Any
) -> None:
    """Put the hooks on the node that made the module's first output tensor."""
    first = output
    while not isinstance(first, Tensor):
        if isinstance(first, Mapping):
            first = next(value for value in first.values() if isinstance(value, Tensor))
        else:
            first = first[0]
    if first.grad_fn is None:
        return
    for hook in hooks:
        # Weakly, or a module that keeps its own output would form a cycle through the graph.
        bound = partial(_run_legacy_hook, hook, weakref.ref(module))
        first.grad_fn.register_hook(update_wrapper(bound, hook))
    if doubt := _doubt_about_legacy_hook(args, output, first.grad_fn):
        warn(
            f"Using a non-full backward hook {doubt} is deprecated: it sees the gradients of one "
            "operation, not of the module. Use register_full_backward_hook.",
            FutureWarning,
        )


def _run_legacy_hook(hook: Hook, module_ref: weakref.ref[Module], *grads: Grads) -> Any:
    module = module_ref()
    if module is None:
        raise RuntimeError("cannot call the hook of a dead Module: keep the module until backward")
    return hook(module, *grads)


def _doubt_about_legacy_hook(args: tuple[Any, ...], output: Any, node: Node) -> str | None:
    """Why `node` may not stand for the whole module."""
    outputs = output if isinstance(output, tuple) else (output,)
    if not all(isinstance(value, Tensor) for value in outputs):
        return "on a Module that does not return a single Tensor or a tuple of Tensors"
    if not all(isinstance(value, Tensor) for value in args):
        return "on a Module that does not take as input a single Tensor or a tuple of Tensors"
    if len({tensor.grad_fn for tensor in outputs} - {None}) > 1:
        return "when outputs are generated by different autograd Nodes"
    input_nodes = {tensor.grad_fn for tensor in args} - {None}
    if input_nodes != {parent for parent, _ in node.next_functions}:
        return "when the forward contains multiple autograd Nodes"
    return None
