"""What the optimizers need from a tensor library, besides the methods of its tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.updates import on_cpu

Tensor = Any  # minigrad's or torch's; the two have the same methods

_LARGE = 65_536  # elements from which it matters where an array starts


@dataclass(frozen=True)
class Engine:
    """Filled in once by `minigrad.optim`, and once by `minigrad.for_torch`."""

    tensor_type: Any
    bool_type: Any
    count_type: Any
    from_numpy: Callable[[np.ndarray], Tensor]
    empty_like: Callable[..., Tensor]
    #: A value for `state["step"]`: a 0-d float tensor on the CPU.
    new_step: Callable[[float], Tensor]
    #: The tensor's memory as a NumPy array if the kernels can use it; else the tensor, detached.
    operand: Callable[[Tensor], Any]
    enable_grad: Callable[[], Any]
    no_grad: Callable[[], Any]
    increment_version: Callable[[Tensor], None]
    get_num_threads: Callable[[], int]
    #: Takes the step where `operand` gives no array: `(rule, operands, taken, mask, limit)`.
    update_with_tensors: Callable[..., None] | None = None

    def allocate(self, param: Tensor, slot: int, dtype: Any = None) -> Tensor:
        """An uninitialized tensor like `param`, for its `slot`-th piece of state."""
        weight = self.operand(param)
        if not isinstance(weight, np.ndarray) or weight.size < _LARGE:
            return self.empty_like(param, dtype=dtype)
        numpy_type = {None: weight.dtype, self.bool_type: np.bool_, self.count_type: np.int32}
        return self.from_numpy(on_cpu.empty_like(weight, numpy_type[dtype], slot))
