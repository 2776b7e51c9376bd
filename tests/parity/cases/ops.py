"""Tensor operations: dtypes, broadcasting, gradients at awkward points, printing and errors."""

import re
import warnings

import numpy as np

from tests.parity.probe import raises


def _leaf(torch, values):
    return torch.tensor(values, requires_grad=True)


def _dtypes(tensors):
    return {name: str(t.dtype).rsplit(".", 1)[-1] for name, t in tensors.items()}


def _gradient(torch, function, values):
    x = _leaf(torch, values)
    function(x).sum().backward()
    return x.grad


def _printed(*tensors):
    """Each repr, without the package name in front of a dtype."""
    return [re.sub(r"dtype=\w+\.", "dtype=", repr(t)) for t in tensors]


def inferred_dtypes(torch):
    """Python floats become float32 and ints int64, while NumPy data keeps its own dtype."""
    return _dtypes(
        {
            "float": torch.tensor(1.0),
            "int": torch.tensor([1]),
            "bool": torch.tensor([True]),
            "mixed": torch.tensor([1, 2.0, True]),
            "empty": torch.tensor([]),
            "numpy_array": torch.tensor(np.ones(1)),
            "numpy_scalars": torch.tensor([np.float64(1)]),
            "legacy_constructor": torch.Tensor([1, 2]),
            "arange_int": torch.arange(3),
            "arange_float": torch.arange(0, 1, 0.5),
            "full_int": torch.full((1,), 7),
            "like": torch.zeros_like(torch.tensor([1])),
        }
    )


def promotion_between_tensors(torch):
    """Any float beats any integer, and a 0-dim tensor counts only if it is of a higher kind."""
    f32, f64 = torch.ones(1), torch.ones(1, dtype=torch.float64)
    i32, i64 = torch.ones(1, dtype=torch.int32), torch.ones(1, dtype=torch.int64)
    return _dtypes(
        {
            "float32 + int64": f32 + i64,
            "float32 + float64": f32 + f64,
            "int32 + int64": i32 + i64,
            "uint8 + int32": i32.to(torch.uint8) + i32,
            "bool + bool": i32.bool() + i32.bool(),
            "float32 + 0-dim float64": f32 + f64[0],
            "int32 + 0-dim int64": i32 + i64[0],
            "int64 + 0-dim float64": i64 + f64[0],
            "0-dim float32 + 0-dim float64": f32[0] + f64[0],
            "cat": torch.cat([i64, f32]),
            "where": torch.where(i32.bool(), i64, f32),
        }
    )


def promotion_with_python_numbers(torch):
    """A Python number never widens a tensor of its kind, and turns a lower kind into the default."""
    small = torch.tensor([200, 100], dtype=torch.uint8)
    return {
        "uint8 + int wraps": small + 100,
        "uint8 / int": small / 255,
        "int64 * float": torch.tensor([3]) * 0.5,
        "bool + int": torch.tensor([True]) + 1,
        "float64 * float": torch.ones(1, dtype=torch.float64) * 0.1,
        "int ** int64": 2 ** torch.tensor([3]),
        "float32 == float": torch.tensor([0.1]) == 0.1,
    }


def integer_arithmetic(torch):
    """Integers divide to float32, floor like Python, sum to int64 and have no mean."""
    a, b = torch.tensor([7, -7]), torch.tensor([2, 2])
    return {
        "true": a / b,
        "floor": a // b,
        "trunc": torch.div(a, b, rounding_mode="trunc"),
        "remainder": a % b,
        "sqrt": b.sqrt(),
        "sums": [(a > 0).sum(), a.int().sum()],
        "mean": raises(a.mean, "could not infer output dtype"),
        "bool_minus": raises(lambda: 1 - (a > 0), "with a bool tensor"),
    }


def numpy_operands(torch):
    """A NumPy scalar acts like a Python number on either side; an array on the right keeps its dtype."""
    x = _leaf(torch, [1.0, 2.0])
    left = np.float64(3) * x
    left.sum().backward()
    return {
        "scalar_on_the_right": x * np.float64(3),
        "scalar_on_the_left": [left, x.grad],
        "array_on_the_right": x.detach() + np.ones(2),
        "array_as_index": x[np.array([1, 1])],
        "as_array": np.asarray(x.detach()).dtype.name,
    }


def default_dtype(torch):
    """set_default_dtype changes factories, new layers and the result of integer division."""
    torch.set_default_dtype(torch.float64)
    try:
        tensors = {
            "tensor": torch.tensor([0.1]),
            "randn": torch.randn(1),
            "division": torch.tensor([1]) / 3,
            "layer": torch.nn.Linear(1, 1).weight,
            "explicit": torch.ones(1, dtype=torch.float32) * 0.5,
        }
    finally:
        torch.set_default_dtype(torch.float32)
    return _dtypes(tensors)


