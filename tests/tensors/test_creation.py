import numpy as np
import pytest
import torch

import minigrad
from tests.tensors.both_engines import assert_agree, assert_both_refuse

FROM_DATA = """
torch.tensor(3), torch.tensor(3.5), torch.tensor(True), torch.tensor([]), torch.tensor([[], []])
torch.tensor([[1, 2.5], (True, 4)]), torch.tensor([True, 2]), torch.tensor(range(3))
torch.tensor([2**63 - 1, -2**63]), torch.tensor([2**63, 1.0]), torch.tensor([1e40, nan])
torch.tensor([1.7, -1.7], dtype=torch.int64), torch.tensor([2, 0.5, 0], dtype=torch.bool)
torch.tensor([-1, 3], dtype=torch.uint8), torch.tensor([2**53 + 1, 0.5], dtype=torch.int64)
torch.tensor([1, 2], dtype=float), torch.tensor([1.5], dtype=int), torch.tensor([2], dtype=bool)
torch.tensor(np.float64(1)), torch.tensor(np.int32(1)), torch.tensor(np.bool_(True))
torch.tensor([np.float32(1), 2.0, np.int64(3)]), torch.tensor([np.float64(0.1), 2.0])
torch.tensor([np.uint8(1), np.int8(3)]), torch.tensor([np.int32(1), 2])
torch.tensor(np.ones((2, 3)).T), torch.tensor(np.array(2)), torch.tensor(np.arange(6)[::2])
torch.tensor(np.broadcast_to(np.arange(3), (2, 3))), torch.tensor(np.ones(2), dtype=torch.int8)
torch.tensor(np.ones(2, np.float16), dtype=torch.float32)
torch.tensor([np.ones(2), [1, 2]]), torch.tensor([[np.arange(2)], [np.arange(2)]])
torch.tensor([np.ones(2, np.float32), np.arange(2)]), torch.tensor([np.ones((2, 3)).T] * 2)
torch.tensor([leaf[0], 2]), torch.tensor([leaf[:1], leaf[1:]]), torch.tensor(leaf * 2)
torch.tensor([torch.tensor(1), torch.tensor(0.5, dtype=torch.float64)])
torch.tensor([[1, 2], torch.tensor([3, 4])]), torch.tensor(bytearray(b"ab"))
torch.tensor(torch.ones(2, 3).shape), torch.tensor([1.0], requires_grad=True, device="cpu")
torch.as_tensor(leaf) is leaf, torch.as_tensor(leaf, dtype=float), torch.as_tensor([1, 2])
torch.as_tensor(np.ones(2), dtype=torch.float32), torch.as_tensor(np.float64(2))
torch.asarray(leaf) is leaf, torch.asarray(leaf, copy=True), torch.asarray(bytearray(8))
torch.asarray(leaf * 2, requires_grad=False), torch.asarray([1.0], requires_grad=True)
torch.from_numpy(np.eye(3)[:, 1:]), torch.from_numpy(np.array(True))
torch.from_numpy(np.ones(2, np.longlong)), torch.tensor([np.longlong(1)], dtype=torch.int64)
"""

