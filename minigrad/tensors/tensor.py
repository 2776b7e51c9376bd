"""The Tensor class. Its graph state is in `TensorBase`, and its operations in `TensorMethods`."""

from __future__ import annotations

import builtins
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from minigrad.autograd import gradients
from minigrad.autograd.tensor_base import TensorBase
from minigrad.autograd.writes import in_place
from minigrad.base import dtypes
from minigrad.base.device import CPU, strided
from minigrad.base.errors import mixed, refusal, refuse_torch, unsupported
from minigrad.base.size import Shape, Size, wrap_dim
from minigrad.ops import arithmetic, comparison, conversion, indexing, pointwise, products
from minigrad.ops import shape as shapes
from minigrad.ops.arguments import operator
from minigrad.ops.checks import class_name
from minigrad.ops.layout import strides_of
from minigrad.ops.splitting import unbind
from minigrad.tensors import legacy, printing, protocols
from minigrad.tensors import storage as storages
from minigrad.tensors.methods import TensorMethods

T_ = TypeVar("T_", bound="Tensor")

_on_left = functools.partial(operator, numpy_first=True)


def _augmented(function: Callable[..., Tensor]) -> Callable[[Any, Any], Tensor]:
    """Make `a += b` out of `add`, without the wrappers that read keywords."""
    return _on_left(in_place(inspect.unwrap(function)))


def _entry(values: Shape, dim: int) -> int:
    if not values:
        raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
    return values[wrap_dim(dim, len(values))]


def _converter(dtype: dtypes.dtype) -> Callable[..., Tensor]:
    def convert(self: Tensor, memory_format: Any = None) -> Tensor:
        return conversion.to(self, dtype=dtype, memory_format=memory_format)

    convert.__doc__ = f"`to({dtype})`."
    return convert


