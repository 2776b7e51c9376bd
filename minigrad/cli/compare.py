"""`minigrad compare`: one script on both engines, and where they first differ."""

import argparse
import tempfile
from pathlib import Path

from minigrad.cli.script import add_script_arguments, add_seed_argument
from minigrad.compare.launch import run_on_both
from minigrad.compare.report import report
from minigrad.runner.engines import require_torch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_seed_argument(parser, default=0)
    add_script_arguments(parser)
    parser.epilog = (
        "It compares each training step, the printed output and the files that the script writes. "
        "The exit status is 0 if the engines agree, 1 if they differ, and 2 if it cannot tell."
    )


def main(args: argparse.Namespace) -> int:
    """Compare, print the report, and return its exit status."""
    require_torch()
    with tempfile.TemporaryDirectory(prefix="minigrad-compare-") as folder:
        ours, theirs = run_on_both(args.script, args.seed, Path(folder).resolve())
        return report(ours, theirs)
