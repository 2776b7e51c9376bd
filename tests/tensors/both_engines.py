"""Evaluate one expression on torch and on minigrad, and compare what comes of it."""

import warnings

import numpy as np
import torch

import minigrad


def evaluate(engine, expression, seed=0):
    """The value or the exception, and the next draws, which show how far the stream has moved."""
    names = {
        "torch": engine,
        "np": np,
        "inf": float("inf"),
        "nan": float("nan"),
        "leaf": engine.tensor([0.25, 0.75], requires_grad=True),
    }
    engine.manual_seed(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            value = eval(expression, names)
        except Exception as error:
            return error, None
    return value, [engine.randn(1, dtype=engine.float64), engine.randint(2**20, (2,))]


def assert_same(ours, theirs, ulps=0):
    """Equal in structure, dtype, layout and graph, with floats at most `ulps` roundings apart."""
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, minigrad.Tensor)
        assert (str(ours.dtype), ours.shape) == (str(theirs.dtype), theirs.shape)
        assert ours.requires_grad == theirs.requires_grad
        assert type(ours.grad_fn).__name__ == type(theirs.grad_fn).__name__
        actual, expected = ours.detach().numpy(), theirs.detach().numpy()
        if expected.size:
            long = np.array(expected.shape) > 1  # the other dimensions' strides mean nothing
            assert list(np.array(actual.strides)[long]) == list(np.array(expected.strides)[long])
        if ulps and expected.dtype.kind == "f":
            tolerance = ulps * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(actual, expected)
    elif isinstance(theirs, list | tuple | dict):
        assert (type(ours).__name__, len(ours)) == (type(theirs).__name__, len(theirs))
        if isinstance(theirs, dict):
            ours, theirs = ours.items(), theirs.items()
        for our_item, their_item in zip(ours, theirs):
            assert_same(our_item, their_item, ulps)
    else:
        assert repr(ours) == repr(theirs)


def assert_agree(expression, ulps=0, seed=0):
    theirs, their_next = evaluate(torch, expression, seed)
    ours, our_next = evaluate(minigrad, expression, seed)
    for outcome in (theirs, ours):
        if isinstance(outcome, Exception):
            raise outcome
    assert_same(ours, theirs, ulps)
    assert_same(our_next, their_next, ulps=4)


def assert_both_refuse(expression, words):
    theirs, ours = evaluate(torch, expression)[0], evaluate(minigrad, expression)[0]
    assert isinstance(theirs, Exception)
    assert isinstance(ours, type(theirs)), repr(ours)
    assert words in str(theirs)
    assert words in str(ours)
