"""See a mask that has nothing to remove, as on embedding rows that no batch uses.

Writing zero over zero leaves no trace in the gradient. So the gradient gets a shadow, full of ones,
and each masking operation that the script applies to it is repeated on the shadow.
"""

from collections.abc import Hashable
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from minigrad.explain.engines import Tensor, numbers
from minigrad.explain.events import Op

_MASKING = (
    "setitem", "zero", "fill", "masked_fill", "index_fill", "mul", "imul", "rmul", "clone", "where",
    "cat",
)  # fmt: skip
_COMPARISONS = "lt", "le", "gt", "ge", "eq", "ne"
_EVERY = 16
_MOST = 4096


def is_due(count: int) -> bool:
    """Shadows take time and masks last, so look the first time, then now and then."""
    return count < 2 or count % _EVERY == 0


class _Shadow:
    """One number for each element in the memory of a contiguous tensor."""

    def __init__(self, owner: Hashable, tensor: Tensor) -> None:
        self.owner = owner
        self.tensor = tensor  # held, so that its memory goes to nothing else
        self.start, self.itemsize = tensor.data_ptr(), tensor.element_size()
        self.end = self.start + tensor.numel() * self.itemsize

    @cached_property
    def values(self) -> np.ndarray:
        return np.ones(self.tensor.numel(), np.float32)

    def under(self, view: Tensor) -> np.ndarray | None:
        """The part that stands for a view of the tensor, or None if `view` is not one."""
        first, strides = (view.data_ptr() - self.start) // self.itemsize, view.stride()
        last = first + sum((size - 1) * stride for size, stride in zip(view.shape, strides))
        if view.dtype != self.tensor.dtype or last >= self.values.size:
            return None
        in_bytes = [stride * self.values.itemsize for stride in strides]
        return as_strided(self.values[first:], tuple(view.shape), in_bytes)


class Shadows:
    """Follows some gradients, each under the name of an owner, from `follow` until `stop`."""

    def __init__(self, engine: ModuleType) -> None:
        self._engine = engine
        self._shadows: list[_Shadow] = []

    def follow(self, owner: Hashable, grad: Tensor) -> None:
        """Begin afresh with this owner's gradient."""
        self._shadows = [shadow for shadow in self._shadows if shadow.owner is not owner]
        if self._is_plain(grad) and grad.is_contiguous():
            self._shadows.append(_Shadow(owner, grad))

    def masked(self, grad: Tensor | None) -> np.ndarray | None:
        """Where `grad` would now be zero whatever backward had put there, if anywhere."""
        if grad is None or not self._shadows:
            return None
        shadow = self._shadow_of(grad)
        values = shadow.under(grad) if shadow and "values" in vars(shadow) else None
        # All zeros is `zero_grad` at work, or else a mask that is plain to see without us.
        if values is None or values.all() or not values.any():
            return None
        masked = values == 0
        is_out_of_step = numbers(grad)[masked].any()  # after an operation that we do not repeat
        return None if is_out_of_step else masked

    def stop(self) -> None:
        self._shadows = []

    def _is_plain(self, value: Any) -> bool:
        """Whether this is a dense tensor in the host's memory, outside any graph."""
        if type(value) is not self._engine.Tensor or value.requires_grad:
            return False
        return value.device.type == "cpu" and not value.is_sparse and value.numel() > 0

    def _shadow_of(self, value: Any) -> _Shadow | None:
        if not self._is_plain(value):
            return None
        try:
            address = value.data_ptr()
        except RuntimeError:  # it has no memory of its own, as under torch.vmap
            return None
        return next((s for s in self._shadows if s.start <= address < s.end), None)

    def repeat(self, op: Op) -> None:
        """Do to the shadows what this operation did to the gradients."""
        if not self._shadows or len(self._shadows) > _MOST:
            return
        name = op.name.strip("_")
        if name in _COMPARISONS:
            # A mask such as `grad.abs() < 1e-20` picks out the zeros. It does not put them there.
            if source := self._shadow_of(op.inputs[0]):
                self._shadows = [s for s in self._shadows if s.owner is not source.owner]
            return
        source = next(filter(None, map(self._shadow_of, op.written or op.inputs)), None)
        if source is None or name.endswith("_like"):
            return
        repeated = None
        if name in _MASKING and "out" not in op.kwargs:
            options = {k: self._for_shadow(v) for k, v in op.kwargs.items() if k != "dtype"}
            repeated = op.function(*map(self._for_shadow, op.args), **options)
        for result in op.outputs:
            if self._is_plain(result) and result.is_contiguous() and not self._shadow_of(result):
                if result.is_floating_point():
                    self._shadows.append(shadow := _Shadow(source.owner, result))
                if result.is_floating_point() and repeated is not None:
                    shadow.values[:] = numbers(repeated).ravel()

    def _for_shadow(self, value: Any) -> Any:
        """A gradient's shadow; an index or a bool mask as it is; for other numbers, their zeros."""
        if isinstance(value, list | tuple) and any(map(self._shadow_of, value)):
            return [self._for_shadow(part) for part in value]
        if not isinstance(value, self._engine.Tensor) or not value.is_floating_point():
            return value
        shadow = self._shadow_of(value)
        values = shadow.under(value) if shadow else None
        if values is None:
            values = np.array(numbers(value) != 0, np.float32)
        return self._engine.from_numpy(values)