FACTORIES = """
torch.zeros(2, 3), torch.ones((2, 3)), torch.zeros([2]), torch.ones(()), torch.ones(size=(2, 0))
torch.zeros(np.int64(2), torch.tensor(3)), torch.ones(leaf.shape, requires_grad=True)
torch.ones(2, dtype=torch.bool, device="cpu", layout=torch.strided, pin_memory=False)
torch.ones(2, out=torch.zeros(0, dtype=torch.int32)), torch.empty(2, 3).shape
torch.empty(2, 3, 4, 5, memory_format=torch.channels_last).stride()
[torch.full((2,), v) for v in (True, 2, 2.5, inf, np.float64(1), np.int32(1), torch.tensor(1))]
torch.full((2,), -1, dtype=torch.uint8), torch.full([], 1.7, dtype=torch.int32)
torch.full(size=(2,), fill_value=3, out=torch.zeros(2)), torch.scalar_tensor(1)
torch.eye(3), torch.eye(2, 3, dtype=torch.bool), torch.eye(0), torch.eye(n=3, m=1)
torch.arange(5), torch.arange(0), torch.arange(5.0), torch.arange(5, 0, -2), torch.arange(True)
torch.arange(end=5), torch.arange(1, end=5), torch.arange(start=1, end=2, step=0.25)
torch.arange(2**62, 2**62 + 3), torch.arange(254, 258, dtype=torch.uint8), torch.arange(3, 3, -1)
torch.arange(0.5, 4.7, 1.5, dtype=torch.int64), torch.arange(0.5, 4.7, 1.5, dtype=torch.int32)
torch.arange(torch.tensor(3)), torch.arange(np.float64(2)), torch.arange(3, out=torch.zeros(3))
torch.linspace(0, 1, 0), torch.linspace(3, 9, 1), torch.linspace(0.7, 10.7, 7, dtype=torch.int64)
torch.linspace(leaf[0], 1, steps=4), torch.logspace(0.5, 2.5, 4, dtype=torch.int64)
[f(leaf) for f in (torch.zeros_like, torch.ones_like)], torch.full_like(torch.arange(2), 2.5)
torch.ones_like(leaf, dtype=torch.int32), torch.zeros_like(leaf, requires_grad=True)
torch.ones_like(torch.ones(2, 3, 4).permute(2, 0, 1)), torch.zeros_like(torch.ones(4, 6).t()[::2])
torch.ones_like(torch.ones(3).expand(2, 3)), torch.ones_like(torch.ones(2, 1).expand(4, 2, 3))
torch.ones_like(torch.ones(2, 3).t(), memory_format=torch.contiguous_format)
torch.zeros_like(torch.tensor(1)), torch.empty_like(torch.ones(2, 3).t()).stride()
leaf.double().new_ones(2, 3), leaf.new_zeros((2,), dtype=torch.int8), leaf.new_empty(2).shape
leaf.new_full((1,), True), leaf.new_tensor([1, 2], requires_grad=True), leaf.new_ones(size=())
"""

ROUNDED = """
torch.arange(0, 1, 0.1), torch.arange(-5, 5, 0.01), torch.arange(1, 1.3, 0.1, dtype=torch.float64)
torch.linspace(-np.pi, np.pi, 2000), torch.linspace(1, -1, 7, dtype=torch.float64)
torch.logspace(-3, 0, 50), torch.logspace(0, 4, 5, base=2), torch.logspace(0, 50, 2)
"""

LEGACY = """
torch.Tensor(), torch.Tensor([1, 2]), torch.Tensor((2, 3)), torch.Tensor(np.ones((2, 2)))
torch.Tensor(3, 4).shape, torch.Tensor(leaf.shape).shape, torch.Tensor(np.int64(2)).shape
torch.Tensor(torch.arange(2)), torch.Tensor(leaf), torch.Tensor(np.array(2.0))
torch.LongTensor([1.5]), torch.LongTensor(), torch.ByteTensor([[1, 0]]), torch.BoolTensor([2])
torch.DoubleTensor([1]), torch.IntTensor(range(2)), torch.ShortTensor([1]), torch.CharTensor([1])
torch.FloatTensor(2, 3).shape, torch.FloatTensor(size=(2,)).shape, torch.LongTensor(np.ones(2))
torch.FloatTensor([leaf[0], leaf[1]]), torch.FloatTensor, torch.LongTensor.dtype
[isinstance(v, torch.FloatTensor) for v in (leaf, leaf.double(), 1.0)]
leaf.type(), leaf.long().type(), leaf.type(torch.FloatTensor) is leaf, leaf.type(torch.Tensor)
leaf.type("torch.DoubleTensor"), leaf.type(torch.LongTensor), leaf.type(dtype=torch.int32)
leaf.double().new([1]), leaf.new(), leaf.new(2, 3).shape, leaf.new(leaf.shape).shape
torch.set_default_tensor_type(torch.DoubleTensor), torch.Tensor([1]), torch.ones(1)
"""

