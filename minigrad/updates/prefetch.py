"""Asking for memory before it is needed. Used by `step_rows`, and only for speed.

The processor reads ahead by itself in a straight run, but cannot foresee a jump over frozen rows.
"""

from typing import Any

Array = Any

PIECE = 64  # elements updated between two requests
CACHED = 1_000_000  # so few live elements stay in the cache, and whole rows are faster
_AHEAD = 256  # how many elements in advance
_LINE = 16  # float32 elements in a cache line


def ahead_of(
    offset: int, row: int, next_row: int, width: int,
    weight: Array, grad: Array, a: Array, b: Array, c: Array,
) -> None:  # fmt: skip
    """Ask for a piece further on in `row`, or past its end, in the next live row."""
    offset += min(width, _AHEAD)
    first = row * width + offset if offset < width else (next_row - 1) * width + offset
    for i in range(first, first + min(width, PIECE), _LINE):
        request(weight, i)
        request(grad, i)
        request(a, i)
        request(b, i)
        request(c, i)


def request(array: Array, i: int) -> None:
    """Start loading `array[i]` into the cache. It is only a hint: any `i` is safe."""
