"""The values and gradients that were seen, and how they are written.

A node does not keep its result, so a picture could not show it. While a trace is open, each new
node is therefore given a copy of its small results and inputs. Nothing is ever computed again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from minigrad.autograd.grad_mode import state
from minigrad.autograd.node import Node
from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import TensorBase, array_of
from minigrad.explain.graph.nodes import leaf_of, outputs_of
from minigrad.explain.graph.report import Note

SMALL = 12  # elements that a box shows
SPELT_OUT = 6  # elements that a sentence shows


class Large(NamedTuple):
    """What is kept of a gradient that is too large to show."""

    shape: tuple[int, ...]
    measure: str


Snapshot = np.ndarray | Large | None


@dataclass
class Seen:
    """What a trace saw of one node. An entry is missing or None if it is large or was not seen."""

    constants: list[Snapshot] = field(default_factory=list)  # the inputs that need no gradient
    leaves: dict[Any, Snapshot] = field(default_factory=dict)  # by their nodes, as it used them
    outputs: dict[int, Snapshot] = field(default_factory=dict)
    grads: Sequence[Snapshot] = ()  # for each output, from the latest traced pass


SEEN: WeakKeyDictionary[Node, Seen] = WeakKeyDictionary()  # an entry goes when its node does
_replaced: list[tuple[Callable[..., Any], Callable[..., Any]]] = []  # one for each open trace


def seen_of(node: Any) -> Seen:
    return SEEN.get(node, Seen()) if isinstance(node, Node) else Seen()


@contextmanager
def watching_forward() -> Iterator[None]:
    """Wrap the two methods that give a tensor a node. Outside a trace, forward pays nothing."""
    record, set_history = _replaced[0] if _replaced else (Op.record, TensorBase._set_history)

    def record_and_look(op: Op, inputs: Sequence[Any], options: Any, result: Any) -> Any:
        node = record(op, inputs, options, result)
        _look(node, 0, result, inputs)
        return node

    def set_history_and_look(tensor: TensorBase, node: Node, index: int = 0) -> None:
        set_history(tensor, node, index)
        _look(node, index, tensor, ())

    _replaced.append((record, set_history))
    Op.record, TensorBase._set_history = record_and_look, set_history_and_look  # type: ignore
    try:
        yield
    finally:
        _replaced.pop()
        if not _replaced:
            Op.record, TensorBase._set_history = record, set_history  # type: ignore


def _look(node: Node, index: int, result: TensorBase, inputs: Sequence[Any]) -> None:
    if state.tracer is None:  # the trace belongs to another thread
        return
    if (seen := SEEN.get(node)) is None:
        seen = SEEN[node] = Seen()
        for position, (target, _) in enumerate(node.next_functions):
            if target is None and position < len(inputs):
                seen.constants.append(small_copy(inputs[position]))
            elif (leaf := leaf_of(target)) is not None:
                seen.leaves[target] = small_copy(leaf)
    seen.outputs[index] = small_copy(result)


def small_copy(value: Any) -> np.ndarray | None:
    """A copy of a small tensor or of a number. It is None for anything larger."""
    array = array_of(value)
    return None if array is None or getattr(array, "size", 1) > SMALL else np.array(array)


def snapshot(grad: Any) -> Snapshot:
    array = array_of(grad)
    if array is None or array.size <= SMALL:
        return small_copy(array)
    return Large(array.shape, _measure(array))


def norm(array: np.ndarray) -> float:
    flat = array.ravel("K").astype(float, copy=False)
    return float(np.sqrt(flat @ flat))


def _measure(array: np.ndarray) -> str:
    if np.isfinite(length := norm(array)) or np.isfinite(array).all():
        return f"norm {length:.4g}"
    return f"{np.count_nonzero(~np.isfinite(array)):,} NaN or inf"


def summary(grad: Snapshot) -> str:
    """A gradient in a few words, on one line."""
    if grad is None:
        return "None"
    if isinstance(grad, Large):
        return f"shape {list(grad.shape)}, {grad.measure}"
    if grad.size > SPELT_OUT:
        return summary(Large(grad.shape, _measure(grad)))
    return _spelt(grad.tolist())


def _spelt(values: list[Any] | float, width: int = 0) -> str:
    if isinstance(values, list):
        return f"[{', '.join(_spelt(value, width) for value in values)}]"
    return f"{values:z.4g}".rjust(width)


def value_notes(label: str, value: Snapshot, style: str) -> list[Note]:
    """A value for a box. A matrix gets a line for each row."""
    if value is None:
        return []
    if isinstance(value, Large):
        return [(f"{label} {value.measure}", style)]
    if value.ndim < 2 or not value.size:
        return [(f"{label} {_spelt(value.tolist())}", style)]
    width = max(len(_spelt(number)) for number in value.ravel().tolist())
    rows = f",\n{' ' * len(label)}  ".join(_spelt(row, width) for row in value.tolist())
    return [(line, style) for line in f"{label} [{rows}]".split("\n")]


def output_notes(node: Any, label: str, values: Mapping[int, Snapshot], style: str) -> list[Note]:
    """The values of a node's outputs, numbered if it has several. Of many, the first three."""
    has_several = len(outputs_of(node)) > 1
    notes = []
    for index in sorted(index for index in values if values[index] is not None)[:3]:
        notes += value_notes(f"{label} {index}:" if has_several else label, values[index], style)
    return notes


def forward_values(nodes: Sequence[Any]) -> dict[Any, dict[int, Snapshot]]:
    """For each node, the outputs that forward made. For a leaf, the value that forward used."""
    values = {node: dict(seen_of(node).outputs) for node in nodes}
    for node in nodes:
        for leaf, value in seen_of(node).leaves.items():
            values[leaf].setdefault(0, value)
    return values


def constant_notes(node: Any) -> list[Note]:
    """The inputs that need no gradient, which have no box of their own."""
    constants = seen_of(node).constants
    return [note for value in constants for note in value_notes("constant input", value, "info")]
