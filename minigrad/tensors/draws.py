"""From a generator's 32-bit words to arrays of random numbers.

Each function uses up the same words as torch's CPU kernel, in the same way. That is all there is
to "same seed, same numbers". Arguments are checked by `fills.py`.
"""

import numpy as np

from minigrad.tensors.generator import Generator

FLOAT64 = np.dtype(np.float64)
BLOCK = 16  # torch makes normal samples this many at a time


def words(generator: Generator, count: int, bits: int = 32) -> np.ndarray:
    """Random 32-bit or 64-bit numbers, held in uint64. Of two words, the first is the high half."""
    if bits == 32:
        return generator._twister.random_raw(count)
    if count < 1000:  # `integers` is faster for each number, but each call has a high fixed cost
        halves = generator._twister.random_raw(2 * count)
        return halves[::2] << 32 | halves[1::2]
    return np.random.Generator(generator._twister).integers(0, 2**64, count, np.uint64)


def unit_uniform(generator: Generator, count: int, dtype: np.dtype = FLOAT64) -> np.ndarray:
    """Numbers in [0, 1), each from as many low bits as `dtype` has digits."""
    digits = 53 if dtype == FLOAT64 else 24
    bits = words(generator, count, 8 * dtype.itemsize)
    bits &= 2**digits - 1
    values = bits.view(np.int64).astype(dtype)
    values *= 2.0**-digits
    return values


def uniform(
    generator: Generator, count: int, dtype: np.dtype, low: float, high: float
) -> np.ndarray:
    """Numbers in [low, high)."""
    if (low, high) == (0, 1):
        return unit_uniform(generator, count, dtype)
    start, end = dtype.type(low), dtype.type(high)
    values = _scale(unit_uniform(generator, count, dtype), end - start, start)
    values[values == end] = start  # rounding can reach the end, which is excluded
    return values


def normal(
    generator: Generator, count: int, dtype: np.dtype, mean: float, std: float, contiguous: bool
) -> np.ndarray:
    """Normal samples. torch has one recipe for 16 or more in a row, and one for the rest."""
    if count >= BLOCK and contiguous:
        return _scale(_normal_in_blocks(generator, count, dtype), std, mean)
    return _scale(_normal_in_pairs(generator, count), std, mean).astype(dtype)


def _normal_in_blocks(generator: Generator, count: int, dtype: np.dtype) -> np.ndarray:
    values = unit_uniform(generator, count, dtype)
    whole = count - count % BLOCK
    values[:whole] = _box_muller(values[:whole])
    if whole < count:
        values[-BLOCK:] = _box_muller(unit_uniform(generator, BLOCK, dtype))
    return values


def _box_muller(uniforms: np.ndarray) -> np.ndarray:
    """In each block, the first 8 uniforms choose radii and the last 8 choose angles."""
    blocks = uniforms.reshape(-1, 2, BLOCK // 2)
    radius = np.sqrt(-2 * np.log(1 - blocks[:, 0]))
    angle = 2 * np.pi * blocks[:, 1]
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()


def _normal_in_pairs(generator: Generator, count: int) -> np.ndarray:
    """Box-Muller in float64, one pair at a time. Half a pair left over waits in the generator."""
    spare = [] if generator._spare_normal is None else [generator._spare_normal]
    pairs = (count - len(spare) + 1) // 2
    uniforms = unit_uniform(generator, 2 * pairs)
    radius = np.sqrt(-2 * np.log1p(-uniforms[1::2]))
    angle = 2 * np.pi * uniforms[0::2]
    values = np.empty(len(spare) + 2 * pairs)
    values[: len(spare)] = spare
    values[len(spare) :: 2] = radius * np.cos(angle)
    values[len(spare) + 1 :: 2] = radius * np.sin(angle)
    generator._spare_normal = float(values[-1]) if len(values) > count else None
    return values[:count]


def _scale(values: np.ndarray, factor: float, offset: float) -> np.ndarray:
    """`values * factor + offset`. Going through float64 rounds a float32 once, as torch does."""
    if factor == 1 and offset == 0:
        return values
    number = values.dtype.type
    with np.errstate(all="ignore"):
        return (values.astype(FLOAT64) * number(factor) + number(offset)).astype(values.dtype)


def integers(
    generator: Generator, count: int, low: int, high: int, bits: int | None = None
) -> np.ndarray:
    """Integers in [low, high), as int64. A wide range takes two words each, to stay even."""
    span = high - low
    values = words(generator, count, bits or (64 if span >= 2**28 else 32))
    if span == 2**64:
        return values.view(np.int64)
    return (values % span).view(np.int64) + low


def permutation(generator: Generator, count: int) -> np.ndarray:
    """The Fisher-Yates shuffle: each position swaps with a random one at or after it."""
    positions = np.arange(count - 1)
    partners = positions + words(generator, len(positions)).view(np.int64) % (count - positions)
    order = list(range(count))
    for position, partner in enumerate(partners.tolist()):
        order[position], order[partner] = order[partner], order[position]
    return np.array(order, np.int64)


def exponential(generator: Generator, count: int, rate: float = 1.0) -> np.ndarray:
    """Waiting times between events that come `rate` times per unit of time, in float64."""
    return -1 / rate * np.log1p(-unit_uniform(generator, count))


def categories_with_replacement(
    generator: Generator, weights: np.ndarray, count: int
) -> np.ndarray:
    """For each row, `count` indices: where a uniform falls among the row's running totals."""
    totals = np.cumsum(weights, axis=1)
    totals = totals / totals[:, -1:]
    uniforms = unit_uniform(generator, len(weights) * count).reshape(-1, count)
    found = [np.searchsorted(row, draws) for row, draws in zip(totals, uniforms)]
    return np.array(found, np.int64).reshape(-1, count)
