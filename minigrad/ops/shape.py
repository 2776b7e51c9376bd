"""Views that arrange the same elements in another shape or order."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.autograd.op import Op
from minigrad.autograd.tensor_base import wrap
from minigrad.autograd.views import ViewOp
from minigrad.autograd.writes import begin_write, increment_version
from minigrad.base import dtypes
from minigrad.base.size import Dims, Shape, as_shape, broadcast_shapes, wrap_dim, wrap_dims
from minigrad.ops.annotations import Tensor
from minigrad.ops.arguments import export_own, torch_api
from minigrad.ops.conversion import contiguous

_NUMPY_CAN_REFUSE_TO_COPY = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def _reshaped_view(x: np.ndarray, shape: Shape) -> np.ndarray:
    """The same memory in another shape, or a ValueError if the strides do not allow it."""
    if _NUMPY_CAN_REFUSE_TO_COPY:
        return x.reshape(shape, copy=False)
    result = x.reshape(shape)
    if x.size and not np.may_share_memory(result, x):
        raise ValueError("reshape made a copy")
    return result


VIEW = ViewOp("ViewBackward0", _reshaped_view, x=lambda g, x_shape: g.reshape(x_shape))
ALIAS = VIEW.named("AliasBackward0")
RESHAPE_ALIAS = VIEW.named("ReshapeAliasBackward0")
UNSQUEEZE = VIEW.named("UnsqueezeBackward0")
SQUEEZE_ALL, SQUEEZE, SQUEEZE_SEVERAL = (VIEW.named(f"SqueezeBackward{i}") for i in range(3))
# For reshaping a temporary that nobody else holds, so that the result need not count as a view.
UNSAFE_VIEW = Op("UnsafeViewBackward0", VIEW.kernel, **VIEW.formulas)


def sizes_given(positional: Sequence[Any], keyword: Any) -> Shape:
    """The integers in `x.view(2, 3)`, `x.view((2, 3))` or `x.view(size=(2, 3))`."""
    if bool(positional) == (keyword is not None):
        raise TypeError("give the sizes or dimensions once: one by one, or as a tuple")
    return as_shape(positional or [keyword])


def _infer_size(shape: Shape, count: int) -> Shape:
    """Fill in a -1, and check that the shape holds `count` elements."""
    if math.prod(shape) == count and min(shape, default=0) >= 0:
        return shape
    if shape.count(-1) > 1:
        raise RuntimeError(f"only one dimension can be inferred, but {list(shape)} has several -1")
    if min(shape, default=0) < -1:
        raise RuntimeError(f"invalid shape dimension in {list(shape)}")
    known = abs(math.prod(shape))
    if -1 in shape and known and count % known == 0:
        return tuple(count // known if size == -1 else size for size in shape)
    if -1 in shape and known == count == 0:
        raise RuntimeError(
            f"cannot reshape tensor of 0 elements into shape {list(shape)}: -1 could be any size"
        )
    raise RuntimeError(
        f"shape '{list(shape)}' is invalid for input of size {count}: "
        "the sizes have to multiply to the number of elements."
    )


def view(input: Tensor, *shape: Any, size: Sequence[int] | None = None) -> Tensor:
    """The same memory in another shape. One size may be -1. Fails where `reshape` would copy."""
    if shape and isinstance(shape[0], dtypes.dtype):
        return _reinterpret(input, shape[0])
    target = _infer_size(sizes_given(shape, size), input._array.size)
    try:
        return VIEW(input, shape=target)
    except ValueError:
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride: after a transpose "
            "or slice, the elements are not in this order in memory. Use .reshape(...), which "
            "copies when it has to."
        ) from None


def _reinterpret(input: Tensor, dtype: dtypes.dtype) -> Tensor:
    """The same bytes, read as another dtype."""
    try:
        return wrap(input._array.view(dtype.numpy), input._counter)
    except ValueError as error:
        raise RuntimeError(f"cannot view {input.dtype} as {dtype}. {error}") from None


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view` with the shape of `other`."""
    return view(input, other.shape)


@torch_api
def reshape(input: Tensor, *sizes: Any, shape: Sequence[int] | None = None) -> Tensor:
    """The same elements in another shape: a view if the strides allow it, or else a copy."""
    target = _infer_size(sizes_given(sizes, shape), input._array.size)
    try:
        return (VIEW if input._array.flags.c_contiguous else RESHAPE_ALIAS)(input, shape=target)
    except ValueError:
        return UNSAFE_VIEW(contiguous(input), shape=target)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    return reshape(input, other.shape)


