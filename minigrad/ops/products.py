"""Products of vectors and matrices."""

from __future__ import annotations  # or each call would evaluate those of its inner functions

import math

import numpy as np

from minigrad.autograd.node import Grad
from minigrad.autograd.op import Op
from minigrad.base.fast_paths import has_fast_path
from minigrad.base.size import Shape, broadcast_shapes, broadcasts_to
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import export_own, formerly_positional, number, torch_api
from minigrad.ops.arithmetic import mul
from minigrad.ops.checks import c_name, require_dtype
from minigrad.ops.shape import EXPAND, UNSAFE_VIEW, reshape, unsqueeze

DOT = Op("DotBackward0", np.dot, a=lambda g, b: g * b, b=lambda g, a: g * a)
MV = Op("MvBackward0", np.matmul, a=lambda g, b: g[:, None] * b, b=lambda g, a: a.T @ g)
BMM = Op("BmmBackward0", np.matmul, a=lambda g, b: g @ b.mT, b=lambda g, a: a.mT @ g)


def _product(a: Grad, b: Grad) -> Grad:
    """`a @ b`. NumPy's `dot` is faster on small matrices, and for a column times a row."""
    if type(a) is not np.ndarray or type(b) is not np.ndarray or 1 in (a.size, b.size):
        return a @ b  # for a single 0, `dot` would skip the work, and so lose a NaN
    return a.dot(b) if a.size + b.size < 1 << 15 or len(b) == 1 else a @ b


def _right_slope(g: Grad, a: Grad, b_transposed: bool) -> Grad:
    # For `x @ weight.t()` this lays the gradient out like the weight, which saves a slow copy.
    return _product(g.T, a).T if b_transposed else _product(a.T, g)


MM = Op(
    "MmBackward0",
    has_fast_path(lambda a, b, b_transposed: _product(a, b)),
    a=lambda g, b: _product(g, b.T),
    b=_right_slope,
)


# For each product: the ranks of its operands, and torch's words for wrong ranks and wrong sizes.
_RULES = {
    "dot": ((1, 1), "1D tensors expected", "inconsistent tensor size"),
    "mv": ((2, 1), "vector + matrix @ vector expected", "size mismatch"),
    "mm": ((2, 2), "{wrong} must be a matrix", "mat1 and mat2 shapes cannot be multiplied"),
    "bmm": (
        (3, 3),
        "batch1 must be a 3D tensor and batch2 must be a 3D tensor",
        "Expected size for first two dimensions of batch2 tensor to be a match for batch1",
    ),
}


def _check(name: str, a: Tensor, b: Tensor) -> None:
    left, right = a._array.shape, b._array.shape
    ranks, wrong_rank, wrong_size = _RULES[name]
    if (len(left), len(right)) != ranks:
        raise RuntimeError(
            f"{wrong_rank.format(wrong='mat2' if len(left) == 2 else 'self')}, but {name} got "
            f"{list(left)} and {list(right)}. matmul, or @, takes any number of dimensions."
        )
    if left[-1] != right[-2 if ranks[1] > 1 else 0] or left[:-2] != right[:-2]:
        sizes = " and ".join("x".join(map(str, shape)) for shape in (left, right))
        raise RuntimeError(
            f"{wrong_size} ({sizes}): each row of the first has to be as long as each column of "
            "the second. For a Linear layer, that is in_features."
        )
    if a._array.dtype != b._array.dtype:
        raise RuntimeError(
            f"expected m1 and m2 to have the same dtype, but got: {c_name(a)} != {c_name(b)}. "
            "Data from NumPy is usually float64: call float() on it."
        )
    if a._array.dtype.kind == "b":
        raise NotImplementedError(f"\"{name}\" not implemented for 'Bool'. Call float() first.")


@torch_api
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The inner product of two vectors."""
    _check("dot", input, tensor)
    return DOT(input, tensor)


@torch_api
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """A matrix times a vector."""
    _check("mv", input, vec)
    return MV(input, vec)


@torch_api
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """A matrix times a matrix."""
    _check("mm", input, mat2)
    return MM(input, mat2, b_transposed=mat2._array.flags.f_contiguous)


@torch_api
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """A batch of matrices times a batch of matrices."""
    _check("bmm", input, mat2)
    return BMM(input, mat2)


@torch_api
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of all products `input[i] * vec2[j]`."""
    if (input._array.ndim, vec2._array.ndim) != (1, 1):
        raise RuntimeError(f"outer: Expected 1-D arguments, but got {input.shape} and {vec2.shape}")
    return mul(reshape(input, len(input), 1), vec2)


