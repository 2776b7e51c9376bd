"""Mistakes that people post on forums, with the words they search for."""

import copy

import numpy as np

from tests.parity.probe import raises


def _leaf(torch):
    return torch.tensor([1.0, 2.0, 3.0], requires_grad=True)


def mistakes_with_tensors(torch):
    x, plain = _leaf(torch), torch.ones(3)
    return [
        raises(lambda: x * np.ones(3), "Can't call numpy() on Tensor that requires grad"),
        raises(lambda: copy.deepcopy(x * 2), "Only Tensors created explicitly by the user"),
        raises(lambda: torch.FloatTensor([1], requires_grad=True), "invalid combination"),
        raises(lambda: torch.zeros(2.5), "must be tuple of ints"),
        raises(lambda: torch.bmm(torch.eye(2), torch.eye(2)), "batch1 must be a 3D tensor"),
        raises(lambda: plain[1:].copy_(plain[:-1]), "unsupported operation: some elements"),
        raises(lambda: plain.expand(2, 3).mul_(2), "unsupported operation: more than one"),
    ]


def mistakes_with_modules(torch):
    nn = torch.nn
    return [
        raises(lambda: nn.Parameter(torch.tensor([1])), "floating point and complex dtype"),
        raises(lambda: nn.Sequential(nn.ReLU), "ReLU is not a Module subclass"),
        raises(lambda: nn.Sigmoid(torch.ones(1)), "takes 1 positional argument"),
    ]


def returning_an_array_as_a_gradient(torch):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, grad: grad.numpy() * 2)

    x, hooked = _leaf(torch), _leaf(torch)
    hooked.register_hook(lambda grad: grad.numpy())
    return [
        raises(Double.apply(x).sum().backward, "expected Variable or None"),
        raises(hooked.sum().backward, "expected Variable, but hook returned"),
    ]


def resizing_a_weight_that_still_has_a_gradient(torch):
    x = _leaf(torch)
    x.sum().backward()
    x.data = torch.ones(5)
    return raises(x.sum().backward, "must match the size of tensor b")
