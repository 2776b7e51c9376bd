"""Matrix products take different ways through NumPy, by their sizes."""

import itertools
import math

import pytest

import minigrad


@pytest.mark.parametrize("special", [math.nan, math.inf])
def test_zero_times_a_special_value_is_nan_at_every_size(special):
    for rows, inner, columns in itertools.product((1, 3, 200), repeat=3):
        for left, right in (0.0, special), (special, 0.0):
            product = minigrad.full((rows, inner), left) @ minigrad.full((inner, columns), right)
            assert product.isnan().all(), (rows, inner, columns)
