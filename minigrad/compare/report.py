"""The outputs side by side, then the verdict."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import chain

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from minigrad.compare import printed
from minigrad.compare.events import Failure, Findings, Run
from minigrad.compare.files import Files, compare_files
from minigrad.compare.judge import TOLERANCE
from minigrad.compare.printed import HARMLESS_DRIFT, Row, shorten
from minigrad.explain.text import counted

AGREE, DIFFER, COULD_NOT = 0, 1, 2
FIRST_ROWS, LAST_ROWS, DIFFERING_ROWS = 60, 20, 10
STREAMS = {"out": "the output", "err": "standard error"}
REFUSALS = ("Permission denied", "Operation not permitted")
MOST_FILES = 8


def report(ours: Run, theirs: Run) -> int:
    """Print the report, and return the exit status."""
    console = Console(highlight=False, markup=False, emoji=False)
    outputs = {
        name: Excerpt(printed.rows(ours.lines(stream), theirs.lines(stream), ours))
        for stream, name in STREAMS.items()
    }
    for output, title in zip(outputs.values(), ("", ", standard error")):
        if output.rows:
            console.print(_side_by_side(output.rows, theirs.version, title))
    status, headline, details = _verdict(ours, theirs, outputs, compare_files(ours))
    # Lines are wrapped only for a terminal: in a log, a phrase should be there to search for.
    console.print(headline, style=f"bold {('green', 'red', 'yellow')[status]}", soft_wrap=True)
    for paragraph in details:
        console.print(paragraph, soft_wrap=not console.is_terminal)
    if notes := _notes(ours):
        console.print("\n" + "\n".join(notes), style="dim", soft_wrap=not console.is_terminal)
    return status


class Excerpt:
    """The numbered rows worth showing: the start, the end, and the first few that differ."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.differing: list[Row] = []
        self.drift = 0.0
        kept: dict[int, Row] = {}
        last: deque[tuple[int, Row]] = deque(maxlen=LAST_ROWS)
        for number, row in enumerate(rows):
            self.drift = max(self.drift, row.drift)
            if not row.agree and len(self.differing) < DIFFERING_ROWS:
                self.differing.append(row)
                kept[number] = row
            elif number < FIRST_ROWS:
                kept[number] = row
            last.append((number, row))
        self.rows = sorted((kept | dict(last)).items())


def _side_by_side(rows: list[tuple[int, Row]], torch_version: str, title: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False)
    table.add_column("", width=1)
    table.add_column(f"minigrad{title}", ratio=1, overflow="fold")
    table.add_column(f"torch {torch_version}{title}", ratio=1, overflow="fold")
    expected = 0
    for number, row in rows:
        if number > expected:
            table.add_row("", *[f"... {number - expected} more ..."] * 2, style="dim")
        cells = [Text.from_ansi(shorten(text or "")) for text in (row.ours, row.theirs)]
        table.add_row("" if row.agree else "!", *cells, style="" if row.agree else "red")
        expected = number + 1
    return table


def _verdict(
    ours: Run, theirs: Run, outputs: dict[str, Excerpt], files: Files
) -> tuple[int, str, list[str]]:
    if refused := _refused_write(ours, theirs):  # any difference may follow from this
        reason = "Could not compare: a program or a C library would have written a file twice."
        advice = (
            "  torch's run wrote it, and minigrad's run was stopped from writing it again. Write "
            "it from Python, or by a relative path inside the working folder."
        )
        return COULD_NOT, reason, [f"  {shorten(refused)}", advice]
    found = ours.findings
    same_ending = _same_ending(ours, theirs)
    endings = [] if same_ending and not ours.failure else [_ending(ours), _ending(theirs)]
    # When one run fails, that the other goes further is no news.
    if found.parting and (same_ending or not found.ran_out):
        where, *faults = found.parting.splitlines()
        return DIFFER, f"The engines differ, first {where}", faults + endings
    for run in (ours, theirs):
        if run.failure and run.failure.lacking and not same_ending:
            reason = f"Could not compare: the script uses something that {run.engine} lacks."
            return COULD_NOT, reason, endings
        if run.failure and run.failure.from_system:
            reason = "Could not compare: the script stops on an error that is not an engine's."
            return COULD_NOT, reason, endings
    if not same_ending:
        return DIFFER, "The engines differ: the script does not end the same way.", endings
    for name, output in outputs.items():
        if output.differing:
            row = output.differing[0]
            headline = f"The engines differ, first at line {row.line} of {name}:"
            return DIFFER, headline, [row.describe("  "), *endings]
    if files.differences:
        lines = [f"  {difference}" for difference in files.differences[:MOST_FILES]]
        return DIFFER, "The engines differ in the files or figures that they make:", lines + endings
    if ours.failure and not ours.failure.genuine:  # comparing may itself have caused it
        reason = "Could not compare: both runs stop on an error that is not an engine's."
        return COULD_NOT, reason, endings
    if (drift := max(output.drift for output in outputs.values())) > HARMLESS_DRIFT:
        reason = f"Could not compare: printed numbers drift up to {drift:.1%} apart."
        return COULD_NOT, reason, ["  It grows gradually, so it may be rounding or a fault."]
    if not (found.backwards or found.steps):
        if ours.unwatched:
            return COULD_NOT, "Could not compare: the script trains only in other threads.", []
        if ours.status and not (ours.failure or outputs["the output"].rows):
            return COULD_NOT, "Could not compare: the script exits at once.", [_ending(theirs)]
    matches = _agreement(ours, any(o.rows for o in outputs.values()), drift, files.matching)
    if files.unreadable:
        names = ", ".join(files.unreadable[:MOST_FILES])
        reason = f"Could not compare {names}: the bytes differ, and compare cannot read the format."
        return COULD_NOT, reason, ["  That may be only rounding. All else agrees.", *matches]
    mine, other = Counter(ours.program_starts), Counter(theirs.program_starts)
    if unequal := [where for where in mine | other if mine[where] != other[where]]:
        where = unequal[0]
        reason = (
            f"Could not compare: {where} starts a program {counted(mine[where], 'time')} "
            f"on minigrad, and {counted(other[where], 'time')} on torch."
        )
        return COULD_NOT, reason, ["  What it writes may differ. All else agrees.", *matches]
    nothing = "  But the script printed nothing, wrote nothing and ran no backward pass to compare."
    return AGREE, "The engines agree.", (matches or [nothing]) + endings


