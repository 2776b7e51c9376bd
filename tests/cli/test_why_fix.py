"""`minigrad why --fix`, from the command line to the bytes on disk."""

import json
import shlex
import subprocess

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tests.cli.commands import minigrad, needs_torch, slow
from tests.notebook.books import save

SETUP = """import torch
x = torch.randn(16, 4)
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
"""
BROKEN = """for étape in range(9):  # café
\tperte = model(x).square().mean(); été = 1; perte.detach().backward()
\toptimizer.step()
\toptimizer.zero_grad()"""
CURED = BROKEN.replace(".detach()", "")


def contents(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def undo(result):
    for command in result.stdout.partition("To undo them")[2].splitlines()[1:]:
        subprocess.run(shlex.split(command), check=True)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), slow("latin-1", "\n"), slow("utf-8", "\r")]
)
def test_only_the_mistake_changes_and_the_printed_command_undoes_it(tmp_path, encoding, newline):
    def saved(loop):
        cookie = "# coding: latin-1\n" if encoding == "latin-1" else ""
        return (cookie + SETUP + loop).replace("\n", newline).encode(encoding)

    (script := tmp_path / "l'élève 1.py").write_bytes(saved(BROKEN))
    before = contents(tmp_path)
    result = minigrad("why", "--fix", script.name, cwd=tmp_path)
    assert script.read_bytes() == saved(CURED), result.stdout + result.stderr
    assert result.stdout.count("été = 1; perte.backward()\n") == 1  # the diff is shown once
    undo(result)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_nothing_is_written_without_the_flag_or_for_a_healthy_script(tmp_path):
    for name, loop in (("broken.py", BROKEN), ("cured.py", CURED)):
        (tmp_path / name).write_text(SETUP + loop, "utf-8")
    before = contents(tmp_path)
    assert "with --fix" in minigrad("why", tmp_path / "broken.py").stdout
    assert "no file was changed" in minigrad("why", "--fix", tmp_path / "cured.py").stdout
    assert contents(tmp_path) == before


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["mine", "site-packages"])
def test_an_imported_file_is_fixed_unless_it_is_installed(tmp_path, folder):
    (tmp_path / folder).mkdir()
    (library := tmp_path / folder / "library.py").write_text(SETUP + BROKEN, "utf-8")
    source = f"import os, sys\nsys.path.append({folder!r})\ntry:\n    import library\n"
    (tmp_path / "main.py").write_text(source + "finally:\n    os.chdir('/')\n")
    minigrad("why", "--fix", "main.py", cwd=tmp_path)
    assert library.read_text("utf-8") == SETUP + (CURED if folder == "mine" else BROKEN)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["script.py", "lesson.ipynb"])
def test_a_file_that_is_saved_during_the_run_is_left_alone(tmp_path, name):
    source = f"{SETUP}with open({name!r}, 'a') as file: file.write('\\n')\n{BROKEN}"
    if name.endswith(".ipynb"):
        save(tmp_path, source, name=name)
    else:
        (tmp_path / name).write_text(source, "utf-8")
    before = (tmp_path / name).read_bytes()
    result = minigrad("why", "--fix", name, cwd=tmp_path)
    assert result.returncode == 2 and "changed while the script ran" in result.stderr
    assert contents(tmp_path) == {tmp_path / name: before + b"\n"}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["minigrad", pytest.param("torch", marks=needs_torch)])
def test_a_notebook_is_fixed_in_the_cell_that_has_the_mistake(tmp_path, engine):
    again = "%%time\n!echo again\nmodel = torch.nn.Linear(4, 1)"
    loop = new_code_cell(f"%%why\n{CURED}", outputs=[new_output("stream", text="é\n")])
    path = save(tmp_path, new_markdown_cell("# Leçon"), SETUP, again, loop)
    before, expected = contents(tmp_path), json.loads(path.read_bytes())
    result = minigrad("why", "--fix", "--engine", engine, path)
    expected["cells"][2]["source"] = f"{again}\n{SETUP.splitlines()[-1]}\n".splitlines(True)
    assert json.loads(path.read_bytes()) == expected, result.stdout + result.stderr
    after = minigrad("why", "--engine", engine, path).stdout
    assert "learned" in after and "warning:" not in after
    undo(result)
    assert contents(tmp_path) == before
