import numpy as np
import pytest
import torch

import minigrad
from tests.tensors.both_engines import assert_agree

EXPRESSIONS = """
torch.tensor(1.0), torch.tensor(-0.0), torch.tensor(1e-5), torch.tensor(7), torch.tensor(True)
torch.tensor([nan, inf, -inf]), torch.tensor([0, nan, 1]), torch.tensor([1e9, -inf, 0.5])
torch.tensor([1e-4, 1e-3]), torch.tensor([1, 1000.0]), torch.tensor([1, 1001.0]), torch.tensor(1e8)
torch.zeros(0), torch.zeros(2, 0), torch.zeros(0).long(), torch.zeros(0, 3, requires_grad=True)
torch.zeros(100), torch.arange(1000), torch.arange(1001), torch.zeros(7, 7, 7, 7).bool()
leaf, leaf * 2, leaf.double(), leaf.sum(), leaf[0], leaf.int(), leaf.repeat(4).double().exp()
torch.nn.Parameter(leaf.detach()), torch.nn.Parameter(torch.ones(2, 2), requires_grad=False)
type("Mine", (torch.Tensor,), {})([[1.0, 2.0], [3.0, 4.0]])
torch.set_default_dtype(torch.float64), torch.ones(1), torch.ones(1).float(), torch.ones(0)
"""


def random_array(rng):
    shape = rng.choice([1, 2, 3, 5, 7, 8, 13, 40], size=rng.integers(0, 4))
    values = rng.normal(size=shape) * 10.0 ** rng.choice([-6, -3, 0, 0, 1, 3, 9])
    values = np.array(values + rng.choice([0, 5]) * np.abs(values).max())
    if rng.random() < 0.3:
        values = np.array(values.round())
    dtype = rng.choice(["float32", "float32", "float64", "int64", "int32", "bool"])
    if dtype.startswith("float"):
        special = rng.choice([0.0, -0.0, np.nan, np.inf, -np.inf], size=shape)
        return np.where(rng.random(shape) < rng.choice([0, 0, 0.2, 1]), special, values).astype(
            dtype
        )
    return np.array(values.astype("int64").astype(dtype))


def random_options(rng):
    choices = {
        "precision": [0, 2, 8],
        "threshold": [0, 5, 100],
        "edgeitems": [0, 1, 2, 5],
        "linewidth": [10, 41, 60, 200],
        "profile": ["short", "full"],
        "sci_mode": [True, False],
    }
    return {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < 0.25
    }


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().splitlines())
def test_prints_as_torch_does(expression):
    assert_agree(f"repr(({expression}))")


@pytest.mark.parametrize("seed", range(10))
def test_random_tensors_under_random_options(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        array, options = random_array(rng), random_options(rng)
        requires_grad = array.dtype.kind == "f" and bool(rng.integers(2))
        texts = []
        for engine in (minigrad, torch):
            engine.set_printoptions(profile="default")
            engine.set_printoptions(**options)
            texts.append(str(engine.tensor(array, requires_grad=requires_grad)))
        assert texts[0] == texts[1], options


def test_options_add_up_except_sci_mode():
    assert_agree(
        "torch.set_printoptions(precision=2, sci_mode=True), repr(leaf),"
        "torch.set_printoptions(linewidth=20), repr(leaf)"
    )


def test_a_view_that_can_no_longer_be_used_still_prints():
    texts = []
    for engine in (minigrad, torch):
        base = engine.ones(2, requires_grad=True) * 1
        piece = base.unbind()[0]
        base.mul_(2)
        texts.append(repr(piece))
    assert texts[0] == texts[1]


@pytest.mark.parametrize("options", [{"profile": "long"}, {"precision": -1, "linewidth": 5}])
def test_a_bad_option_changes_nothing(options):
    with pytest.raises(ValueError, match="must be"):
        minigrad.set_printoptions(**options)
    assert repr(minigrad.tensor([0.5, 1.0])) == "tensor([0.5000, 1.0000])"
