"""Shapes, and the arguments that name shapes and dimensions."""

import math
import operator
from collections.abc import Sequence
from typing import Any

Shape = tuple[int, ...]
Dims = int | Sequence[int] | None


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple that prints as torch's does."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if isinstance(index, slice) else item

    def __add__(self, other: Any) -> "Size":
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: Any) -> "Size":
        return Size(tuple.__add__(other, self))

    def __mul__(self, times: Any) -> "Size":
        return Size(tuple.__mul__(self, times))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


def as_shape(arguments: Sequence[Any]) -> Shape:
    """Read `f(2, 3)` and `f((2, 3))` alike."""
    if len(arguments) == 1 and isinstance(arguments[0], (tuple, list)):
        arguments = arguments[0]
    try:
        return tuple(map(operator.index, arguments))
    except TypeError:
        raise TypeError(
            f"argument 'size' must be tuple of ints, but got {tuple(arguments)}. "
            "Dividing with / gives a float; // gives an int."
        ) from None


def wrap_dim(dim: int, ndim: int) -> int:
    """Count `dim` from the front. A 0-d tensor accepts 0 and -1, as if it had one dimension."""
    ndim = ndim or 1
    dim = operator.index(dim)
    if not -ndim <= dim < ndim:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-ndim}, {ndim - 1}], "
            f"but got {dim})"
        )
    return dim % ndim


def wrap_dims(dims: int | Sequence[int], ndim: int) -> Shape:
    """`wrap_dim` for one or several dimensions. A 0-d tensor has none to return."""
    if type(dims) is int and ndim:
        return (wrap_dim(dims, ndim),)
    wrapped = tuple(wrap_dim(dim, ndim) for dim in as_shape([dims]))
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"a dim appears multiple times in the list of dims {list(wrapped)}")
    return wrapped if ndim else ()


def broadcast_shapes(*shapes: Sequence[int]) -> Size:
    """The shape that all `shapes` stretch to, lined up from the right."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise RuntimeError(
                    f"The size of tensor a ({result[dim]}) must match the size of tensor b "
                    f"({size}) at non-singleton dimension {dim}. The shapes {listed} are lined up "
                    "from the right, and each pair of sizes has to be equal or include a 1."
                )
    return Size(result)


def broadcasts_to(shape: Sequence[int], target: Sequence[int]) -> bool:
    """Whether `shape` can be stretched to exactly `target`."""
    pairs = zip(reversed(shape), reversed(target))
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)