def broadcasting_backward(torch):
    """Gradients are summed back over added and stretched dimensions, down to a 0-dim operand."""
    column = _leaf(torch, [[[1.0], [2.0]]])
    row, scalar = _leaf(torch, [1.0, 2.0, 4.0]), _leaf(torch, 3.0)
    (column / row - scalar * torch.ones(4, 1, 1)).sum().backward()
    return [column.grad, row.grad, scalar.grad]


def gradients_at_ties_in_reductions(torch):
    """max() and amax share the gradient among ties, while max(dim) gives it all to the first."""
    ties = [[3.0, 1.0, 3.0], [0.0, 3.0, 0.0]]
    return {
        "max": _gradient(torch, lambda x: x.max(), ties),
        "amax": _gradient(torch, lambda x: x.amax(1), ties),
        "max_dim": _gradient(torch, lambda x: x.max(1).values, ties),
        "min_dim": _gradient(torch, lambda x: x.min(dim=-1, keepdim=True)[0], ties),
        "argmax": torch.tensor(ties).argmax(1),
    }


def gradients_at_kinks(torch):
    """At a kink abs and relu give 0, clamp passes the gradient, and maximum gives half."""
    functions = {
        "abs": torch.abs,
        "relu": torch.relu,
        "leaky_relu": lambda x: torch.nn.functional.leaky_relu(x, 0.1),
        "clamp": lambda x: x.clamp(0, 1),
        "maximum": lambda x: torch.maximum(x, torch.zeros(4)),
        "sign": torch.sign,
        "floor": torch.floor,
    }
    return {name: _gradient(torch, f, [-1.0, 0.0, 1.0, 2.0]) for name, f in functions.items()}


def gradients_at_zero(torch):
    """At zero sqrt and log give infinity, while x**0, 0**x, norm and prod are defined and finite."""
    functions = {
        "sqrt": torch.sqrt,
        "log": torch.log,
        "x**0": lambda x: x**0,
        "x**1": lambda x: x**1,
        "x**0.5": lambda x: x**0.5,
        "0**x": lambda x: torch.zeros(2) ** x,
        "prod": torch.prod,
        "norm": lambda x: x[:1].norm(),
        "norm_by_hand": lambda x: (x[:1] ** 2).sum().sqrt(),
    }
    return {name: _gradient(torch, f, [0.0, 4.0]) for name, f in functions.items()}


def where_does_not_hide_nan_gradients(torch):
    """A zero gradient times an infinite slope is NaN, even for the branch that where() drops."""
    values = [0.0, 4.0]
    return {
        "masked_after": _gradient(torch, lambda x: torch.where(x > 0, x.log(), 0.0), values),
        "masked_before": _gradient(torch, lambda x: x.masked_fill(x <= 0, 1.0).log(), values),
    }


def empty_tensors(torch):
    """Empty tensors sum to 0, average to NaN, backpropagate zeros and have no maximum."""
    x = _leaf(torch, [1.0, 2.0])
    nothing = x[x > 5]
    nothing.sum().backward()
    return {
        "reductions": [nothing.sum(), nothing.prod(), nothing.mean()],
        "grad": x.grad,
        "matmul": torch.ones(2, 0) @ torch.ones(0, 2),
        "cat_skips_1d_empty": torch.cat([torch.tensor([]), torch.ones(1, 2)]),
        "max": raises(nothing.max, "Expected reduction dim"),
    }


def zero_dim_tensors(torch):
    """A 0-dim result is a real, mutable tensor that accepts dim 0 or -1 but has no length."""
    total = torch.ones(3).sum() * 2
    alias = total.view(1)
    total += 1
    return {
        "alias": alias,
        "dims": [total.sum(0), total.softmax(-1), total.flatten(), total[None]],
        "python": [total.item(), int(total), float(total), total.tolist(), f"{total:.2f}"],
        "as_index": ["a", "b"][torch.tensor(1)],
        "len": raises(lambda: len(total), "of a 0-d tensor"),
        "iterate": raises(lambda: list(total), "0-d tensor"),
        "index": raises(lambda: total[0], "invalid index of a 0-dim"),
    }


def matmul_rank_combinations(torch):
    """matmul handles vectors, matrices and broadcast batches, in forward and in backward."""
    shapes = [
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 2)),
        ((3,), (2, 3, 1)),
        ((2, 1, 3), (3,)),
        ((2, 1, 3), (3, 2)),
        ((2, 1, 1, 3), (2, 3, 1)),
    ]
    results = {}
    for pair in shapes:
        a, b = (torch.arange(1.0, 1 + np.prod(s).item()).view(s).requires_grad_() for s in pair)
        product = a @ b
        (product**2).sum().backward()
        results[str(pair)] = [product, a.grad, b.grad]
    return results


