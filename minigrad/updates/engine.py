"""What the optimizers need from a tensor library, besides the methods of its tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.updates import on_cpu

Tensor = Any  # minigrad's or torch's; the two have the same methods
Operand = Any  # a tensor's memory as a NumPy array if the kernels can use it; else the tensor


@dataclass(frozen=True)
class Engine:
    """Filled in once by `minigrad.optim`, and once by `minigrad.for_torch`."""

    tensor_type: Any
    from_numpy: Callable[[np.ndarray], Tensor]
    operand: Callable[[Tensor], Operand]
    #: A value for `state["step"]`: a 0-d float tensor on the CPU.
    new_step: Callable[[float], Tensor]
    enable_grad: Callable[[], Any]
    no_grad: Callable[[], Any]
    increment_version: Callable[[list[Tensor]], None]
    get_num_threads: Callable[[], int]
    # These two are for an engine with operands that are not NumPy arrays.
    empty_like: Any = None
    update_with_tensors: Any = None

    def as_tensor(self, operand: Operand) -> Tensor:
        return self.from_numpy(operand) if isinstance(operand, np.ndarray) else operand

    def as_array(self, values: Operand) -> np.ndarray:
        return values if isinstance(values, np.ndarray) else values.cpu().numpy()

    def beside(self, weight: Operand, values: Operand) -> Operand:
        """`values` as the same kind of operand as `weight`, and on its device."""
        if isinstance(weight, np.ndarray):
            return self.as_array(values)
        return self.as_tensor(values).to(weight.device)

    def allocate(self, weight: Operand, slot: int, dtype: Any) -> Operand:
        """Uninitialized memory for the `slot`-th piece of state, laid out like `weight`."""
        if isinstance(weight, np.ndarray):
            return on_cpu.empty_like(weight, dtype, slot)
        return self.empty_like(weight, dtype=dtype)
