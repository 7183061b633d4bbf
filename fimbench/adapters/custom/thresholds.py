"""Express a min_count as the fraction of the rows that a program rounds to exactly that count."""

import math
from itertools import product
from typing import Any

import numpy as np

from fimbench.model.program_formats import SupportRounding

_FLOAT_TYPES: tuple[Any, ...] = np.float32, np.float64
# By rounding: its function, and the middle of the products that it rounds to 0.
_ROUNDINGS = {
    "ceil": (math.ceil, -0.5),
    "floor": (math.floor, 0.5),
    "nearest": (lambda value: math.floor(value + 0.5), 0.0),
}


def format_fraction(min_count: int, row_count: int, rounding: SupportRounding, scale: int) -> str:
    """Return a decimal in (0, `scale`], where `scale` is 1 or 100. It has no exponent.

    A program may parse it, and multiply it, in single or in double precision. The middle of the
    valid range is safe up to counts of about 2 million, and a neighbouring float32 up to about
    4 million. Above that, only double precision is certain to give `min_count`.
    """
    round_count, offset = _ROUNDINGS[rounding]
    row_count = max(row_count, 1)
    middle = scale * min((min_count + offset) / row_count, 1)

    def is_exact(value: float) -> bool:
        for parsed_type, product_type in product(_FLOAT_TYPES, repeat=2):
            share, rows = product_type(parsed_type(value)), product_type(row_count)
            counts = share / scale * rows, share * rows / scale
            if any(round_count(float(count)) != min_count for count in counts):
                return False
        return True

    nearest = np.float32(middle)
    neighbours = (float(nearest + step * np.spacing(nearest)) for step in (0, -1, 1))
    value = next(
        (each for each in (middle, *neighbours) if each <= scale and is_exact(each)), middle
    )
    return np.format_float_positional(value, trim="0")
