"""The functions a rule needs besides operators, for numbers, NumPy arrays and torch tensors.

Inside a kernel they stand for the scalar versions in compiling.py.
"""

from typing import Any

import numpy as np

Values = Any  # one number, or an array or tensor of them


def sqrt(x: Values) -> Values:
    return x.sqrt() if hasattr(x, "sqrt") else np.sqrt(x)


def maximum(a: Values, b: Values) -> Values:
    """The larger of the two, or NaN if either is."""
    return a.maximum(b) if hasattr(a, "maximum") else np.maximum(a, b)


def where(condition: Values, a: Values, b: Values) -> Values:
    if np.isscalar(condition):
        return a if condition else b
    return a.where(condition, b) if hasattr(a, "where") else np.where(condition, a, b)
