"""`why --fix` changes what the edits say, in all files or in none, and nothing else."""

import json
import linecache
import os
import shlex
import time

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from minigrad.base.source import PACKAGE, cell_file
from minigrad.cli.fixing import apply_fixes
from minigrad.explain.edits import Edit
from minigrad.runner.errors import CommandError
from minigrad.runner.notebook import to_python
from tests.notebook.books import book, save


def insert(file, line, text="clear()\n"):
    return Edit(str(file), (line, 0), (line, 0), text)


def apply(*edits):
    return apply_fixes(list(edits), time.time_ns())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_all_else_in_the_file_stays(tmp_path, encoding, newline):
    def saved(*lines):
        first = "# coding: latin-1" if encoding == "latin-1" else "# a lesson"
        return newline.join([first, *lines]).encode(encoding)

    (file := tmp_path / "my leçon.py").write_bytes(saved("f('é', 1)  # café", "step()"))
    file.chmod(0o750)
    shown = apply(Edit(str(file), (2, 7), (2, 8), "2"), insert(file, 3), insert(file, 3))
    assert file.read_bytes() == saved("f('é', 2)  # café", "clear()", "step()")
    assert file.stat().st_mode & 0o777 == 0o750
    command, backup, target = shlex.split(shown.splitlines()[-1])
    assert (command, target) == ("mv", str(file))
    assert contents(tmp_path).keys() == {file, tmp_path / backup}
    assert (tmp_path / backup).read_bytes() == saved("f('é', 1)  # café", "step()")


def test_a_symlink_and_earlier_backups_stay(tmp_path):
    (file := tmp_path / "real.py").write_text("step()\n")
    (link := tmp_path / "link.py").symlink_to(file)
    (tmp_path / "real.py.orig").write_text("earlier")
    apply(insert(link, 1))
    assert link.is_symlink() and file.read_text() == "clear()\nstep()\n"
    assert (tmp_path / "real.py.orig").read_text() == "earlier"
    assert (tmp_path / "real.py.orig1").read_text() == "step()\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("syntax", "would not compile"),
        ("overlap", "change the same code"),
        ("encoding", "can't encode"),
        ("touched", "changed while the script ran"),
        ("stale", "changed while the script ran"),
        ("read-only", "read-only"),
        ("installed", "installed package"),
        ("disk", "No space left"),
    ],
)
def test_one_fault_changes_no_file(tmp_path, monkeypatch, fault, message):
    good, bad = tmp_path / "good.py", tmp_path / "bad.py"
    if fault == "installed":
        (tmp_path / "site-packages").mkdir()
        bad.symlink_to(tmp_path / "site-packages" / "library.py")
    for file in (good, bad):
        file.write_text("# coding: ascii\nstep()\n")
    edits = [insert(bad, 2, {"syntax": "(\n", "encoding": "é = 1\n"}.get(fault, "clear()\n"))]
    if fault == "overlap":
        edits = [Edit(str(bad), (2, 0), (2, 4), name) for name in "ab"]
    elif fault == "read-only":
        bad.chmod(0o444)
    elif fault == "stale":
        linecache.getlines(str(bad))
        bad.write_text("\n\nstep()\n")
    elif fault == "disk":

        def replace(source, target, replace=os.replace):
            if target == bad:
                raise OSError("No space left")
            replace(source, target)

        monkeypatch.setattr(os, "replace", replace)
    started = time.time_ns()
    if fault == "touched":
        os.utime(bad, ns=(started + 1, started + 1))
    before = contents(tmp_path)
    with pytest.raises(CommandError, match=f"no file was changed.*{message}"):
        apply_fixes([insert(good, 2), *edits], started)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("file", [json.__file__, PACKAGE / "pitfalls" / "scripts" / "any.py"])
def test_python_and_minigrad_are_left_alone(file):
    with pytest.raises(CommandError, match="installed package"):
        apply(insert(file, 1, "(\n"))


def ran(path, number, source):
    """Put a cell into linecache, as running the notebook does."""
    file = cell_file(str(path), number)
    linecache.cache[file] = (0, None, to_python(source).splitlines(keepends=True), file)
    return file


@pytest.mark.parametrize("style", ["jupyter", "one line", "windows"])
def test_only_the_cell_changes(tmp_path, style):
    def saved(last):
        output = new_output("display_data", {"application/json": {"source": source}})
        cells = new_markdown_cell("é"), new_code_cell(source, outputs=[output]), new_code_cell(last)
        for number, cell in enumerate(cells):
            cell.id = str(number)
        if style == "one line":
            return json.dumps(book(*cells)).encode()
        content = save(tmp_path, *cells, name="other.ipynb").read_bytes()
        return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n") if style == "windows" else content

    source = "\n%%time\n!echo a \\\n  b\nstep('é')"
    (path := tmp_path / "lesson.ipynb").write_bytes(saved(source))
    apply(insert(ran(path, 3, source), 5))
    assert path.read_bytes() == saved(source.replace("step", "clear()\nstep"))


def test_an_edit_inside_a_magic_is_refused(tmp_path):
    path = save(tmp_path, "%time step(1)")
    with pytest.raises(CommandError, match="such as a magic"):
        apply(Edit(ran(path, 1, "%time step(1)"), (1, 5), (1, 6), "2"))
