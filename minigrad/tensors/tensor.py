"""The Tensor class. Its graph state is in `TensorBase`; its methods are the functions of `ops/`."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from minigrad.autograd import gradients
from minigrad.autograd.tensor_base import TensorBase
from minigrad.autograd.writes import in_place
from minigrad.base import dtypes
from minigrad.base.device import CPU, strided
from minigrad.base.errors import unsupported
from minigrad.base.size import Size, wrap_dim
from minigrad.ops import (
    arithmetic,
    comparison,
    conversion,
    gathering,
    indexing,
    joining,
    ordering,
    pointwise,
    products,
    rearranging,
    reductions,
    scans,
    selection,
)
from minigrad.ops import shape as shapes
from minigrad.ops.fast.small import shortcut
from minigrad.tensors import creation, legacy, printing, protocols, random
from minigrad.tensors.protocols import operator

if TYPE_CHECKING:
    from minigrad.autograd.gradients import Tensors

T_ = TypeVar("T_", bound="Tensor")


def _converter(dtype: dtypes.dtype) -> Callable[..., Tensor]:
    def convert(self: Tensor, memory_format: Any = None) -> Tensor:
        return conversion.to(self, dtype=dtype, memory_format=memory_format)

    convert.__doc__ = f"`to({dtype})`."
    return convert


def _refusal(feature: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(feature)

    return refuse


class Tensor(TensorBase):
    """An array of numbers that can remember how it was computed.

    Make one with `tensor([1.0, 2.0], requires_grad=True)`, `zeros`, `randn` and the like.
    """

    device = CPU
    layout = strided
    is_cpu = True
    is_cuda = is_mps = is_meta = is_sparse = is_quantized = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        made = legacy.construct(None, *args, **kwargs)
        made.__class__ = cls
        return made

    @staticmethod
    def _make_subclass(
        cls: builtins.type[T_], data: Tensor, require_grad: builtins.bool = False
    ) -> T_:
        """A leaf of class `cls` on the memory of `data`."""
        made = object.__new__(cls)
        made._array, made._counter = data._array, data._counter
        return made.requires_grad_(require_grad)

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: builtins.bool | None = None,
        create_graph: builtins.bool = False,
        inputs: Tensors | None = None,
    ) -> None:
        """Add this tensor's gradient to the `.grad` of every leaf it was computed from.

        Unless it holds a single number, `gradient` says how much each element counts.
        See `autograd.backward` for the rest.
        """
        gradients.backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.dtype_of(self._array.dtype)

    @property
    def ndim(self) -> builtins.int:
        return self._array.ndim

    @property
    def T(self) -> Tensor:
        """A view with the dimensions in reverse order."""
        return shapes.permute(self, [*reversed(range(self.ndim))])

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        return shapes.transpose(self, -2, -1)

    def size(self, dim: builtins.int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self._array.shape[wrap_dim(dim, self.ndim)]

    def stride(self, dim: builtins.int | None = None) -> Any:
        """How many elements of memory one step along each dimension skips."""
        strides = tuple(stride // self._array.itemsize for stride in self._array.strides)
        return strides if dim is None else strides[wrap_dim(dim, self.ndim)]

    def storage_offset(self) -> builtins.int:
        """How many elements into its block of memory this tensor starts."""
        owner = getattr(self._array.base, "ctypes", self._array.ctypes)
        return (self.data_ptr() - owner.data) // self._array.itemsize

    def data_ptr(self) -> builtins.int:
        """The address of the first element."""
        return self._array.ctypes.data

    def dim(self) -> builtins.int:
        """The number of dimensions."""
        return self._array.ndim

    def numel(self) -> builtins.int:
        """The number of elements."""
        return self._array.size

    def element_size(self) -> builtins.int:
        """The bytes that one element takes."""
        return self._array.itemsize

    def is_floating_point(self) -> builtins.bool:
        return self._array.dtype.kind == "f"

    def is_complex(self) -> builtins.bool:
        return self._array.dtype.kind == "c"

    def tolist(self) -> Any:
        """The values as nested Python lists."""
        return self._array.tolist()

    def cpu(self, memory_format: Any = None) -> Tensor:
        """This tensor, which is on the CPU already."""
        return conversion.to(self, memory_format=memory_format)

    ndimension, nelement = dim, numel
    item = protocols.item
    numpy = protocols.numpy
    new = legacy.new
    type = legacy.type_
    float = _converter(dtypes.float32)
    double = _converter(dtypes.float64)
    long = _converter(dtypes.int64)
    int = _converter(dtypes.int32)
    short = _converter(dtypes.int16)
    char = _converter(dtypes.int8)
    byte = _converter(dtypes.uint8)
    bool = _converter(dtypes.bool_)
    half = _converter(dtypes.float16)
    bfloat16 = _converter(dtypes.bfloat16)
    cuda = _refusal("Tensor.cuda(): it runs on the CPU only")
    pin_memory = _refusal("Tensor.pin_memory(): it runs on the CPU only")
    to_sparse = _refusal("sparse tensors")

    abs = pointwise.abs
    acos = pointwise.acos
    asin = pointwise.asin
    atan = pointwise.atan
    ceil = pointwise.ceil
    cos = pointwise.cos
    cosh = pointwise.cosh
    erf = pointwise.erf
    exp = shortcut(pointwise.EXP, pointwise.exp)
    expm1 = pointwise.expm1
    floor = pointwise.floor
    log = pointwise.log
    log1p = pointwise.log1p
    log2 = pointwise.log2
    log10 = pointwise.log10
    nan_to_num = pointwise.nan_to_num
    neg = pointwise.neg
    reciprocal = pointwise.reciprocal
    relu = shortcut(pointwise.RELU, pointwise.relu)
    round = pointwise.round
    rsqrt = pointwise.rsqrt
    sigmoid = shortcut(pointwise.SIGMOID, pointwise.sigmoid)
    sign = pointwise.sign
    sin = pointwise.sin
    sinh = pointwise.sinh
    sqrt = pointwise.sqrt
    tan = pointwise.tan
    tanh = shortcut(pointwise.TANH, pointwise.tanh)
    trunc = pointwise.trunc
    abs_ = in_place(pointwise.abs)
    acos_ = in_place(pointwise.acos)
    asin_ = in_place(pointwise.asin)
    atan_ = in_place(pointwise.atan)
    ceil_ = in_place(pointwise.ceil)
    cos_ = in_place(pointwise.cos)
    cosh_ = in_place(pointwise.cosh)
    erf_ = in_place(pointwise.erf)
    exp_ = in_place(pointwise.exp)
    expm1_ = in_place(pointwise.expm1)
    floor_ = in_place(pointwise.floor)
    log_ = in_place(pointwise.log)
    log1p_ = in_place(pointwise.log1p)
    log2_ = in_place(pointwise.log2)
    log10_ = in_place(pointwise.log10)
    nan_to_num_ = in_place(pointwise.nan_to_num)
    neg_ = in_place(pointwise.neg)
    reciprocal_ = in_place(pointwise.reciprocal)
    relu_ = in_place(pointwise.relu)
    round_ = in_place(pointwise.round)
    rsqrt_ = in_place(pointwise.rsqrt)
    sigmoid_ = in_place(pointwise.sigmoid)
    sign_ = in_place(pointwise.sign)
    sin_ = in_place(pointwise.sin)
    sinh_ = in_place(pointwise.sinh)
    sqrt_ = in_place(pointwise.sqrt)
    tan_ = in_place(pointwise.tan)
    tanh_ = in_place(pointwise.tanh)
    trunc_ = in_place(pointwise.trunc)

    add = arithmetic.add
    addcdiv = arithmetic.addcdiv
    addcmul = arithmetic.addcmul
    div = arithmetic.div
    floor_divide = arithmetic.floor_divide
    fmod = arithmetic.fmod
    lerp = arithmetic.lerp
    mul = arithmetic.mul
    pow = arithmetic.pow
    remainder = arithmetic.remainder
    square = arithmetic.square
    sub = arithmetic.sub
    divide = arithmetic.divide
    multiply = arithmetic.multiply
    subtract = arithmetic.subtract
    true_divide = arithmetic.true_divide
    add_ = in_place(arithmetic.add)
    addcdiv_ = in_place(arithmetic.addcdiv)
    addcmul_ = in_place(arithmetic.addcmul)
    div_ = in_place(arithmetic.div)
    floor_divide_ = in_place(arithmetic.floor_divide)
    fmod_ = in_place(arithmetic.fmod)
    lerp_ = in_place(arithmetic.lerp)
    mul_ = in_place(arithmetic.mul)
    pow_ = in_place(arithmetic.pow)
    remainder_ = in_place(arithmetic.remainder)
    square_ = in_place(arithmetic.square)
    sub_ = in_place(arithmetic.sub)

    eq = comparison.eq
    ge = comparison.ge
    gt = comparison.gt
    le = comparison.le
    lt = comparison.lt
    ne = comparison.ne
    bitwise_and = comparison.bitwise_and
    bitwise_not = comparison.bitwise_not
    bitwise_or = comparison.bitwise_or
    bitwise_xor = comparison.bitwise_xor
    logical_and = comparison.logical_and
    logical_not = comparison.logical_not
    logical_or = comparison.logical_or
    logical_xor = comparison.logical_xor
    allclose = comparison.allclose
    equal = comparison.equal
    isclose = comparison.isclose
    isfinite = comparison.isfinite
    isinf = comparison.isinf
    isnan = comparison.isnan
    nonzero = comparison.nonzero
    eq_ = in_place(comparison.eq)
    ge_ = in_place(comparison.ge)
    gt_ = in_place(comparison.gt)
    le_ = in_place(comparison.le)
    lt_ = in_place(comparison.lt)
    ne_ = in_place(comparison.ne)
    bitwise_and_ = in_place(comparison.bitwise_and)
    bitwise_not_ = in_place(comparison.bitwise_not)
    bitwise_or_ = in_place(comparison.bitwise_or)
    bitwise_xor_ = in_place(comparison.bitwise_xor)
    logical_and_ = in_place(comparison.logical_and)
    logical_not_ = in_place(comparison.logical_not)
    logical_or_ = in_place(comparison.logical_or)
    logical_xor_ = in_place(comparison.logical_xor)

    clamp = selection.clamp
    clamp_max = selection.clamp_max
    clamp_min = selection.clamp_min
    clip = selection.clip
    masked_fill = selection.masked_fill
    maximum = selection.maximum
    minimum = selection.minimum
    where = selection.where_method
    clamp_ = in_place(selection.clamp)
    clamp_max_ = in_place(selection.clamp_max)
    clamp_min_ = in_place(selection.clamp_min)
    clip_ = in_place(selection.clip)
    masked_fill_ = in_place(selection.masked_fill)

    all = reductions.all
    any = reductions.any
    count_nonzero = reductions.count_nonzero
    logsumexp = reductions.logsumexp
    mean = reductions.mean
    norm = reductions.norm
    prod = reductions.prod
    std = reductions.std
    sum = reductions.sum
    var = reductions.var

    amax = ordering.amax
    amin = ordering.amin
    argmax = ordering.argmax
    argmin = ordering.argmin
    argsort = ordering.argsort
    bincount = ordering.bincount
    max = ordering.max
    median = ordering.median
    min = ordering.min
    sort = ordering.sort
    topk = ordering.topk
    unique = ordering.unique

    cumprod = scans.cumprod
    cumsum = scans.cumsum
    log_softmax = scans.log_softmax
    softmax = scans.softmax
    cumprod_ = in_place(scans.cumprod)
    cumsum_ = in_place(scans.cumsum)

    addmm = products.addmm
    bmm = products.bmm
    dot = products.dot
    matmul = products.matmul
    mm = products.mm
    mv = products.mv
    outer = products.outer
    addmm_ = in_place(products.addmm)

    broadcast_to = shapes.broadcast_to
    expand = shapes.expand
    expand_as = shapes.expand_as
    flatten = shapes.flatten
    movedim = shapes.movedim
    permute = shapes.permute
    ravel = shapes.ravel
    reshape = shapes.reshape
    reshape_as = shapes.reshape_as
    squeeze = shapes.squeeze
    swapaxes = shapes.swapaxes
    t = shapes.t
    transpose = shapes.transpose
    unflatten = shapes.unflatten
    unsqueeze = shapes.unsqueeze
    view = shapes.view
    view_as = shapes.view_as
    squeeze_ = shapes.reshape_in_place(shapes.squeeze)
    t_ = shapes.reshape_in_place(shapes.t)
    transpose_ = shapes.reshape_in_place(shapes.transpose)
    unsqueeze_ = shapes.reshape_in_place(shapes.unsqueeze)

    index_put = indexing.index_put
    index_put_ = indexing.index_put_
    narrow = indexing.narrow
    select = indexing.select
    chunk = joining.chunk
    split = joining.split
    unbind = joining.unbind

    gather = gathering.gather
    index_add = gathering.index_add
    index_fill = gathering.index_fill
    index_select = gathering.index_select
    masked_select = gathering.masked_select
    scatter = gathering.scatter
    scatter_add = gathering.scatter_add
    index_add_ = in_place(gathering.index_add)
    index_fill_ = in_place(gathering.index_fill)
    scatter_ = in_place(gathering.scatter)
    scatter_add_ = in_place(gathering.scatter_add)

    diag = rearranging.diag
    diagonal = rearranging.diagonal
    flip = rearranging.flip
    repeat = rearranging.repeat
    repeat_interleave = rearranging.repeat_interleave
    roll = rearranging.roll
    tile = rearranging.tile
    trace = rearranging.trace
    tril = rearranging.tril
    triu = rearranging.triu
    tril_ = in_place(rearranging.tril)
    triu_ = in_place(rearranging.triu)

    clone = conversion.clone
    contiguous = conversion.contiguous
    copy_ = conversion.copy_
    fill_ = conversion.fill_
    is_contiguous = conversion.is_contiguous
    to = conversion.to
    type_as = conversion.type_as
    zero_ = conversion.zero_

    new_empty = creation.new_empty
    new_full = creation.new_full
    new_ones = creation.new_ones
    new_tensor = creation.new_tensor
    new_zeros = creation.new_zeros
    bernoulli = random.bernoulli
    bernoulli_ = random.bernoulli_
    exponential_ = random.exponential_
    multinomial = random.multinomial
    normal_ = random.normal_
    random_ = random.random_
    uniform_ = random.uniform_

    __add__ = shortcut(arithmetic.ADD, operator(arithmetic.add))
    __radd__ = shortcut(arithmetic.ADD, operator(arithmetic.add))
    __iadd__ = operator(add_)
    __sub__ = shortcut(arithmetic.SUB, operator(arithmetic.sub))
    __rsub__ = operator(arithmetic.rsub)
    __isub__ = operator(sub_)
    __mul__ = shortcut(arithmetic.MUL, operator(arithmetic.mul))
    __rmul__ = shortcut(arithmetic.MUL, operator(arithmetic.mul))
    __imul__ = operator(mul_)
    __truediv__ = shortcut(arithmetic.DIV, operator(arithmetic.div))
    __rtruediv__ = operator(arithmetic.rdiv)
    __itruediv__ = operator(div_)
    __floordiv__ = operator(arithmetic.floor_divide)
    __rfloordiv__ = operator(arithmetic.floor_divide, swap=True)
    __ifloordiv__ = operator(floor_divide_)
    __mod__ = operator(arithmetic.remainder)
    __rmod__ = operator(arithmetic.remainder, swap=True)
    __imod__ = operator(remainder_)
    __pow__ = operator(arithmetic.pow)
    __rpow__ = operator(arithmetic.pow, swap=True)
    __ipow__ = operator(pow_)
    __and__ = operator(comparison.bitwise_and)
    __rand__ = operator(comparison.bitwise_and, swap=True)
    __iand__ = operator(bitwise_and_)
    __or__ = operator(comparison.bitwise_or)
    __ror__ = operator(comparison.bitwise_or, swap=True)
    __ior__ = operator(bitwise_or_)
    __xor__ = operator(comparison.bitwise_xor)
    __rxor__ = operator(comparison.bitwise_xor, swap=True)
    __ixor__ = operator(bitwise_xor_)
    __eq__ = operator(comparison.eq)
    __ne__ = operator(comparison.ne)
    __lt__ = operator(comparison.lt)
    __le__ = operator(comparison.le)
    __gt__ = operator(comparison.gt)
    __ge__ = operator(comparison.ge)
    __matmul__ = operator(products.matmul)
    __neg__ = pointwise.neg
    __abs__ = pointwise.abs
    __invert__ = comparison.bitwise_not
    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem

    __hash__ = object.__hash__  # by identity, although == compares elements
    __repr__ = printing.tensor_repr
    __format__ = protocols.formatted
    __len__ = protocols.length
    __iter__ = protocols.iterate
    __bool__ = protocols.truth
    __index__ = protocols.index
    __deepcopy__ = protocols.deepcopy
    __reduce_ex__ = protocols.reduce
    __array__ = protocols.as_array
    __array_wrap__ = protocols.from_array
    __array_priority__ = 1000  # makes `numpy_value * tensor` come to us

    def __pos__(self) -> Tensor:
        return self

    def __float__(self) -> builtins.float:
        return float(protocols.python_number(self))

    def __int__(self) -> builtins.int:
        return int(protocols.python_number(self))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Any) -> builtins.bool:
        return bool(self.eq(element).any())


TensorBase._result_type = Tensor


def is_tensor(obj: Any) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)
