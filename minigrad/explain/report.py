"""Findings laid out for reading: the same blocks, as terminal text or as HTML."""

import io
import linecache
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text

from minigrad.base.source import place
from minigrad.explain.diagnosis import Diagnosis
from minigrad.explain.facts.run import Run
from minigrad.explain.finding import Affected, Finding
from minigrad.explain.text import counted, fit_for_stdout, printable

_MOST_ROWS = 8
_WIDTH = 100
_SHORT = 24  # characters
_UNREAD = ": sharded, complex and other rare kinds are not watched"

_NO_MATH = "tex2jax_ignore mathjax_ignore"  # or Jupyter would typeset the `$a$` in a user's line
_CODE = "font-family:monospace;white-space:pre-wrap;padding:.3em .8em;margin-left:1.2em"
_DIFF = "font-family:monospace;white-space:pre-wrap;padding:0 .8em;margin:0 0 0 1.2em"
# For each kind of line: its style in a terminal, and in a notebook with a light or dark theme.
_STYLES = {
    "title": ("bold", "font-weight:600"),
    "warning": ("bold red", "font-weight:600;color:#d9480f;margin-top:1.2em"),
    "note": ("bold cyan", "font-weight:600;color:#1c7ed6;margin-top:1.2em"),
    "text": ("", "max-width:48em"),
    "aside": ("dim", "color:#808890"),
    "quote": ("", f"{_CODE};border-left:3px solid #8888"),
    "context": ("", f"{_DIFF};background:#8881"),
    "hunk": ("dim", f"{_DIFF};background:#8881;color:#808890"),
    "added": ("green", f"{_DIFF};background:#2f9e4433"),
    "removed": ("red", f"{_DIFF};background:#e0313133"),
}
_NEVER_WRAPPED = "quote", "context", "hunk", "added", "removed"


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

    def followed_by(self, blocks: list[Block]) -> "Report":
        return Report(self._blocks + blocks)

    def __rich_console__(self, *_: object) -> Iterator[RenderableType | Segment]:
        for position, block in enumerate(self._blocks):
            if isinstance(block, Grid):
                yield Padding(_terminal_table(block), (0, 0, 0, 2), expand=False)
                continue
            if position and block.kind in ("title", "warning", "note"):
                yield Text()
            style = _STYLES[block.kind][0]
            for line in map(printable, block.text.expandtabs(4).splitlines()):
                if block.kind in _NEVER_WRAPPED:
                    yield Segment(f"    {line}", Style.parse(style or "none"))
                    yield Segment.line()
                else:
                    yield Text(line, style=style)

    def __repr__(self) -> str:
        width = min(shutil.get_terminal_size((_WIDTH, 24)).columns, _WIDTH)
        text = io.StringIO()
        console = Console(file=text, width=width, color_system=None, force_jupyter=False)
        console.print(self, crop=False)
        return fit_for_stdout("\n".join(line.rstrip() for line in text.getvalue().splitlines()))

    def _repr_html_(self) -> str:
        return f'<div class="{_NO_MATH}">{"".join(map(_html, self._blocks))}</div>'


def lay_out(diagnosis: Diagnosis, findings: list[Finding], verbose: bool = False) -> Report:
    """What was seen, then each finding. Only `verbose` shows what healthy training has too."""
    run, problems = diagnosis.run, diagnosis.probes.problems
    shown = [found for found in findings if verbose or not found.is_routine]
    levels = [found.level for found in shown]
    blocks: list[Block] = [Line("title", _headline(run, levels, bool(problems)))]
    if run.steps or run.graphs.passes:
        rows = diagnosis.probes.guard(diagnosis.outcomes.rows, run.parameters.values())
        if rows:
            blocks.append(Grid((), rows, 2))
    blocks += [Line("text", f"Part of the run could not be followed. {text}") for text in problems]
    if run.processes:
        places = ", ".join(dict.fromkeys(map(str, run.processes)))
        blocks.append(Line("text", f"Other processes were started ({places}), and not watched."))
    if run.unreadable:
        count = counted(run.unreadable, "parameter")
        blocks.append(Line("text", f"{count} could not be read{_UNREAD}."))
    if run.has_compiled:
        blocks.append(Line("text", "What ran inside torch.compile was not watched."))
    for found in shown:
        blocks += _explained(found, verbose)
    return Report(blocks)


