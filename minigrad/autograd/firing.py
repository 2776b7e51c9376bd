"""Running one node with everything that is attached to it.

The order is torch's: tensor hooks, retain_grad, the node's prehooks, the node (for a leaf, that
writes `.grad` and runs the post-accumulate hooks), and last the node's hooks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.autograd.grad_mode import state
from minigrad.autograd.hooks import Hook, NodeHooks, call_hook
from minigrad.autograd.node import Edge, Grad, Node
from minigrad.autograd.tensor_base import TensorBase, array_of, as_tensor
from minigrad.base.dtypes import dtype_of
from minigrad.base.errors import warn
from minigrad.base.fast_paths import has_fast_path
from minigrad.base.size import broadcasts_to
from minigrad.base.summation import add_up


def run_with_hooks(
    node: Node, grads: list[Grad], edges: Sequence[Edge], create_graph: bool
) -> list[Grad]:
    hooks = node.hooks or NodeHooks()
    grads = run_tensor_hooks(node, grads)
    for hook in list(hooks.pre.values()):  # a list, since a hook may remove itself
        grads = _replace_all(grads, call_hook("node prehook", node, hook, tuple(grads)), hook)

    results = _run_node(node, grads, edges, create_graph)
    for hook in list(hooks.post.values()):
        returned = call_hook("node hook", node, hook, tuple(results), tuple(grads))
        results = _replace_all(results, returned, hook)
    return results if create_graph else list(map(array_of, results))


def run_tensor_hooks(node: Node, grads: list[Grad]) -> list[Grad]:
    """Pass each output's gradient through the hooks of its tensor, then to retain_grad."""
    grads = list(map(as_tensor, grads))
    if node.hooks is None:
        return grads
    for index, hooks in list(node.hooks.tensor.items()):
        for hook in list(hooks.values()):
            returned = call_hook("tensor hook", node, hook, grads[index])
            if returned is not None:
                grads[index] = _checked(grads[index], returned, hook)
    for index, reference in list(node.hooks.retained.items()):
        tensor, grad = reference(), grads[index]
        if tensor is not None and grad is not None:
            tensor._grad = grad.clone() if tensor._grad is None else tensor._grad + grad
    return grads


def _run_node(
    node: Node, grads: list[Grad], edges: Sequence[Edge], create_graph: bool
) -> list[Any]:
    """The node itself, from tensors to tensors, under the eyes of anomaly mode and the tracer."""

    def run() -> list[Any]:
        given = grads if create_graph else list(map(array_of, grads))
        results = node.backward(given, edges, create_graph)
        return [
            None
            if grad is None or edge[0] is None
            else as_tensor(match_shape_and_dtype(grad, node, edge))
            for grad, edge in zip(results, edges)
        ]

    try:
        results = run() if state.tracer is None else state.tracer.run_node(node, grads, run)
        if state.anomaly and state.check_nan:
            _refuse_nan(node, results)
    except Exception:
        if state.anomaly:
            origin = "".join(node.metadata.get("traceback_", "(made outside anomaly mode)"))
            warn(f"Error detected in {node.name()}. Its forward call was:\n{origin}")
        raise
    return results


def _refuse_nan(node: Node, results: list[Any]) -> None:
    for index, grad in enumerate(results):
        if grad is not None and np.isnan(grad._array).any():
            raise RuntimeError(
                f"Function '{node.name()}' returned nan values in its {index}th output. "
                "The warning above shows the line that made this node."
            )


def match_shape_and_dtype(grad: Grad, sender: Node, edge: Edge) -> Grad:
    """Give `grad` the shape and dtype of the tensor it is for.

    An input that was broadcast was used many times, so its gradient is the sum over those uses.
    """
    target, index = edge
    assert target is not None
    shape, dtype = target.outputs[index]
    given = array_of(grad)
    if given.shape != shape:
        if given.shape[1:] != shape and not broadcasts_to(shape, given.shape):
            raise RuntimeError(
                f"Function {sender.name()} returned an invalid gradient at index "
                f"{sender.next_functions.index(edge)}: it has shape {list(grad.shape)}, and that "
                f"input has shape {list(shape)}."
            )
        grad = unbroadcast(grad, shape)
    if given.dtype == dtype:
        return grad
    return (
        grad.astype(dtype)
        if isinstance(grad, np.ndarray | np.generic)
        else grad.to(dtype_of(dtype))
    )


@has_fast_path
def unbroadcast(grad: Grad, shape: tuple[int, ...]) -> Grad:
    """Sum over the dimensions that broadcasting added to `shape`, or stretched."""
    added = grad.ndim - len(shape)
    stretched = [dim for dim, size in enumerate(shape, added) if size == 1]
    total = add_up(grad, (*range(added), *stretched))
    return total.reshape(shape) if stretched else total


def _name(hook: Hook) -> str:
    return getattr(hook, "__name__", type(hook).__name__)


def _checked(old: Any, new: Any, hook: Hook) -> Any:
    """`new`, if a hook may return it in place of the gradient `old`."""
    if not isinstance(new, TensorBase):
        raise TypeError(
            f"expected Variable, but hook returned '{type(new).__name__}'. A hook returns a tensor "
            "to replace the gradient, or None to keep it."
        )
    if old is None:
        raise RuntimeError("can't replace a None gradient with a non-None value")
    if new._array.dtype != old._array.dtype:
        raise RuntimeError(
            f"hook '{_name(hook)}' has changed the type of value from {old._array.dtype} to "
            f"{new._array.dtype}. A gradient has the dtype of its tensor."
        )
    if new._array.shape != old._array.shape:
        raise RuntimeError(
            f"hook '{_name(hook)}' has changed the size of value from {list(old.shape)} to "
            f"{list(new._array.shape)}. A gradient has the shape of its tensor: to leave some "
            "elements out, set them to zero."
        )
    return new


def _replace_all(grads: list[Any], returned: Any, hook: Hook) -> list[Any]:
    if returned is None:
        return grads
    if not isinstance(returned, tuple):
        raise TypeError(f"expected tuple, but hook returned '{type(returned).__name__}'")
    if len(returned) != len(grads):
        raise RuntimeError(
            f"hook '{_name(hook)}' has returned an incorrect number of values: {len(returned)} "
            f"in place of {len(grads)}."
        )
    return [None if new is None else _checked(old, new, hook) for old, new in zip(grads, returned)]
