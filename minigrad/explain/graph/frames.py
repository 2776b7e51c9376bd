"""A backward pass as a series of pictures, in which the gradients fill in."""

from collections import defaultdict
from dataclasses import replace
from html import escape
from typing import Any, TypedDict

import numpy as np

from minigrad.explain.graph.attached import describe_hook
from minigrad.explain.graph.boxes import NOTES_OF_A_KIND, Box, boxes_of, hook_note
from minigrad.explain.graph.folding import grouped
from minigrad.explain.graph.nodes import Graph
from minigrad.explain.graph.recorder import Event, tally
from minigrad.explain.graph.report import Note
from minigrad.explain.graph.svg import as_image, pictures
from minigrad.explain.graph.values import (
    SPELT_OUT,
    Snapshot,
    constant_notes,
    forward_values,
    output_notes,
    summary,
    value_notes,
)
from minigrad.explain.text import fit_for_stdout, printable, some_of

Scene = tuple[str, list[Box]]  # a frame before it is drawn: the caption and the boxes

# Plain HTML needs no kernel and no widget library, so it still works in a saved notebook.
SLIDER = """<div>
<button onclick="{slider}.stepDown(); {slider}.oninput()">Back</button>
<button onclick="{slider}.stepUp(); {slider}.oninput()">Next</button>
<input type="range" min="0" max="{last}" value="0" aria-label="Step of the backward pass"
 data-lm-suppress-shortcuts="true" style="vertical-align:middle"
 oninput="this.parentNode.querySelectorAll('figure').forEach(
 (figure, index) => figure.style.display = index == this.value ? '' : 'none')">
{figures}</div>"""


class Frame(TypedDict):
    svg: str
    caption: str


class Frames(list[Frame]):
    """A list of `{"svg": ..., "caption": ...}`. A notebook shows it with a slider."""

    def __repr__(self) -> str:
        lines = [f"{number}. {frame['caption']}" for number, frame in enumerate(self)]
        return fit_for_stdout("\n".join(lines) or "No backward pass ran inside `with trace():`.")

    def _repr_html_(self) -> str | None:
        figures = "".join(
            f'<figure style="margin:0{";display:none" if number else ""}">'
            f'<p style="min-height:3em;margin:0.5em 0">Step {number} of {len(self) - 1}. '
            f"{escape(frame['caption'])}</p>{as_image(frame['svg'], 'The graph')}</figure>"
            for number, frame in enumerate(self)
        )
        slider = "this.parentNode.querySelector('input')"
        return SLIDER.format(slider=slider, last=len(self) - 1, figures=figures) if self else None


def frames_of(scenes: list[Scene]) -> Frames:
    svgs = pictures([boxes for _, boxes in scenes], []) if scenes else []
    return Frames(Frame(svg=svg, caption=printable(text)) for (text, _), svg in zip(scenes, svgs))


def scenes_of(events: list[Event], max_nodes: int | None) -> list[Scene]:
    """A scene for each event in a box of its own, and one for each stretch of the others."""
    if not events:
        return []
    events = [event for event in events if event.of is events[0].of]
    graph = Graph(events[0].node)
    names = events[0].of.names
    hooks: dict[Any, list[Note]] = defaultdict(list)
    crowded_out = set()  # the hooks that their node's box has no room for
    for event in events:
        if event.hook is not None:
            hook = describe_hook(event.kind, event.hook, event.node, event.index, names)
            hooks[event.node].append(hook_note(hook))
            if len(hooks[event.node]) > NOTES_OF_A_KIND:
                crowded_out.add(event)
    boxes, box_index = boxes_of(graph, names, max_nodes, hooks)
    values = {
        node: constant_notes(node) + output_notes(node, "value", outputs, "value")
        for node, outputs in forward_values(list(graph.inputs)).items()
        if boxes[box_index[node]].kind != "folded"
    }
    gradients = Gradients(graph)

    def scene(caption: str, running: list[Event]) -> Scene:
        shown = list(boxes)
        for node, notes in values.items():
            box = boxes[box_index[node]]
            shown[box_index[node]] = replace(box, notes=notes + gradients.notes(node) + box.notes)
        for event in running:
            style = "alarm" if event.error else "grad" if event.hook is None else "hook"
            shown[box_index[event.node]] = replace(shown[box_index[event.node]], highlight=style)
        return caption, shown

    def has_own_scene(event: Event) -> bool:
        return max_nodes is None or (event.node in values and event not in crowded_out)

    scenes = [scene("Forward has built this graph. Backward has not started yet.", [])]
    for stretch in grouped(events, has_own_scene):
        for event in stretch:
            gradients.update(event)
        if len(stretch) == 1:
            caption = _caption(stretch[0])
        else:
            caption = f"Backward runs {tally([event.step() for event in stretch])}."
        if error := next((event.error for event in stretch if event.error), ""):
            caption += f" It raises {error}."
        scenes.append(scene(caption, stretch))
    return scenes


class Gradients:
    """The gradients that have reached each node so far."""

    def __init__(self, graph: Graph) -> None:
        self.expected = graph.dependencies
        self.parts: dict[Any, dict[Any, tuple[int, Snapshot]]] = defaultdict(dict)  # by sender
        self.complete: dict[Any, dict[int, Snapshot]] = defaultdict(dict)
        self.stored: dict[Any, Snapshot] = {}

    def update(self, event: Event) -> None:
        self.complete[event.node].update(event.grads)
        self.stored.update(event.stored)
        for position, grad in enumerate(event.sent):
            target, index = event.node.next_functions[position]
            self.parts[target][event.node, position] = index, grad

    def notes(self, node: Any) -> list[Note]:
        by_output = defaultdict(list)
        for index, grad in self.parts[node].values():
            if grad is not None:
                by_output[index].append(grad)
        totals = {index: _total(parts) for index, parts in by_output.items()}
        label = "grad so far" if len(self.parts[node]) < self.expected[node] else "grad"
        notes = output_notes(node, label, totals | self.complete[node], "grad")
        return notes + value_notes(".grad", self.stored.get(node), "grad")


def _total(parts: list[Any]) -> Snapshot:
    """The sum that backward keeps. Only the norms of large parts are known, so not their sum."""
    if len(parts) == 1:
        return parts[0]
    with np.errstate(all="ignore"):
        return np.asarray(sum(parts)) if isinstance(parts[0], np.ndarray) else None


def _is_short(grad: Snapshot) -> bool:
    return isinstance(grad, np.ndarray) and grad.size <= SPELT_OUT


def _caption(event: Event) -> str:
    step = event.step()
    node = event.node
    names = event.of.names
    sends = [
        f"{summary(grad) if _is_short(grad) else 'a gradient'} to {names.describe_output(*edge)}"
        for grad, edge in zip(event.sent, node.next_functions)
        if grad is not None
    ]
    if step.kind == "backward":
        return f"Backward starts by sending {some_of(sends)}."
    if step.is_hook:
        result = f"It {'; it '.join(step.changes)}." if step.changes else "It changes no gradient."
        runs = f"The {step.kind} {step.name} on {step.owner} runs."
        return runs if step.error else f"{runs} {result}"
    gets = f"{names.describe_node(node)} gets {step.gradient}"
    if event.stored and event.grads[0] is not None:
        return f"{gets} and adds it to .grad."
    return f"{gets} and sends {some_of(sends)}." if sends else f"{gets}."
