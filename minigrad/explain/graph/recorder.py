"""The tracer behind `trace`. The backward pass hands it every node and hook to run.

It only takes notes. Names and sentences cost more, so they are made when the notes are read.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from minigrad.autograd.backward_pass import GraphRoot
from minigrad.autograd.hooks import Hook, Tracer
from minigrad.autograd.node import Node
from minigrad.autograd.tensor_base import TensorBase, array_of
from minigrad.explain.graph.attached import carries_module_hooks, describe_hook, is_probe
from minigrad.explain.graph.changes import changes_to, copy_of, difference, differs, grads_at_risk
from minigrad.explain.graph.names import Names, variables_of_caller
from minigrad.explain.graph.nodes import Graph, leaf_of, title
from minigrad.explain.graph.values import SEEN, Seen, Snapshot, snapshot, summary
from minigrad.explain.text import counted, some_of

# The gradients that each kind of hook is given. What it returns replaces the first.
GRADIENT_ARGUMENTS = {
    "tensor hook": ["grad"],
    "post-accumulate hook": [],
    "node prehook": ["grad_outputs"],
    "node hook": ["grad_inputs", "grad_outputs"],
    "full backward pre-hook": ["grad_output"],
    "full backward hook": ["grad_input", "grad_output"],
    "legacy backward hook": ["grad_input", "grad_output"],
}


@dataclass
class Step:
    """One thing that ran. It holds only words, never a tensor."""

    kind: str  # "backward" where a pass starts, "node", or the kind of hook
    name: str  # the node's, or the hook function's
    owner: str  # the tensor that the node made, or what the hook is on
    location: str = ""  # where the hook is defined
    gradient: str = ""  # what the node got
    changes: list[str] = field(default_factory=list)  # what the hook did to gradients
    error: str = ""
    depth: int = 0  # above 0 in a pass that a hook or a Function started

    @property
    def is_hook(self) -> bool:
        return self.kind not in ("backward", "node")


def tally(steps: list[Step]) -> str:
    """What a stretch of steps that is not shown one by one holds."""
    counts = Counter("hook" if step.is_hook else step.kind for step in steps)
    nouns = [("backward", "backward pass", "backward passes"), ("node", "node"), ("hook", "hook")]
    parts = [counted(counts[kind], *noun) for kind, *noun in nouns if counts[kind]]
    if changes := sum(bool(step.changes) for step in steps):
        parts.append(f"{changes:,} of which changed a gradient")
    return ", ".join(parts)


class Pass:
    """One call of backward."""

    def __init__(self, root: GraphRoot, names: Any, depth: int) -> None:
        self.root = root
        self.depth = depth
        self.collect_names = partial(Names, names, variables_of_caller())
        self.tensor_hooks_to_come: dict[Node, Iterator[tuple[int, Hook]]] = {}

    @cached_property
    def names(self) -> Names:
        return self.collect_names()

    @cached_property
    def leaves(self) -> dict[int, Any]:
        """Each leaf's node, by the leaf's id. A hook may reach for the .grad of any."""
        return {id(n.variable): n for n in Graph(self.root).inputs if leaf_of(n) is not None}

    def output_index(self, node: Node, hook: Hook) -> int:
        """Which output of the node this call is for. One function may be hooked on several."""
        to_come = self.tensor_hooks_to_come
        if node not in to_come:
            hooked = node.own_hooks().tensor.items()
            to_come[node] = iter([(i, each) for i, hooks in hooked for each in hooks.values()])
        return next((index for index, each in to_come[node] if each is hook), 0)


@dataclass(slots=True, eq=False)
class Event:
    """The notes on one node or hook that ran."""

    of: Pass
    kind: str  # as in Step
    node: Any
    grads: dict[int, Snapshot]  # of the node's outputs, after this event
    hook: Any = None
    index: int = 0  # the output that a tensor hook is on
    sent: Sequence[Snapshot] = ()  # along each of the node's edges
    stored: dict[Any, Snapshot] = field(default_factory=dict)  # by a leaf's node: its new .grad
    changes: list[tuple[str, Any]] = field(default_factory=list)  # words, and a leaf's node or None
    error: str = ""

    def step(self) -> Step:
        names = self.of.names
        node = self.node
        if self.kind == "backward":
            starts = some_of([names.describe_output(*edge) for edge in node.next_functions])
            step = Step("backward", "backward", starts)
        elif self.kind == "node":
            gradient = some_of(list(map(summary, self.grads.values())))
            step = Step("node", title(node), names.of_node(node), gradient=gradient)
        else:
            hook = describe_hook(self.kind, self.hook, node, self.index, names)
            step = Step(hook.kind, hook.function, hook.owner, hook.location)
        for words, leaf in self.changes:
            step.changes.append(words if leaf is None else words.format(_grad_of(leaf, names)))
        step.error = self.error
        step.depth = self.of.depth
        return step

    @property
    def is_shown(self) -> bool:
        """A node that only calls a module's hooks is left out: those are shown by themselves."""
        return self.kind != "node" or not carries_module_hooks(self.node)


