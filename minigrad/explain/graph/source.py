"""Pointing at the user's code, briefly: notebook outputs get shared, so no folder is shown."""

import inspect
import linecache
import sys
from functools import partial
from pathlib import PurePath
from typing import Any


def place(file: str, line: int) -> str:
    """`train.py:12`, or in a notebook `cell 3, line 2`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    name_cell = shell and getattr(shell.compile, "format_code_name", None)  # IPython 8 has it
    if name_cell and (cell := name_cell(file)):
        return f"cell {cell[1].removeprefix('In').strip(' []')}, line {line}"
    return f"{PurePath(file).name}:{line}"


def quote(file: str, line: int) -> str:
    """The place, and the code that stands there."""
    code = linecache.getline(file, line).strip()
    return f"{place(file, line)}: {code}" if code else place(file, line)


def identify(hook: Any) -> tuple[str, str]:
    """The name of the function that the user wrote, and where; "" if it has no Python source."""
    hook = inspect.unwrap(hook)
    while isinstance(hook, partial):
        hook = inspect.unwrap(hook.args[0] if _is_our_adapter(hook) else hook.func)
    if inspect.ismethod(hook):
        name = f"{type(hook.__self__).__name__}.{hook.__name__}"
    else:
        name = getattr(hook, "__name__", type(hook).__name__)
    code = getattr(hook, "__code__", None) or getattr(type(hook).__call__, "__code__", None)
    return name, "" if code is None else place(code.co_filename, code.co_firstlineno)


def _is_our_adapter(hook: partial[Any]) -> bool:
    """Modules keep some hooks as `partial(adapter, users_hook)`."""
    home = getattr(hook.func, "__globals__", {}).get("__name__", "")
    return home.startswith("minigrad.nn.modules.") and bool(hook.args) and callable(hook.args[0])
