"""Parse durations and sizes with units, such as 60s and 4GiB."""

import re
from decimal import Decimal
from typing import Any

from fimbench.errors import InputError

_QUANTITY = re.compile(r"(\d{1,18}\.?\d*|\.\d+)\s*([a-z]*)")
_SECONDS_PER_UNIT = {"": 1, "ms": Decimal("0.001"), "s": 1, "m": 60, "min": 60, "h": 3600}
_BYTES_PER_UNIT = {"": 1, "b": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}


def parse_quantity(value: object, units: dict[str, Any], expected: str) -> Decimal:
    match = _QUANTITY.fullmatch(str(value).strip().lower())
    if not match or match[2] not in units or not Decimal(match[1]):
        raise InputError(f"Expected {expected}, not {value}.")
    return Decimal(Decimal(match[1]) * units[match[2]])


def parse_duration(value: object) -> float:
    return float(
        parse_quantity(value, _SECONDS_PER_UNIT, "a positive amount such as 500ms, 60s, 5min or 1h")
    )


def parse_byte_size(value: object, description: str = "a positive amount") -> int:
    return int(parse_quantity(value, _BYTES_PER_UNIT, f"{description} such as 512MiB or 4GiB"))
