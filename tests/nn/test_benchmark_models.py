"""The benchmark's models are large enough for every fast path, and give torch's gradients."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import minigrad
from benchmarks import lectures, models, publish
from benchmarks.__main__ import TABLES


@pytest.mark.parametrize(
    "name", ["residual_cnn", "pinn", "lstm", "transformer", "text_classifier", "vae"]
)
def test_gradients_agree_with_torch(name):
    results = []
    for engine in minigrad, torch:
        engine.manual_seed(0)
        model, loss = getattr(models, name)(engine)
        loss().backward()
        results.append([weight.grad.numpy() for weight in model.parameters()])
    for ours, theirs in zip(*results, strict=True):
        # Rounding can tip one of many ReLUs the other way, so this measures the whole tensor.
        assert np.linalg.norm(ours - theirs) <= 2e-3 * np.linalg.norm(theirs)


@pytest.mark.parametrize(
    "name",
    [
        *("character_mlp", "gpt", "lenet", "logistic_regression"),
        *("gan", "autoencoder", "gcn", "loader_epoch"),
        *("language_model", "reinforce", "maml"),
    ],
)
def test_losses_agree_with_torch(name):
    losses = []
    for engine in minigrad, torch:
        engine.manual_seed(0)
        step = getattr(lectures, name)(engine)
        losses.append([step() for _ in range(3)])
    np.testing.assert_allclose(*losses, rtol=1e-4)


@pytest.mark.slow
def test_the_command_prints_a_markdown_table():
    command = [sys.executable, "-m", "benchmarks", "-k", "logistic", "--turns", "2", "--cpu-time"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    title, _, headings, rule, row, _ = done.stdout.splitlines()
    assert title == "## Ordinary models"
    assert headings == "| Work | Size | Target | One thread | Our time, one thread |"
    assert rule.count("|") == row.count("|") == 6
    assert done.returncode == ("missed" in row)


def test_publishing_replaces_only_the_tables_that_were_measured():
    page = "## A\n\nText.\n\n| old |\n| 1 |\n\nMore.\n\n## B\n\nNo table.\n\n## C\n\n| kept |\n"
    output = "python -m benchmarks\n## A\n\n| new |\n\n## B\n\n| extra |\n\n"
    assert publish.with_new_tables(page, output) == page.replace("| old |\n| 1 |", "| new |")


def test_the_manual_has_a_place_for_each_table():
    page = publish.PAGE.read_text(encoding="utf-8")
    titles = {section["title"] for section in publish.SECTION.finditer(page)}
    assert {table.title for table in TABLES} <= titles
