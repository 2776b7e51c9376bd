"""nn.functional against torch: what its operator samples leave out."""

import inspect

import numpy as np
import pytest
import torch

import minigrad
import minigrad.nn.functional as F
from tests.nn.both import agree, outcome, warned
from tests.nn.functional_calls import derivatives, evaluate

CALLS = """
linear(R(2, 3), R(4, 3), R(4))
linear(C(2, 3), R(3, 4).t(), R(4))
linear(R(2, 3), R(4, 3))
linear(R(3), R(4, 3), R(4))
linear(R(5, 2, 3), R(4, 3), R(4))
linear(R(5, 2, 3), R(4, 3))
linear(R(5, 2, 3).transpose(0, 1), R(4, 3), R(4))
linear(R(5, 2, 3), R(4, 3), R(2, 4))
linear(R(3), R(3), R())
linear(R(0, 2, 3), R(4, 3), R(4))
conv1d(R(2, 4, 9), R(6, 2, 3), R(6), 2, 3, 2, 2)
conv1d(R(4, 9), R(2, 4, 3), padding="valid")
conv2d(R(2, 2, 5, 4), R(3, 2, 2, 3), R(3), (2, 1), (3, 1))
conv2d(R(2, 3, 5, 4).transpose(2, 3), R(6, 1, 2, 2), groups=3)
conv2d(C(1, 1, 2, 2), R(1, 1, 5, 5), padding=2)
conv2d(R(0, 2, 4, 4), R(3, 2, 2, 2), R(3))
conv_transpose1d(R(2, 4, 5), R(4, 3, 3), R(6), 2, 1, 1, 2)
conv_transpose2d(R(1, 2, 3, 3), R(2, 3, 2, 2), R(3), 1, 0, 1, dilation=2)
max_pool1d(R(2, 3, 7), 3, 2, 1, ceil_mode=True)
max_pool2d(R(2, 5, 6).transpose(1, 2), 2, 1)
max_pool2d(leaf(ids(3, 1, 2, 6, 6).double().tolist()), 3, 2, 1)
avg_pool1d(R(2, 7), 3, 2, 1, True, False)
avg_pool2d(R(1, 2, 6, 5), 3, 2, 1, True)
avg_pool2d(R(1, 2, 6, 5), (2, 3), divisor_override=5)
adaptive_avg_pool1d(R(2, 3, 7), 3)
adaptive_avg_pool2d(R(1, 2, 3, 5), (7, None))
adaptive_avg_pool2d(R(1, 2, 3, 5), 1)
embedding(ids(4, 3, 5), R(4, 2), padding_idx=-1)
embedding(ids(4).int(), R(4, 2))
embedding(ids(4, 3), R(4, 5), max_norm=2.0, norm_type=1.0)
batch_norm(R(4, 2, 3), C(2), Q(2), R(2), R(2), True)
batch_norm(R(4, 2), None, None, training=True)
batch_norm(R(4, 2, 2, 2), C(2), Q(2), R(2), R(2))
batch_norm(R(0, 2), C(2), Q(2), R(2), R(2))
layer_norm(R(3, 2, 4), (2, 4), R(2, 4), R(2, 4))
layer_norm(R(4, 3).t(), [4])
group_norm(R(2, 6, 3), 2, R(6), R(6))
normalize(R(3, 2), 3, 0)
cosine_similarity(R(3, 4), R(3, 4))
pad(R(3, 4), (1, -2, -1, 2), value=0.5)
pad(R(2, 3, 4), (3, 1, -1, 2), "reflect")
pad(R(2, 4), (5, -1), "replicate")
dropout(R(4, 5), 0.3)
dropout(R(4, 5).t(), 0.3)
dropout(R(4, 5) * 1, 0.3, inplace=True)
dropout(R(), 0.3)
dropout(R(4), 1.0)
dropout1d(R(6, 3))
dropout2d(R(3, 4, 2, 2))
relu(R(6) * 1, inplace=True)
relu_(R(6) * 1)
relu6(R(6) * 9, inplace=True)
hardtanh(leaf([-2.0, -1.0, 0.0, 1.0, 2.0]))
leaky_relu(R(6), -0.2)
leaky_relu(R(6) * 1, 0.2, inplace=True)
leaky_relu(R())
elu(leaf([-800.0, -1.0, 0.0, 1.0, 800.0]), 0.5)
elu(R(6) * 1, 0.5, inplace=True)
elu_(R(6) * 1)
leaky_relu_(R(6) * 1, 0.3)
hardtanh_(R(6) * 1, -0.5, 0.5)
silu(R(6) * 1, inplace=True)
gelu(R(6))
gelu(R(6), approximate="tanh")
softplus(R(6), 3, 2)
logsigmoid(leaf([-800.0, 0.0, 1.0, 800.0]))
softmax(R(2, 3), 0)
log_softmax(R(2, 3), dim=-1)
sigmoid(R(3))
tanh(R(3))
mse_loss(R(4), R(4))
mse_loss(R(4), ids(3, 4), reduction="sum")
mse_loss(R(4), R(4), weight=Q(4))
l1_loss(R(4), R(4), weight=Q(4))
smooth_l1_loss(R(9), R(9), beta=0.7)
smooth_l1_loss(R(4), C(4), beta=0)
huber_loss(R(9), R(9), "none", 0.7)
huber_loss(R(9), R(9), weight=Q(9))
kl_div(R(2, 3), T([[0.0, 0.4, 0.6], [1.0, 0.0, 0.0]]), reduction="batchmean")
kl_div(R(2, 3), P(2, 3), reduction="sum")
kl_div(R(2, 3), R(2, 3), reduction="none", log_target=True)
nll_loss(R(3), T(1), Q(3))
nll_loss(R(3, 4).t(), ids(3, 4).byte())
nll_loss(R(4, 3), T([0, -100, 2, 1]), reduction="none")
nll_loss(R(2, 3), T([1, 1]), ignore_index=1, reduction="sum")
nll_loss(R(2, 3, 4), ids(3, 2, 4), Q(3), ignore_index=0, reduction="none")
nll_loss(R(2, 3, 2, 2), ids(3, 2, 2, 2))
cross_entropy(R(4, 3), ids(3, 4))
cross_entropy(R(3), T(1), reduction="none")
cross_entropy(R(4, 3), T([0, 1, 2, 1]), Q(3), ignore_index=2, label_smoothing=0.2)
cross_entropy(R(2, 3, 4), ids(3, 2, 4), label_smoothing=0.1, reduction="none")
cross_entropy(R(4, 3), P(4, 3))
cross_entropy(R(2, 3, 2), Q(2, 3, 2), P(3), label_smoothing=0.1, reduction="none")
binary_cross_entropy_with_logits(R(2, 3), P(2, 3), Q(2, 1), pos_weight=Q(3))
binary_cross_entropy_with_logits(R(3), P(3), reduction="sum")
""".strip().splitlines()

