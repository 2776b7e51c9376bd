"""Run a scenario on torch and on minigrad from one seed, and compare what it returns."""

import warnings
from collections.abc import Mapping

import numpy as np
import pytest
import torch

import minigrad


def agree(scenario, *args, **kwargs):
    """Assert that `scenario(engine, ...)` gives the same on both, and leaves the same stream."""
    results = []
    for engine in (torch, minigrad):
        engine.manual_seed(0)
        results.append([scenario(engine, *args, **kwargs), engine.rand(1)])
    assert results[0][0] is not None, "the scenario must return something to compare"
    _compare(*results, "result")


def on_both(scenario):
    """Turn a function of an engine into a test."""

    def test():
        agree(scenario)

    return test


def outcome(action, phrase=""):
    """The built-in type of the error that `action` must raise. Its text must hold `phrase`."""
    with pytest.raises(Exception) as caught:
        action()
    assert phrase in str(caught.value)
    return next(kind for kind in caught.type.__mro__ if kind.__module__ == "builtins")


def warned(action, phrase):
    """The categories of the warnings with `phrase` that `action` gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [warning.category for warning in caught if phrase in str(warning.message)]


def _compare(expected, actual, path):
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, minigrad.Tensor), path
        assert _describe(actual) == _describe(expected), path
        wanted, got = expected.detach().numpy(), actual.detach().numpy()
        tolerance = {"float32": 1e-5, "float64": 1e-10}.get(wanted.dtype.name, 0)
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=path)
    elif isinstance(expected, Mapping):
        assert list(actual) == list(expected), path
        for key in expected:
            _compare(expected[key], actual[key], f"{path}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert type(actual).__name__ == type(expected).__name__, path
        assert len(actual) == len(expected), f"{path}: {actual} != {expected}"
        for index, pair in enumerate(zip(expected, actual)):
            _compare(*pair, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-12, abs=1e-15), path
    else:
        assert actual == expected, f"{path}: {actual!r} != {expected!r}"


def _describe(tensor):
    return type(tensor).__name__, str(tensor.dtype), tuple(tensor.shape), tensor.requires_grad
