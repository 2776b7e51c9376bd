"""Every fast path gives what its plain function gives, on large inputs of extreme values.

A new fast path needs a case here: one test fails until some case runs it.
"""

import functools

import numpy as np
import pytest

import minigrad
from minigrad.accelerated import updates
from minigrad.accelerated.switch import FAST_PATHS
from minigrad.base import fast_paths
from minigrad.nn import functional as F

pytestmark = pytest.mark.skipif(minigrad.accelerated.is_plain(), reason="no fast path is in use")

SHAPE = (16, 8, 16, 16)  # large enough for every compiled loop


def ordinary(rng, shape):
    return rng.normal(size=shape)


def sprinkled(*specials):
    def make(rng, shape):
        values = ordinary(rng, shape)
        # Only in the first channel of the first sample, so that other sums stay finite.
        values[0, 0].flat[::7] = np.resize(specials, len(values[0, 0].flat[::7]))
        return values

    return make


VALUES = {
    "ordinary": ordinary,
    "denormal": lambda rng, shape: ordinary(rng, shape) * 1e-41,
    "tiny": lambda rng, shape: ordinary(rng, shape) * 1e-20,
    "gaps that make exp denormal": lambda rng, shape: rng.choice([0, -88, -95, -103, -120], shape),
    "huge": lambda rng, shape: ordinary(rng, shape) * 1e17,
    "huge when squared": lambda rng, shape: ordinary(rng, shape) * 1e30,
    "the largest": sprinkled(3e38, *[1] * 99),  # once: whether two overflow depends on the order
    "zeros and minus one": sprinkled(0.0, -0.0, -1.0),
    "inf": sprinkled(np.inf),
    "-inf": sprinkled(-np.inf),
    "nan": sprinkled(np.nan, np.inf, -np.inf),
}


def weights(x, *shape):
    count = int(np.prod(shape))
    return minigrad.linspace(0.25, 0.5, count, dtype=x.dtype).view(shape).requires_grad_()


def with_weights(layer, *shapes):
    def run(x):
        parameters = [weights(x, *shape) for shape in shapes]
        return layer(x, *parameters), *parameters

    return run


def embed(x):
    table = weights(x, 5, 16)
    return F.embedding(minigrad.arange(x.numel() // 16) % 5, table).view(SHAPE), table


def lstm(x):
    minigrad.manual_seed(0)
    layer = minigrad.nn.LSTM(16, 4, dtype=x.dtype)
    return layer(x.view(16, -1, 16))[0].view(16, 8, 16, 4), *layer.parameters()


# Each case returns its result, or that and its parameters. With each goes the error that it may
# have: relative to the element itself, and relative to the largest element.
ELEMENTWISE, SUMMED = (2e-6, 0), (0, 1e-5)
CASES = {
    "erf": (minigrad.erf, ELEMENTWISE),
    "log1p": (minigrad.log1p, ELEMENTWISE),
    "where": (lambda x: minigrad.where(x > 0, x, x.flip(0)), (0, 0)),
    "where with a number": (lambda x: minigrad.where(x[0] > 0, -0.0, x), (0, 0)),
    "gelu": (F.gelu, (2e-6, 1e-6)),
    "softmax": (lambda x: x.softmax(-1), ELEMENTWISE),
    "log softmax": (lambda x: x.log_softmax(-1), (2e-6, 1e-7)),
    "rows by index": (lambda x: x[minigrad.arange(16) % 5 - 1], ELEMENTWISE),
    "max pooling": (lambda x: F.max_pool2d(x, 2), ELEMENTWISE),
    "max pooling with overlap": (lambda x: F.max_pool2d(x, 3, 2, 1), ELEMENTWISE),
    "convolution": (with_weights(lambda x, w: F.conv2d(x, w, None, 2, 1), (2, 8, 3, 3)), SUMMED),
    "linear": (with_weights(F.linear, (2, 16), (2,)), SUMMED),
    "sum of rows": (lambda x: x.sum(-1), SUMMED),
    "sum of samples": (lambda x: x.sum(0), SUMMED),
    "sum for each channel": (lambda x: x.sum((0, 2, 3), keepdim=True), SUMMED),
    "bias": (with_weights(lambda x, b: x.view(16, -1) + b, (1, 2048)), SUMMED),
    "embedding": (embed, SUMMED),
    "LSTM": (lstm, SUMMED),
    "batch norm": (
        with_weights(lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (8,), (8,)),
        SUMMED,
    ),
    "layer norm": (
        with_weights(lambda x, w, b: F.layer_norm(x, (16,), w, b), (16,), (16,)),
        SUMMED,
    ),
}


def value_and_gradients(case, inputs, gradients, dtype):
    rng = np.random.default_rng(0)
    x = minigrad.from_numpy(VALUES[inputs](rng, SHAPE).astype(dtype)).requires_grad_()
    found = CASES[case][0](x)
    y, *parameters = found if isinstance(found, tuple) else (found,)
    g = minigrad.from_numpy(VALUES[gradients](rng, y.shape).astype(dtype))
    slopes = minigrad.autograd.grad(y, [x, *parameters], g, allow_unused=True)
    return [result.detach().numpy() for result in (y, *slopes) if result is not None]


def assert_close(got, expected, own, of_largest):
    """NaN and the infinities must be in the same places."""
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    rounding = 8 * np.finfo(expected.dtype).smallest_subnormal * (1 + 100 * bool(of_largest))
    np.testing.assert_allclose(got, expected, own, of_largest * largest + rounding, strict=True)


PAIRS = [(name, "ordinary") for name in VALUES] + [("ordinary", name) for name in VALUES][1:]
PAIRS += [("huge", "tiny"), ("huge", "huge when squared"), ("tiny", "tiny")]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.float64, marks=pytest.mark.slow)])
@pytest.mark.parametrize("inputs, gradients", PAIRS)
def test_the_fast_path_gives_what_the_plain_one_gives(case, dtype, inputs, gradients):
    with minigrad.plain():
        value, *slopes = value_and_gradients(case, inputs, gradients, dtype)
    got, *got_slopes = value_and_gradients(case, inputs, gradients, dtype)
    assert_close(got, value, *CASES[case][1])
    for pair in zip(got_slopes, slopes, strict=True):
        assert_close(*pair, *SUMMED)


