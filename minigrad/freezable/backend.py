"""What freezing needs from a tensor library, minigrad or torch, besides its tensors' methods."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from minigrad.freezing import masks

if TYPE_CHECKING:
    from minigrad.freezable.base import BaseFreezer
    from minigrad.freezable.checkpoints import StateDict

    # This package is checked against minigrad's classes, and torch's have the same methods. They
    # do not reach the user's code: the public methods are generic in the type of tensor.
    from minigrad.optim.optimizer import Optimizer as Optimizer
    from minigrad.tensors.tensor import Tensor as Tensor


Group = dict[str, Any]  # one of `param_groups`
Step = Callable[..., object]  # an optimizer's `step`, or a hook on it
F = TypeVar("F", bound=Step)


@dataclass(frozen=True, eq=False)
class Backend:
    """Filled in once by `minigrad.optim`, and once by `minigrad.for_torch`."""

    tensor_type: type[Tensor]
    optimizer_type: type[Optimizer]
    from_numpy: Callable[[np.ndarray], Tensor]
    # On a GPU or in half precision there is no array. Then this gives the tensor, for checking.
    array_of: Callable[[Tensor], np.ndarray]
    new_step: Callable[[float], Tensor]  # a value for state["step"]: 0-d, float, on the CPU
    enable_grad: Callable[[], AbstractContextManager[object]]
    no_grad: Callable[[], AbstractContextManager[object]]
    increment_version: Callable[[list[Tensor]], None]
    in_trial: Callable[[], AbstractContextManager[object]]  # keeps the random seed as it was
    with_hooks: Callable[[Step], Step]  # `step`, between the pre- and post-hooks
    global_step_hooks: tuple[dict[int, Step], ...]
    element_wise_classes: frozenset[type] = frozenset()  # known to be, without a trial

    def new_state(self, param: Tensor, start: float, dtype: Any = None) -> Tensor:
        """A piece of state, laid out in memory like `param`, and by default of its dtype."""
        weight = param.numpy(force=True)
        return self.from_numpy(masks.filled_like(weight, start, (dtype or param.dtype).numpy))

    # Only torch has devices, a compiler and distributed checkpoints.

    def to_device(self, array: np.ndarray, param: Tensor) -> Tensor:
        """`array` as a tensor on the device of `param`."""
        return self.from_numpy(array)

    def address(self, tensor: Tensor) -> tuple[int, int]:
        """Which memory its first element is in, and at which byte of that memory."""
        return 0, tensor.data_ptr()

    def pointers(self, params: list[Tensor]) -> list[int]:
        """A number for each that is quick to get, and changes when it moves to other memory."""
        return [param.data_ptr() for param in params]

    def is_plain(self, tensor: Tensor) -> bool:
        """Whether it holds its elements one by one. Tensors of bytes are taken to be quantized."""
        return not str(tensor.dtype).endswith("int8")

    def eagerly(self, step: F) -> F:
        """`step`, hidden from a compiler."""
        return step

    def on_save(self, freezer: BaseFreezer, state_dict: StateDict) -> StateDict:
        """A finished state dict, as its caller needs it."""
        return state_dict

    def on_load(self, freezer: BaseFreezer, state_dict: StateDict) -> StateDict:
        """A state dict that is about to be loaded, with its masks under "freezing"."""
        return state_dict
