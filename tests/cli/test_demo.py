"""`minigrad demo`: its figures are torch's, and its sentences are true of them."""

import os
import re
import subprocess
import sys

import pytest
import torch

from minigrad import for_torch
from minigrad.cli.demo import experiment, report
from minigrad.cli.demo.experiment import METHODS, OPTIMIZERS

WORKAROUNDS = [method for method in METHODS if method not in ("gradient hook", "freeze")]

WITHOUT_EXTRAS = """
import runpy, sys
sys.modules.update(torch=None, matplotlib=None, sklearn=None)
runpy.run_module("minigrad", run_name="__main__")
"""


@pytest.fixture(scope="module")
def results():
    return {
        (name, method): experiment.measure(name, method)
        for name in OPTIMIZERS
        for method in METHODS
    }


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    return subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, "demo"],
        cwd=tmp_path_factory.mktemp("empty"),
        env={**os.environ, "COLUMNS": "80"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout


@pytest.fixture
def on_torch(results, monkeypatch):
    """Once minigrad's results are in, make the experiment use real torch."""
    monkeypatch.setattr(experiment, "torch", torch)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # on a busy machine, waking threads for such small work takes seconds
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_torch_measures_the_same(results, on_torch, monkeypatch, name, method):
    if method == "freeze":
        for optimizer in ("SGD", "Adam", "AdamW"):
            monkeypatch.setattr(torch.optim, optimizer, getattr(for_torch, optimizer))
    assert results[name, method] == pytest.approx(experiment.measure(name, method), rel=1e-3, abs=0)


def test_a_hook_holds_only_plain_sgd(results):
    held = [name for name in OPTIMIZERS if results[name, "gradient hook"].drift == 0]
    assert held == ["SGD"]


def test_only_weight_decay_moves_rows_whose_averages_are_zero(results):
    moved = [name for name in OPTIMIZERS if results[name, "hook, zero the averages"].drift > 0]
    assert moved == ["AdamW"]


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
@pytest.mark.parametrize("method", WORKAROUNDS)
def test_every_workaround_makes_adam_jump(results, name, method):
    assert results[name, method].kick > report.JOLT * results[name, "freeze"].kick


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_freeze_holds_exactly_and_resumes_calmly(results, name):
    assert results[name, "freeze"].drift == 0
    assert 0 < results[name, "freeze"].kick < 1.1


@pytest.mark.parametrize("method", METHODS)
def test_the_table_shows_what_was_measured(results, printed, method):
    rows = re.findall(rf"│ +{method} +│(.*)│", printed)
    drifts, kicks = ([float(cell) for cell in row.split("│")] for row in rows)
    measured = [results[name, method] for name in OPTIMIZERS]
    assert drifts == pytest.approx([result.drift for result in measured], rel=0.05, abs=0)
    assert kicks == pytest.approx([result.kick for result in measured], abs=0.005)


def test_nothing_is_cut_off_at_80_columns(printed):
    assert max(map(len, printed.splitlines())) <= 80
    assert re.search(" +│ +".join(OPTIMIZERS), printed)
    assert "…" not in printed
