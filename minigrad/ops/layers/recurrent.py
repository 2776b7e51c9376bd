"""One step of each recurrent network, and the operation that repeats it over a whole sequence.

Every step starts from two linear maps, one of the input and one of the hidden state. The gates'
weights are stacked by rows, so that one product serves them all, and `_chunks` takes them apart.

A step returns the new state, and its formula. That turns the gradients of the new state into those
of the step's own arguments, in their order. Like any formula, both run on arrays or on tensors.
"""

from __future__ import annotations  # or each call would evaluate those of its inner functions

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.autograd.grad_mode import state as mode
from minigrad.autograd.node import Edge, Grad, Node
from minigrad.autograd.op import QUIET, link
from minigrad.autograd.saved import Saved, saved_by
from minigrad.autograd.tensor_base import array_of, as_tensor, gradient_edge, is_recorded, wrap
from minigrad.base.fast_paths import has_fast_path
from minigrad.base.summation import add_up
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import torch_api
from minigrad.ops.checks import require_dtype
from minigrad.ops.joining import cat, stack
from minigrad.ops.pointwise import RELU, SIGMOID, TANH

State = tuple[Any, ...]  # (h,), or (h, c) for an LSTM
Formula = Callable[..., Sequence[Grad]]
Step = Callable[..., tuple[State, Formula]]


def tanh_step(from_input: Any, from_hidden: Any, h: Any) -> tuple[State, Formula]:
    new_h = TANH(from_input + from_hidden)

    def formula(g_h: Grad) -> Sequence[Grad]:
        g_sum = g_h * (1 - new_h * new_h)
        return g_sum, g_sum, None

    return (new_h,), formula


def relu_step(from_input: Any, from_hidden: Any, h: Any) -> tuple[State, Formula]:
    new_h = RELU(from_input + from_hidden)

    def formula(g_h: Grad) -> Sequence[Grad]:
        g_sum = RELU.derivatives[0].formula(g_h, new_h)
        return g_sum, g_sum, None

    return (new_h,), formula


def lstm_step(from_input: Any, from_hidden: Any, h: Any, c: Any) -> tuple[State, Formula]:
    i, f, g, o = _chunks(from_input + from_hidden, 4)
    write, keep, candidate, read = SIGMOID(i), SIGMOID(f), TANH(g), SIGMOID(o)
    # No weight matrix stands between the old c and the new, so its gradient can travel far.
    new_c = keep * c + write * candidate
    squashed = TANH(new_c)

    def formula(g_h: Grad, g_c: Grad) -> Sequence[Grad]:
        g_squashed = g_h * read
        g_c = g_c + g_squashed * (1 - squashed * squashed)
        g_candidate, g_old_c = g_c * write, g_c * keep
        g_i = g_candidate * candidate * (1 - write)
        g_f = g_old_c * c * (1 - keep)
        g_g = g_candidate * (1 - candidate * candidate)
        g_o = g_squashed * squashed * (1 - read)
        g_sum = _cat([g_i, g_f, g_g, g_o])
        return g_sum, g_sum, None, g_old_c

    return (read * squashed, new_c), formula


def gru_step(from_input: Any, from_hidden: Any, h: Any) -> tuple[State, Formula]:
    x_reset, x_update, x_new = _chunks(from_input, 3)
    h_reset, h_update, h_new = _chunks(from_hidden, 3)
    reset, update = SIGMOID(x_reset + h_reset), SIGMOID(x_update + h_update)
    candidate = TANH(x_new + reset * h_new)
    change = update * (h - candidate)

    def formula(g_h: Grad) -> Sequence[Grad]:
        g_candidate = g_h * (1 - update)
        g_x_new = g_candidate * (1 - candidate * candidate)
        g_h_new = g_x_new * reset
        g_gates = [g_h_new * h_new * (1 - reset), g_candidate * change]
        return _cat([*g_gates, g_x_new]), _cat([*g_gates, g_h_new]), g_h * update

    return (candidate + change,), formula


STEPS: dict[str, Step] = {
    "RNN_TANH": tanh_step,
    "RNN_RELU": relu_step,
    "LSTM": lstm_step,
    "GRU": gru_step,
}


