"""Functions of one element."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.op import no_slope
from minigrad.autograd.tensor_base import TensorBase
from minigrad.base.fast_paths import has_fast_path
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import as_torch_api, export_own, torch_api
from minigrad.ops.checks import require_float
from minigrad.ops.conversion import clone
from minigrad.ops.promotion import Pointwise, floats


def one_by_one(function: Callable[[float], float]) -> Callable[[np.ndarray], np.ndarray]:
    """A kernel for a function that Python has and NumPy lacks."""

    def kernel(x: np.ndarray) -> np.ndarray:
        result = np.empty_like(x)
        result.flat[:] = list(map(function, np.ravel(x).tolist()))
        return result

    return kernel


def _keep_where(g: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """`np.where(keep, g, 0)`, several times faster: as an integer, `g * 0` is 0 even for NaN."""
    bits = np.asarray(g).view(f"i{g.itemsize}")
    return np.asarray(bits * keep).view(g.dtype)


KEEP_WHERE: Pointwise = Pointwise(
    "ThresholdBackwardBackward0", _keep_where, x=lambda g, keep: KEEP_WHERE(g, keep), keep=None
)
_FLAT = Pointwise("ThresholdBackwardBackward0", lambda y, x: y, y=lambda g: g, x=no_slope)


def flat_in(x: Any, grad: Any) -> Any:
    """`grad`, tied to `x` with slope 0: a second derivative through a kink is 0, not an error."""
    return _FLAT(grad, x) if isinstance(x, TensorBase) else grad


NEG = Pointwise("NegBackward0", np.negative, x=lambda g: -g)
ABS = Pointwise("AbsBackward0", np.abs, x=lambda g, x: g * SIGN(x))
SIGN: Pointwise = Pointwise(
    "SignBackward0", lambda x: (x > 0).astype(x.dtype) - (x < 0), x=no_slope
)
RELU = Pointwise(
    "ReluBackward0",
    lambda x: x.clip(0, np.inf) if x.dtype.kind == "f" else np.maximum(x, 0),  # clip is faster
    x=lambda g, out: flat_in(out, KEEP_WHERE(g, out != 0)),
)
RECIPROCAL = Pointwise("ReciprocalBackward0", np.reciprocal, x=lambda g, out: -g * (out * out))
SQRT = Pointwise("SqrtBackward0", np.sqrt, x=lambda g, out: g / (2 * out))
RSQRT = Pointwise(
    "RsqrtBackward0", lambda x: 1 / np.sqrt(x), x=lambda g, out: -0.5 * g * (out * out * out)
)
EXP = Pointwise("ExpBackward0", np.exp, x=lambda g, out: g * out)
EXPM1 = Pointwise("Expm1Backward0", np.expm1, x=lambda g, out: g * (out + 1))
LOG = Pointwise("LogBackward0", np.log, x=lambda g, x: g / x)
LOG1P = Pointwise("Log1PBackward0", has_fast_path(np.log1p), x=lambda g, x: g / (x + 1))
LOG2 = Pointwise("Log2Backward0", np.log2, x=lambda g, x: g / (x * math.log(2)))
LOG10 = Pointwise("Log10Backward0", np.log10, x=lambda g, x: g / (x * math.log(10)))
TANH = Pointwise("TanhBackward0", np.tanh, x=lambda g, out: g * (1 - out * out))
SIGMOID = Pointwise(
    "SigmoidBackward0",
    lambda x: np.reciprocal(1 + np.exp(-x)),
    x=lambda g, out: g * (1 - out) * out,
)
ERF = Pointwise(
    "ErfBackward0",
    has_fast_path(one_by_one(math.erf)),
    x=lambda g, x: g * EXP(-(x * x)) * (2 / math.sqrt(math.pi)),
)
FLOOR = Pointwise("FloorBackward0", np.floor, x=no_slope)
CEIL = Pointwise("CeilBackward0", np.ceil, x=no_slope)
TRUNC = Pointwise("TruncBackward0", np.trunc, x=no_slope)
FRAC = Pointwise("FracBackward0", lambda x: x - np.trunc(x), x=lambda g: g)
ROUND = Pointwise("RoundBackward0", np.round, x=no_slope)
ROUND_TO_DECIMALS = ROUND.named("RoundBackward1")
NAN_TO_NUM = Pointwise("NanToNumBackward0", np.nan_to_num, x=lambda g, x: g * (ABS(x) < math.inf))


def _no_bools(name: str, input: Tensor) -> Tensor:
    if input._array.dtype.kind == "b":
        raise NotImplementedError(f"\"{name}\" not implemented for 'Bool'. Call float() first.")
    return input


@torch_api
def neg(input: Tensor) -> Tensor:
    """`-input`."""
    if input._array.dtype.kind == "b":
        raise RuntimeError(
            "Negation, the `-` operator, on a bool tensor is not supported. "
            "To invert a mask, write ~mask."
        )
    return NEG(input)


@torch_api
def abs(input: Tensor) -> Tensor:
    """The absolute value. Its slope at 0 is taken as 0."""
    return ABS(_no_bools("abs", input))


@torch_api
def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1."""
    return clone(input) if input._array.dtype.kind == "b" else SIGN(input)