def _headline(run: Run, levels: Sequence[str], has_gaps: bool) -> str:
    """It says "no warnings" only of training that was seen, whole and to its end."""
    taken = " and ".join(f"{counted(count, 'step')} of {kind}" for kind, count in run.kinds.items())
    passes = run.graphs.all_passes
    if taken:
        seen = f"Watched {taken}"
    elif passes:
        seen = f"Saw no optimizer step, and {counted(passes, 'backward pass', 'backward passes')}"
    else:
        seen = "Saw no optimizer step and no backward pass"
    warnings, notes = levels.count("warning"), levels.count("note")
    if run.ended_by:
        seen += f", until {run.ended_by}"
    elif isinstance(run.error, KeyboardInterrupt):
        seen += ", until Ctrl-C"
    elif run.error:
        seen += f", until {type(run.error).__name__} was raised"
    if warnings:
        verdict = counted(warnings, "warning")
    elif run.error and not isinstance(run.error, KeyboardInterrupt):
        verdict = "the cause of that is unknown"
    elif not (taken or passes):
        verdict = "nothing to diagnose"
    elif has_gaps or run.processes or run.unreadable or run.error or run.status or run.has_compiled:
        verdict = "nothing wrong in the part that was seen"
    elif (run.steps or run.graphs.passes) and not run.has_anything_moved():
        verdict = "no weight moved"
    else:
        verdict = "no warnings"
    return f"{seen}: {verdict}, {counted(notes, 'note')}." if notes else f"{seen}: {verdict}."


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], names: int) -> Grid:
    """A table of the first few rows."""
    if len(rows) > _MOST_ROWS + 1:
        more = (f"and {len(rows) - _MOST_ROWS} more", *[""] * (len(header) - 1))
        rows = [*rows[:_MOST_ROWS], more]
    return Grid(header, rows, names)


def figure(value: float) -> str:
    return f"{value:.3g}"


_HEADER = "parameter", "elements", "from step", "moved up to"


def _explained(found: Finding, verbose: bool) -> list[Block]:
    where = f", at {place(found.file, found.line)}" if found.line else ""
    blocks: list[Block] = [Line(found.level, f"{found.level}: {found.code}{where}")]
    if quoted := linecache.getline(found.file, found.line).strip():
        blocks.append(Line("quote", quoted))
    blocks.append(Line("text", found.cause))
    if found.level == "note" and not verbose:
        return [*blocks, Line("text", found.advice)]
    if any(part.distance for part in found.affected):
        blocks.append(grid(_HEADER, list(map(_row, found.affected)), 2))
    blocks += [Line("aside", f"Also: {consequence}") for consequence in found.consequences]
    blocks.append(Line("text", found.advice))
    if found.diff:
        blocks += [Line(_kind_in_diff(line), line) for line in found.diff.splitlines()]
    return [*blocks, Line("aside", f"For a short example, run: minigrad pitfalls {found.pitfall}")]


def _kind_in_diff(line: str) -> str:
    if line.startswith(("--- ", "+++ ", "@@")):
        return "hunk"
    return {"+": "added", "-": "removed"}.get(line[:1], "context")


def _row(part: Affected) -> tuple[str, ...]:
    distance = figure(part.distance or 0)
    if part.learning_rates:
        distance += f" = {part.learning_rates:.1f} lr"
    return part.full_name, part.elements, str(part.step), distance


def _terminal_table(block: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    table.show_header = bool(block.header)
    for position, title in enumerate(block.header or [""] * block.names):
        is_name = position < block.names
        # On a narrow screen, the headers over the numbers wrap before a short name does.
        longest = max(len(row[position]) for row in block.rows)
        table.add_column(title, justify="left" if is_name else "right", overflow="fold")
        table.columns[-1].no_wrap = longest <= _SHORT
    for row in block.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _html(block: Block) -> str:
    if isinstance(block, Line):
        text = escape(block.text)
        if block.kind not in _NEVER_WRAPPED:
            text = re.sub("`([^`]+)`", r"<code>\1</code>", text)
        return f'<div style="margin:.3em 0;{_STYLES[block.kind][1]}">{text}</div>'

    def cells(tag: str, row: Sequence[str]) -> str:
        sides = ["left"] * block.names + ["right"] * len(row)
        style = "padding:.2em .8em;text-align"
        return "".join(
            f'<{tag} style="{style}:{s}">{escape(t)}</{tag}>' for t, s in zip(row, sides)
        )

    body = "".join(f"<tr>{cells('td', row)}</tr>" for row in block.rows)
    head = f"<thead><tr>{cells('th', block.header)}</tr></thead>"
    return f'<table style="margin:.4em 0 .4em 1.2em">{head}<tbody>{body}</tbody></table>'
