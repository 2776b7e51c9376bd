"""Activation functions. relu, sigmoid, tanh and softmax are general ops; this adds the rest.

Where a formula takes `exp` on a branch that is not chosen, it replaces the argument first: an
overflow there would turn the second derivative into NaN.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.tensor_base import TensorBase, array_of
from minigrad.autograd.writes import in_place
from minigrad.base import dtypes
from minigrad.base.errors import warn
from minigrad.base.fast_paths import has_fast_path
from minigrad.ops import pointwise, scans
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import number
from minigrad.ops.checks import require_float, require_tensors
from minigrad.ops.pointwise import ERF, EXP, KEEP_WHERE, LOG1P, SIGMOID, TANH, flat_in
from minigrad.ops.promotion import Pointwise
from minigrad.ops.selection import CLAMP, choose

_run_in_place = in_place(lambda x, op, **options: op(x, **options))
_relu_in_place = in_place(pointwise.relu)


def _run(op: Pointwise, x: Tensor, inplace: bool, **options: Any) -> Tensor:
    return _run_in_place(x, op, **options) if inplace else op(x, **options)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(input, 0)`. Its slope at 0 is taken as 0."""
    if not isinstance(input, TensorBase):
        require_tensors("relu", input=input)
    return _relu_in_place(input) if inplace else pointwise.relu(input)


def relu_(input: Tensor) -> Tensor:
    """`relu`, in place."""
    return relu(input, inplace=True)


def _leak(values: Any, sign_of: Any, slope: float) -> Any:
    """`values`, times `slope` where `sign_of` is not positive."""
    positive = array_of(sign_of) > 0
    factor = positive + ~positive * array_of(values).dtype.type(slope)
    return values * factor


def _invertible(name: str, slope: float) -> float:
    if slope < 0:
        raise RuntimeError(
            f"In-place {name} backward calculation is triggered with a negative slope: the result "
            "no longer tells which inputs were positive. Drop inplace=True."
        )
    return slope


