"""Findings laid out for reading: the same blocks, as terminal text or as HTML."""

import io
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from minigrad.explain.steps.findings import Finding

_MOST_ROWS = 8
_WIDTH = 100

_NORMAL = (
    "This is normal in training. A gradient is often zero, behind a dead ReLU or in an embedding"
    " row that the batch did not use, and the optimizer moves the weight all the same."
)
_ZERO_GRADIENT_CODES = ("momentum-drift", "decay-drift", "thaw-kick")

# For each kind of line: its style in a terminal, and in a notebook with a light or dark theme.
_STYLES = {
    "title": ("bold", "font-weight:600"),
    "warning": ("bold red", "font-weight:600;color:#d9480f;margin-top:1.2em"),
    "note": ("bold cyan", "font-weight:600;color:#1c7ed6;margin-top:1.2em"),
    "text": ("", "max-width:48em"),
    "code": ("green", "font-family:monospace;background:#8882;padding:.3em .8em;margin-left:1.2em"),
}


@dataclass(frozen=True)
class Line:
    kind: str
    text: str


@dataclass(frozen=True)
class Grid:
    """A table. The first `names` columns hold names, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int


Block = Line | Grid


class Report:
    """What was seen, ready to read: print it, or leave it as the last line of a notebook cell."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        for position, block in enumerate(self._blocks):
            if isinstance(block, Grid):
                yield Padding(_terminal_table(block), (0, 0, 0, 2), expand=False)
                continue
            if position and block.kind in ("title", "warning", "note"):
                yield Text()
            indent = "  " if block.kind == "code" else ""
            yield Text(indent + block.text, style=_STYLES[block.kind][0])

    def __repr__(self) -> str:
        width = min(shutil.get_terminal_size((_WIDTH, 24)).columns, _WIDTH)
        text = io.StringIO()
        Console(file=text, width=width, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        return f"<div>{''.join(map(_html, self._blocks))}</div>"


def lay_out(
    findings: list[Finding],
    steps: Counter[str],
    problems: list[str],
    overview: Sequence[Block] = (),
) -> Report:
    """A report: the verdict, each warning in full, the notes in brief."""
    warnings = [found for found in findings if found.level == "warning"]
    normal = [f for f in findings if f.level == "note" and f.code in _ZERO_GRADIENT_CODES]
    in_full = [found for found in findings if found not in normal]
    with_model = len({found.model for found in findings}) > 1

    taken = " and ".join(f"{_counted(count, 'step')} of {kind}" for kind, count in steps.items())
    seen = f"Watched {taken}" if taken else "Saw no optimizer step"
    verdict = _counted(len(warnings), "warning") if warnings else "no warnings"
    notes = f", {_counted(len(findings) - len(warnings), 'note')}" if findings != warnings else ""
    blocks: list[Block] = [Line("title", f"{seen}: {verdict}{notes}.")]
    blocks += [Line("text", f"Part of the run could not be followed. {text}") for text in problems]

    order = {_story(found): position for position, found in reversed(list(enumerate(in_full)))}
    in_full.sort(key=lambda found: order[_story(found)])
    for _, alike in groupby(in_full, _story):
        blocks += _explained(list(alike), with_model)
    if normal:
        normal.sort(key=lambda found: -(found.distance or 0))
        # Of "123 elements of [:, 7:]", the count is enough here.
        brief = [replace(found, elements=found.elements.partition(" of ")[0]) for found in normal]
        rows = [(found.code, *_row(found, with_model)) for found in brief]
        blocks += [
            Line("note", "notes: zero gradients"),
            Line("text", _NORMAL),
            grid(("", *_HEADER), rows, 3),
        ]
    return Report([*blocks, *overview])


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], names: int) -> Grid:
    """A table of the first few rows."""
    if len(rows) > _MOST_ROWS + 1:
        more = (f"and {len(rows) - _MOST_ROWS} more", *[""] * (len(header) - 1))
        rows = [*rows[:_MOST_ROWS], more]
    return Grid(header, rows, names)


def figure(value: float) -> str:
    return f"{value:.3g}"


_HEADER = "parameter", "elements", "from step", "moved up to"


def _story(found: Finding) -> tuple[str, ...]:
    return found.level, found.code, found.cause, found.advice


def _explained(alike: list[Finding], with_model: bool) -> list[Block]:
    first = alike[0]
    fixes = list(dict.fromkeys(found.fix for found in alike))
    if len(fixes) > _MOST_ROWS + 1:
        fixes[_MOST_ROWS:] = [f"# and so on, for the other {len(fixes) - _MOST_ROWS}"]
    return [
        Line(first.level, f"{first.level}: {first.code}"),
        grid(_HEADER, [_row(found, with_model) for found in alike], 2),
        Line("text", first.cause),
        Line("text", first.advice),
        *(Line("code", fix) for fix in fixes),
    ]


def _row(found: Finding, with_model: bool) -> tuple[str, ...]:
    name = f"{found.model}: {found.parameter}" if with_model and found.model else found.parameter
    distance = "" if found.distance is None else figure(found.distance)
    if found.learning_rates:
        distance += f" = {found.learning_rates:.1f} lr"
    return name, found.elements, str(found.step), distance


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _terminal_table(block: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for position, title in enumerate(block.header):
        table.add_column(
            title, justify="left" if position < block.names else "right", overflow="fold"
        )
    for row in block.rows:
        table.add_row(*map(Text, row))
    return table


def _html(block: Block) -> str:
    if isinstance(block, Line):
        return f'<div style="margin:.3em 0;{_STYLES[block.kind][1]}">{escape(block.text)}</div>'

    def cells(tag: str, row: Sequence[str]) -> str:
        sides = ["left"] * block.names + ["right"] * len(row)
        style = "padding:.2em .8em;text-align"
        return "".join(
            f'<{tag} style="{style}:{s}">{escape(t)}</{tag}>' for t, s in zip(row, sides)
        )

    body = "".join(f"<tr>{cells('td', row)}</tr>" for row in block.rows)
    head = f"<thead><tr>{cells('th', block.header)}</tr></thead>"
    return f'<table style="margin:.4em 0 .4em 1.2em">{head}<tbody>{body}</tbody></table>'
