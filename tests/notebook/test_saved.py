"""The commands take a notebook as people save it."""

import json

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from minigrad.base.source import cell_file, file_and_cell, place
from minigrad.runner.errors import CommandError
from minigrad.runner.notebook import read_cells, to_python
from tests.cli.commands import minigrad, needs_torch, python
from tests.notebook.books import book, save


def test_places():
    cell = cell_file("/a b/lesson.ipynb", 3)
    assert (file_and_cell(cell), place(cell, 2)) == (("/a b/lesson.ipynb", 3), "cell 3, line 2")
    assert (file_and_cell("/a/b.py"), place("/a/b.py", 2)) == (("/a/b.py", None), "b.py:2")


@pytest.mark.parametrize(
    "before",
    [
        "\n \n",
        "%%time\n",
        "\n%%timeit -n 2 -r1\n\n",
        "%%why\n%%capture\n",
        "!a \\\n b\n",
        "x = !a\n",
    ],
)
def test_lines_keep_their_numbers(before):
    lines = to_python(before + "%time y = f()").splitlines()
    assert lines.index("y = f()") == before.count("\n")


def test_the_text_that_a_cell_writes_to_a_file_is_not_taken_for_magics():
    text = "%.o: %.c \\\n  a.h\n%time is short\n%matplotlib inline\n"
    assert repr(text) in to_python(f"%%writefile notes\n{text}")


def test_run(tmp_path):
    (tmp_path / "sibling.py").write_text("VALUE = 5")
    path = save(
        tmp_path,
        new_markdown_cell("# Données"),
        new_code_cell(
            "%matplotlib inline\nimport torch", outputs=[new_output("stream", text="old")]
        ),
        "from __future__ import annotations\n%load_ext minigrad\n%minigrad",
        "",
        "%%writefile data.txt\nwritten",
        "import sibling\nprint(torch.__name__)\n!echo {sibling.VALUE} $(cat data.txt)",
        "%%time\nx: Unknown = torch.ones(1)\ndisplay(x)\nx + 1",
        "x + 2;",
        "import asyncio\nawait asyncio.sleep(0, 'awaited')",
        new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}),
        new_code_cell("print('skipped')", metadata={"tags": ["skip-execution"]}),
        "\n%%time\nx.backward()",
        "print('not reached')",
    )
    path.write_bytes(saved := b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    result = minigrad("run", path)
    assert result.stdout.splitlines() == [
        "Writing data.txt",
        "minigrad",
        "5 written",
        "tensor([1.])",
        "tensor([2.])",
        "'awaited'",
        "Cell 10 raised an error, as its tag allows: division by zero",
    ]
    lines = result.stderr.splitlines()
    assert lines[1:3] == [f'  File "{path}, cell 12", line 3, in <module>', "    x.backward()"]
    assert result.returncode == 1 and path.read_bytes() == saved


TRAINING = (
    new_markdown_cell("A lesson"),
    "import torch\ntorch.manual_seed(0)",
    "model = torch.nn.Linear(4, 1)\noptimizer = torch.optim.SGD(model.parameters(), lr=0.01)",
    "model",
    "%%time\nfor step in range(20):\n    model(torch.randn(8, 4)).square().mean().backward()\n"
    "    optimizer.step()",
)


@pytest.mark.parametrize(
    "engine", ["minigrad", pytest.param("torch", marks=[pytest.mark.slow, needs_torch])]
)
def test_why(tmp_path, engine):
    result = minigrad("why", "--engine", engine, save(tmp_path, *TRAINING))
    assert result.returncode == 0, result.stderr
    assert "uncleared-gradient" in result.stdout and "cell 5, line 3" in result.stdout


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"{}",
        b"\xff\xfe",
        json.dumps(book("x = 1")).encode()[:-20],
        b'{"nbformat": 4, "metadata": {}}',
        b'{"nbformat": 4, "metadata": {}, "cells": [3]}',
        b'{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "metadata": {}}]}',
        b'{"nbformat": 99, "metadata": {}, "cells": []}',
    ],
)
def test_a_damaged_notebook(tmp_path, content):
    (path := tmp_path / "lesson.ipynb").write_bytes(content)
    with pytest.raises(CommandError, match="is damaged, or is not a notebook"):
        read_cells(path)


def test_another_language(tmp_path):
    notebook = book("x <- 1")
    notebook.metadata["kernelspec"] = {"language": "R"}
    (path := tmp_path / "lesson.ipynb").write_text(json.dumps(notebook))
    with pytest.raises(CommandError, match="not in Python"):
        read_cells(path)


def test_without_ipython(tmp_path):
    code = "import sys, minigrad.cli.main as m; sys.modules['IPython'] = None; sys.exit(m.main())"
    result = python("-c", code, "run", save(tmp_path, "1"))
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and "pip install ipython nbformat" in line
