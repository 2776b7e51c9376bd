"""GELU, softmax and log1p of large float32 arrays, where NumPy is slow or makes many passes.

`sigmoid` and `tanh` work on one number. They are for the loops of lstm.py.
"""

import math
from typing import Any

import numpy as np
from numpy import float32
from numpy import ndarray as Array

from minigrad.accelerated.erf import clamp, polynomial
from minigrad.accelerated.loader import SMALLEST, for_loop, jit
from minigrad.accelerated.normalization import add_in_any_order
from minigrad.accelerated.switch import fast_path_for
from minigrad.autograd.node import Grad
from minigrad.base.size import Shape
from minigrad.ops.layers.activations import GELUS
from minigrad.ops.pointwise import LOG1P
from minigrad.ops.scans import LOG_SOFTMAX, SOFTMAX

_TAYLOR = tuple(1 / math.factorial(power) for power in range(7, 0, -1))
_LN2_HIGH = 355 / 512  # it has so few bits that its multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH
_UNDERFLOW = -104  # below this, exp is 0 in float32


def _pays(x: Grad) -> bool:
    return type(x) is Array and x.nbytes >= SMALLEST and x.dtype == float32


def _split_exp(x: Any, shift: int) -> tuple[Any, Any]:
    """A power of two and a small rest: exp(x) * 2**shift is `power * (1 + rest)`. It vectorizes.

    The power must be a normal number.
    """
    n = np.floor(x * float32(1 / math.log(2)) + float32(0.5))
    small = x - n * float32(_LN2_HIGH) - n * float32(_LN2_LOW)
    total = float32(0)
    for coefficient in _TAYLOR:
        total = total * small + float32(coefficient)
    return np.int32((np.int32(n if n == n else 0) + 127 + shift) << 23).view(float32), total * small


def _scaled_exp(x: Any, shift: int) -> Any:
    power, rest = _split_exp(x, shift)
    return (rest + float32(1)) * power


def _exp_of_negative(x: Any) -> Any:
    """The result may be denormal, so it is computed larger and then scaled down."""
    vanishes = x < float32(_UNDERFLOW)
    unscale = float32(0) if vanishes else float32(2.0**-64)
    return _scaled_exp(float32(0) if vanishes else x, 64) * unscale


def sigmoid(x: Any) -> Any:
    small = _exp_of_negative(-abs(x))
    return (small if x < 0 else float32(1)) / (float32(1) + small)


def tanh(x: Any) -> Any:
    """tanh(x) is e / (e + 2) with e = exp(2x) - 1. This way to compute e is accurate near 0."""
    power, rest = _split_exp(float32(2) * clamp(abs(x), float32(0), float32(10)), 0)
    above_one = power * rest + (power - float32(1))
    return np.copysign(above_one / (above_one + float32(2)), x)


def _normal_cdf(x: Any) -> Any:
    """erf is the tanh of a polynomial, and (1 + tanh(p)) / 2 is the sigmoid of 2p."""
    z, one, half = x * float32(math.sqrt(0.5)), float32(1), float32(0.5)
    cdf = one / (one + _scaled_exp(float32(-2) * polynomial(clamp(z, float32(-4), float32(4))), 0))
    return (cdf - half) + half  # this rounds the far left tail to zero, as 1 + erf does


@fast_path_for(GELUS["none"].kernel)
def gelu(x: Array) -> Any:
    if not _pays(x):
        return NotImplemented
    _gelu(y := np.empty(x.size, float32), for_loop(x, y.shape))
    return y.reshape(x.shape)


@fast_path_for(GELUS["none"].formulas["x"])
def gelu_slope(g: Grad, x: Grad) -> Grad:
    if not (_pays(x) and _pays(g)):
        return NotImplemented
    _gelu_slope(out := np.empty(x.size, float32), for_loop(g, out.shape), for_loop(x, out.shape))
    return out.reshape(x.shape)


@jit
def _gelu(y: Array, x: Array) -> None:
    for i in range(len(x)):
        y[i] = x[i] * _normal_cdf(x[i])


@jit
def _gelu_slope(out: Array, g: Array, x: Array) -> None:
    for i in range(len(x)):
        bell = _exp_of_negative(float32(-0.5) * x[i] * x[i])
        density = bell * float32(1 / math.sqrt(2 * math.pi))
        out[i] = g[i] * (_normal_cdf(x[i]) + x[i] * density)


@fast_path_for(SOFTMAX.kernel)
def softmax(x: Array, dims: Shape, log: bool = False) -> Any:
    if not (_pays(x) and dims == (x.ndim - 1,) and x.shape[-1] <= 1024):
        return NotImplemented
    y = np.empty((x.size // x.shape[-1], x.shape[-1]), float32)
    _softmax(y, y.reshape(-1), np.empty(len(y), float32), for_loop(x, y.shape), log)
    return y.reshape(x.shape)


@fast_path_for(LOG_SOFTMAX.kernel)
def log_softmax(x: Array, dims: Shape) -> Any:
    return softmax(x, dims, log=True)


@jit
def _softmax(y: Array, flat_y: Array, peaks: Array, x: Array, log: bool) -> None:
    for row in range(len(x)):
        peak = x[row, 0]
        for i in range(x.shape[1]):
            peak = x[row, i] if x[row, i] > peak else peak
        for i in range(x.shape[1]):
            y[row, i] = x[row, i] - peak
        peaks[row] = peak
    for i in range(len(flat_y)):
        flat_y[i] = _exp_of_negative(flat_y[i])
    for row in range(len(x)):
        total = 0.0
        for i in range(x.shape[1]):
            total = add_in_any_order(total, y[row, i])
        if log:
            peak, log_total = peaks[row], float32(math.log(total))
            for i in range(x.shape[1]):
                y[row, i] = x[row, i] - peak - log_total
        else:
            for i in range(x.shape[1]):
                y[row, i] /= float32(total)


@fast_path_for(LOG1P.kernel)
def log1p(x: Array) -> Any:
    """NumPy's `log` is vectorized on every processor, and its `log1p` is not."""
    if not _pays(x):
        return NotImplemented
    flat = for_loop(x, (x.size,))
    y = flat + 1
    _undo_rounding(np.log(y, out=y), flat)
    return y.reshape(x.shape)


@jit
def _undo_rounding(logs: Array, x: Array) -> None:
    """Take out what rounding `1 + x` put into its logarithm."""
    for i in range(len(x)):
        rounded = float32(1) + x[i]
        error = (rounded - float32(1) - x[i]) / rounded
        corrected = logs[i] - (error if error == error else float32(0))
        logs[i] = x[i] if x[i] == 0 else corrected  # -0.0 keeps its sign
