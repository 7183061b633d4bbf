"""Numbers and names as the report writes them."""

import math
import sys
from collections.abc import Callable, Iterable

from fimbench.model.text import format_count as format_count
from fimbench.model.text import format_list as format_list
from fimbench.stats.estimates import Estimate

MS = 1000.0
MIB = 1 / 2**20


def escape_control_characters(text: str) -> str:
    """Replace non-printable characters, which some output formats reject, by escape sequences."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def format_number(value: float) -> str:
    """Format an `int` exactly, and a `float` with at least three significant digits."""
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{max(decimals, 0)}f}"


def format_ratio(ratio: float) -> str:
    """Format with two significant digits, or three near 1, where two would hide the direction."""
    decimals = 2 if 0.995 < ratio < 1.1 else 1 - math.floor(math.log10(float(f"{ratio:.2g}")))
    return f"{ratio:,.{max(decimals, 0)}f}"


def format_full_list(words: Iterable[str], conjunction: str = "and") -> str:
    """Like `format_list`, but never abridged."""
    return format_list(words, sys.maxsize, conjunction)


def format_percent(share: float) -> str:
    return f"{share * 100:.10g}%"


def format_whole_percent(share: float) -> str:
    return f"{share:.0%}"


def format_p_value(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_duration(seconds: float) -> str:
    return f"{format_number(seconds)} s" if seconds >= 1 else f"{format_number(seconds * MS)} ms"


def format_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{format_number(estimate.low)}–{format_number(estimate.high)}"


def format_range(
    values: Iterable[float], format_end: Callable[[float], str] = format_number
) -> str:
    """Return `MIN to MAX`, or one number if both ends look the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([format_end(ordered[0]), format_end(ordered[-1])]))


def format_duration_range(seconds: Iterable[float]) -> str:
    return format_range(seconds, format_duration)


def format_fraction(count: int, total: int, noun: str) -> str:
    """Return text such as `2 of 3 cases`."""
    return f"{count:,} of {format_count(total, noun)}"


def truncate_middle(text: str, max_length: int) -> str:
    """Keep both ends, because the settings of one algorithm differ at the end of its name."""
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2 - 2]}...{text[1 - max_length // 2 :]}"