# torch has no second derivative for these, or one that is only approximate, or they are not finite.
FIRST_ORDER_CALLS = """
binary_cross_entropy(P(2, 3), P(2, 3), Q(3))
binary_cross_entropy(leaf([0.0, 0.0, 1.0, 1.0]), T([0.0, 1.0, 0.0, 1.0]), reduction="none")
embedding(ids(4, 0), R(4, 2))
batch_norm(R(4, 2), None, None, None, R(2), True)
embedding(ids(3, 8), R(4, 2), scale_grad_by_freq=True)
cross_entropy(R(2, 3), T([-100, -100]))
cross_entropy(R(0, 3), ids(3, 0))
nll_loss(leaf([[-inf, 1.0], [2.0, -inf]]), T([-100, 0]))
max_pool2d(leaf([[[nan, 1.0], [nan, 2.0]]]), 2)
max_pool2d(leaf([[[-inf, -inf], [-inf, -inf]]]), 2, padding=1)
cosine_similarity(leaf([[0.0, 0.0]]), R(3, 2), eps=0.5)
pad(R(2, 3, 4), (4, 1, -1, 2), "circular")
scaled_dot_product_attention(R(2, 2, 3, 4), R(2, 2, 5, 4), R(2, 2, 5, 4), is_causal=True)
scaled_dot_product_attention(R(2, 2, 3, 4), R(2, 2, 5, 4), R(2, 2, 5, 3), C(3, 5), 0.3, scale=0.7)
scaled_dot_product_attention(R(2, 4), R(2, 4), R(2, 3), T([[False, False], [True, False]]))
scaled_dot_product_attention(R(1, 4, 3, 2), R(1, 2, 3, 2), R(1, 2, 3, 2), enable_gqa=True)
""".strip().splitlines()


