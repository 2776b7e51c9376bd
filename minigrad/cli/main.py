"""The entry point. Each command is a module with `add_arguments(parser)` and `main(args)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

import minigrad
from minigrad.runner.errors import CommandError

COMMANDS = {
    "demo": "show that weights with a zero gradient still move, and how to stop them",
    "run": "run a PyTorch script or notebook on minigrad, without changing it",
    "compare": "run a script on minigrad and on PyTorch, and report where they first differ",
    "why": "run a script, and report which weights changed or did not change, and why",
    "pitfalls": "list or search common PyTorch mistakes, or run one together with its fix",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line (by default, this process's) and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="minigrad",
        description="A small autograd engine that behaves like PyTorch and explains training.",
        epilog="`minigrad COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"minigrad {minigrad.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)

    # Only the chosen command is imported, and only it sees the other words.
    name = parser.parse_args(words[:1]).command
    if name is None:
        parser.print_help()
        return 0
    command = importlib.import_module(f"minigrad.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"minigrad {name}",
        description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.",
        allow_abbrev=False,  # a script's own `--s` must not be taken for our `--seed`
    )
    command.add_arguments(parser)
    try:
        return command.main(parser.parse_args(words[1:]))
    except CommandError as error:
        print(f"minigrad {name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
