"""The checks that come before any write. They are all there is: kernels do not check bounds."""

from typing import Any

import numpy as np

from minigrad.updates.engine import Engine, Operand, Tensor
from minigrad.updates.rules import Slots


def checked_operands(
    engine: Engine, param: Tensor, grad: Tensor, state: dict[str, Any], slots: Slots
) -> list[Operand]:
    """The weight, the gradient and three pieces of state, or None where there is none yet."""
    weight = engine.operand(param)
    _check_writable(weight, "parameter")
    operands = [weight, matching(engine, weight, grad, "gradient"), None, None, None]
    for slot, key in enumerate(slots, 2):
        if key and (tensor := state.get(key)) is not None:
            operands[slot] = matching(engine, weight, tensor, key)
            _check_writable(operands[slot], key)
    return operands


def matching(engine: Engine, weight: Operand, tensor: Tensor, name: str) -> Operand:
    """The operand of a gradient or a piece of state, which must fit `weight` exactly."""
    if isinstance(tensor, engine.tensor_type):
        other = engine.operand(tensor)
        if (
            type(other) is type(weight)
            and other.shape == weight.shape
            and other.dtype == weight.dtype
            and (type(other) is np.ndarray or other.device == weight.device)
        ):
            return other
        found = _describe(other)
    else:
        found = f"a {type(tensor).__name__}"
    raise RuntimeError(
        f"The {name} does not match its parameter in shape, dtype or device: the parameter is "
        f"{_describe(weight)}, but its {name} is {found}. If you resized, cast or moved the "
        "parameter, make a new optimizer and call zero_grad(). Nothing has been updated."
    )


def _check_writable(operand: Operand, name: str) -> None:
    """Refuse a weight or a piece of state that cannot be updated in place."""
    if type(operand) is not np.ndarray:
        is_float, writable, strides = operand.is_floating_point(), True, operand.stride()
    elif operand.flags.carray and operand.dtype.kind == "f":
        return
    else:
        is_float, writable = operand.dtype.kind == "f", operand.flags.writeable
        strides = operand.strides
    if not is_float:
        raise RuntimeError(f"Only real floating point can be optimized, not {_describe(operand)}.")
    repeats = 0 in strides and any(n > 1 and not s for n, s in zip(operand.shape, strides))
    if (repeats or not writable) and 0 not in operand.shape:
        raise RuntimeError(
            f"The {name} cannot be updated in place: it is read-only, or more than one element "
            "of it refers to a single memory location, as after expand(). clone() it first."
        )


def _describe(operand: Operand) -> str:
    dtype = str(operand.dtype).removeprefix("torch.")
    return f"{dtype} of shape {list(operand.shape)} on {operand.device}"
