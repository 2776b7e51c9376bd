"""`minigrad why`: run a script, and report what moved, or failed to move, and why."""

import argparse
import json
import os
import shlex
import signal
import time
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from minigrad.base.source import file_and_cell
from minigrad.cli.fixing import apply_fixes
from minigrad.cli.script import add_script_arguments
from minigrad.explain.diagnosis import Diagnosis
from minigrad.explain.finding import Finding
from minigrad.explain.report import lay_out
from minigrad.explain.text import fit_for_stdout
from minigrad.pitfalls.catalog import all_pitfalls
from minigrad.pitfalls.search import by_error
from minigrad.runner.engines import load_engine
from minigrad.runner.errors import CommandError
from minigrad.runner.refusals import lacks_feature
from minigrad.runner.script import Outcome, Script, run_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the findings to FILE")
    parser.add_argument(
        "--engine",
        choices=["minigrad", "torch"],
        default="minigrad",
        help="the library that runs the script (default: minigrad)",
    )
    parser.add_argument(
        "--fix",
        action="store_true",
        help="apply the suggested fixes to your files, and keep a copy of each old file",
    )
    parser.add_argument(
        "--steps",
        type=_positive,
        metavar="N",
        help="end the script after N optimizer steps, and report on those steps",
    )
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="also show notes about things that are normal in correct training",
    )
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> int:
    """Returns the script's own exit status, whatever was found."""
    # The script may change directory, or run for an hour: settle these first.
    json_file = args.json and _checked(args.json, Path(args.script.name))
    rank = os.environ.get("RANK", "") if os.environ.get("WORLD_SIZE", "1") != "1" else ""
    if json_file and rank not in ("", "0"):
        json_file = json_file.with_suffix(f".rank{rank}{json_file.suffix}")
    if args.fix and rank:
        raise CommandError("--fix needs a single process, or several would write the same file")

    started_ns = time.time_ns()
    diagnosis = Diagnosis(load_engine(args.engine), discovers=True)
    outcome = _watch(diagnosis, args.script, args.steps)
    findings = diagnosis.findings()
    if json_file:
        _write_json(json_file, findings)
    _print_report(args, rank, diagnosis, findings, outcome)
    if args.fix:
        edits = [edit for found in findings if found.level == "warning" for edit in found.edits]
        print(f"\n{fit_for_stdout(apply_fixes(edits, started_ns))}")
    return outcome.status


def _watch(diagnosis: Diagnosis, script: Script, steps: int | None) -> Outcome:
    run, process, outcome = diagnosis.run, os.getpid(), Outcome(0)

    def on_sigterm(number: int, frame: object) -> None:
        """A job scheduler, `timeout` or torchrun is ending the job. Unwind, and then report."""
        signal.signal(number, signal.SIG_DFL)
        if os.getpid() != process:  # a fork of the script has nothing to report
            os.kill(os.getpid(), number)
        run.ended_by = "SIGTERM"
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, on_sigterm)
    diagnosis.start()
    diagnosis.probes.steps.limit = steps
    try:
        outcome = run_script(script)
    finally:
        signal.signal(signal.SIGTERM, before)
        if steps and (diagnosis.probes.steps.limit or 0) <= 0:
            run.ended_by = "the limit of --steps"
        run.status = outcome.status
        is_cut_short = bool(run.ended_by) or isinstance(outcome.error, KeyboardInterrupt)
        diagnosis.stop(outcome.error, is_over=not is_cut_short)
    return outcome


def _write_json(file: Path, findings: list[Finding]) -> None:
    entries = []
    for found in findings:
        path, cell = file_and_cell(found.file)
        entries.append(asdict(found) | {"file": path, "cell": cell})
    try:
        file.write_text(json.dumps({"findings": entries}, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise CommandError(f"can't write '{file}': {error.strerror}") from None


def _print_report(
    args: argparse.Namespace,
    rank: str,
    diagnosis: Diagnosis,
    findings: list[Finding],
    outcome: Outcome,
) -> None:
    console = Console(markup=False, highlight=False)
    console.width = min(console.width, 100)
    warnings = [found for found in findings if found.level == "warning"]
    with console:  # in one piece, or the ranks' reports would be mixed
        console.print()
        console.rule(
            f"minigrad why, rank {rank}" if rank else "minigrad why", align="left", style="dim"
        )
        if outcome.status and not (outcome.error or diagnosis.run.ended_by):
            console.print("The script ended in an error. This is what happened until then.")
        console.print(lay_out(diagnosis, findings, args.verbose), crop=False)
        if args.engine == "minigrad" and lacks_feature(outcome.error):
            command = shlex.join(["minigrad", "why", "--engine", "torch", *args.script.words])
            console.print("\nThe script uses something that minigrad lacks. Run it on PyTorch:")
            console.print(f"  {command}", style="green", soft_wrap=True)
        elif outcome.error and not warnings:
            message = f"{type(outcome.error).__name__}: {outcome.error}"
            if pitfall := next(iter(by_error(message, all_pitfalls().values())), None):
                console.print(f"\nA pitfall has this error: minigrad pitfalls {pitfall.name}")
        elif not args.fix and any(found.edits for found in warnings):
            console.print("\nTo apply the diff, run this command again with --fix.", style="dim")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def _checked(file: Path, script: Path) -> Path:
    """The absolute path of the JSON file, if it can be written."""
    path = file.resolve()
    if path.is_dir():
        problem = "it is a folder"
    elif not path.parent.is_dir():
        problem = "its folder does not exist"
    elif path == script.resolve():
        problem = "it is the script"
    elif not os.access(path if path.exists() else path.parent, os.W_OK):
        problem = "permission denied"
    else:
        return path
    raise CommandError(f"can't write '{file}': {problem}")
