"""The shortcut behind `a * b` builds what the general `mul(a, b)` builds."""

import itertools
import operator

import pytest

import minigrad as torch
from tests.parity.live import plain

OPERANDS = {
    "leaf": lambda: torch.tensor([1.0, -2.0], requires_grad=True),
    "result": lambda: torch.tensor([[3.0], [0.5]], requires_grad=True).clone(),
    "constant": lambda: torch.tensor(4.0),
}


def description(result):
    node = result.grad_fn
    if node is None:
        return plain(result)
    saved = [[s.name, s.unpack(node, False), s.leaf is None, s.edge is None] for s in node.saved]
    inputs = [[type(target).__name__, index] for target, index in node.next_functions]
    grads = node.backward([result._array], node.next_functions, False)
    return plain([result, node.name(), node.outputs[0][0], saved, inputs, grads])


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv"])
def test_operators(name):
    general = getattr(torch, name.replace("truediv", "div"))
    for left, right in itertools.product(OPERANDS.values(), [*OPERANDS.values(), lambda: 2]):
        a, b = left(), right()
        assert description(getattr(operator, name)(a, b)) == description(general(a, b))


@pytest.mark.parametrize("name", ["exp", "relu", "sigmoid", "tanh"])
def test_methods(name):
    for make in OPERANDS.values():
        x = make()
        assert description(getattr(x, name)()) == description(getattr(torch, name)(x))


@pytest.mark.parametrize("hooked", ["weight", "product", "transpose"])
def test_a_weight_never_keeps_a_gradient_that_a_hook_holds(hooked):
    layer = torch.nn.Linear(2, 3)
    output = layer(torch.ones(4, 2))
    seen = []
    if hooked == "weight":
        layer.weight.register_hook(seen.append)
    elif hooked == "product":
        output.grad_fn.register_hook(lambda inputs, outputs: seen.append(inputs[2]))
    else:
        output.grad_fn.next_functions[2][0].register_prehook(seen.extend)
    output.sum().backward()
    layer.weight.grad.zero_()
    assert seen[0].flatten().tolist() == [4.0] * 6
