"""Exact arithmetic on shares of the rows, such as a support or a confidence.

A decimal in text, a `Decimal` and a `Fraction` are exact. A float is not: `5 / 6` is slightly above
five sixths. So a float that is within rounding error of k/N means k of N rows.
"""

from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache

_MAX_DECIMAL_EXPONENT = 400  # Beyond this, building the exact fraction is slow.


class _Float64Fraction(Fraction):
    """The decimal that a float prints as. `lower_factor` allows for a few operations."""

    lower_factor = 1 - Fraction(1, 10**15)


class _Float32Fraction(_Float64Fraction):
    lower_factor = 1 - Fraction(1, 2**23)


def is_binary_float(value: object) -> bool:
    """False for a YAML number whose text, such as 0.50000000000000000001, no float prints as."""
    return isinstance(value, float) and str(value) == repr(float(value))


def parse_fraction(value: object) -> Fraction | None:
    """Parse a number or a percentage. Return None if `value` is neither."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%"))
    except InvalidOperation:
        return None
    if not number.is_finite() or abs(number.adjusted()) > _MAX_DECIMAL_EXPONENT:
        return None
    if is_binary_float(value):
        return _Float64Fraction(number)
    if getattr(value, "dtype", None) == "float32":
        return _Float32Fraction(number)
    return Fraction(number) / (100 if text.endswith("%") else 1)


def get_lower_bound(threshold: Fraction) -> Fraction:
    """Return the smallest ratio that reaches `threshold`, allowing for a float's rounding error."""
    if isinstance(threshold, _Float64Fraction):
        return threshold * threshold.lower_factor
    return threshold


@lru_cache(typed=True)  # This arithmetic takes a tenth of a small mining call.
def scale_share(share: Fraction | float, row_count: int) -> Fraction:
    """Return `share * row_count`, which is an integer if `share` is a float for k/row_count."""
    fraction = share if isinstance(share, Fraction) else _Float64Fraction(str(share))
    product = fraction * row_count
    max_error = product - get_lower_bound(fraction) * row_count
    return Fraction(round(product)) if abs(product - round(product)) <= max_error else product
