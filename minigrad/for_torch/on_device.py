"""One step as torch operations, for devices and dtypes that the kernels do not cover.

The rules are those of `updates/rules.py`, given tensors in place of numbers. No value is read back
from the device, so the host never waits for it.
"""

from typing import Any

import torch

from minigrad.updates.masks import Mask
from minigrad.updates.rules import Rule

# Elements updated at a time. This bounds the memory that intermediate results take.
CHUNK = {"cpu": 2**17}
DEFAULT_CHUNK = 2**23


def update(rule: Rule, operands: list[Any], taken: float, mask: Mask | None, limit: int) -> None:
    """Update the weight and state in `operands`, and count the step in `mask`."""
    weight = operands[0]
    if weight.numel() == 0:
        return
    if mask is None:
        for part in _slices(weight):
            _update_part(rule, operands, part, rule.factors(taken))
        return
    if mask.live_rows is not None:
        for rows in mask.live_rows.split(_rows_at_a_time(weight)):
            _update_part(rule, operands, rows, _factors(rule, mask.counts[rows], weight))
    else:
        for part in _slices(weight):
            factors = _factors(rule, mask.counts[part], weight)
            _update_part(rule, operands, part, factors, mask.frozen[part])
    mask.counts += ~mask.frozen & (mask.counts < limit)


def _update_part(
    rule: Rule, operands: list[Any], part: Any, factors: Any, frozen: Any = None
) -> None:
    """Update `[part]` of each operand. Half precision is computed in float32 and rounded once."""
    dtype = _working_dtype(operands[0])
    old = [None if tensor is None else tensor[part] for tensor in operands]
    weight, grad, a, b, c = (None if tensor is None else tensor.to(dtype) for tensor in old)
    weight, state = rule.update(weight, grad, (a, b, c), factors)
    for tensor, before, after in zip(operands, old, (weight, None, *state)):
        if tensor is not None and after is not None:
            after = after.to(tensor.dtype)
            tensor[part] = after if frozen is None else torch.where(frozen, before, after)


def _factors(rule: Rule, counts: torch.Tensor, weight: torch.Tensor) -> Any:
    # Apple's GPUs have no float64.
    exact = counts.float() if counts.device.type == "mps" else counts.double()
    dtype = _working_dtype(weight)
    return [x.to(dtype) if torch.is_tensor(x) else x for x in rule.factors(exact)]


def _working_dtype(weight: torch.Tensor) -> torch.dtype:
    return torch.promote_types(weight.dtype, torch.float32)


def _slices(weight: torch.Tensor) -> list[Any]:
    if weight.dim() == 0:
        return [...]
    rows = _rows_at_a_time(weight)
    return [slice(start, start + rows) for start in range(0, len(weight), rows)]


def _rows_at_a_time(weight: torch.Tensor) -> int:
    chunk = CHUNK.get(weight.device.type, DEFAULT_CHUNK)
    return max(1, chunk * len(weight) // weight.numel())
