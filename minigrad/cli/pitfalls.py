"""List common PyTorch mistakes, search them, or run one together with its fix."""

import argparse
import difflib
import io
import multiprocessing
import shlex
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

from minigrad.pitfalls.catalog import Part, Pitfall, all_pitfalls
from minigrad.pitfalls.search import search
from minigrad.runner.engines import load_engine, require_torch
from minigrad.runner.errors import CommandError


class Output(NamedTuple):
    """What a part wrote. The engines print the same, but word their messages differently."""

    printed: str
    messages: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "name",
        nargs="*",
        metavar="NAME",
        help="the name of a pitfall to run, or a question or an error message to search for; "
        "give - to read the text from standard input",
    )
    parser.add_argument("--torch", action="store_true", help="run the pitfall on PyTorch too")


def main(args: argparse.Namespace) -> int:
    """List the pitfalls, teach the one named, or list those that fit some text."""
    console = Console(markup=False, highlight=False, emoji=False)
    pitfalls = all_pitfalls(with_torch_only=True)
    if not args.name:
        if args.torch:
            raise CommandError("--torch needs a pitfall to run: minigrad pitfalls NAME --torch")
        show_listing(console, list(pitfalls.values()))
        return 0

    text = sys.stdin.read() if args.name == ["-"] else " ".join(args.name)
    if pitfall := pitfalls.get(_as_name(text)):
        teach(console, pitfall, args.torch)
    else:
        show_matches(console, look_up(text, pitfalls), args.torch)
    return 0


def _as_name(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def look_up(text: str, pitfalls: dict[str, Pitfall]) -> list[Pitfall]:
    """The pitfalls that fit the text. If there are none, or it is a misspelt name, an error."""
    matches = search(text, list(pitfalls.values()))
    # A misspelt name shares words with other pitfalls, so it must not pass for a search.
    could_be_a_name = len(text.split()) == 1 and ("-" in _as_name(text) or not matches)
    if could_be_a_name and (near := difflib.get_close_matches(_as_name(text), pitfalls, 1, 0.85)):
        raise CommandError(f"no pitfall is named {text!r}. Did you mean {near[0]}?")
    if matches:
        return matches
    last_line = text.strip().rpartition("\n")[2]
    raise CommandError(
        f"no pitfall fits {last_line!r}. `minigrad pitfalls` lists them, "
        "and `minigrad why SCRIPT` looks for the cause in your own code."
    )


def teach(console: Console, pitfall: Pitfall, on_torch: bool) -> None:
    """Run both parts on each engine that is wanted and able, and show the lesson."""
    engines = [] if pitfall.needs_torch else ["minigrad"]
    if on_torch or pitfall.needs_torch:
        require_torch()
        engines.append("torch")
    progress = Console(stderr=True, force_terminal=sys.stderr.isatty())  # no spinner in a pipe
    broken, fixed = {}, {}
    for engine in engines:
        with progress.status(f"Running on {engine}"):
            broken[engine], fixed[engine] = run_parts(engine, [pitfall.broken, pitfall.fix])
    show_lesson(console, pitfall, broken, fixed)


# Running


def run_parts(engine: str, parts: list[Part]) -> list[Output]:
    """Run the parts in a new process, since `import torch` can mean only one thing in each."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run_parts_here, engine, parts).result()


def _run_parts_here(engine: str, parts: list[Part]) -> list[Output]:
    torch = load_engine(engine)
    outputs = []
    for part in parts:
        torch.manual_seed(0)
        with (
            redirect_stdout(io.StringIO()) as stdout,
            redirect_stderr(io.StringIO()) as stderr,
            warnings.catch_warnings(record=True) as caught,
        ):
            exec(part.program, {"__name__": "__main__"})
        warned = "".join(f"{item.category.__name__}: {item.message}\n" for item in caught)
        outputs.append(Output(stdout.getvalue(), warned + stderr.getvalue()))
    return outputs


# Showing


def show_listing(console: Console, pitfalls: list[Pitfall]) -> None:
    """Print each name beside its symptom, topic by topic."""
    name_width = max(len(pitfall.name) for pitfall in pitfalls)
    for topic in dict.fromkeys(pitfall.topic for pitfall in pitfalls):
        console.print(topic, style="bold")
        _show_symptoms(console, [each for each in pitfalls if each.topic == topic], name_width)
    console.print(f"To run one and see its fix: minigrad pitfalls {pitfalls[0].name}")
    console.print('To search, ask a question: minigrad pitfalls "why is my loss NaN?"')


def show_matches(console: Console, matches: list[Pitfall], on_torch: bool) -> None:
    """Print what a search found, and the command that runs the best."""
    console.print("These pitfalls may be the cause. The best match is first.", style="bold")
    _show_symptoms(console, matches, max(len(pitfall.name) for pitfall in matches))
    command = f"minigrad pitfalls {matches[0].name}{' --torch' if on_torch else ''}"
    console.print(f"To run one and see its fix: {command}", soft_wrap=True)
    console.print("To find the line in your own code: minigrad why SCRIPT")


def _show_symptoms(console: Console, pitfalls: list[Pitfall], name_width: int) -> None:
    table = Table.grid(Column(style="cyan", min_width=name_width), Column(), padding=(0, 2))
    for pitfall in pitfalls:
        table.add_row(pitfall.name, pitfall.symptom)
    console.print(table)
    console.print()


def show_lesson(
    console: Console, pitfall: Pitfall, broken: dict[str, Output], fixed: dict[str, Output]
) -> None:
    """Print the broken code and its output on each engine, the reason, then the same of the fix."""
    console.print(pitfall.symptom, style="bold")
    _show_heading(console, "The broken code", "red")
    _show_code(console, pitfall.broken.program, broken)
    _show_heading(console, "Why", "blue")
    console.print(pitfall.explanation)
    _show_heading(console, "The fix, after the same setup", "green")
    _show_code(console, pitfall.fix.code, fixed)

    path = shlex.quote(str(pitfall.path))
    if pitfall.causes:
        console.print(f"\n`minigrad why` reports this as {' and '.join(pitfall.causes)}.", end="")
    console.print(f"\nYou can copy and change the whole script:\n{path}", soft_wrap=True)


def _show_heading(console: Console, title: str, color: str) -> None:
    console.print()
    console.rule(Text(title, style=f"bold {color}"), style=color, align="left")


def _show_code(console: Console, code: str, outputs: dict[str, Output]) -> None:
    # No frame, indent or line numbers, so that the code can be copied from the terminal.
    console.print(Syntax(code.rstrip(), "python", theme="ansi_dark", word_wrap=True))
    console.print()
    columns = [Column(f"Output on {engine}", ratio=1, overflow="fold") for engine in outputs]
    table = Table(*columns, box=box.ROUNDED, border_style="dim", expand=True)
    table.add_row(*[output.printed.rstrip() for output in outputs.values()])
    if any(output.messages for output in outputs.values()):
        table.add_row(*[output.messages.rstrip() for output in outputs.values()], style="yellow")
    console.print(table)
