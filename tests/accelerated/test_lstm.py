"""The compiled LSTM step gives what the plain one gives, and is no less accurate."""

import numpy as np
import pytest

import minigrad
from minigrad.accelerated import exponentials, lstm
from minigrad.accelerated.loader import jit


@pytest.fixture(autouse=True)
def always_compiled(monkeypatch):
    monkeypatch.setattr(lstm, "SMALLEST", 1)


def results(dtype=minigrad.float32, scale=1.0, batch=(3,), width=19, **options):
    minigrad.manual_seed(0)
    layer = minigrad.nn.LSTM(5, width, **options).to(dtype)
    count = layer.num_layers * (1 + layer.bidirectional)
    x = (minigrad.randn(9, *batch, 5) * scale).to(dtype).requires_grad_()
    # The first state is neither contiguous nor of its own memory.
    start = minigrad.randn(count, *batch, 1).to(dtype).requires_grad_()
    state = start.expand(count, *batch, width)
    output, (h, c) = layer(x, (state, state))
    loss = output.sin().sum() + h.sum() + c.square().sum()
    gradients = minigrad.autograd.grad(loss, [x, start, *layer.parameters()])
    return [value.detach().numpy() for value in (output, h, c, *gradients)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": False},
        {"num_layers": 2, "bidirectional": True},
        {"batch": (1,), "width": 1},
        {"batch": ()},
        {"scale": 1e-4},
        {"scale": 300},
    ],
    ids=str,
)
def test_it_is_as_close_to_float64_as_the_plain_step(options):
    with minigrad.plain():
        exact, plain = results(minigrad.float64, **options), results(**options)
    for want, slow, fast in zip(exact, plain, results(**options), strict=True):
        assert fast.dtype == np.float32
        rounding = np.finfo(np.float32).eps * abs(want).max()
        assert abs(fast - want).max() <= 2 * abs(slow - want).max() + 4 * rounding


@pytest.mark.skipif(minigrad.accelerated.is_plain(), reason="nothing is compiled")
def test_it_runs_and_leaves_second_derivatives_to_the_plain_step(monkeypatch):
    calls, step = [], lstm._step
    monkeypatch.setattr(lstm, "_step", lambda *arrays: calls.append(1) or step(*arrays))

    def second_derivative():
        minigrad.manual_seed(0)
        x = minigrad.randn(4, 2, 3, requires_grad=True)
        output, _ = minigrad.nn.LSTM(3, 5)(x)
        (slope,) = minigrad.autograd.grad(output.sum(), x, create_graph=True)
        return minigrad.autograd.grad(slope.square().sum(), x)[0].numpy()

    fast = second_derivative()
    with minigrad.plain():
        np.testing.assert_allclose(fast, second_derivative(), atol=1e-7)
    assert len(calls) == 4


def test_a_weight_of_the_wrong_shape_raises():
    layer = minigrad.nn.LSTM(3, 5)
    layer.weight_hh_l0.data = minigrad.ones(24, 5)
    with pytest.raises((RuntimeError, ValueError)):
        layer(minigrad.ones(4, 2, 3))


sigmoid, tanh = exponentials.sigmoid, exponentials.tanh


@jit
def both(sigmoids, tanhs, x):
    for i in range(len(x)):
        sigmoids[i], tanhs[i] = sigmoid(x[i]), tanh(x[i])


def test_sigmoid_and_tanh_are_right_to_the_last_digits_at_every_size():
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 3000), np.linspace(0, 20, 3000)])
    x = np.concatenate([sizes, -sizes, [np.inf, -np.inf, np.nan]]).astype(np.float32)
    both(sigmoids := np.empty_like(x), tanhs := np.empty_like(x), x)
    exact, eps = x.astype(np.float64), np.finfo(np.float32).eps
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(sigmoids, 1 / (1 + np.exp(-exact)), rtol=2 * eps, atol=1e-44)
    np.testing.assert_allclose(tanhs, np.tanh(exact), rtol=2 * eps)
