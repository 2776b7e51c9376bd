"""Operations that users define, with a forward and a backward of their own."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from minigrad.autograd.grad_mode import no_grad
from minigrad.autograd.node import Edge, Grad, Node
from minigrad.autograd.saved import Saved, saved_by
from minigrad.autograd.tensor_base import (
    TensorBase,
    array_of,
    as_tensor,
    gradient_edge,
    is_recorded,
    wrap,
)
from minigrad.autograd.views import IN_FUNCTION, View
from minigrad.autograd.writes import begin_write, end_write
from minigrad.base.errors import warn


class FunctionCtx:
    """What a Function's forward passes to its backward. Any attribute may be set on it."""

    _node: Callable[[], FunctionNode | None] = staticmethod(lambda: None)  # a weak reference

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.to_save: Sequence[Any] = ()
        self._dirty: Sequence[Any] = ()
        self._non_differentiable: Sequence[Any] = ()
        self._materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keep tensors for `saved_tensors`, checked for in-place writes like any saved value."""
        for tensor in tensors:
            if tensor is not None and not isinstance(tensor, TensorBase):
                raise TypeError(
                    f"save_for_backward can only save variables, not {type(tensor).__name__}. "
                    "Keep anything else as an attribute: ctx.factor = factor."
                )
        self.to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        node = self._node()
        return () if node is None else tuple(saved.unpack(node, True) for saved in saved_by(node))

    saved_variables = saved_tensors

    @property
    def next_functions(self) -> tuple[Edge, ...]:
        node = self._node()
        return () if node is None else node.next_functions

    def mark_dirty(self, *tensors: Any) -> None:
        """Declare the inputs that forward changed in place. It has to return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Any) -> None:
        """Declare outputs that should not require grad."""
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, backward gets None and not zeros for an output that was not used."""
        self._materialize_grads = value


class FunctionNode(Node):
    function: ClassVar[type[Function]]

    def __init__(self, ctx: FunctionCtx, args: Sequence[Any]) -> None:
        self.ctx = ctx
        self.tensor_args = [isinstance(arg, TensorBase) for arg in args]
        super().__init__(tuple(gradient_edge(arg) for arg in args if isinstance(arg, TensorBase)))
        ctx._node = weakref.ref(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ctx"), name)  # in torch, ctx is the node

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        if self.ctx._materialize_grads:
            grads = [
                np.zeros(*output) if grad is None and output else grad
                for grad, output in zip(grads, self.outputs)
            ]
        returned = self.function.backward(self.ctx, *map(as_tensor, grads))
        results = list(returned) if isinstance(returned, tuple) else [returned]
        count = len(self.tensor_args)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"function {self.name()} returned an incorrect number of gradients (expected "
                f"{count}, got {len(results)}). Return one for each argument of forward, with "
                "None for those that have no gradient."
            )
        for position, (grad, is_tensor) in enumerate(zip(results, self.tensor_args), 1):
            if grad is not None and not is_tensor:
                raise RuntimeError(
                    f"function {self.name()} returned a gradient different than None at position "
                    f"{position}, where forward's argument was not a tensor."
                )
            if grad is not None and not isinstance(grad, TensorBase):
                raise RuntimeError(
                    f"expected Variable or None (got {type(grad).__name__}). backward returns "
                    "tensors, several of them as a tuple."
                )
        results = [grad for grad, is_tensor in zip(results, self.tensor_args) if is_tensor]
        return results if create_graph else list(map(array_of, results))


class Function:
    """Subclass this, write static `forward` and `backward` methods, and call `apply`.

    >>> class Double(Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         return x * 2
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         return grad * 2
    """

    _node_type: ClassVar[type[FunctionNode]]

    def __init_subclass__(cls) -> None:
        cls._node_type = type(f"{cls.__name__}Backward", (FunctionNode,), {"function": cls})
        if "vjp" in vars(cls):  # another name for backward
            cls.backward = vars(cls)["vjp"]  # type: ignore[method-assign]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        warn(f"{type(self).__name__} should not be instantiated: call apply.", DeprecationWarning)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            "Legacy autograd function with non-static forward method is deprecated. Make forward "
            f"and backward static methods, and call {type(self).__name__}.apply(...)."
        )

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. Takes `ctx` first, unless the class defines `setup_context`."""
        raise NotImplementedError("You must implement the forward function of your Function.")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Optional: fill `ctx` here, and leave it out of `forward`."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Take a gradient for each output, and return one for each argument of `forward`."""
        raise NotImplementedError("You must implement the backward function of your Function.")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record `backward` as the node of its outputs."""
        separate_setup = cls.setup_context is not Function.setup_context
        if separate_setup or kwargs:
            placeholder = () if separate_setup else (None,)
            bound = inspect.signature(cls.forward).bind(*placeholder, *args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args[len(placeholder) :], bound.kwargs
        ctx = FunctionCtx(tuple(isinstance(arg, TensorBase) and arg.requires_grad for arg in args))
        node = cls._node_type(ctx, args) if is_recorded(args) else None
        with no_grad():
            if separate_setup:
                returned = cls.forward(*args, **kwargs)
                cls.setup_context(ctx, args, returned)
            else:
                returned = cls.forward(ctx, *args, **kwargs)

        outputs = list(returned) if isinstance(returned, tuple) else [returned]
        if not all(_among(tensor, outputs) for tensor in ctx._dirty):
            raise RuntimeError("Some elements marked as dirty were not returned as output.")
        if node is not None:
            node.outputs = [_shape_and_dtype(output) for output in outputs]
        for index, output in enumerate(outputs):
            if isinstance(output, TensorBase):
                outputs[index] = _adopt(output, index, node, ctx, args)
        if node is not None:
            node.saved = [
                Saved(str(i), tensor, is_output=gradient_edge(tensor)[0] is node)
                for i, tensor in enumerate(ctx.to_save)
            ]
        ctx.to_save = ctx._dirty = ctx._non_differentiable = ()
        if not isinstance(returned, tuple):
            return outputs[0]
        return getattr(type(returned), "_make", tuple)(outputs)  # a named tuple stays one


def _among(tensor: Any, tensors: Sequence[Any]) -> bool:
    return any(tensor is other for other in tensors)


def _shape_and_dtype(output: Any) -> Any:
    return (output._array.shape, output._array.dtype) if isinstance(output, TensorBase) else None


def _adopt(
    output: TensorBase, index: int, node: Node | None, ctx: FunctionCtx, args: Sequence[Any]
) -> TensorBase:
    """Put one result of forward into the graph."""
    if output._array.dtype.kind != "f" or _among(output, ctx._non_differentiable):
        node = None
    if _among(output, ctx._dirty):
        begin_write(output, args)
        end_write(output, node if output._view else None)
        if node is not None and output._view is None:
            output._set_history(node, index)
        return output
    if node is None and output.requires_grad:
        return output.detach()
    if _among(output, args) or output._requires_grad:
        # It has a history of its own, which must stay; a view of it gets ours.
        source, output = output, wrap(output._array, output._counter)
        output._view = View(source, IN_FUNCTION)
    if output._view is not None:
        output._view.restriction, output._view.version = IN_FUNCTION, output._version
    if node is not None:
        output._set_history(node, index)
    return output


class _NoSecondDerivative(Function):
    @staticmethod
    def forward(ctx: Any, grad: Any) -> Any:
        return grad.clone()

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise RuntimeError("trying to differentiate twice a function marked @once_differentiable")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that autograd cannot follow, so that a second derivative raises."""

    def guard(grad: Any) -> Any:
        return None if grad is None else _NoSecondDerivative.apply(grad.detach().requires_grad_())

    @functools.wraps(backward)
    def run(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            results = backward(ctx, *grads)
        if not is_recorded(grads):
            return results
        return tuple(map(guard, results)) if isinstance(results, tuple) else guard(results)

    return run
