"""What torch's samples leave out: old spellings, memory, layout, node names and mistakes.

Each case is one expression, run on both engines.
"""

import math
import operator
import subprocess
import sys

import numpy as np
import pytest
import torch

import minigrad
from tests.parity.live import assert_engines_agree, run


def evaluate(expression):
    """The case for `expression`, where `f(2, 3)` is floats, `i` ints, `b` bools, `w` a weight."""

    def case(torch):
        def i(*shape):
            return torch.arange(1, math.prod(shape) + 1).reshape(shape).clone()

        makers = {
            "i": i,
            "f": lambda *shape: i(*shape) / 2,
            "b": lambda *shape: i(*shape) % 2 == 1,
            "w": lambda *shape: (i(*shape) / 2).requires_grad_(),
        }
        return eval(expression, {"torch": torch, "np": np, "operator": operator, **makers})

    return case


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize(
    "expression",
    lines("""
f(3).add(2, f(3)), torch.add(f(3), 2, f(3)), f(3).sub_(-0.5, f(3)), f(3).add_(f(), f(3))
f(3).addcmul_(2, f(3), f(3)), torch.addcdiv(f(3), 2, f(3), f(3) + 1)
f(2, 2).addmm_(1, -2, f(2, 2), f(2, 2)), torch.addmm(2, f(2, 2), 3, f(2, 2), f(2, 2))
torch.sum(x=f(2, 3), axis=1, keepdims=True), torch.add(x1=f(2), x2=f(2)), f(2).copy_(other=i(2))
torch.range(1, 4), torch.range(0, 1, 0.25), torch.tril_indices(3, 4), torch.triu_indices(3, 3, 1)
f(3).greater(1), torch.less_equal(f(3), 1), f(3).not_equal(1), f(2).negative(), 1 << i(3), i(3) >> 1
f(2, 3).fill_diagonal_(0), f(3).apply_(lambda v: v * v), torch.relu_(f(3) - 1)
f(2).view(torch.int32)
torch.cov(f(2, 3) ** 2), torch.cov(f(3), correction=0), torch.repeat_interleave(i(3))
torch.typename(i(2)), torch.typename(1.5), f(2).nbytes, i(2).itemsize, f(2).get_device()
torch.can_cast(torch.int64, torch.float32), torch.can_cast(torch.float32, torch.int64)
repr(f(3).aminmax()), repr(f(3).kthvalue(2)), repr(f(4).histogram(2)), repr(f(3).mode())
torch.conv1d(f(1, 1, 4), f(1, 1, 2)), torch.max_pool2d(f(1, 2, 2), 2)
f(3) * np.arange(3), f(3) - np.ones(3), f(2, 3) @ np.ones(3)
f(3) == np.ones(3), np.float64(2) * f(3), f(2).copy_(np.float32(3)), repr(2 * f(2, 3).shape)
operator.ilshift(x := i(3), 2) is x, x, operator.irshift(y := i(3), 1) is y, y
"""),
)
def test_old_and_everyday_spellings(expression):
    assert_engines_agree(evaluate(expression))


@pytest.mark.parametrize(
    "expression",
    lines("""
repr(f(2, 3)[1].storage()), repr(i(1).untyped_storage()), f(2, 3).t()[2].storage().tolist()
(x := f(4)).untyped_storage().data_ptr() == x[2:].untyped_storage().data_ptr()
(x := f(4)).untyped_storage().data_ptr() == x.clone().untyped_storage().data_ptr()
(x := f(4)).storage().__setitem__(1, 9), x, len(x.storage()), x.untyped_storage().nbytes()
f(4)[2:].storage_offset(), f(2, 3).diagonal()[1:].storage_offset()
f(2, 3)[1].expand(2, 3).storage_offset()
f(2, 3).resize_(3, 2), f(2, 3).t().resize_(4), f(6)[2:].resize_(2, 2), f(2).resize_(2, 2)[0]
(x := f(6)).view(6).resize_(2, 2).zero_(), x, f(4).resize_as_(f(2, 2))
f(6)[2:].as_strided((2, 2), (1, 2)), f(6)[2:4].as_strided((3,), (2,), 0)
(x := f(5)).unfold(0, 2, 3).zero_(), x
"""),
)
def test_shared_memory(expression):
    assert_engines_agree(evaluate(expression))


@pytest.mark.parametrize("known", ["i(9) / 10", "i(9).double() / 10", "i(9)", "i(9).byte()"])
@pytest.mark.parametrize(
    "value", ["0.1", "0.7", "2.5", "3", "np.float64(0.7)", "i().double() * 0.7", "i(2) * 0.7"]
)
def test_a_value_is_looked_up_in_the_promoted_dtype(known, value):
    calls = "isin({0}, {1})", "searchsorted({0}, {1})", "bucketize({1}, {0}, right=True)"
    for call in calls:
        assert_engines_agree(evaluate("torch." + call.format(known, value)))


@pytest.mark.parametrize(
    "expression",
    lines("""
f(2, 3, 4).transpose(1, 2) + f(1, 4, 3)
f(4, 3) * f(3, 4).t()
f(3, 4).t().erf()
f(3, 4).t() > f(4, 3)
f(3, 4).t().clone()
f(3, 4).t().double()
f(3, 4).t().contiguous()
f(3, 1).expand(3, 4).clone()
f(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
f(3, 4).t().masked_fill(b(3), 0)
f(3, 4).t().flip(0)
f(3, 4).t().sort().values
f(3, 4).t().softmax(0)
"""),
)
def test_layout_of_results(expression):
    assert_engines_agree(evaluate(f"({expression}).stride()"))


