"""How a report names a metric and scales its values."""

from typing import NamedTuple

from fimbench.model.metric import Metric, Unit
from fimbench.report.formatting import MIB, MS, format_number


class DisplayUnit(NamedTuple):
    factor: float  # Converts a stored value.
    symbol: str


_DISPLAY_UNITS: dict[Unit, DisplayUnit] = {
    "seconds": DisplayUnit(MS, "ms"),
    "bytes": DisplayUnit(MIB, "MiB"),
    "count": DisplayUnit(1, ""),
}


def get_display_unit(metric: Metric) -> DisplayUnit:
    return _DISPLAY_UNITS[metric.unit]


def get_short_label(metric: Metric) -> str:
    """Return `memory` for peak memory, and otherwise the metric's label."""
    return metric.label.removeprefix("peak ")


def get_metric_slug(metric: Metric) -> str:
    """Return the file name of the metric's table and figure, such as `page-faults`."""
    return get_short_label(metric).lower().replace(" ", "-")


def format_metric_title(metric: Metric, label: str = "") -> str:
    """Return `Peak memory (MiB)` or `Page faults`. `label` replaces the metric's label."""
    label, symbol = label or metric.label, get_display_unit(metric).symbol
    return label[0].upper() + label[1:] + (f" ({symbol})" if symbol else "")


def format_metric_value(metric: Metric, value: float) -> str:
    """Format a stored `value` in the display unit, without the unit's symbol."""
    scaled = value * get_display_unit(metric).factor
    return f"{scaled:,.1f}" if metric.unit == "bytes" else format_number(scaled)