REFUSALS = {
    "torch.tensor([[1, 2], [3]])": "expected sequence of length 2 at dim 1 (got 1)",
    "torch.tensor([np.ones(2), np.ones(3)])": "expected sequence of length 2 at dim 1 (got 3)",
    "torch.tensor([[1, 2], 3])": "not a sequence",
    "torch.tensor([1.0, [2]])": "must be real number, not list",
    "torch.tensor('a')": "invalid data type 'str'",
    "torch.tensor(['a'])": "too many dimensions 'str'",
    "torch.tensor(None)": "Could not infer dtype of NoneType",
    "torch.tensor({1: 2})": "Could not infer dtype of dict",
    "torch.tensor(n for n in [1])": "Could not infer dtype of generator",
    "torch.tensor([1, None], dtype=torch.float32)": "must be real number, not NoneType",
    "torch.tensor(2**63)": "Overflow when unpacking long",
    "torch.tensor(300, dtype=torch.uint8)": "without overflow",
    "torch.tensor([nan], dtype=torch.int64)": "without overflow",
    "torch.tensor([leaf, leaf])": "only one element tensors can be converted",
    "torch.tensor([1], requires_grad=True)": "Only Tensors of floating point",
    "torch.tensor(np.array([None]))": "can't convert np.ndarray of type numpy.object_",
    "torch.from_numpy(np.ones(3)[::-1])": "stride in the given numpy array is negative",
    "torch.from_numpy(np.ones(3, '>f4'))": "byte order",
    "torch.from_numpy([1])": "expected np.ndarray (got list)",
    "torch.asarray([1], copy=False)": "can't alias",
    "torch.zeros()": "missing",
    "torch.ones(2, -1)": "negative dimension -1",
    "torch.zeros(2.0)": "must be tuple of ints",
    "torch.zeros(2, dtype=torch.float32, out=torch.arange(2))": "does not match dtype of out",
    "torch.zeros_like([1])": "must be Tensor, not list",
    "torch.full(2, 1)": "must be tuple of ints, not int",
    "torch.full((2,), leaf[0])": "must be Number, not Tensor",
    "torch.full((2,), 1e40)": "without overflow",
    "torch.full_like(torch.arange(2), inf)": "without overflow",
    "torch.arange(0, 1, 0)": "step must be nonzero",
    "torch.arange(1, 0)": "inconsistent with step sign",
    "torch.arange(inf)": "unsupported range",
    "torch.arange(3, dtype=torch.bool)": "not implemented for 'Bool'",
    "torch.linspace(0, 1, -1)": "number of steps must be non-negative",
    "torch.Tensor(3.0)": "data must be a sequence (got float)",
    "torch.FloatTensor(torch.arange(2))": "expected",
    "leaf.type('foo')": "invalid type: 'foo'",
    "torch.set_default_tensor_type(torch.LongTensor)": "only floating-point types",
}


@pytest.mark.parametrize("default", ["float32", "float64"])
@pytest.mark.parametrize("expression", (FROM_DATA + FACTORIES.lstrip()).strip().splitlines())
def test_matches_torch(expression, default):
    for engine in (torch, minigrad):
        engine.set_default_dtype(getattr(engine, default))
    assert_agree(expression)


@pytest.mark.parametrize("expression", ROUNDED.strip().splitlines())
def test_ranges_match_torch_to_the_last_digit_or_so(expression):
    assert_agree(expression, ulps=2)


@pytest.mark.parametrize("expression", LEGACY.strip().splitlines())
def test_old_spellings_match_torch(expression):
    assert_agree(expression)


@pytest.mark.parametrize(("expression", "words"), REFUSALS.items())
def test_refuses_what_torch_refuses(expression, words):
    assert_both_refuse(expression, words)


@pytest.mark.parametrize(
    ("expression", "feature"),
    [
        ("torch.zeros(1, device='cuda')", "cuda"),
        ("torch.tensor([1.0], dtype=torch.float16)", "float16"),
        ("torch.tensor([1j])", "complex"),
        ("torch.from_numpy(np.ones(1, complex))", "complex"),
        ("torch.ones(1, layout=torch.sparse_coo)", "sparse"),
        ("torch.ones(1).type('torch.cuda.FloatTensor')", "cuda"),
    ],
)
def test_names_what_is_out_of_scope(expression, feature):
    with pytest.raises(NotImplementedError, match=feature):
        eval(expression, {"torch": minigrad, "np": np})


@pytest.mark.parametrize("name", ["tensor", "as_tensor", "asarray", "from_numpy", "Tensor"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shares_memory_with_numpy_where_torch_does(name, dtype):
    array = np.zeros(2, dtype)
    ours, theirs = getattr(minigrad, name)(array), getattr(torch, name)(array)
    array += 1
    assert ours.tolist() == theirs.tolist()


def test_a_list_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="too many dimensions"):
        minigrad.tensor(endless)
