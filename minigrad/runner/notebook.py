"""Running a saved notebook from top to bottom, with each cell as a source file of its own."""

import __future__

import ast
import inspect
import io
import linecache
import os
import re
import sys
import traceback
import warnings
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from minigrad.base.source import cell_file
from minigrad.runner.errors import CommandError

# IPython would run the code inside these magics under another file name, and perhaps many times.
_TIMING = r"time(?:it)?(?: +-[nrp] ?\d+| +-[qtc])*"
WRAPPING_CELL = re.compile(rf"\s*%%(?:why|capture|{_TIMING})\s*(?:#.*)?")
WRAPPING_LINE = re.compile(rf"^([ \t]*(?:[\w, ]+= *)?)%{_TIMING} +(?=[^-\s])", re.MULTILINE)
CONTINUED_MAGIC = re.compile(r"^[ \t]*(?:\w+ *= *)?[!%](?:.*\\\n)+.*", re.MULTILINE)
# The body of any other cell magic, such as %%writefile, is that magic's own text.
OTHER_CELL_MAGIC = re.compile(r"\s*%%(?!why|capture|time)")
# These have nothing to do under a command, which chooses the engine and opens no window.
NEEDLESS = re.compile(r"^([ \t]*)%(?:matplotlib|(?:(?:re)?load_ext +)?minigrad)\b.*", re.MULTILINE)


def read_cells(path: Path) -> dict[int, Any]:
    """The code cells to run, by their position among all cells, counted from 1."""
    if not (find_spec("IPython") and find_spec("nbformat")):
        raise CommandError("a notebook needs two more packages: pip install ipython nbformat")
    import nbformat

    try:
        # Without validation: editors save many notebooks that break the schema in harmless ways.
        book = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
        language = book.metadata.get("kernelspec", {}).get("language", "python").lower()
        cells = {n: cell for n, cell in enumerate(book.cells, 1) if cell.cell_type == "code"}
        for cell in cells.values():
            cell.source = re.sub(r"\r\n?", "\n", cell.source)
            cell.tags = list(cell.metadata.get("tags", []))
    except OSError as error:
        raise CommandError(f"can't open file '{path}': {error.strerror}") from None
    except (ValueError, TypeError, AttributeError, KeyError, nbformat.ValidationError) as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise CommandError(f"'{path}' is damaged, or is not a notebook ({cause})") from None
    if not language.startswith("python"):
        raise CommandError(f"'{path}' is a notebook in the language '{language}', not in Python")
    return {n: cell for n, cell in cells.items() if "skip-execution" not in cell.tags}


def unwrapped(source: str) -> str:
    """The cell without `%%time` and similar magics. Every line keeps its number."""
    lines = source.split("\n")
    for index, line in enumerate(lines):
        if WRAPPING_CELL.fullmatch(line):
            lines[index] = ""
        elif line.strip():
            break
    return WRAPPING_LINE.sub(r"\1", "\n".join(lines))


def to_python(source: str) -> str:
    """The cell with its magics and `!` lines turned into Python. Every line keeps its number."""
    from IPython.core.inputtransformer2 import TransformerManager

    def joined(magic: re.Match[str]) -> str:
        return magic[0].replace("\\\n", " ") + "\n" * magic[0].count("\n")

    if not OTHER_CELL_MAGIC.match(source):
        source = CONTINUED_MAGIC.sub(joined, NEEDLESS.sub(r"\1pass", unwrapped(source)))
    blank_lines = source.removesuffix(source.lstrip()).count("\n")  # IPython drops these
    return "\n" * blank_lines + TransformerManager().transform_cell(source)


def run_notebook(path: Path, main: ModuleType) -> None:
    """Run the cells in the notebook's folder, as Jupyter's "Run All" does."""
    cells, file = read_cells(path), str(path.absolute())
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    os.chdir(path.parent)
    if not os.getenv("MPLBACKEND", "").startswith("module://minigrad"):  # compare sets its own
        os.environ["MPLBACKEND"] = "Agg"
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]  # in step with `!` lines
    sys.excepthook = traceback.print_exception  # before 3.13, only this one reads linecache
    # The shell runs the magics, and `display` prints through it.
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(user_module=main, config=config)
    shell.system = shell.system_raw
    shell.display_formatter.active_types = ["text/plain"]

    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for number, cell in cells.items():
        try:
            flags |= _run_cell(shell, to_python(cell.source), cell_file(file, number), flags)
        except Exception as error:
            if "raises-exception" not in cell.tags:
                raise
            print(f"Cell {number} raised an error, as its tag allows: {error}")
        if pyplot := sys.modules.get("matplotlib.pyplot"):  # each cell starts a new figure
            pyplot.show()
            pyplot.close("all")


def _run_cell(shell: Any, source: str, file: str, flags: int) -> int:
    """Run a cell and show its last value. Return the `__future__` flag that later cells inherit."""
    from IPython.core.displayhook import DisplayHook
    from IPython.display import display

    linecache.cache[file] = (len(source), None, io.StringIO(source).readlines(), file)
    tree: Any = compile(source, file, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    parts = [(tree, "exec")]
    if tree.body and isinstance(tree.body[-1], ast.Expr):
        parts.append((ast.Expression(tree.body.pop().value), "eval"))
    codes = [compile(part, file, mode, flags, dont_inherit=True) for part, mode in parts]
    for code in codes:
        value = eval(code, shell.user_ns)
        if code.co_flags & inspect.CO_COROUTINE:
            value = shell.loop_runner(value)
    if value is not None and not DisplayHook.semicolon_at_end_of_expression(source):
        shell.user_ns["_"] = value
        display(value)
    return codes[0].co_flags & __future__.annotations.compiler_flag
