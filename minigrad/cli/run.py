"""`minigrad run`: an unmodified PyTorch script, with `import torch` giving minigrad."""

import argparse

from minigrad.cli.script import add_script_arguments, add_seed_argument
from minigrad.runner.engines import load_engine, seed_everything
from minigrad.runner.script import run_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_seed_argument(parser, default=None)
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> int:
    """Run the script, and return its exit status."""
    engine = load_engine("minigrad")
    if args.seed is not None:
        seed_everything(engine, args.seed)
    return run_script(args.script).status
