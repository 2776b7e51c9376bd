import copy
import pickle

import numpy as np
import pytest
import torch

import minigrad
from minigrad.tensors.random import keep_mask
from tests.tensors.both_engines import assert_agree, assert_both_refuse, assert_same

TARGETS = [
    "torch.zeros((), dtype=D)",
    "torch.zeros(0, 3, dtype=D)",
    "torch.zeros(15, dtype=D)",
    "torch.zeros(16, dtype=D)",
    "torch.zeros(101, 97, dtype=D)",
    "torch.zeros(5, 7, dtype=D).t()",
    "torch.zeros(4, 6, 8, dtype=D)[:, ::2, 1:].permute(2, 0, 1)",
    "torch.zeros(1, 20, dtype=D).t()",
]

# Integers, bits and float32 uniforms are exact. Logarithms and sines may round differently.
SAMPLERS = {
    "T.uniform_()": 0,
    "T.uniform_(-0.3, 0.7)": 1,
    "T.normal_(), torch.randn(3)": 8,
    "torch.randn(1), T.normal_(1, 0.5)": 8,
    "T.bernoulli_(0.3)": 0,
    "T.bernoulli_(torch.rand(T.shape[-1:], dtype=D))": 0,
    "T.exponential_(2)": 2,
    "T.random_(), T.random_(7), T.random_(-5, 5), T.random_(3, None)": 0,
    "torch.rand_like(T), torch.randint_like(T, 9), torch.randint_like(T, low=2, high=4)": 0,
    "torch.randn_like(T)": 8,
    "torch.bernoulli(T.uniform_()), torch.bernoulli(T, 0.8), T.uniform_().bernoulli()": 0,
    "torch.normal(T, 2), torch.normal(1, T + 2), torch.normal(T + 1, T + 2)": 16,
}

EXACT = """
torch.rand(2, 3), torch.rand(size=[2]), torch.rand((), requires_grad=True), torch.rand(100_000)
torch.rand(2, out=torch.zeros(2, dtype=torch.float64)), torch.zeros(9999).uniform_(-0.1, 0.1)
torch.zeros(99).uniform_(1, 1 + 1e-7), torch.zeros(2).uniform_(to=3, **{"from": 2})
torch.randint(10, (3,)), torch.randint(-5, 5, [2, 2]), torch.randint(high=3, size=())
torch.randint(7, size=(2,)), torch.randint(low=1, high=7, size=(2,)), torch.randint(1, (0,))
[torch.randint(2**k + d, (5,)) for k in (27, 28, 31, 32, 40, 62) for d in (-1, 0, 1)]
torch.randint(-2**63, 2**63 - 1, (5,)), torch.randint(-2**31, 2**31, (5,), dtype=torch.int32)
torch.randint(2, (9,), dtype=torch.bool), torch.randint(9, (3,), out=torch.zeros(3))
[torch.zeros(5, dtype=d).random_() for d in (int, bool, torch.int32, torch.uint8, torch.int8)]
torch.arange(5).random_(-2**63, None), torch.arange(5).random_(-9, None)
torch.ones(2).random_(to=3), torch.ones(9).random_(-2**30 + 3, 2**30), torch.ones(9).random_(2**40)
torch.randint(-2**60 + 5, 2**60, (9,), dtype=torch.float64), torch.ones(9).random_(2**30 + 1)
torch.multinomial(torch.tensor([1e-45, 1e38, 3e38]), 2)
[torch.randperm(n) for n in (0, 1, 2, 10, 70_000)], torch.randperm(5, dtype=torch.float32)
torch.arange(9).bernoulli_(), torch.ones(9).bernoulli_(0), torch.ones(9).bernoulli_(p=1)
torch.multinomial(torch.rand(27), 1), torch.multinomial(torch.rand(30, 27), 1, True)
torch.multinomial(torch.rand(50), 50), torch.rand(9, 20, dtype=float).multinomial(num_samples=7)
torch.multinomial(torch.rand(7, 500), 3000, True), torch.multinomial(torch.rand(9, 4).t(), 3)
torch.multinomial(torch.tensor([0, 3.0, 0, 1, 0]), 99, replacement=True)
torch.multinomial(torch.ones(0, 2), 1), torch.multinomial(torch.ones(0, 2), 2, True)
torch.bernoulli(leaf), (leaf * 1).uniform_(), (leaf * 1).random_(), (leaf * 1).bernoulli_()
torch.autograd.grad((torch.bernoulli(leaf) + torch.normal(leaf, leaf)).sum(), leaf)
torch.rand(2, generator=torch.Generator()), torch.Generator().initial_seed()
torch.manual_seed(2.5).initial_seed(), torch.manual_seed(np.int64(3)).device
torch.random.seed() > 0, torch.manual_seed(0).initial_seed()
"""

NORMAL = """
torch.randn(200_003), torch.randn(1000, dtype=torch.float64), torch.randn(size=(2, 2))
torch.normal(2, 0.5, (3,)), torch.normal(0, 1, size=(4, 5), dtype=float, requires_grad=True)
torch.normal(leaf), torch.normal(1, leaf), torch.normal(leaf, torch.ones(9, 1).double())
torch.normal(mean=torch.zeros(2), std=0.5, out=torch.zeros(2)), (leaf * 1).normal_()
"""

