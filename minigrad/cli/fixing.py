"""`why --fix`: writing the edits into the user's files, either all of them or none."""

import ast
import io
import json
import linecache
import os
import re
import shlex
import shutil
import sysconfig
import tempfile
import time
import tokenize
from collections import defaultdict
from contextlib import ExitStack, suppress
from itertools import combinations, count
from pathlib import Path

from minigrad.base.source import PACKAGE, file_and_cell, written_by_user
from minigrad.explain.edits import Edit, edited, lines_of
from minigrad.runner.errors import CommandError
from minigrad.runner.notebook import to_python


def apply_fixes(edits: list[Edit], started_ns: int) -> str:
    """Apply the edits, keep a copy of each old file, and say how to undo them.

    `started_ns` is `time.time_ns()` from before the script began. An edit's `file` is the name
    that its code ran under: an absolute path, or a notebook's cell. Raises `CommandError` if
    the edits cannot be applied, and then no file has changed.
    """
    if not edits:
        return "No warning has an edit to apply, so no file was changed."
    by_path: dict[Path, list[Edit]] = defaultdict(list)
    for edit in dict.fromkeys(edits):
        by_path[Path(file_and_cell(edit.file)[0]).resolve()].append(edit)
    contents = {}
    try:
        for path, its_edits in by_path.items():
            _check_writable(path, started_ns)
            contents[path] = _fixed(path, its_edits)
        backups = _replace_all(contents)
    except (OSError, ValueError, SyntaxError) as error:
        problem = f"'{path}' cannot be fixed: {error}"
        raise CommandError(f"no file was changed, because {problem}") from None
    undo = [f"  {shlex.join(['mv', str(backup), str(path)])}" for path, backup in backups.items()]
    return "\n".join(["The edits shown above were applied. To undo them:", *undo])


def _check_writable(path: Path, started_ns: int) -> None:
    installed = PACKAGE, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts")
    is_installed = any(path.is_relative_to(Path(folder).resolve()) for folder in installed)
    if is_installed or not written_by_user(str(path)):
        raise ValueError("it is part of Python or of an installed package")
    status = path.stat()
    if not (os.access(path, os.W_OK) and status.st_mode & 0o222):
        raise ValueError("it is read-only")
    if any(
        started_ns < when <= time.time_ns() for when in (status.st_mtime_ns, status.st_ctime_ns)
    ):
        raise ValueError("it changed while the script ran")


def _fixed(path: Path, edits: list[Edit]) -> bytes:
    """The file's new content."""
    content = path.read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    text = content.decode(encoding)
    by_cell: dict[int | None, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_cell[file_and_cell(edit.file)[1]].append(edit)
    for cell, its_edits in by_cell.items():
        before = text if cell is None else _cell_source(text, cell)
        after = _edited_source(before, its_edits, is_cell=cell is not None)
        text = after if cell is None else _with_cell_source(text, cell, after)
    return text.encode(encoding)


def _edited_source(source: str, edits: list[Edit], is_cell: bool) -> str:
    def as_python(text: str) -> str:
        text = re.sub(r"\r\n?", "\n", text)
        return to_python(text) if is_cell else text

    ran = linecache.getlines(edits[0].file)  # the text that the edits were written for
    if "".join(ran).rstrip() != as_python(source).rstrip():
        raise ValueError("it changed while the script ran")
    if any(first.overlaps(second) for first, second in combinations(edits, 2)):
        raise ValueError("two of the edits change the same code")
    result = edited(source, edits)
    if is_cell and as_python(result).rstrip() != edited("".join(ran), edits).rstrip():
        raise ValueError("an edit falls on a line that IPython rewrites, such as a magic")
    try:
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if is_cell else 0
        compile(as_python(result), "the result", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(f"the result would not compile: {error}") from None
    return result


def _cell_source(notebook: str, cell: int) -> str:
    try:
        return "".join(json.loads(notebook)["cells"][cell - 1]["source"])
    except LookupError:
        raise ValueError("its format is old; open it in Jupyter and save it again") from None


def _with_cell_source(notebook: str, cell: int, source: str) -> str:
    """Replace one value in the notebook's text, so that every other byte stays as it is."""
    old_source = _cell_source(notebook, cell)
    for key in re.finditer(r'"source"\s*:\s*(?=(\[\s*|"))', notebook):
        old, end = json.JSONDecoder().raw_decode(notebook, key.end())
        if old_source != (old if isinstance(old, str) else "".join(map(str, old))):
            continue
        written = notebook[key.end() : end]
        if isinstance(old, str):
            new = json.dumps(source, ensure_ascii=written.isascii())
        else:  # a list of lines, indented as before
            lines = [json.dumps(line, ensure_ascii=written.isascii()) for line in lines_of(source)]
            new = key[1] + f",{key[1][1:]}".join(lines) + written[len(written[:-1].rstrip()) :]
        result = notebook[: key.end()] + new + notebook[end:]
        if _cell_source(result, cell) == source:  # and not another cell with the same code
            return result
    raise ValueError(f"cell {cell} was not found")


def _replace_all(contents: dict[Path, bytes]) -> dict[Path, Path]:
    """Write everything beside the files first, then rename. Return the copies of the old files."""
    backups, drafts = {}, {}
    with ExitStack() as undo:
        for path, content in contents.items():
            names = (Path(f"{path}.orig{number or ''}") for number in count())
            backups[path] = next(name for name in names if not os.path.lexists(name))
            _write_like(path, backups[path], path.read_bytes(), undo)
            drafts[path] = Path(tempfile.mktemp(prefix=".minigrad-", dir=path.parent))
            _write_like(path, drafts[path], content, undo)
        for path, draft in drafts.items():
            os.replace(draft, path)
            undo.callback(os.replace, backups[path], path)
        undo.pop_all()
    return backups


def _write_like(model: Path, path: Path, content: bytes, undo: ExitStack) -> None:
    """Make a new file with the owner and the permissions of `model`."""
    with open(path, "xb") as file:
        undo.callback(path.unlink, missing_ok=True)
        with suppress(AttributeError, OSError):  # not every user or platform can do this
            os.chown(path, model.stat().st_uid, model.stat().st_gid)
        shutil.copymode(model, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
