"""Whatever a script does to its process, the command that runs it gets to finish."""

import shutil
import subprocess
import sys

import pytest

from tests.cli.commands import EXAMPLES, minigrad, python, slow, write

COMMAND = """
import traceback
from minigrad.runner.engines import load_engine
from minigrad.runner.script import Script, run_script
load_engine("minigrad")
outcome = run_script(Script("script.py"))
import concurrent.futures.thread  # fails while Python is shutting down
frames = traceback.extract_tb(outcome.error and outcome.error.__traceback__)
assert all(frame.lineno for frame in frames)
print("ended", outcome.status, *[frame.name for frame in frames[:2]])
"""


def command(folder, source):
    write(folder, source)
    result = python("-c", COMMAND, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "source",
    [
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('x')",
        slow("sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('x')"),
        slow("print('x'); sys.stdout.close(); sys.stderr.close()"),
        slow("print('x'); sys.stdout = None"),
        slow("print('x', flush=True); os.dup2(os.open(os.devnull, os.O_WRONLY), 1)"),
        slow("print('x'); sys.stdout = io.StringIO(); atexit.register(print, 'unseen')"),
        slow("threading.Timer(0.1, print, 'x').start()"),
        slow("pool = ThreadPoolExecutor(); pool.submit(lambda: time.sleep(0.1) or print('x'))"),
        slow(
            "threading.Thread(target=lambda: threading.main_thread().join() or print('x')).start()"
        ),
        slow("os.wait() if os.fork() else print('x')"),
    ],
)
def test_the_command_speaks_last(tmp_path, source):
    imports = "import atexit, io, os, sys, threading, time\n"
    imports += "from concurrent.futures import ThreadPoolExecutor\n" * ("Pool" in source)
    assert command(tmp_path, imports + source) == "x\nended 0\n"


INTERRUPTED = """
import itertools, signal, threading, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
def train():
    for i in itertools.count():
        if i >= 0:
            x = i
"""


@pytest.mark.slow
def test_ctrl_c(tmp_path):
    assert command(tmp_path, INTERRUPTED + "train()") == "ended 130 <module> train\n"
    waiting = INTERRUPTED + "threading.Thread(target=time.sleep, args=[20]).start()"
    assert command(tmp_path, waiting).startswith("ended 130")


def test_the_outcome_keeps_the_engines_frames(tmp_path):
    source = "import torch\ntorch.ones(1).backward()"
    _, status, outermost, next_frame = command(tmp_path, source).split()
    assert (status, outermost) == ("1", "<module>") and "backward" in next_frame


@pytest.mark.parametrize("name", ["lesson.train", "lesson"])
def test_a_module_runs_as_under_python(tmp_path, name):
    (tmp_path / "lesson").mkdir()
    write(tmp_path, "import sys; print(sys.argv); VALUE = 5", "lesson/__init__.py")
    source = """
        import sys
        from . import VALUE
        print(VALUE, sys.argv, sys.path[0], __name__, __file__, __spec__.name, __package__)
        sys.exit(3)
    """
    for file in ("train.py", "__main__.py"):
        write(tmp_path / "lesson", source, file)
    words = ("-m", name, "-m", "--", "--seed")
    ours, theirs = minigrad("run", *words, cwd=tmp_path), python(*words, cwd=tmp_path)
    assert (ours.returncode, ours.stdout, ours.stderr) == (3, theirs.stdout, "")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.train", "no module named 'absent.train'"),
        ("email", "no module named 'email.__main__'"),
        ("train.py", "takes a module's name"),
    ],
)
@pytest.mark.slow
def test_a_module_that_cannot_run(name, message):
    result = minigrad("run", "-m", name)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and message in line


def test_a_traceback_has_the_users_frames_only(tmp_path, monkeypatch):
    source = """
        import threading, torch
        def hook(grad):
            return grad.view(7)
        def train():
            x = torch.ones(2, requires_grad=True)
            x.register_hook(hook)
            x.sum().backward()
        thread = threading.Thread(target=train)
        thread.start(), thread.join()
        try:
            train()
        except RuntimeError:
            torch.nn.Linear(2, 3)(torch.ones(4))
    """

    def functions():
        lines = minigrad("run", write(tmp_path, source)).stderr.splitlines()
        return [line.split()[-1] for line in lines if "File" in line and "threading.py" not in line]

    monkeypatch.delenv("MINIGRAD_PLAIN", raising=False)
    assert functions() == ["train", "hook", "<module>", "train", "hook", "<module>"]
    monkeypatch.setenv("MINIGRAD_PLAIN", "1")
    assert {"backward", "forward"} < set(functions())


@pytest.mark.parametrize(
    "words",
    [
        ["-m", "minigrad", "compare", "script.py"],
        ["-m", "minigrad", "why", "--engine", "torch", "script.py"],
        ["-c", "try: import minigrad.for_torch\nexcept ImportError as error: exit(str(error))"],
    ],
)
@pytest.mark.slow
def test_an_old_torch_is_refused_in_one_line(tmp_path, words):
    (tmp_path / "torch-2.6.0.dist-info").mkdir()
    write(tmp_path / "torch-2.6.0.dist-info", "Name: torch\nVersion: 2.6.0+cpu", "METADATA")
    write(tmp_path, "__version__ = '2.6.0+cpu'", "torch.py")
    write(tmp_path, "print('ran')")
    result = python(*words, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode and not result.stdout
    assert "needs PyTorch 2.7 or later, but 2.6.0+cpu is installed" in line


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_an_old_python_before_it_makes_anything(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(EXAMPLES.parent / name, tmp_path)
    old = write(tmp_path, "import sys; sys.version_info = (3, 9, 0); exec(sys.argv[2])", "old.py")
    command = ["make", "demo", f"PYTHON={sys.executable} {old}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={})
    (line,) = result.stderr.splitlines()
    assert "needs Python 3.11 or later" in line and not (tmp_path / ".venv").exists()