REFUSALS = {
    "torch.rand(2, dtype=torch.int64)": "not implemented for",
    "torch.randn_like(torch.arange(2))": "not implemented for",
    "torch.rand(1, generator=1)": "generator",
    "torch.randint(3, 3, (1,))": "random_ expects 'from' to be less than 'to'",
    "torch.randint(3, 2)": "must be tuple of ints, not int",
    "torch.randint(3.0, (2,))": "must be int, not float",
    "torch.randint(300, (2,), dtype=torch.uint8)": "out of bounds",
    "torch.randperm(-1)": "negative dimension",
    "torch.randperm(300, dtype=torch.uint8)": "without overflow",
    "torch.normal(0, 1)": "invalid combination of arguments",
    "torch.normal(0, -1, (1,))": "normal expects std >= 0.0",
    "torch.normal(leaf, -leaf)": "normal expects all elements of std >= 0.0",
    "torch.normal(leaf, torch.ones(3))": "must match the size",
    "torch.ones(2).bernoulli_(2)": "expects p to be in [0, 1]",
    "torch.ones(2).uniform_(2, 1)": "but found from=2 > to=1",
    "torch.ones(2).exponential_(0)": "expects lambda > 0.0",
    "torch.ones(1).expand(3).uniform_()": "more than one element of the written-to tensor",
    "leaf.normal_()": "a leaf Variable that requires grad",
    "torch.multinomial(leaf, 3)": "samples without replacement",
    "torch.multinomial(leaf, 0)": "cannot sample n_sample <= 0 samples",
    "torch.multinomial(-leaf, 1)": "contains either `inf`, `nan` or element < 0",
    "torch.multinomial(leaf * 0, 2, True)": "sum of probabilities <= 0",
    "torch.multinomial(torch.arange(2), 1)": "only supports floating-point dtypes",
    "torch.multinomial(torch.ones(1, 1, 1), 1)": "prob_dist must be 1 or 2 dim",
    "torch.manual_seed(2**64)": "Overflow when unpacking long",
    "torch.set_rng_state(torch.zeros(5056))": "RNG state must be a torch.ByteTensor",
    "torch.set_rng_state(torch.zeros(5056).byte())": "Invalid mt19937 state",
    "torch.set_rng_state(torch.get_rng_state()[:9])": "of size 5056",
}


@pytest.mark.parametrize("dtype", ["torch.float32", "torch.float64"])
@pytest.mark.parametrize(("sampler", "ulps"), SAMPLERS.items())
def test_every_size_and_layout_gets_torchs_numbers(sampler, ulps, dtype):
    for target in TARGETS:
        assert_agree(sampler.replace("T", target).replace("=D", f"={dtype}"), ulps)


@pytest.mark.parametrize("expression", EXACT.strip().splitlines())
def test_matches_torch_exactly(expression):
    assert_agree(expression)


@pytest.mark.parametrize("expression", NORMAL.strip().splitlines())
def test_normal_samples_match_torch_up_to_rounding(expression):
    assert_agree(expression, ulps=8)


@pytest.mark.parametrize("seed", [1, 2**32 - 1, 2**32 + 5, 2**64 - 1, -1, -(2**63)])
def test_any_seed(seed):
    assert_agree("torch.get_rng_state(), torch.rand(3), torch.initial_seed()", seed=seed)


@pytest.mark.parametrize(("expression", "words"), REFUSALS.items())
def test_refuses_what_torch_refuses(expression, words):
    assert_both_refuse(expression, words)


@pytest.mark.parametrize("expression", [text for text in REFUSALS if "seed" not in text])
def test_a_refused_call_leaves_the_stream_alone(expression):
    before = minigrad.get_rng_state()
    with pytest.raises((RuntimeError, TypeError)):
        eval(expression, {"torch": minigrad, "leaf": minigrad.ones(2, requires_grad=True)})
    assert minigrad.get_rng_state().tolist() == before.tolist()


@pytest.mark.parametrize("drawn", [0, 1, 623, 624, 625, 5000])
def test_the_state_has_torchs_bytes(drawn):
    assert_agree(f"torch.rand({drawn}), torch.get_rng_state()")


@pytest.mark.parametrize(("source", "target"), [(torch, minigrad), (minigrad, torch)])
@pytest.mark.parametrize("drawn", [0, 3, 624])
def test_a_state_moves_between_the_libraries(source, target, drawn):
    source.manual_seed(11)
    source.randn(drawn)  # 3 leaves half a pair waiting
    target.set_rng_state(target.tensor(source.get_rng_state().numpy()))
    assert target.initial_seed() == 11
    assert_same(minigrad.randn(5), torch.randn(5), ulps=1)
    assert_same(minigrad.rand(700), torch.rand(700))


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda g: g.clone_state(), lambda g: pickle.loads(pickle.dumps(g))],
)
def test_a_copied_generator_goes_on_independently(duplicate):
    generator = minigrad.Generator().manual_seed(3)
    minigrad.randn(1, generator=generator)
    twin = duplicate(generator)
    first, second = (minigrad.randn(4, generator=each) for each in (generator, twin))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize("enabled", [True, False])
def test_fork_rng(enabled):
    for engine in (torch, minigrad):
        engine.manual_seed(0)
        with engine.random.fork_rng(devices=[], enabled=enabled):
            engine.manual_seed(5)
    assert_same(minigrad.rand(2), torch.rand(2))


@pytest.mark.parametrize("ones", [np.ones((40, 30), np.float32), np.ones((40, 30)).T])
def test_keep_mask_is_what_dropout_draws(ones):
    torch.manual_seed(0)
    minigrad.manual_seed(0)
    kept = torch.nn.functional.dropout(torch.from_numpy(ones), 0.3) != 0
    np.testing.assert_array_equal(keep_mask(ones.shape, 0.7, like=ones), kept.numpy())


def test_sampling_in_place_counts_as_a_write():
    assert_agree("[t._version for t in (torch.ones(2).normal_(), torch.randn(2))]")
