"""What older course code writes: `Tensor(3, 4)`, `LongTensor([1, 2])`, `.type()`, `.new()`."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from minigrad.autograd.tensor_base import TensorBase
from minigrad.base import dtypes
from minigrad.base.device import check_device, strided
from minigrad.base.errors import unsupported
from minigrad.base.size import Size
from minigrad.ops import conversion
from minigrad.ops.annotations import Tensor
from minigrad.tensors.creation import as_tensor, empty


class TensorType(type):
    """The class of `FloatTensor`, `LongTensor` and so on. They make and match tensors by dtype."""

    dtype: dtypes.dtype
    layout = strided
    is_cuda = False
    is_sparse = False

    def __call__(cls, *args: Any, **keywords: Any) -> Tensor:
        return construct(cls.dtype, *args, **keywords)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TensorBase) and instance._array.dtype == cls.dtype.numpy

    def __repr__(cls) -> str:
        return f"<class 'torch.{cls.__name__}'>"


def _tensor_type(name: str, dtype: dtypes.dtype) -> TensorType:
    doc = f"A {dtype.name} tensor from data, `{name}([1, 2])`, or of a size, `{name}(2, 3)`."
    return TensorType(name, (), {"dtype": dtype, "__doc__": doc, "__module__": __name__})


FloatTensor = _tensor_type("FloatTensor", dtypes.float32)
DoubleTensor = _tensor_type("DoubleTensor", dtypes.float64)
LongTensor = _tensor_type("LongTensor", dtypes.int64)
IntTensor = _tensor_type("IntTensor", dtypes.int32)
ShortTensor = _tensor_type("ShortTensor", dtypes.int16)
CharTensor = _tensor_type("CharTensor", dtypes.int8)
ByteTensor = _tensor_type("ByteTensor", dtypes.uint8)
BoolTensor = _tensor_type("BoolTensor", dtypes.bool_)

TYPE_NAMES = {
    kind.dtype: f"torch.{kind.__name__}"
    for kind in list(globals().values())
    if type(kind) is TensorType
}


def construct(
    dtype: dtypes.dtype | None,
    *args: Any,
    size: Sequence[int] | None = None,
    data: Any = None,
    device: Any = None,
    **others: Any,
) -> Tensor:
    """The old constructors: integers or a `Size` give a shape, and anything else gives the data.

    `dtype` is None for plain `Tensor(...)`, which takes the default dtype or that of a tensor.
    """
    if others:
        raise TypeError(
            "new() received an invalid combination of arguments: constructors such as Tensor(...) "
            f"take no {', '.join(others)}. Call tensor(), with a lower-case t."
        )
    check_device(device)
    if data is not None:
        args = (*args, data)
    if len(args) == 1 and isinstance(args[0], TensorBase):
        source = cast("Tensor", args[0])
        if dtype not in (None, source.dtype):
            raise TypeError(
                f"expected a tensor of {dtype} (got {source.dtype}). Convert it with .to({dtype})."
            )
        return source[...]
    dtype = dtype or dtypes.get_default_dtype()
    if len(args) != 1 or isinstance(args[0], Size) or _is_length(args[0]):
        return empty(*args, size=size if args or size is not None else (0,), dtype=dtype)
    if np.isscalar(args[0]) or args[0] is None:
        raise TypeError(
            f"data must be a sequence (got {type(args[0]).__name__}). "
            "For a single number, call tensor(), with a lower-case t."
        )
    return as_tensor(args[0], dtype)


def _is_length(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def new(self: Tensor, *args: Any, **keywords: Any) -> Tensor:
    """A tensor of this one's dtype, from data, `x.new([1, 2])`, or of a size, `x.new(2, 3)`."""
    return construct(self.dtype, *args, **keywords)


def type_(
    self: Tensor, dtype: Any = None, non_blocking: bool = False, *, memory_format: Any = None
) -> Any:
    """The name of this tensor's type, such as "torch.FloatTensor". Given a type, casts to it."""
    if dtype is None:
        return TYPE_NAMES[self.dtype]
    return conversion.to(self, _to_dtype(dtype), memory_format=memory_format)


def set_default_tensor_type(t: Any) -> None:
    """The old spelling of `set_default_dtype`: `set_default_tensor_type(DoubleTensor)`."""
    dtypes.set_default_dtype(_to_dtype(t))


def _to_dtype(kind: Any) -> Any:
    """The dtype in `LongTensor`, "torch.LongTensor", `Tensor` or `int64`."""
    if isinstance(kind, TensorType):
        return kind.dtype
    if kind == "torch.Tensor" or (isinstance(kind, type) and issubclass(kind, TensorBase)):
        return dtypes.get_default_dtype()
    if not isinstance(kind, str):
        return kind
    for dtype, name in TYPE_NAMES.items():
        if name == kind:
            return dtype
    if any(word in kind for word in ("cuda", "sparse", "Half", "BFloat16", "Complex")):
        raise unsupported(kind)
    raise ValueError(f"invalid type: '{kind}'. A type is named like 'torch.FloatTensor'.")
