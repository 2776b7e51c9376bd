"""Running somebody's script on either engine, as `python SCRIPT` would."""

import argparse
import builtins
import importlib
import importlib.util
import random
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

import numpy as np

import minigrad
from minigrad.base.errors import MissingAttributeError, UnsupportedError
from minigrad.cli.alias import pose_as_torch

PACKAGE = Path(minigrad.__file__).parent


class CommandError(Exception):
    """A command cannot do its job. The message is printed, and the exit status is 2."""


@dataclass(frozen=True)
class Outcome:
    """How a script ended: its exit status, and the exception that it did not catch, if any."""

    status: int
    error: BaseException | None = None


class _ScriptAndItsArguments(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, words: Any, option: Any = None) -> None:
        name, *namespace.arguments = words[1:] if words[0] == "--" else words
        namespace.script = Path(name)
        if not namespace.script.is_file():
            problem = "it is a folder" if namespace.script.is_dir() else "there is no such file"
            raise CommandError(f"can't open file '{name}': {problem}")
        if namespace.script.suffix == ".ipynb":
            raise CommandError(
                f"'{name}' is a notebook; make a script of it with `jupyter nbconvert --to script`"
            )


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `SCRIPT ...`, parsed into `args.script` and `args.arguments`."""
    parser.add_argument(
        "script",
        metavar="SCRIPT",
        nargs=argparse.PARSER,  # one word, then all the others untouched, `--` included
        action=_ScriptAndItsArguments,
        help="a Python file; whatever follows it is passed to it",
    )


def seed_number(text: str) -> int:
    """Parse the value of `--seed`."""
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def require_torch() -> None:
    """Say how to get torch if it is missing, without the seconds that importing it takes."""
    if importlib.util.find_spec("torch") is None:
        raise CommandError(
            "this needs PyTorch, which is not installed. Get it with: pip install torch==2.13.0"
        )


def load_engine(name: str) -> ModuleType:
    """Return "minigrad" or "torch". From now on, `import torch` gives that engine."""
    if name == "minigrad":
        pose_as_torch()
    else:
        require_torch()
    return importlib.import_module(name)


def seed_everything(engine: ModuleType, seed: int) -> None:
    """Seed the engine's, Python's and NumPy's generators."""
    engine.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    # np.random.default_rng() without a seed asks this function for one.
    vars(np.random.bit_generator)["randbits"] = random.Random(seed).getrandbits


def run_script(path: Path, arguments: list[str]) -> Outcome:
    """Run a file as `python PATH ARGUMENTS` does, and report on stderr how it failed, if it did.

    The script stays `__main__` afterwards, since its threads and exit handlers may still run.
    """
    file = str(path.absolute())
    loader = SourceFileLoader("__main__", file)
    module = ModuleType("__main__")
    vars(module).update(
        __file__=file, __loader__=loader, __builtins__=builtins, __cached__=None, __annotations__={}
    )
    sys.modules["__main__"] = module
    sys.argv = [str(path), *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    try:
        source = path.read_bytes()  # as bytes, so that Python handles a BOM or a coding line
    except OSError as error:
        raise CommandError(f"can't open file '{path}': {error.strerror}") from None
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return Outcome(request.code or 0)
        print(request.code, file=sys.stderr)
        return Outcome(1)
    except BaseException as error:
        error.with_traceback(_without_runner(error.__traceback__))
        _report(error)
        return Outcome(130 if isinstance(error, KeyboardInterrupt) else 1, error)
    return Outcome(0)


def lacks_feature(error: BaseException | None) -> bool:
    """Whether the script asked minigrad for something that it does not have."""
    if isinstance(error, ImportError):
        return _is_ours(error.name)
    if isinstance(error, MissingAttributeError | UnsupportedError):
        return True
    if isinstance(error, AttributeError):
        if isinstance(error.obj, ModuleType):
            return _is_ours(error.obj.__name__)
        return isinstance(error.obj, minigrad.Tensor) or error.obj is minigrad.Tensor
    return False


def _is_ours(module: str | None) -> bool:
    package = sys.modules.get((module or "").partition(".")[0])
    return package is minigrad


def _without_runner(entry: TracebackType | None) -> TracebackType | None:
    """The same traceback, less the frames of minigrad's commands."""
    kept = None
    entries = []
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for entry in reversed(entries):
        if not Path(entry.tb_frame.f_code.co_filename).is_relative_to(PACKAGE / "cli"):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def _report(error: BaseException) -> None:
    if sys.stdout is not None and not sys.stdout.closed:
        sys.stdout.flush()  # what the script printed comes first
    if isinstance(error, UnsupportedError):
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if written_by_user(frame.filename)] or frames
        print(f"{theirs[-1].filename}, line {theirs[-1].lineno}: {error}", file=sys.stderr)
    else:
        sys.excepthook(type(error), error, error.__traceback__)


@cache
def written_by_user(file: str) -> bool:
    """Whether a source file is the user's, rather than minigrad's, Python's or a library's."""
    path = Path(file)
    if path.is_relative_to(PACKAGE):
        return path.is_relative_to(PACKAGE / "pitfalls" / "scripts")
    if file.startswith("<") or {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not path.is_relative_to(Path(argparse.__file__).parent)
