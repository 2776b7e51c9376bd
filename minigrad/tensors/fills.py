"""Random values to fill a `target` array with: arguments checked, and laid out like the target.

The target itself is only looked at. Nothing is drawn until every check has passed.
"""

import functools
import math
from typing import Any

import numpy as np

from minigrad.autograd.tensor_base import TensorBase
from minigrad.base.dtypes import dtype_of
from minigrad.base.errors import warn
from minigrad.base.size import broadcasts_to
from minigrad.ops.arguments import number
from minigrad.ops.layout import lay_out, memory_order
from minigrad.tensors import draws
from minigrad.tensors.arguments import read_integer
from minigrad.tensors.generator import Generator, choose


def _arrange(flat: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Give draws the target's shape. torch fills a tensor in the order of its memory."""
    if target.flags.c_contiguous:
        return flat.reshape(target.shape)
    return lay_out(flat, target.shape, memory_order(target))


def _require_floats(name: str, target: np.ndarray) -> None:
    if target.dtype.kind != "f":
        raise NotImplementedError(
            f"{name} is not implemented for {dtype_of(target.dtype)}: it needs a floating point "
            "dtype. For random integers, use randint."
        )


def uniform(target: np.ndarray, low: Any, high: Any, generator: Generator | None) -> np.ndarray:
    """Numbers in [low, high)."""
    _require_floats("uniform sampling", target)
    low, high = number(low, "from"), number(high, "to")
    if not low <= high:
        raise RuntimeError(f"uniform_ expects a [from, to) range, but found from={low} > to={high}")
    if max(-low, high, high - low) > float(np.finfo(target.dtype).max):
        raise RuntimeError(f"the range [{low}, {high}) is out of bounds for {target.dtype}")
    return _arrange(draws.uniform(choose(generator), target.size, target.dtype, low, high), target)


def normal(target: np.ndarray, mean: Any, std: Any, generator: Generator | None) -> np.ndarray:
    """Normal samples."""
    _require_floats("normal sampling", target)
    mean, std = number(mean, "mean"), number(std, "std")
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std}")
    contiguous = target.flags.c_contiguous
    values = draws.normal(choose(generator), target.size, target.dtype, mean, std, contiguous)
    return _arrange(values, target)


def exponential(target: np.ndarray, rate: Any, generator: Generator | None) -> np.ndarray:
    """Exponential samples, in float64."""
    _require_floats("exponential sampling", target)
    rate = number(rate, "lambd")
    if not rate > 0:
        raise RuntimeError(f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    return _arrange(draws.exponential(choose(generator), target.size, rate), target)


def flips(target: np.ndarray, p: Any, generator: Generator | None) -> np.ndarray:
    """True with probability `p`, which is a number or a tensor."""
    chances: Any
    if isinstance(p, TensorBase):
        chances = p._array
        _require_floats("a tensor of probabilities", chances)
        if not broadcasts_to(chances.shape, target.shape):
            raise RuntimeError(f"p of shape {chances.shape} does not expand to {target.shape}")
    else:
        chances = np.float64(number(p, "p"))
    if not ((chances >= 0) & (chances <= 1)).all():
        raise RuntimeError("bernoulli expects p to be in [0, 1]: it is a probability.")
    uniforms = draws.unit_uniform(choose(generator), target.size, chances.dtype)
    return np.asarray(_arrange(uniforms, target) < chances)


@functools.cache
def _exact_integers(dtype: np.dtype) -> tuple[int, int]:
    """The ends of the run of integers that `dtype` holds without gaps."""
    if dtype.kind == "f":
        largest = 2 ** (np.finfo(dtype).nmant + 1)
        return -largest, largest
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def integers(target: np.ndarray, low: Any, high: Any, generator: Generator | None) -> np.ndarray:
    """Integers in [low, high), as int64. With None for `high`, as high as the dtype goes."""
    smallest, largest = _exact_integers(target.dtype)
    low = read_integer(low, "from")
    high = largest + 1 if high is None else read_integer(high, "to")
    if low >= high:
        raise RuntimeError(
            f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}"
        )
    if low < smallest or high - 1 > largest:
        problem = f"the range [{low}, {high}) is out of bounds for {target.dtype}"
        if target.dtype.kind != "f" or low < -(2**63) or high >= 2**63:
            raise RuntimeError(problem)
        warn(f"{problem}, which skips some integers beyond {largest}.")
        low, high = _pull_in(low, high, target.dtype)
    return _arrange(draws.integers(choose(generator), target.size, low, high), target)


def _pull_in(low: int, high: int, dtype: np.dtype) -> tuple[int, int]:
    """Narrow a range whose ends would round to floats outside it, by one float each."""

    def spacing(number: int) -> int:
        return 2 ** (abs(number).bit_length() - np.finfo(dtype).nmant - 1)

    first, last = (int(np.int64(end).astype(dtype)) for end in (low + 1, high - 1))
    low = first + spacing(low + 1) if first < low else low
    high = last - spacing(high - 1) if last >= high else high
    if low >= high:
        raise RuntimeError(f"random_ expects 'from' to be less than 'to' once rounded to {dtype}")
    return low, high


def any_integers(target: np.ndarray, generator: Generator | None) -> np.ndarray:
    """Integers from 0 to the largest that the target's dtype holds exactly."""
    high = _exact_integers(target.dtype)[1] + 1
    bits = 64 if target.itemsize == 8 else 32
    return _arrange(draws.integers(choose(generator), target.size, 0, high, bits), target)


@np.errstate(all="ignore")
def categories(
    weights: np.ndarray, count: int, replacement: bool, generator: Generator | None
) -> np.ndarray:
    """`count` indices for each row of weights."""
    _check_weights(weights, count, replacement)
    rows = weights if weights.ndim == 2 else weights[None]
    if replacement and count > 1:
        chosen = draws.categories_with_replacement(choose(generator), rows, count)
    else:
        # A race: each category waits an exponential time, sped up by its weight. The first win.
        speeds = rows / exponential(rows, 1.0, generator).astype(rows.dtype)
        chosen = speeds.argmax(1) if count == 1 else np.argsort(-speeds, 1, "stable")[:, :count]
    return np.array(chosen, np.int64, order="C").reshape(*weights.shape[:-1], count)


def _check_weights(weights: np.ndarray, count: int, replacement: bool) -> None:
    if weights.ndim not in (1, 2):
        raise RuntimeError(f"prob_dist must be 1 or 2 dim, but has shape {list(weights.shape)}")
    if weights.dtype.kind != "f":
        raise RuntimeError("multinomial only supports floating-point dtypes. Call .float() first.")
    if count <= 0:
        raise RuntimeError("cannot sample n_sample <= 0 samples")
    if count > weights.shape[-1] and not replacement:
        raise RuntimeError(
            f"cannot sample n_sample > prob_dist.size(-1) samples without replacement: {count} "
            f"from {weights.shape[-1]}. Pass replacement=True to let an index come up again."
        )
    # NaN fails both comparisons.
    heaviest = np.maximum.reduce(weights, -1, initial=0)
    if not (weights.min(initial=0) >= 0 and heaviest.max(initial=0) < math.inf):
        raise RuntimeError(
            "probability tensor contains either `inf`, `nan` or element < 0. "
            "If these are logits, apply softmax first."
        )
    if np.count_nonzero(heaviest) < heaviest.size:
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")
