"""Run one function on minigrad and on torch, and require the same result."""

import math
import warnings

import torch

import minigrad

TOLERANCES = {
    "float32": {"rel_tol": 1e-4, "abs_tol": 1e-6},
    "float64": {"rel_tol": 1e-9, "abs_tol": 1e-12},
}


def plain(value):
    """A result as dicts, lists and Python values."""
    if isinstance(value, torch.Tensor | minigrad.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return {"dtype": dtype, "shape": list(value.shape), "values": value.detach().tolist()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def assert_same(ours, theirs, where="result", dtype="float32"):
    if isinstance(theirs, dict) and isinstance(ours, dict) and ours.keys() == theirs.keys():
        dtype = "float64" if theirs.get("dtype") == "float64" else dtype
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}.{key}", dtype)
    elif isinstance(theirs, list) and isinstance(ours, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs)):
            assert_same(*pair, f"{where}[{index}]", dtype)
    elif isinstance(theirs, float) and isinstance(ours, float):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        assert both_nan or math.isclose(ours, theirs, **TOLERANCES[dtype]), (where, ours, theirs)
    else:
        assert ours == theirs and type(ours) is type(theirs), (where, ours, theirs)


def run(case, engine):
    engine.manual_seed(0)
    with engine.enable_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return plain(case(engine))


def assert_engines_agree(case):
    """`case` takes the engine, under the name `torch`, and returns what to compare."""
    assert_same(run(case, minigrad), run(case, torch))