def _chunks(gates: Any, count: int) -> Sequence[Any]:
    if not isinstance(gates, np.ndarray):
        return gates.chunk(count, -1)
    # One copy makes every gate contiguous, and NumPy is much faster on those.
    apart = gates.reshape(*gates.shape[:-1], count, gates.shape[-1] // count)
    return list(apart.swapaxes(0, -2).copy())


def _cat(gates: list[Grad]) -> Grad:
    return np.concatenate(gates, -1) if isinstance(gates[0], np.ndarray) else cat(gates, -1)


def _stack(times: Sequence[Grad]) -> Grad:
    return np.array(times) if isinstance(times[0], np.ndarray) else stack(times)


@has_fast_path
def unroll(
    step: Step, from_inputs: Any, weight: Any, bias: Any, *state: Any
) -> tuple[Sequence[State], list[Formula]]:
    """The state before the first step and after every step, and the formula of every step."""
    states = [state]
    formulas = []
    transposed = weight.T
    if isinstance(weight, np.ndarray) and weight.size <= 1 << 16 and len(from_inputs) >= 8:
        transposed = transposed.copy()  # BLAS is faster on a small matrix that lies in row order
    for from_input in from_inputs:
        from_hidden = state[0] @ transposed
        if bias is not None:
            from_hidden = from_hidden + bias
        state, formula = step(from_input, from_hidden, *state)
        states.append(state)
        formulas.append(formula)
    return states, formulas


class RecurrenceBackward0(Node):
    """Backpropagation through time: the formulas of all steps, from the last to the first.

    An Op has one output, so this node is written by hand.
    """

    def __init__(self, step: Step, inputs: Sequence[Tensor | None], unrolled: Any) -> None:
        super().__init__(tuple(map(gradient_edge, inputs)))
        self.step = step
        # Hooks on saved tensors decide what stays in memory, so with them only the inputs stay.
        kept = Saved("unrolled", unrolled if mode.saved_hooks is None else None)
        self.saved = [kept, *(Saved("input", input) for input in inputs)]

    def backward(self, grads: list[Grad], edges: Sequence[Edge], create_graph: bool) -> list[Grad]:
        unrolled, *inputs = (saved.unpack(self, create_graph) for saved in saved_by(self))
        if create_graph or unrolled is None:  # on tensors, the steps themselves are recorded too
            unrolled = unroll(self.step, *inputs)
        states, formulas = unrolled
        weight, bias = inputs[1:3]
        grads = [np.zeros(*output) if g is None else g for g, output in zip(grads, self.outputs)]
        if create_graph:
            grads = list(map(as_tensor, grads))

        g_h, *g_c = grads[len(formulas) - 1 :]
        g_inputs, g_hiddens = [], []
        for time in reversed(range(len(formulas))):
            g_input, g_hidden, g_direct, *g_c = formulas[time](g_h, *g_c)
            g_inputs.append(g_input)
            g_hiddens.append(g_hidden)
            # The h before this step went into the linear map, the step itself, and the output.
            g_h = g_hidden @ weight
            if g_direct is not None:
                g_h = g_h + g_direct
            if time:
                g_h = g_h + grads[time - 1]

        # Every step used the same weight, so one product adds up its gradient over all times.
        g_from_inputs = _stack(g_inputs[::-1])
        g_rows = g_from_inputs if g_input is g_hidden else _stack(g_hiddens[::-1])
        g_rows = g_rows.reshape(-1, len(weight))
        h_rows = _stack([state[0] for state in states[:-1]]).reshape(-1, weight.shape[1])
        return [
            g_from_inputs,
            g_rows.T @ h_rows,
            None if bias is None else add_up(g_rows, (0,)),
            g_h,
            *g_c,
        ]


@torch_api
def recurrence(
    step: Step, from_inputs: Tensor, weight: Tensor, bias: Tensor | None, state: Sequence[Tensor]
) -> tuple[Tensor, ...]:
    """Repeat `step` along `from_inputs`. Return h at every time, and then an LSTM's last c."""
    for tensor in (weight, bias, *state):
        if tensor is not None:
            require_dtype(from_inputs, tensor)
    inputs = (from_inputs, weight, bias, *state)
    states, formulas = QUIET.copy().run(unroll, step, *map(array_of, inputs))
    results = tuple(map(wrap, [*(later[0] for later in states[1:]), *states[-1][1:]]))
    if is_recorded(inputs):
        link(RecurrenceBackward0(step, inputs, (states, formulas)), results)
    return results
