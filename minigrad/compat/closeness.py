"""`torch.testing.assert_close`, with which lessons check a result."""

from collections.abc import Callable, Mapping
from typing import Any

from minigrad.base.dtypes import float32, float64
from minigrad.ops.comparison import isclose
from minigrad.tensors.creation import as_tensor
from minigrad.tensors.tensor import Tensor

_TOLERANCES = {float32: (1.3e-6, 1e-5), float64: (1e-7, 1e-7)}  # relative, absolute; torch's


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_dtype: bool = True,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    Both may be tensors, arrays or numbers, or lists or dicts of those. Shapes must be equal.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("Both 'rtol' and 'atol' must be given, or neither.")

    def fault(a: Any, b: Any) -> str:
        if isinstance(a, Mapping) and isinstance(b, Mapping):
            if a.keys() != b.keys():
                return f"The keys do not match: {list(a)} != {list(b)}."
            return fault([a[key] for key in b], list(b.values()))
        if isinstance(a, list | tuple) and isinstance(b, list | tuple):
            if len(a) != len(b):
                return f"The lengths do not match: {len(a)} != {len(b)}."
            return next(filter(None, map(fault, a, b)), "")
        a, b = _as_tensor(a), _as_tensor(b)
        if a.shape != b.shape:
            return f"The values for attribute 'shape' do not match: {a.shape} != {b.shape}."
        if check_dtype and a.dtype != b.dtype:
            return f"The values for attribute 'dtype' do not match: {a.dtype} != {b.dtype}."
        defaults = max(_TOLERANCES.get(t.dtype, (0.0, 0.0)) for t in (a, b))
        relative, absolute = defaults if rtol is None or atol is None else (rtol, atol)
        a, b = a.double(), b.double()
        apart = ~isclose(a, b, rtol=relative, atol=absolute, equal_nan=equal_nan)
        if not apart.any():
            return ""
        return (
            f"Tensor-likes are not close! {apart.sum().item()} of {a.numel()} elements differ, "
            f"by up to {(a - b)[apart].abs().max().item():g} (rtol={relative}, atol={absolute})."
        )

    if problem := fault(actual, expected):
        raise AssertionError(msg(problem) if callable(msg) else msg or problem)


def _as_tensor(value: Any) -> Tensor:
    return as_tensor(value, dtype=float64 if isinstance(value, float) else None).detach()