class Tensor(TensorMethods):
    """An array of numbers that can remember how it was computed.

    Make one with `tensor([1.0, 2.0], requires_grad=True)`, `zeros`, `randn` and the like.
    """

    device = CPU
    layout = strided
    is_cpu = True
    volatile = False
    is_cuda = is_mps = is_meta = is_sparse = is_quantized = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        made = legacy.construct(None, *args, **kwargs)
        made.__class__ = cls
        return made

    def __init_subclass__(cls) -> None:
        if "__torch_function__" in vars(cls):
            raise unsupported("__torch_function__")

    @classmethod
    def __torch_function__(cls, function: Any, *_: Any, **__: Any) -> Any:
        """PyTorch calls this when one of its functions is given this tensor."""
        raise mixed(f"PyTorch's {function.__name__}() was given a tensor of minigrad")

    def __rmatmul__(self, other: Any) -> Any:
        refuse_torch(other)
        return NotImplemented

    def as_subclass(self, cls: builtins.type[T_]) -> T_:
        """A view of this tensor that is an instance of `cls`. Operations on it give Tensors."""
        view: Any = self[...]
        view.__class__ = cls
        return view

    def _is_view(self) -> builtins.bool:
        return self._view is not None

    @staticmethod
    def _make_subclass(
        cls: builtins.type[T_], data: Tensor, require_grad: builtins.bool = False
    ) -> T_:
        """A leaf of class `cls` on the memory of `data`."""
        if require_grad and data._array.dtype.kind != "f":
            raise RuntimeError(
                "Only Tensors of floating point and complex dtype can require gradients, and this "
                f"one is {data.dtype}. Call float() on it, or pass requires_grad=False."
            )
        made = object.__new__(cls)
        made._array, made._counter = data._array, data._counter
        made._requires_grad, made._edge, made._view = False, None, None
        return made.requires_grad_(require_grad)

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
        return shapes.REVERSE_DIMS(self)

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        if self._array.ndim == 1:
            raise RuntimeError("tensor.mT is only supported on matrices or batches of matrices")
        return shapes.transpose(self, -2, -1) if self._array.ndim else self

    @property
    def itemsize(self) -> builtins.int:
        return self._array.itemsize

    @property
    def nbytes(self) -> builtins.int:
        return self._array.nbytes

    def size(self, dim: builtins.int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else _entry(self._array.shape, dim)

    def stride(self, dim: builtins.int | None = None) -> Any:
        """How many elements of memory one step along each dimension skips."""
        strides = strides_of(self._array)
        return strides if dim is None else _entry(strides, dim)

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

    def get_device(self) -> builtins.int:
        """The number of this tensor's GPU, or as here, -1 for the CPU."""
        return -1

    def cpu(self, memory_format: Any = None) -> Tensor:
        """This tensor, which is on the CPU already."""
        return conversion.to(self, memory_format=memory_format)

    ndimension, nelement = dim, numel
    backward = gradients.tensor_backward
    item = protocols.item
    numpy = protocols.numpy
    apply_ = protocols.apply_
    storage = storages.storage
    storage_offset = storages.storage_offset
    untyped_storage = storages.untyped_storage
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
    cuda = refusal("Tensor.cuda(): it runs on the CPU only")
    pin_memory = refusal("Tensor.pin_memory(): it runs on the CPU only")
    to_sparse = refusal("sparse tensors")

    __add__ = _on_left(arithmetic.add)
    __radd__ = operator(arithmetic.add)
    __iadd__ = _augmented(arithmetic.add)
    __sub__ = _on_left(arithmetic.sub)
    __rsub__ = operator(arithmetic.rsub)
    __isub__ = _augmented(arithmetic.sub)
    __mul__ = _on_left(arithmetic.mul)
    __rmul__ = operator(arithmetic.mul)
    __imul__ = _augmented(arithmetic.mul)
    __truediv__ = _on_left(arithmetic.div)
    __rtruediv__ = operator(arithmetic.rdiv)
    __itruediv__ = _augmented(arithmetic.div)
    __floordiv__ = _on_left(arithmetic.floor_divide)
    __rfloordiv__ = operator(arithmetic.floor_divide, swap=True)
    __ifloordiv__ = _on_left(TensorMethods.floor_divide_)
    __mod__ = _on_left(arithmetic.remainder)
    __rmod__ = operator(arithmetic.remainder, swap=True)
    __imod__ = _on_left(TensorMethods.remainder_)
    __pow__ = _on_left(arithmetic.pow)
    __rpow__ = operator(arithmetic.pow, swap=True)
    __ipow__ = _on_left(TensorMethods.pow_)
    __and__ = operator(comparison.bitwise_and)
    __rand__ = operator(comparison.bitwise_and, swap=True)
    __iand__ = operator(TensorMethods.bitwise_and_)
    __or__ = operator(comparison.bitwise_or)
    __ror__ = operator(comparison.bitwise_or, swap=True)
    __ior__ = operator(TensorMethods.bitwise_or_)
    __xor__ = operator(comparison.bitwise_xor)
    __rxor__ = operator(comparison.bitwise_xor, swap=True)
    __ixor__ = operator(TensorMethods.bitwise_xor_)
    __lshift__ = operator(comparison.bitwise_left_shift)
    __rlshift__ = operator(comparison.bitwise_left_shift, swap=True)
    __ilshift__ = operator(TensorMethods.bitwise_left_shift_)
    __rshift__ = operator(comparison.bitwise_right_shift)
    __rrshift__ = operator(comparison.bitwise_right_shift, swap=True)
    __irshift__ = operator(TensorMethods.bitwise_right_shift_)
    __eq__ = operator(comparison.eq)  # type: ignore[assignment]
    __ne__ = operator(comparison.ne)  # type: ignore[assignment]
    __lt__ = operator(comparison.lt)
    __le__ = operator(comparison.le)
    __gt__ = operator(comparison.gt)
    __ge__ = operator(comparison.ge)
    __matmul__ = _on_left(products.matmul)
    __neg__ = pointwise.neg
    __abs__ = pointwise.abs
    __invert__ = comparison.bitwise_not
    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem

    __hash__ = object.__hash__  # by identity, although == compares elements
    __repr__ = printing.tensor_repr
    __deepcopy__ = protocols.deepcopy
    __reduce_ex__ = protocols.reduce
    __array__ = protocols.as_array
    __array_wrap__ = protocols.from_array
    __array_priority__ = 1000  # makes `numpy_value * tensor` come to us

    def __pos__(self) -> Tensor:
        return self

    def _only_number(self) -> Any:
        if self._array.size != 1:
            raise ValueError("only one element tensors can be converted to Python scalars")
        return self._array.item()

    def __float__(self) -> builtins.float:
        return float(self._only_number())

    def __int__(self) -> builtins.int:
        return int(self._only_number())

    def __index__(self) -> builtins.int:
        if self._array.size != 1 or self._array.dtype.kind == "f":
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(self._array.item())

    def __bool__(self) -> builtins.bool:
        if self._array.size != 1:
            count = "more than one value" if self._array.size else "no values"
            raise RuntimeError(
                f"Boolean value of Tensor with {count} is ambiguous. Use any() or all()."
            )
        return bool(self._array)

    def __format__(self, spec: str) -> str:
        if self._array.ndim == 0 and type(self) is Tensor:
            return format(self._array.item(), spec)
        return object.__format__(self, spec)

    def __len__(self) -> builtins.int:
        if not self._array.ndim:
            raise TypeError("len() of a 0-d tensor")
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        if not self._array.ndim:
            raise TypeError("iteration over a 0-d tensor")
        return iter(unbind(self))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Any) -> builtins.bool:
        return bool(self.eq(element).any())


TensorBase._result_type = Tensor


def is_tensor(obj: Any) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


def typename(obj: Any) -> str:
    """The name of a tensor's type, such as "torch.FloatTensor", or of anything else's class."""
    return obj.type() if isinstance(obj, Tensor) else class_name(obj)