def graph(node):
    if node is None:
        return None
    return type(node).__name__, [graph(child) for child, _ in node.next_functions]


@pytest.mark.parametrize("call", CALLS)
def test_value_and_two_derivatives(call):
    agree(derivatives, call)


@pytest.mark.parametrize("call", FIRST_ORDER_CALLS)
def test_value_and_gradient(call):
    agree(derivatives, call, order=1)


@pytest.mark.parametrize("call", CALLS)
def test_graph_and_layout_in_float32(call):
    def scenario(engine):
        result, _ = evaluate(engine, call, np.float32)
        return result, graph(result.grad_fn), result._base is None, result.is_contiguous()

    agree(scenario)


@pytest.mark.parametrize("call", CALLS)
def test_a_write_before_backward_fails_where_it_does_in_torch(call):
    def scenario(engine):
        refused = []
        for position in range(len(evaluate(engine, call)[1]) + 1):
            result, leaves = evaluate(engine, call)
            total = result.sum()
            [result, *leaves][position].detach().mul_(1)
            try:
                total.backward()
            except RuntimeError as error:
                refused.append((position, "modified by an inplace operation" in str(error)))
        return refused

    agree(scenario)


@pytest.mark.parametrize(
    "function, shapes",
    [
        (lambda x, w: F.conv2d(x, w, None, 2, 1), [(1, 2, 3, 3), (2, 2, 2, 2)]),
        (lambda x, w: F.layer_norm(x, [3], w), [(2, 3), (3,)]),
        (lambda x, w: F.batch_norm(x, None, None, w, None, True), [(4, 2), (2,)]),
        (lambda x, t: F.binary_cross_entropy(x.sigmoid(), t.sigmoid()), [(3,), (3,)]),
    ],
)
def test_third_derivatives_match_finite_differences(function, shapes):
    def gradient(*inputs):
        return minigrad.autograd.grad(function(*inputs).sin().sum(), inputs, create_graph=True)

    minigrad.manual_seed(0)
    inputs = [minigrad.randn(shape, dtype=minigrad.float64, requires_grad=True) for shape in shapes]
    assert minigrad.autograd.gradgradcheck(gradient, inputs)


def test_batch_norm_moves_its_running_statistics_without_counting_a_write():
    def scenario(engine):
        mean, variance = engine.zeros(3), engine.ones(3)
        x = engine.randn(5, 3, 2, requires_grad=True)
        twice = [
            engine.nn.functional.batch_norm(x * k, mean, variance, training=True, momentum=0.3)
            for k in (1, 2)
        ]
        (twice[0] * twice[1].exp()).sum().backward()
        return mean, variance, mean._version, x.grad

    agree(scenario)


@pytest.mark.parametrize(
    "call",
    [
        "max_pool1d(C(2, 7), 2, return_indices=True)",
        "max_pool2d(ids(9, 1, 4, 4), 2, 1, 1, return_indices=True)",
        "avg_pool2d(ids(9, 1, 4, 4) - 4, 2, padding=1)",
        "conv1d(ids(9, 1, 2, 5), ids(9, 3, 2, 2))",
        "one_hot(ids(4, 2, 3))",
        "one_hot(T(2), 5)",
        "one_hot(ids(4, 0), 3)",
        "pad(ids(4, 2), (1, 1), value=1.5)",
        "hardtanh(ids(9, 5) - 4, -1.5, 2.5)",
    ],
)
def test_results_without_a_gradient(call):
    agree(lambda engine: evaluate(engine, call)[0])


def test_dropout_returns_its_very_input_when_it_has_nothing_to_do():
    x = minigrad.ones(2)
    assert F.dropout(x, training=False) is x
    assert F.dropout(x, 0.0) is x


