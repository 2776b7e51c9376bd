"""Show weights that move although their gradient is zero, and the one line that stops them."""

import argparse

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from minigrad.cli.demo import experiment, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has no options."""


def main(args: argparse.Namespace) -> int:
    """Run the experiment, then print its table and what the table means."""
    console = Console(highlight=False)
    console.print(report.INTRODUCTION, end="\n\n")
    results = _measure_with_progress()
    console.print(report.table(results))
    for paragraph in report.explanation(results):
        console.print()
        console.print(paragraph)
    return 0


def _measure_with_progress() -> experiment.Results:
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    trials = [(name, method) for name in experiment.OPTIMIZERS for method in experiment.METHODS]
    results = {}
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=len(trials))
        for name, method in trials:
            progress.update(task, description=f"{name:<12} (the first run compiles its kernels)")
            results[name, method] = experiment.measure(name, method)
            progress.advance(task)
    return results