def _scaled(x: Grad, factor: float) -> Grad:
    return x if factor == 1 else x * factor


@has_fast_path
def _addmm(
    x: np.ndarray, a: np.ndarray, b: np.ndarray, beta: float, alpha: float, b_transposed: bool
) -> np.ndarray:
    # For a small batch and a large weight, BLAS is faster with the weight on the left.
    swap = b_transposed and b.size >= 1 << 16 and 2 * len(a) <= min(b.shape)
    result = _scaled(np.ascontiguousarray((b.T @ a.T).T) if swap else _product(a, b), alpha)
    if beta != 0:  # with beta=0, even a NaN in x is ignored
        result += _scaled(x, beta)
    return result


ADDMM = Op(
    "AddmmBackward0",
    _addmm,
    x=lambda g, beta: _scaled(g, beta),
    a=lambda g, b, alpha: _scaled(_product(g, b.T), alpha),
    b=lambda g, a, alpha, b_transposed: _scaled(_right_slope(g, a, b_transposed), alpha),
)


def _factors(
    input: Tensor, shape: Shape, like: Tensor, beta: float, alpha: float
) -> dict[str, float]:
    """Check that `input` can be added to a product of `shape`, and read the two factors."""
    require_dtype(like, input)
    if input._array.shape != shape[-1:] and not broadcasts_to(input._array.shape, shape):
        raise RuntimeError(
            "The expanded size of the tensor must match the existing size: "
            f"{list(input.shape)} cannot be added to a product of shape {list(shape)}."
        )
    kind = float if input._array.dtype.kind == "f" else int
    return {"beta": kind(number(beta, "beta")), "alpha": kind(number(alpha, "alpha"))}


@torch_api
@formerly_positional("beta", "alpha")
def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`."""
    _check("mm", mat1, mat2)
    factors = _factors(input, (len(mat1._array), mat2._array.shape[1]), mat1, beta, alpha)
    transposed = mat2._array.flags.f_contiguous
    return ADDMM(input, mat1, mat2, b_transposed=transposed, **factors)


BADDBMM = Op(
    "BaddbmmBackward0",
    lambda x, product, beta, alpha: alpha * product + (beta * x if beta else 0),
    x=lambda g, beta: g * beta,
    product=lambda g, alpha: g * alpha,
)
ADDMV = BADDBMM.named("AddmvBackward0")


@torch_api
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * (mat @ vec)`."""
    product = mv(mat, vec)
    return ADDMV(input, product, **_factors(input, product.shape, mat, beta, alpha))


@torch_api
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    product = bmm(batch1, batch2)
    return BADDBMM(input, product, **_factors(input, product.shape, batch1, beta, alpha))


DROP_ROW = UNSAFE_VIEW.named("SqueezeBackward4")


@torch_api
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`. Dimensions before the last two are batch dimensions, and broadcast."""
    left, right = input._array.shape, other._array.shape
    match len(left), len(right):
        case (0, _) | (_, 0):
            raise RuntimeError("both arguments to matmul need to be at least 1D. To scale, use *.")
        case 1, 1:
            return dot(input, other)
        case 2, 1:
            return mv(input, other)
        case 2, 2:
            return mm(input, other)
        case 1, 2:
            return DROP_ROW(mm(unsqueeze(input, 0), other), shape=right[1:])
        case (_, 1) | (_, 2):  # one tall matrix is faster than a batch of small ones
            rows = reshape(input, math.prod(left[:-1]), left[-1])
            return UNSAFE_VIEW(matmul(rows, other), shape=left[:-1] + right[1:])
        case (1, _) | (2, _) if input.requires_grad:  # the same, which keeps its gradient small
            product = matmul(other.mT, input.t() if len(left) == 2 else input)
            return product.mT.contiguous() if len(left) == 2 else product
    batch = broadcast_shapes(left[:-2], right[:-2])

    def batched(x: Tensor, matrix: tuple[int, ...]) -> Tensor:
        return reshape(EXPAND(x, shape=(*batch, *matrix)), (batch.numel(), *matrix))

    product = bmm(batched(input, (1, *left)[-2:]), batched(other, right[-2:]))
    return UNSAFE_VIEW(product, shape=(*batch, *left[-2:-1], right[-1]))


ger = outer
export_own(globals(), only_torch_api=True)