@pytest.mark.parametrize(
    "call, phrase",
    [
        ("softmax(C(2, 3))", "Implicit dimension choice for softmax"),
        ("log_softmax(C(2, 3, 4))", "Implicit dimension choice for log_softmax"),
        ("mse_loss(R(2, 1), R(2))", "due to broadcasting"),
        ("l1_loss(C(2), C(2), False)", "size_average and reduce args"),
        ("nll_loss(C(2, 3), ids(3, 2), reduce=False)", "reduction='none'"),
        ("mse_loss(C(2), C(2), reduction='elementwise_mean')", "is deprecated"),
        ("kl_div(C(2), Q(2))", "batchmean"),
        ("dropout2d(C(4, 3))", "Received a 2-D input"),
        ("dropout2d(C(4, 3, 2))", "Received a 3D input"),
    ],
)
def test_warnings(call, phrase):
    def scenario(engine):
        results = []
        categories = warned(lambda: results.append(evaluate(engine, call)[0]), phrase)
        assert categories
        return results, categories

    agree(scenario)


MISTAKES = """
linear(C(2, 3), C(4, 2), C(4)) -> mat1 and mat2 shapes cannot be multiplied (2x3 and 2x4)
linear(C(2, 3), C(4, 3).float(), C(4).float()) -> must have the same dtype, but got Double and Float
linear(C(2, 3), C(4, 3).float()) -> to have the same dtype, but got: double != float
linear(C(3).numpy(), C(4, 3)) -> argument 'input' (position 1) must be Tensor, not numpy.ndarray
linear(C(), C(4, 3)) -> need to be at least 1D
conv2d(C(4, 4), C(3, 2, 2, 2)) -> Expected 3D (unbatched) or 4D (batched) input to conv2d
conv2d(C(1, 3, 4, 4), C(3, 2, 2, 2)) -> expected input[1, 3, 4, 4] to have 2 channels, but got 3
conv2d(C(1, 2, 1, 4), C(3, 2, 2, 2)) -> Kernel size can't be greater than actual input size
conv2d(C(2, 4, 4).byte(), C(3, 2, 2, 2), C(3)) -> Input type (unsigned char) and bias type (double)
conv2d(C(2, 4, 4), C(3, 2, 2, 2).float()) -> expected scalar type Double but found Float
conv2d(C(2, 4, 4), C(3, 2, 2, 2), C(2)) -> expected bias to be 1-dimensional with 3 elements
conv2d(C(2, 4, 4), C(3, 2, 2, 2), stride=(1, 1, 1)) -> expected stride to be a single integer
conv2d(C(2, 4, 4), C(3, 2, 2, 2), stride=2, padding="same") -> not supported for strided
conv2d(C(2, 4, 4), C(3, 2, 2, 2), padding="full") -> Invalid padding string
conv1d(C(2, 4), C(3, 2, 2), stride=0) -> non-positive stride is not supported
conv1d(C(2, 4), C(3, 1, 2), groups=2) -> expected weight to be divisible by 2
conv_transpose1d(C(2, 4), C(2, 3, 2), output_padding=1) -> output padding must be smaller
max_pool2d(C(3, 1, 1), 2) -> Given input size: (3x1x1). Calculated output size: (3x0x0)
max_pool1d(C(3, 1), 2) -> Invalid computed output size: 0
max_pool2d(C(3, 4, 4), 2, padding=2) -> pad should be at most half
avg_pool2d(C(3, 4, 4), 2, divisor_override=0) -> divisor must be not zero
adaptive_avg_pool2d(C(4, 4), 2) -> Expected 3D or 4D tensor
embedding(C(2), C(3, 2)) -> to have one of the following scalar types: Long, Int
embedding(T([3]), C(3, 2)) -> index out of range in self
embedding(T([0]), C(3, 2), 3) -> Padding_idx must be within num_embeddings
one_hot(C(2)) -> only applicable to index tensor
one_hot(T([-1])) -> Class values must be non-negative
one_hot(T([2]), 2) -> Class values must be smaller than num_classes
batch_norm(C(3, 2), C(3), Q(3)) -> running_mean should contain 2 elements not 3
batch_norm(C(3, 2), None, None) -> must be defined in evaluation mode
batch_norm(C(1, 2), None, None, training=True) -> Expected more than 1 value per channel
batch_norm(C(3, 2), R(2), Q(2)) -> not differentiable with respect to argument 'running_mean'
batch_norm(C(3, 2).float(), C(2), Q(2)) -> mixed dtype (CPU)
layer_norm(C(3, 2), (3,)) -> Given normalized_shape=[3], expected input with shape [*, 3]
layer_norm(C(3, 2), 2) -> must be tuple of ints, not int
group_norm(C(3, 3), 2) -> divisible by num_groups
pad(C(3), (1,)) -> Padding length must be divisible by 2
pad(C(3), (-4, 2)) -> length must be non-negative
pad(C(1, 3), (3, 1), "reflect") -> Padding size should be less than
pad(C(1, 3), (4, 1), "circular") -> wrapping around more than once
pad(C(3), (1, 1), "edge") -> Unrecognised padding mode
dropout(C(2), 2.0) -> dropout probability has to be between 0 and 1
dropout(ids(3, 2)) -> can't be cast to the desired output type Long
relu(R(2), inplace=True) -> a leaf Variable that requires grad
leaky_relu(R(2) * 1, -1.0, True).sum().backward() -> triggered with a negative slope
gelu(ids(3, 2)) -> not implemented for 'Long'
mse_loss(C(2), C(2), reduction="avg") -> avg is not a valid value for reduction
cross_entropy(C(2, 3), C(2)) -> expected target dtype to be Long or Byte, but got Double
cross_entropy(C(2, 3), ids(3, 2, 1)) -> 0D or 1D target tensor expected, multi-target not supported
cross_entropy(C(2, 3), ids(3, 2, 3)) -> Expected floating point type for target with class prob
cross_entropy(C(2, 3), ids(3, 3)) -> Expected input batch_size (2) to match target batch_size (3)
cross_entropy(C(2, 3), T([0, 3])) -> Target 3 is out of bounds
cross_entropy(C(2, 3), T([0, -1])) -> Target -1 is out of bounds
cross_entropy(C(2, 3, 4), ids(3, 2, 3)) -> Expected target size [2, 4], got [2, 3]
cross_entropy(C(2, 3, 4, 4), ids(3, 2, 1, 4, 4)) -> only batches of spatial targets supported
cross_entropy(C(2, 3), ids(3, 2), Q(2)) -> either for all 3 classes or no classes
cross_entropy(C(2, 3), Q(2, 3), ignore_index=1) -> ignore_index is not supported
cross_entropy(C(2, 3), [0, 1]) -> argument 'target' (position 2) must be Tensor, not list
binary_cross_entropy(Q(2), Q(2, 1)) -> that is different to the input size
binary_cross_entropy(Q(2), ids(2, 2)) -> Found dtype Long but expected Double
binary_cross_entropy(T([nan]), Q(1)) -> all elements of input should be between 0 and 1
binary_cross_entropy_with_logits(C(2), Q(2, 1)) -> must be the same as input size
binary_cross_entropy_with_logits(C(2), ids(2, 2)) -> can't be cast to the desired output type Long
""".strip().splitlines()


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_what_torch_raises(mistake):
    call, phrase = mistake.split(" -> ")
    raised = outcome(lambda: evaluate(minigrad, call), phrase)
    assert raised is outcome(lambda: evaluate(torch, call), phrase)


@pytest.mark.parametrize("name", F.__all__)
def test_signatures_are_those_of_torch(name):
    theirs, ours = getattr(torch.nn.functional, name), getattr(F, name)
    assert ours.__doc__
    if name.startswith("max_pool"):  # torch hides these signatures behind a dispatcher
        theirs = getattr(torch.nn.functional, f"{name}_with_indices")
    if inspect.isfunction(theirs):  # the rest are written in C++, and have none to inspect
        listed = [inspect.signature(f).parameters.values() for f in (theirs, ours)]
        expected, actual = ([(p.name, p.default) for p in parameters] for parameters in listed)
        assert actual == expected


def test_what_is_left_out_is_refused_by_name():
    with pytest.raises(
        AttributeError, match=r"'torch\.nn\.functional' has no attribute 'ctc_loss'"
    ):
        _ = F.ctc_loss
    with pytest.raises(NotImplementedError, match="sparse"):
        F.embedding(minigrad.tensor([0]), minigrad.ones(1, 1), sparse=True)