# In place, the input is gone, so the formula has to make do with the result.
LEAKY_RELU = Pointwise(
    "LeakyReluBackward0",
    lambda x, slope: _leak(x, x, slope),
    x=lambda g, x, slope: flat_in(x, _leak(g, x, slope)),
)
LEAKY_RELU_IN_PLACE = Pointwise(
    "LeakyReluBackward1",
    LEAKY_RELU.kernel,
    x=lambda g, out, slope: flat_in(out, _leak(g, out, _invertible("leakyReLu", slope))),
)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """`input` where it is positive, and `negative_slope * input` elsewhere."""
    op = LEAKY_RELU_IN_PLACE if inplace else LEAKY_RELU
    return _run(op, require_float("leaky_relu", input), inplace, slope=number(negative_slope))


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu`, in place."""
    return leaky_relu(input, negative_slope, inplace=True)


ELU = Pointwise(
    "EluBackward0",
    lambda x, alpha: np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0)),
    x=lambda g, x, alpha: choose(x > 0, g, g * alpha * EXP(choose(x >= 0, 0, x))),
)
ELU_IN_PLACE = Pointwise(
    "EluBackward1",
    ELU.kernel,
    x=lambda g, out, alpha: choose(out <= 0, g * (out + _invertible("elu", alpha)), g),
)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    op = ELU_IN_PLACE if inplace else ELU
    return _run(op, require_float("elu", input), inplace, alpha=number(alpha))


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`elu`, in place."""
    return elu(input, alpha, inplace=True)


HARDTANH = Pointwise(
    "HardtanhBackward0",
    CLAMP.kernel,
    x=lambda g, x, low, high: flat_in(x, KEEP_WHERE(g, (x > low) & (x < high))),
)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamp to [min_val, max_val]. Unlike with `clamp`, the slope at either bound is 0."""
    require_tensors("hardtanh", input=input)
    low, high = number(min_val), number(max_val)
    kind = input._array.dtype.kind
    if low > high:
        raise ValueError(f"min_val cannot be greater than max_val, but got {low} and {high}")
    if kind == "b":
        raise RuntimeError("Bool inputs not supported for hardtanh: call float() first")
    if kind != "f":
        low, high = int(low), int(high)
    if kind == "u" and low < 0:
        raise RuntimeError("cannot do hardtanh on an unsigned type with negative limits")
    return _run(HARDTANH, input, inplace, low=low, high=high)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`hardtanh`, in place."""
    return hardtanh(input, min_val, max_val, inplace=True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """`relu`, capped at 6."""
    return hardtanh(input, 0.0, 6.0, inplace)


def _silu_slope(g: Any, x: Any) -> Any:
    gate = SIGMOID(x)
    return g * gate * (1 + x * (1 - gate))


SILU = Pointwise("SiluBackward0", lambda x: x / (1 + np.exp(-x)), x=_silu_slope)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`, also known as swish."""
    return _run(SILU, require_float("silu", input), inplace)


_CUBIC = 0.044715
_STEEPNESS = math.sqrt(2 / math.pi)


def _normal_cdf(x: Any) -> Any:
    return 0.5 * (1 + ERF(x * math.sqrt(0.5)))


def _normal_density(x: Any) -> Any:
    return EXP(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _tanh_for_erf(x: Any) -> Any:
    return TANH(_STEEPNESS * (x + _CUBIC * x * x * x))


def _tanh_gelu_slope(g: Any, x: Any) -> Any:
    t = _tanh_for_erf(x)
    return g * 0.5 * (1 + t + x * (1 - t * t) * _STEEPNESS * (1 + 3 * _CUBIC * x * x))


@has_fast_path
def _gelu(x: Any) -> Any:
    return x * _normal_cdf(x)


@has_fast_path
def _gelu_slope(g: Any, x: Any) -> Any:
    return g * (_normal_cdf(x) + x * _normal_density(x))


GELUS = {
    "none": Pointwise("GeluBackward0", _gelu, x=_gelu_slope),
    "tanh": Pointwise(
        "GeluBackward0", lambda x: 0.5 * x * (1 + _tanh_for_erf(x)), x=_tanh_gelu_slope
    ),
}


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`input` times the normal distribution function of it; "tanh" approximates that function."""
    if approximate not in GELUS:
        raise RuntimeError(f"approximate argument must be either none or tanh, not {approximate!r}")
    return GELUS[approximate](require_float("gelu", input))


SOFTPLUS = Pointwise(
    "SoftplusBackward0",
    lambda x, beta, limit: choose(x * beta > limit, x, LOG1P(np.exp(x * beta)) / beta),
    x=lambda g, x, beta, limit: choose(x * beta > limit, g, g * SIGMOID(x * beta)),
)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, a smooth relu. Linear once past `threshold`."""
    return SOFTPLUS(require_float("softplus", input), beta=number(beta), limit=number(threshold))


LOG_SIGMOID = Pointwise(
    "LogSigmoidBackward0",
    lambda x: np.minimum(x, 0) - LOG1P(np.exp(-np.abs(x))),
    x=lambda g, x: g * SIGMOID(-x),
)


def logsigmoid(input: Tensor) -> Tensor:
    """`log(sigmoid(input))`, finite even where the sigmoid rounds to 0."""
    return LOG_SIGMOID(require_float("logsigmoid", input))


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    return _along(scans.softmax, input, dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """`log(softmax(input))`, without its rounding trouble."""
    return _along(scans.log_softmax, input, dim, dtype)


def _along(function: Callable[..., Tensor], x: Tensor, dim: int | None, dtype: Any) -> Tensor:
    if dim is None:
        require_tensors(function.__name__, input=x)
        dim = 0 if x.ndim in (0, 1, 3) else 1
        warn(
            f"Implicit dimension choice for {function.__name__} has been deprecated. The guess "
            f"here is dim={dim}: say which dimension you mean."
        )
    return function(x, dim, dtype)