def dimension_arguments(torch):
    """Dims may be negative or tuples, squeeze ignores a wide dim, and a bad dim is an IndexError."""
    x = torch.zeros(2, 1, 3)
    results = {
        "sum": x.sum((0, -1), keepdim=True),
        "axis_alias": x.sum(axis=-1, keepdims=True),
        "squeeze_wide": x.squeeze(0),
        "unsqueeze": x.unsqueeze(-1),
        "stack": torch.stack([x, x], -2),
        "flatten": x.flatten(-2),
        "transpose": x.transpose(-1, 0),
    }
    shapes = {name: t.shape for name, t in results.items()}
    return [shapes, raises(lambda: x.sum(3), "Dimension out of range")]


def variance_is_unbiased_by_default(torch):
    """var and std divide by n - 1 unless told otherwise, and stay accurate around a large mean."""
    values = [[1.0, 2.0, 6.0], [2.0, 2.0, 2.0]]
    x = torch.tensor(values)
    return {
        "default": [x.var(), x.std(1)],
        "biased": [x.var(1, unbiased=False), x.std(dim=1, correction=0, keepdim=True)],
        "one_value": x[0, :1].var(),
        "large_mean": (x[0] + 10_000).var(),
        "std_gradient": _gradient(torch, lambda t: t.std(1), values),
    }


def exponentials_are_stable(torch):
    """softmax, log_softmax, logsumexp and sigmoid stay finite for huge inputs and honour -inf."""
    values = [[1000.0, 999.0, -1000.0], [0.0, 1.0, float("-inf")]]
    x = torch.tensor(values)
    return {
        "softmax": x.softmax(1),
        "log_softmax": x.log_softmax(1),
        "logsumexp": [x.logsumexp(1), x[1, 2:].logsumexp(0)],
        "sigmoid": x.sigmoid(),
        "fully_masked_row": x[1, 2:].softmax(0),
        "softmax_gradient": _gradient(torch, lambda t: t.softmax(1)[:, 0], values),
    }


def floating_point_faults_are_silent(torch):
    """log(0), 0/0 and overflow give inf or NaN in forward and backward without any warning."""
    x = _leaf(torch, [0.0, -1.0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [x.log(), x / 0, x.sqrt(), (x + 1000).exp(), x * 1e30 * 1e30]
        sum(results).sum().backward()
    return [[str(w.message) for w in caught], results, x.grad]


def repr_of_values(torch):
    """repr pads columns, picks integer, fixed or scientific style, and names non-default dtypes."""
    return _printed(
        torch.tensor([1.0, -20.0]),
        torch.tensor([[0.5, -1.25], [10.0, 1 / 3]]),
        torch.tensor([1e-5, 1.0]),
        torch.tensor([float("nan"), float("inf"), 1.5]),
        torch.tensor(2.5),
        torch.arange(4).view(2, 1, 2),
        torch.tensor([True, False]),
        torch.tensor([1.5], dtype=torch.float64),
        torch.tensor([1], dtype=torch.int32),
        torch.zeros(0, 3),
        torch.arange(30),
        torch.arange(2000),
    )


def repr_shows_autograd_state(torch):
    """repr appends requires_grad or grad_fn, and a Parameter adds a heading line."""
    x = _leaf(torch, [1.0, 2.0])
    parameter = torch.nn.Parameter(torch.ones(2))
    frozen = torch.nn.Parameter(torch.ones(2), requires_grad=False)
    return _printed(x, x + 1, x.sum(), x[0], x.view(2, 1), parameter, frozen, parameter * 2)


def common_mistakes_raise_familiar_errors(torch):
    """Shape and dtype mistakes raise RuntimeError with the wording people search for."""
    a = torch.ones(2, 3)
    return {
        "broadcast": raises(lambda: a + torch.ones(2), "must match the size of tensor"),
        "matmul_shapes": raises(lambda: a @ a, "shapes cannot be multiplied"),
        "matmul_dtypes": raises(lambda: a @ a.double().t(), "the same dtype"),
        "bool": raises(lambda: bool(a), "more than one value is ambiguous"),
        "item": raises(a.item, "cannot be converted to Scalar"),
        "cat": raises(lambda: torch.cat([a, a.t()]), "Sizes of tensors must match"),
        "stack": raises(lambda: torch.stack([a, a.t()]), "each tensor to be equal size"),
        "float_index": raises(lambda: a[torch.ones(1)], "tensors used as indices"),
    }
