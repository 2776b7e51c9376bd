"""`Variable`, which tensors absorbed in PyTorch 0.4 and which older course code still writes."""

from typing import Any

from minigrad.autograd.tensor_base import TensorBase
from minigrad.base.errors import warn


class _EveryTensorIsOne(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TensorBase)


class Variable(metaclass=_EveryTensorIsOne):
    """`Variable(data, requires_grad)` is `data.detach().requires_grad_(requires_grad)`."""

    def __new__(cls, data: Any, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, TensorBase):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        if volatile:
            warn("volatile was removed and now has no effect. Use `with torch.no_grad():`.")
        return data.detach().requires_grad_(requires_grad)
