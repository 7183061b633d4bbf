import math
import random

import numpy as np
import pytest

from fimbench.adapters.custom.thresholds import format_fraction

ROUNDINGS = {"ceil": math.ceil, "floor": int, "nearest": lambda value: int(value + 0.5)}


def list_thresholds():
    """Every count of small data sets, and counts up to 4 million of large ones."""
    rng = random.Random(0)
    small = [(count, rows) for rows in (1, 2, 3, 7, 25, 100) for count in range(1, rows + 1)]
    row_counts = [rng.randint(10**3, 10**size) for size in (4, 6, 7, 8) for _ in range(100)]
    return small + [(rng.randint(1, min(rows, 4_000_000)), rows) for rows in row_counts]


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_fraction_rounds_to_min_count_in_single_and_double_precision(rounding, scale):
    for min_count, row_count in list_thresholds():
        text = format_fraction(min_count, row_count, rounding, scale)
        assert 0 < float(text) <= scale
        assert "e" not in text
        products = [
            float(text) / scale * row_count,
            float(np.float32(text)) / scale * row_count,
            np.float32(text) / np.float32(scale) * np.float32(row_count),
        ]
        assert {ROUNDINGS[rounding](float(product)) for product in products} == {min_count}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_count_beyond_single_precision_is_exact_in_double_precision(rounding):
    text = format_fraction(1_500_000_001, 2_000_000_000, rounding, 1)
    assert ROUNDINGS[rounding](float(text) * 2_000_000_000) == 1_500_000_001