@torch_api
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim` into one."""
    shape = input._array.shape
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if start > end:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if shape and start == end:
        return input
    return reshape(input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


@torch_api
def ravel(input: Tensor) -> Tensor:
    """All elements in one contiguous dimension."""
    return view(contiguous(input), -1)


@torch_api
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several."""
    shape = input._array.shape
    dim = wrap_dim(dim, len(shape))
    if not (shape and sizes):
        raise RuntimeError("unflatten: the tensor needs a dimension, and sizes must be non-empty")
    return view(
        input, (*shape[:dim], *_infer_size(as_shape([sizes]), shape[dim]), *shape[dim + 1 :])
    )


@torch_api
def squeeze(input: Tensor, dim: Dims = None, *more: int) -> Tensor:
    """Drop dimensions of size 1: all of them, or those among `dim`."""
    shape = input._array.shape
    dim = as_shape([dim, *more]) if more else dim
    dims = range(len(shape)) if dim is None else wrap_dims(dim, len(shape))
    op = SQUEEZE_ALL if dim is None else SQUEEZE_SEVERAL if isinstance(dim, Sequence) else SQUEEZE
    return op(input, shape=[size for d, size in enumerate(shape) if size != 1 or d not in dims])


@torch_api
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    shape = input._array.shape
    dim = wrap_dim(dim, len(shape) + 1)
    return UNSQUEEZE(input, shape=(*shape[:dim], 1, *shape[dim:]))


def at_least(ndim: int, input: Tensor) -> Tensor:
    """`input`, with leading dimensions of size 1 if it has fewer than `ndim`."""
    missing = ndim - input._array.ndim
    return view(input, (1,) * missing + input.shape) if missing > 0 else input


def _each_at_least(ndim: int, tensors: Sequence[Any]) -> Any:
    if len(tensors) == 1 and not isinstance(tensors[0], list | tuple):
        return at_least(ndim, tensors[0])
    return tuple(at_least(ndim, x) for x in (tensors[0] if len(tensors) == 1 else tensors))


@torch_api
def atleast_1d(*tensors: Any) -> Any:
    """Each tensor, as a vector if it is a single number."""
    return _each_at_least(1, tensors)


@torch_api
def atleast_2d(*tensors: Any) -> Any:
    """Each tensor, as one row if it has fewer than two dimensions."""
    return _each_at_least(2, tensors)


PERMUTE: ViewOp = ViewOp(
    "PermuteBackward0",
    lambda x, dims: x.transpose(dims),
    x=lambda g, dims: PERMUTE(g, dims=[*map(dims.index, range(len(dims)))]),
)
TRANSPOSE = PERMUTE.named("TransposeBackward0")
T = ViewOp("TBackward0", lambda x: x.T, x=lambda g: g.T)
REVERSE_DIMS = T.named("PermuteBackward0")  # torch's name for the node of the property `T`


@torch_api
def permute(input: Tensor, *order: Any, dims: Sequence[int] | None = None) -> Tensor:
    """Reorder the dimensions."""
    ndim = input._array.ndim
    dims = sizes_given(order, dims)
    if len(dims) != ndim:
        raise RuntimeError(
            "permute: number of dimensions in the tensor input does not match the length of the "
            f"desired ordering: the tensor has {ndim}, and the order is {dims}."
        )
    return PERMUTE(input, dims=wrap_dims(dims, ndim))


@torch_api
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions."""
    ndim = input._array.ndim
    first, second = wrap_dim(dim0, ndim), wrap_dim(dim1, ndim)
    swapped = {first: second, second: first}
    return TRANSPOSE(input, dims=[swapped.get(dim, dim) for dim in range(ndim)])


swapaxes = swapdims = transpose


@torch_api
def t(input: Tensor) -> Tensor:
    """Transpose a matrix."""
    if input._array.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D")
    return T(input)


@torch_api
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Move some dimensions to new places; the others keep their order."""
    ndim = input._array.ndim
    sources, destinations = wrap_dims(source, ndim), wrap_dims(destination, ndim)
    if len(sources) != len(destinations):
        raise RuntimeError("movedim: source and destination should have the same number of dims")
    moved = dict(zip(destinations, sources))
    others = (dim for dim in range(ndim) if dim not in sources)
    return PERMUTE(
        input, dims=[moved[dim] if dim in moved else next(others) for dim in range(ndim)]
    )


moveaxis = movedim


def _expand(x: np.ndarray, shape: Shape) -> np.ndarray:
    x = np.asarray(x)
    if x.shape == shape:
        return x.view()
    if x.size and x.flags.c_contiguous:  # several times faster than `broadcast_to`
        strides = [0 if size == 1 else stride for size, stride in zip(x.shape, x.strides)]
        return np.ndarray(shape, x.dtype, x, 0, [0] * (len(shape) - x.ndim) + strides)
    expanded = np.broadcast_to(x, shape)
    expanded.flags.writeable = x.flags.writeable  # NumPy forbids every write, torch only some
    return expanded


EXPAND = ViewOp("ExpandBackward0", _expand, x=lambda g: g)  # backward sums over the copies


def expand(input: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    """Stretch dimensions of size 1 without copying. -1 keeps a size."""
    old, new = input._array.shape, sizes_given(sizes, size)
    added = len(new) - len(old)
    if added < 0:
        raise RuntimeError(
            f"expand: the number of sizes provided ({len(new)}) must be greater or equal to the "
            f"number of dimensions in the tensor ({len(old)})"
        )
    shape = new[:added] + tuple(was if n == -1 else n for was, n in zip(old, new[added:]))
    for dim, (was, wanted) in enumerate(zip((1,) * added + old, shape)):
        if wanted < 0 or was not in (1, wanted):
            raise RuntimeError(
                f"The expanded size of the tensor ({wanted}) must match the existing size ({was}) "
                f"at non-singleton dimension {dim}: {list(old)} cannot stretch to {list(new)}."
            )
    return EXPAND(input, shape=shape)


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    return expand(input, other.shape)


broadcast_to = torch_api(expand)


@torch_api
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Expand all the tensors to their common shape."""
    shape = broadcast_shapes(*(tensor._array.shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else expand(tensor, shape) for tensor in tensors)


def reshape_in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Make `unsqueeze_` out of `unsqueeze`: the tensor becomes that view of itself."""

    def change(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        begin_write(input, ())
        result = function(input, *args, **kwargs)
        node = result.grad_fn
        input.data = result
        increment_version(input)
        if node is not None:
            input._set_history(node)
        return input

    change.__doc__ = f"`{function.__name__}`, in place."
    return change


export_own(globals(), only_torch_api=True)
