"""The arguments that the commands which run a script have in common."""

import argparse
from pathlib import Path
from typing import Any

from minigrad.runner.errors import CommandError
from minigrad.runner.notebook import read_cells
from minigrad.runner.script import Script


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `[-m] SCRIPT ...`, parsed into the Script `args.script`."""
    parser.add_argument(
        "-m",
        dest="is_module",
        action="store_true",
        help="SCRIPT is the name of a module, as for `python -m`",
    )
    parser.add_argument(
        "script",
        metavar="SCRIPT",
        nargs=argparse.PARSER,  # one word, then all the others untouched, `--` included
        action=_ScriptAndItsArguments,
        help="a Python file or a notebook (.ipynb); any words after it are passed to the script",
    )


class _ScriptAndItsArguments(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, words: Any, option: Any = None) -> None:
        name, *arguments = words[1:] if words[0] == "--" else words
        (_check_module_name if namespace.is_module else _check_file)(name)
        namespace.script = Script(name, tuple(arguments), namespace.is_module)
        if namespace.script.is_notebook:
            read_cells(Path(name))  # refuse a damaged one before anything starts


def _check_module_name(name: str) -> None:
    if name.endswith(".py") or "/" in name or not all(name.split(".")):
        raise CommandError(f"-m takes a module's name, such as package.train, and not '{name}'")


def _check_file(name: str) -> None:
    path = Path(name)
    if not path.is_file():
        problem = "it is a folder" if path.is_dir() else "there is no such file"
        raise CommandError(f"can't open file '{name}': {problem}")


def add_seed_argument(parser: argparse.ArgumentParser, default: int | None) -> None:
    explanation = "seed the random generators of torch, NumPy and Python (default: %(default)s)"
    parser.add_argument("--seed", type=_seed_number, default=default, metavar="N", help=explanation)


def _seed_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to {2**32 - 1}")
    return int(text)