OPTIMIZERS = {
    "SGD": {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1},
    "Adam": {"amsgrad": True},
    "AdamW": {},
    "RMSprop": {"centered": True, "momentum": 0.5},
    "Adagrad": {},
}


def stepped(name, gradients, frozen_rows):
    rng, shape = np.random.default_rng(0), (32, *SHAPE[1:])
    weight = minigrad.from_numpy(ordinary(rng, shape).astype(np.float32))
    optimizer = getattr(minigrad.optim, name)([weight], **OPTIMIZERS[name])
    optimizer.freeze(weight, minigrad.arange(32) >= 32 - frozen_rows)
    for _ in range(3):
        weight.grad = minigrad.from_numpy(VALUES[gradients](rng, shape).astype(np.float32))
        optimizer.step()
    return weight.numpy()


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("frozen_rows", [0, 5])
def test_a_compiled_step_gives_what_the_plain_one_gives(name, frozen_rows):
    for gradients in VALUES:
        with minigrad.plain():
            expected = stepped(name, gradients, frozen_rows)
        assert_close(stepped(name, gradients, frozen_rows), expected, 2e-6, 1e-7)


def test_where_lays_out_its_result_as_the_plain_one_does():
    condition, rows = minigrad.ones(80, 70).T > 0, minigrad.ones(80).expand(70, 80)
    assert minigrad.where(condition, rows, minigrad.ones(2, 1, 1)).stride() == (5600, 1, 70)


def test_a_small_probability_has_the_same_logarithm_in_a_batch_of_any_size():
    for rows in 1, 8192:
        logits = minigrad.tensor([0.0, -90, 0, 0, 0, 0, 0, 0]).repeat(rows, 1)
        assert logits.softmax(-1).log()[0, 1].item() == pytest.approx(-91.9459, abs=1e-3)


def test_every_fast_path_answers_in_some_case(monkeypatch):
    assert set(FAST_PATHS) == fast_paths.marked_functions
    unused = set(FAST_PATHS.values()) - {updates._note_matrix_product}  # which never answers

    def watch(fast, *args, **kwargs):
        result = fast(*args, **kwargs)
        if result is not NotImplemented:
            unused.discard(fast)
        return result

    for marked, fast in FAST_PATHS.items():
        monkeypatch.setitem(fast_paths.in_use, marked, functools.partial(watch, fast))
    for case in CASES:
        value_and_gradients(case, "ordinary", "ordinary", np.float32)
    stepped("Adam", "ordinary", 0)
    assert [f"{fast.__module__}.{fast.__name__}" for fast in unused] == []