@pytest.mark.parametrize(
    "expression",
    lines("""
w(2).log1p(), w(2).sort().values, w(2).sort(stable=True).values, w(2).diag(), w(2, 2).diag()
w(3) @ w(2, 3, 2), w(2, 3) @ w(2, 3, 2), f(2, 3) @ w(2, 3, 2), w(2, 2, 3) @ w(3, 2)
w(3).gather(0, i(1)), w(3).index_add(0, i(1), w(1), alpha=2), w(3).scatter(0, i(1), 2.0)
w(2, 2).inverse(), w(2, 2).det(), w(4).unfold(0, 2, 1), w(2).atan2(w(2)), w(2).norm()
"""),
)
def test_printed_nodes(expression):
    assert_engines_agree(evaluate(f"[type(y.grad_fn).__name__ for y in ({expression})]"))


MISTAKES = {
    "f(2, 3) @ f(2, 3)": "mat1 and mat2 shapes cannot be multiplied (2x3 and 2x3)",
    "f(2, 3) @ f(2)": "size mismatch",
    "f(3) @ f(2)": "inconsistent tensor size",
    "f(2, 2, 3) @ f(2, 2, 2)": "Expected size for first two dimensions of batch2 tensor",
    "f(2, 2) @ f(2, 2).double()": "to have the same dtype, but got: float != double",
    "torch.mm(f(2, 3), f(3))": "mat2 must be a matrix",
    "f(2) + f(3)": "The size of tensor a (2) must match the size of tensor b (3)",
    "i(3).mean()": "could not infer output dtype",
    "i(3).std()": "std and var only support floating point",
    "i(3).norm()": "Expected a floating point or complex tensor as input. Got Long",
    "i(3).softmax(0)": "not implemented for 'Long'",
    "i(3).div_(2)": "can't be cast to the desired output type",
    "b(3).argmax()": "does not support bool input",
    "-b(3)": "Negation, the `-` operator, on a bool tensor is not supported",
    "1 - b(3)": "Subtraction, the `-` operator, with a bool tensor is not supported",
    "f(3) & f(3)": "not implemented for 'Float'",
    "~f(3)": "only implemented on integer and Boolean-type tensors",
    "torch.sqrt(2)": "sqrt(): argument 'input' (position 1) must be Tensor, not int",
    "torch.exp(np.ones(2))": "must be Tensor, not numpy.ndarray",
    "torch.maximum(f(3), 0)": "argument 'other' (position 2) must be Tensor, not int",
    "torch.cat(f(2), f(2))": "must be tuple of Tensors, not Tensor",
    "torch.cat([f(), f()])": "zero-dimensional tensor (at position 0) cannot be concatenated",
    "torch.cat([f(2, 3), f(2, 4)])": "Sizes of tensors must match except in dimension 0",
    "torch.stack([1, 2])": "expected Tensor as element 0 in argument 0, but got int",
    "torch.stack([f(2), f(3)])": "stack expects each tensor to be equal size",
    "f(2, 3).t().view(6)": "view size is not compatible with input tensor's size and stride",
    "f(2, 3).view(4)": "shape '[4]' is invalid for input of size 6",
    "f(3, 2).repeat(2)": "Number of dimensions of repeat dims can not be smaller",
    "f(3, 2).gather(1, i(3))": "Index tensor must have the same number of dimensions as input",
    "f(3).masked_fill(i(3), 0)": "masked_fill_ only supports boolean masks",
    "f(3)[b(2)]": "The shape of the mask [2] at index 0 does not match",
    "f(3)[[0, 5]]": "index 5 is out of bounds for dimension 0 with size 3",
    "f().size(0)": "Dimension specified as 0 but tensor has no dimensions",
    "f(3).sum(1)": "Dimension out of range (expected to be in range of [-1, 0], but got 1)",
    "f(3).allclose(f(3).double())": "Float did not match Double",
    "torch.einsum('ij,jk', f(2, 3), f(2, 3))": "does not broadcast with",
    "w(3).resize_(2)": "cannot resize variables that require grad",
    "f(4).as_strided((3,), (2,))": "out of bounds for storage",
    "f(4).unfold(0, 5, 1)": "maximum size for tensor at dimension 0 is 4 but size is 5",
    "torch.zeros(2, 2).inverse()": "the input matrix is singular",
}


@pytest.mark.parametrize("expression", MISTAKES)
def test_mistakes_get_torchs_exception_and_words(expression):
    kinds = []
    for engine in (torch, minigrad):
        with pytest.raises((RuntimeError, TypeError, IndexError)) as caught:
            run(evaluate(expression), engine)
        assert MISTAKES[expression] in str(caught.value)
        kinds.append(caught.type.__name__.lstrip("_"))
    assert kinds[0] == kinds[1]


def test_every_public_name_is_one_of_torchs():
    assert [name for name in minigrad.__all__ if not hasattr(torch, name)] == ["plain"]
    methods = [name for name in dir(minigrad.Tensor) if not name.startswith("_")]
    assert [name for name in methods if not hasattr(torch.Tensor, name)] == []


def test_star_import_gives_the_subpackages_and_loads_nothing_heavy():
    script = (
        "import random, sys; from minigrad import *; nn.Linear, optim.SGD, utils.data;"
        "random.choice;"
        "print([name for name in ('numba', 'rich', 'torch', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