class Recorder:
    def __init__(self, names: Any, last_only: bool) -> None:
        self.given_names = names
        self.last_only = last_only
        self.outer: Tracer | None = None  # an enclosing trace sees everything too
        self.earlier: list[Step] = []
        self.events: list[Event] = []  # of the latest pass, and of those that it started
        self.current: Pass | None = None
        self.next_depth = 0
        self.last_error = 0  # its id, so that only the innermost step takes the blame

    def steps(self) -> list[Step]:
        return self.earlier + [event.step() for event in self.events if event.is_shown]

    def close(self) -> None:
        """Keep only words, and let go of the user's tensors."""
        self.earlier = self.steps()
        self.events = []
        self.current = self.given_names = self.outer = None

    def run_node(self, node: Node, grads: Sequence[Any], run: Callable[[], Any]) -> Any:
        if self.outer is not None:
            run = partial(self.outer.run_node, node, grads, run)
        if isinstance(node, GraphRoot):
            self._start_pass(node)
        if (current := self.current) is None:
            return run()
        given = list(map(snapshot, grads))
        SEEN.setdefault(node, Seen()).grads = given
        kind = "backward" if node is current.root else "node"
        results = self._record(Event(current, kind, node, dict(enumerate(given))), run)
        last = self._last_event(current)  # this event, or a hook that the node called
        last.sent = list(map(snapshot, results))
        _note_stored_grad(last)
        return results

    def run_hook(self, kind: str, node: Any, hook: Hook, arguments: Sequence[Any]) -> Any:
        run = partial(hook, *arguments)
        if self.outer is not None:
            run = partial(self.outer.run_hook, kind, node, hook, arguments)
        if (current := self.current) is None or is_probe(hook):
            return run()
        event = Event(current, kind, node, {}, hook)
        if kind == "tensor hook":
            event.index = current.output_index(node, hook)
        elif kind == "post-accumulate hook":
            _note_stored_grad(self._last_event(current))

        labels = GRADIENT_ARGUMENTS[kind]
        given = [dict(_labelled(*pair)) for pair in zip(labels, arguments[-len(labels) :])]
        before = {label: copy_of(grad) for grads in given for label, grad in grads.items()}
        with grads_at_risk(current.leaves) as copies:
            returned = self._record(event, run)

        after = {label: grad for grads in given for label, grad in grads.items()}
        replaced = dict(_labelled(labels[0], returned)) if labels and returned is not None else {}
        for label, grad in after.items():
            changes = changes_to(label, before[label], grad, replaced.get(label, grad))
            event.changes += [(words, None) for words in changes]
        for key, (grad, old) in copies.items():
            leaf = current.leaves[key]
            if differs(old, now := array_of(leaf.variable._grad)):
                how = "edited {} in place" if leaf.variable._grad is grad else "replaced {}"
                event.changes.append((f"{how}: {difference(old, now)}", leaf))
                event.stored[leaf] = snapshot(now)
        if kind in ("tensor hook", "node prehook", "node hook"):
            results = [snapshot(replaced.get(label, grad)) for label, grad in given[0].items()]
            if kind == "node hook":
                event.sent = results
            else:
                event.grads = dict(enumerate(results, event.index))
        return returned

    def _start_pass(self, root: GraphRoot) -> None:
        if not self.next_depth:
            if not self.last_only:
                self.earlier += [event.step() for event in self.events if event.is_shown]
            self.events = []
        self.current = Pass(root, self.given_names, self.next_depth)
        self.last_error = 0
        if not self.last_only:
            self.current.names = self.current.collect_names()  # while the lists hold them

    def _record(self, event: Event, run: Callable[[], Any]) -> Any:
        next_depth = self.next_depth
        self.next_depth = event.of.depth + 1
        self.events.append(event)
        try:
            return run()
        except Exception as error:
            if id(error) != self.last_error:
                event.error = _first_sentence(error)
            self.last_error = id(error)
            raise
        finally:
            self.current = event.of  # any pass that the event started has ended
            self.next_depth = next_depth

    def _last_event(self, of: Pass) -> Event:
        return next(event for event in reversed(self.events) if event.of is of)


def _note_stored_grad(event: Event) -> None:
    if (leaf := leaf_of(event.node)) is not None and leaf.requires_grad:
        event.stored[event.node] = snapshot(leaf._grad)


def _grad_of(leaf_node: Any, names: Names) -> str:
    name = names.of_output(leaf_node)
    return f"{name}.grad" if name else f"the .grad of {names.describe_output(leaf_node)}"


def _labelled(label: str, grads: Any) -> Iterator[tuple[str, Any]]:
    """One gradient or a tuple of them. Anything else is left for backward to refuse."""
    if label == "grad":
        pairs = [(label, grads)]
    else:
        many = grads if isinstance(grads, tuple | list) else ()
        pairs = [(f"{label}[{index}]", grad) for index, grad in enumerate(many)]
    return (pair for pair in pairs if pair[1] is None or isinstance(pair[1], TensorBase))


def _first_sentence(error: Exception) -> str:
    text = str(error).partition("\n")[0].partition(": ")[0].partition(". ")[0]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