@torch_api
def relu(input: Tensor) -> Tensor:
    """`max(input, 0)`. Its slope at 0 is taken as 0."""
    return RELU(_no_bools("relu", input))


def float_function(op: Pointwise, doc: str) -> Callable[[Tensor], Tensor]:
    """torch's function for an Op of one input: `exp` for ExpBackward0. Integers become floats."""

    def function(input: Tensor) -> Tensor:
        return op.forward((input if input._array.dtype.kind == "f" else floats(input),), {})

    function.__module__ = op.derivatives[0].formula.__module__  # the file that declares the Op
    return as_torch_api(function, op.name.removesuffix("Backward0").lower(), doc)


reciprocal = float_function(RECIPROCAL, "`1 / input`.")
sqrt = float_function(SQRT, "The square root. Its slope at 0 is infinite.")
rsqrt = float_function(RSQRT, "`1 / sqrt(input)`.")
exp = float_function(EXP, "e to the power of each element.")
expm1 = float_function(EXPM1, "`exp(input) - 1`, accurate near 0.")
log = float_function(LOG, "The natural logarithm.")
log1p = float_function(LOG1P, "`log(1 + input)`, accurate near 0.")
log2 = float_function(LOG2, "The logarithm to base 2.")
log10 = float_function(LOG10, "The logarithm to base 10.")
tanh = float_function(TANH, "The hyperbolic tangent.")
sigmoid = float_function(SIGMOID, "`1 / (1 + exp(-input))`.")
erf = float_function(ERF, "The Gaussian error function.")


@torch_api
def floor(input: Tensor) -> Tensor:
    """Round down."""
    return FLOOR(input) if _no_bools("floor", input).is_floating_point() else clone(input)


@torch_api
def ceil(input: Tensor) -> Tensor:
    """Round up."""
    return CEIL(input) if _no_bools("ceil", input).is_floating_point() else clone(input)


@torch_api
def trunc(input: Tensor) -> Tensor:
    """Round toward zero."""
    return TRUNC(input) if _no_bools("trunc", input).is_floating_point() else clone(input)


@torch_api
def frac(input: Tensor) -> Tensor:
    """What `trunc` cuts off."""
    return FRAC(require_float("frac", input))


@torch_api
def round(input: Tensor, *, decimals: int | None = None) -> Tensor:
    """Round to the nearest; halves go to the even neighbour."""
    if decimals is not None:
        return ROUND_TO_DECIMALS(input, decimals=decimals)
    return ROUND(input) if _no_bools("round", input).is_floating_point() else clone(input)


@torch_api
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and the infinities; by default with 0 and the largest finite numbers."""
    if input._array.dtype.kind != "f":
        return clone(input)
    return NAN_TO_NUM(input, nan=nan or 0.0, posinf=posinf, neginf=neginf)


absolute, negative, fix = abs, neg, trunc
export_own(globals(), only_torch_api=True)
