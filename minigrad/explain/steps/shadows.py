"""See a mask that has nothing to remove, as on embedding rows that no batch uses.

Writing zero over zero leaves no trace in the gradient. So the gradient gets a shadow, full of ones,
and each masking operation that the script applies to it is repeated on the shadow.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from minigrad.explain.steps.engines import Tensor, compiling_check, numbers
from minigrad.explain.steps.patches import Patches

_IN_PLACE = "__setitem__", "__imul__", "mul_", "zero_", "fill_", "masked_fill_", "index_fill_"
_OUT_OF_PLACE = "__mul__", "__rmul__", "mul", "masked_fill", "index_fill", "clone"
_FUNCTIONS = "mul", "where", "cat", "zeros", "zeros_like"
_COMPARISONS = "__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__", "lt", "gt", "eq", "ne"
_EVERY = 16


def is_due(count: int) -> bool:
    """Shadows slow every tensor down and masks last, so look the first time, then now and then."""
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

    def __init__(self, engine: ModuleType, guard: Callable[..., Any]) -> None:
        self._engine, self._guard = engine, guard
        self._patches: Patches | None = None
        self._shadows: list[_Shadow] = []
        self._blank: Tensor | None = None  # the last result of `zeros`
        self._is_repeating = False
        self._is_compiling = compiling_check(engine)

    @property
    def owners(self) -> list[Any]:
        return list(dict.fromkeys(shadow.owner for shadow in self._shadows))

    def follow(self, owner: Hashable, grad: Tensor) -> None:
        """Begin afresh with this owner's gradient."""
        self._shadows = [shadow for shadow in self._shadows if shadow.owner is not owner]
        if not (self._is_plain(grad) and grad.is_contiguous()):
            return
        self._shadows.append(_Shadow(owner, grad))
        if self._patches is None:
            self._patches = Patches()
            for name in _IN_PLACE + _OUT_OF_PLACE + _COMPARISONS:
                self._patches.around(self._engine.Tensor, name, partial(self._operate, name))
            for name in _FUNCTIONS:
                self._patches.around(self._engine, name, partial(self._operate, name))

    def masked(self, grad: Tensor | None) -> np.ndarray | None:
        """Where `grad` would now be zero whatever backward had put there, if anywhere."""
        shadow = self._shadow_of(grad)
        values = shadow.under(grad) if shadow and "values" in vars(shadow) else None
        # All zeros is `zero_grad` at work, or else a mask that is plain to see without us.
        if values is None or values.all() or not values.any():
            return None
        masked = values == 0
        is_out_of_step = numbers(grad)[masked].any()  # after an operation that we do not repeat
        return None if is_out_of_step else masked

    def stop(self) -> None:
        patches, self._patches, self._shadows, self._blank = self._patches, None, [], None
        if patches is not None:
            patches.close()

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

    def _operate(self, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._is_compiling() or self._is_repeating:  # an operation is repeated only as a whole
            return original(*args, **kwargs)
        self._is_repeating = True
        try:
            result = original(*args, **kwargs)
            if name == "zeros":
                self._blank = result
            elif name in _COMPARISONS:
                self._guard(self._give_up_on, args[0])
            elif args and "out" not in kwargs:
                self._guard(self._repeat, name, original, args, kwargs, result)
        finally:
            self._is_repeating = False
        return result

    def _give_up_on(self, compared: Tensor) -> None:
        """A mask such as `grad.abs() < 1e-20` picks out the zeros. It does not put them there."""
        if self._is_plain(compared) and compared.is_floating_point():
            rows = compared.shape[:1]
            self._shadows = [s for s in self._shadows if s.tensor.shape[:1] != rows]

    def _repeat(self, name: str, original: Any, args: Any, kwargs: Any, result: Any) -> None:
        operands = args[:1] if name in _IN_PLACE else args[0] if name == "cat" else args
        source = next(filter(None, map(self._shadow_of, operands)), None)
        if source is None:
            return
        stand_in = partial(self._stand_in, name)
        options = {key: stand_in(value) for key, value in kwargs.items() if key != "dtype"}
        repeated = original(*map(stand_in, args), **options)
        if name not in _IN_PLACE and self._is_plain(result) and result.is_contiguous():
            shadow = _Shadow(source.owner, result)
            shadow.values[:] = numbers(repeated).ravel()
            self._shadows.append(shadow)

    def _stand_in(self, name: str, value: Any) -> Any:
        """A gradient's shadow; an index or a mask as it is; ones for any other numbers."""
        if name == "cat" and isinstance(value, list | tuple):
            return [self._stand_in(name, part) for part in value]
        if not isinstance(value, self._engine.Tensor) or not value.is_floating_point():
            return value
        shadow = self._shadow_of(value)
        values = shadow.under(value) if shadow else None
        if values is None:
            values = numbers(value)
            # What is assigned or joined may have been computed from the gradient, zeros and all.
            is_data = name in ("__setitem__", "cat") and value.ndim and value is not self._blank
            is_mask = not is_data and ((values == 0) | (values == 1)).all()
            values = np.array(values if is_mask else np.ones_like(values), np.float32)
        return self._engine.from_numpy(values)