def _refused_write(ours: Run, theirs: Run) -> str:
    """A sign that the system refused a write in minigrad's run; see confinement.py."""

    def refusals(run: Run) -> list[str]:
        lines = chain(
            run.lines("err"), run.lines("out"), [run.failure.message] if run.failure else []
        )
        return [line.strip() for line in lines if any(words in line for words in REFUSALS)]

    if len(refused := refusals(ours)) > len(refusals(theirs)):
        return printed.readable(refused[-1]) or ""
    if len(ours.failed_programs) > len(theirs.failed_programs):
        command = min(ours.failed_programs, key=theirs.failed_programs.__contains__)
        return f"This failed in minigrad's run only, probably for that reason: {command}"
    return ""


def _same_ending(ours: Run, theirs: Run) -> bool:
    mine, other = ours.failure, theirs.failure
    if mine is None or other is None:
        return mine is other and ours.status == theirs.status
    same_words = not (mine.own or other.own) or printed.same_text(mine.message, other.message)
    return (mine.kind, mine.place) == (other.kind, other.place) and same_words


def _ending(run: Run) -> str:
    if run.failure is None:
        return (
            f"  On {run.engine} it ends with exit status {run.status}. "
            + shorten((printed.readable(run.last_words) or "") if run.status else "")
        ).rstrip()
    return f"  On {run.engine} it raises {_describe(run.failure)}"


def _describe(failure: Failure) -> str:
    place = failure.place and f" ({failure.place})"
    return f"{failure.kind}{place}: {shorten(failure.message)}".removesuffix(": ")


def _agreement(ours: Run, has_printed: bool, drift: float, files: int) -> list[str]:
    found = ours.findings
    lines = []
    if found.backwards or found.steps:
        lines.append(
            f"  {counted(found.backwards, 'backward pass', 'backward passes')} and "
            f"{counted(found.steps, 'optimizer step')} match, "
            f"to a relative tolerance of {TOLERANCE:.0e} (wider close to zero)."
        )
    if found.buffers:
        lines.append("  The models' buffers match.")
    if found.largest_gaps:
        gaps = ", ".join(f"{what} {gap:.1e}" for what, gap in found.largest_gaps.items())
        lines.append(f"  Largest relative gaps: {gaps}.")
    if found.ties:
        lines.append(_ties(found))
    if has_printed:
        lines.append(
            "  The printed output matches: numbers to their last printed digit, or to a tolerance "
            f"of {printed.relative_tolerance(ours):.0e} relative "
            f"or {printed.ABSOLUTE:.0e} absolute."
        )
    if files:
        lines.append(f"  The files and figures that the script makes match: {files} of them.")
    if drift:
        lines.append(
            f"  Some printed numbers drift up to {drift:.2%} apart. They do so gradually, "
            "as rounding does in a long computation, and never jump."
        )
    if ours.failure:
        lines.append("  Both stop with the same exception, so the rest of the script did not run.")
    return lines


def _ties(found: Findings) -> str:
    return (
        f"  Excused: {counted(found.ties, 'pass', 'passes')} in which rounding made a ReLU or a "
        f"max take another branch, and the gradients were up to {found.largest_tie:.2%} apart."
    )


def _notes(ours: Run) -> list[str]:
    notes = []
    if ours.findings.parting and not ours.findings.ran_out:
        if ours.findings.ties:
            notes.append(
                f"Passes that looked like ties before this was clear: {ours.findings.ties}."
            )
        notes.append("Steps count from 1. From there on, each engine ran on its own.")
    if ours.findings.copied:
        notes.append(
            "After each step that matched, minigrad went on from torch's numbers, so that rounding "
            "errors could not add up. Under `minigrad run` they do, so its results may differ more."
        )
    if ours.unwatched:
        notes.append("Backward passes and steps in other threads were not compared.")
    if ours.read_clock:
        notes.append("minigrad was given torch's clock readings: these are not its own timings.")
    return notes
