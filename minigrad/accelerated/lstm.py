"""A float32 LSTM's step and its formula, each as one loop in place of some twenty NumPy calls."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32
from numpy import ndarray as Array

from minigrad.accelerated.exponentials import sigmoid, tanh
from minigrad.accelerated.loader import SMALLEST, for_loop, jit
from minigrad.accelerated.switch import fast_path_for
from minigrad.ops.layers.recurrent import Formula, State, Step, lstm_step, unroll


@fast_path_for(unroll)
def unroll_lstm(step: Step, from_inputs: Any, weight: Any, bias: Any, *state: Any) -> Any:
    is_large = type(weight) is Array and max(from_inputs.nbytes, weight.nbytes) >= SMALLEST
    if not (step is lstm_step and is_large and from_inputs.dtype == float32):
        return NotImplemented
    h, c = state
    gates = 4 * c.shape[-1]
    bias = np.zeros(gates, float32) if bias is None else bias
    shapes = from_inputs.shape[1:], weight.shape[:1], bias.shape, h.shape[:1]
    if c.ndim != 2 or shapes != ((len(c), gates), (gates,), (gates,), (len(c),)):
        return NotImplemented  # the loops check no bounds
    from_inputs, bias, c = (for_loop(array, array.shape) for array in (from_inputs, bias, c))
    return unroll(functools.partial(_step, bias), from_inputs, weight, None, h, c)


def _step(
    bias: Array, from_input: Array, from_hidden: Array, h: Array, c: Array
) -> tuple[State, Formula]:
    gates = for_loop(from_hidden, from_input.shape)  # a temporary, so we may overwrite it
    new_h, new_c, squashed = np.empty_like(c), np.empty_like(c), np.empty_like(c)
    _forward(new_h, new_c, squashed, gates, from_input, bias, c)

    def formula(g_h: Array, g_c: Array) -> Sequence[Array | None]:
        g_sum, g_old_c = np.empty_like(gates), np.empty_like(c)
        _backward(
            g_sum, g_old_c, for_loop(g_h, c.shape), for_loop(g_c, c.shape), gates, squashed, c
        )
        return g_sum, g_sum, None, g_old_c

    return (new_h, new_c), formula


@functools.partial(jit, like="gates")
def _forward(
    new_h: Array, new_c: Array, squashed: Array, gates: Array, from_input: Array, bias: Array,
    c: Array,
) -> None:  # fmt: skip
    for row in range(len(c)):
        for i in range(len(bias)):
            gates[row, i] = from_input[row, i] + (gates[row, i] + bias[i])
        write, keep, candidate, read = _quarters(gates[row])
        for gate in write, keep, read:
            for i in range(len(gate)):
                gate[i] = sigmoid(gate[i])
        for i in range(len(candidate)):
            candidate[i] = tanh(candidate[i])
        for i in range(len(candidate)):
            new_c[row, i] = keep[i] * c[row, i] + write[i] * candidate[i]
        for i in range(len(candidate)):
            squashed[row, i] = tanh(new_c[row, i])
            new_h[row, i] = read[i] * squashed[row, i]


@functools.partial(jit, like="g_h")
def _backward(
    g_sum: Array, g_old_c: Array, g_h: Array, g_c: Array, gates: Array, squashed: Array, c: Array
) -> None:
    """A loop that writes to several arrays does not vectorize, so each result has its own loop."""
    one, width = float32(1), c.shape[1]
    for row in range(len(c)):
        write, keep, candidate, read = _quarters(gates[row])
        g_i, g_f, g_g, g_o = _quarters(g_sum[row])
        s, g_new_c = squashed[row], g_old_c[row]
        for i in range(width):
            g_o[i] = g_h[row, i] * read[i] * s[i] * (one - read[i])
        for i in range(width):
            g_new_c[i] = g_c[row, i] + g_h[row, i] * read[i] * (one - s[i] * s[i])
        for i in range(width):
            g_i[i] = g_new_c[i] * write[i] * candidate[i] * (one - write[i])
        for i in range(width):
            g_g[i] = g_new_c[i] * write[i] * (one - candidate[i] * candidate[i])
        for i in range(width):
            g_old_c[row, i] *= keep[i]
        for i in range(width):
            g_f[i] = g_old_c[row, i] * c[row, i] * (one - keep[i])


def _quarters(row: Array) -> tuple[Array, Array, Array, Array]:
    n = len(row) // 4
    return row[:n], row[n : 2 * n], row[2 * n : 3 * n], row[3 * n :]
