"""`where` without a branch. NumPy's has one for each element, and a random mask makes that slow."""

from typing import Any

import numpy as np

from minigrad.accelerated.switch import fast_path_for
from minigrad.ops.selection import WHERE

FEWEST_ELEMENTS = 4096  # on fewer, one NumPy call is faster than three


@fast_path_for(WHERE.kernel)
def where(a: Any, b: Any, condition: Any) -> Any:
    if type(condition) is not np.ndarray or condition.size < FEWEST_ELEMENTS:
        return NotImplemented
    dtype = np.result_type(a, b)
    if dtype.kind != "f" or condition.dtype != bool:
        return NotImplemented
    a_bits, b_bits = (np.asarray(x, dtype).view(f"i{dtype.itemsize}") for x in (a, b))
    if not all(x.flags.c_contiguous for x in (a_bits, b_bits, condition)):
        return NotImplemented  # the result might lie in memory in another order than NumPy's
    # `b ^ (a ^ b)` is `a`, and `b ^ 0` is `b`.
    chosen = (a_bits ^ b_bits) * condition
    chosen ^= b_bits
    return chosen.view(dtype)
