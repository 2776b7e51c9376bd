"""A quick way through `step` for the usual parameter: contiguous, on the CPU, with its state made.

It does what stepping.py does in the same case, in half the time on a small parameter. It raises
nothing: whatever is unusual or wrong is left to stepping.py.
"""

from typing import Any

import numpy as np

from minigrad.updates import kernels, on_cpu
from minigrad.updates.engine import Engine, Tensor
from minigrad.updates.rules import SGD, Rule, Slots

Prepared = tuple[Rule, list[Any], Any]  # the rule, the flat operands, and the memory of "step"


def prepare(
    engine: Engine, rule: Rule, slots: Slots, param: Tensor, grad: Tensor, state: dict[str, Any]
) -> Prepared | None:
    """All that `run` needs, or None if this is not the usual case."""
    operand, tensor_type, ndarray = engine.operand, engine.tensor_type, np.ndarray
    weight = operand(param)
    if type(weight) is not ndarray or not weight.flags.carray:
        return None
    shape, dtype = weight.shape, weight.dtype
    flat: list[Any] = [weight.ravel()]
    for key in ("grad", *slots):
        if key is None:
            flat.append(None)
            continue
        tensor = grad if key == "grad" else state.get(key)
        if not isinstance(tensor, tensor_type) or type(array := operand(tensor)) is not ndarray:
            return None
        if array.shape != shape or array.dtype != dtype or not array.flags.carray:
            return None
        flat.append(array.ravel())
    step = None
    if type(rule) is not SGD:
        step = state.get("step")
        if not isinstance(step, tensor_type) or type(step := operand(step)) is not ndarray:
            return None
    return (rule, flat, step) if dtype.kind == "f" else None


def run(engine: Engine, steps: list[Prepared]) -> None:
    for rule, flat, step in steps:
        size, taken = flat[0].size, 1 if step is None else step.item()
        kernel = on_cpu.kernel_for(kernels.step_all, rule, flat[0].dtype)
        on_cpu.run(kernel, size, size, engine.get_num_threads, (*flat, rule, rule.factors(taken)))
        if step is not None:
            step[()] = taken + 1
