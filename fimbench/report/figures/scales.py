"""Compute the limits and ticks of an axis. Matplotlib's log ticks would dominate drawing time."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from fimbench.report.figures.chart import Axis, Point
from fimbench.report.figures.fonts import measure_text_width

_MAX_TICKS = 6
_MAX_OVERHANG = 0.08  # Inches by which a tick label may extend past the axis.
_MAX_INTERVAL_FACTOR = 3  # A wider interval, as from few rounds, does not extend the axis.
# The first of these that puts at least three ticks on a logarithmic axis is used.
_MANTISSAS = [(1,), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)]


class Scale(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]


def build_scale(
    axis: Axis, values: Sequence[float], length: float | None, headroom: float = 0.0
) -> Scale:
    """`length` is in inches, or None if vertical. `headroom` is the share left empty at the top."""
    is_log, is_vertical = axis.scale == "log", length is None
    transform = math.log10 if is_log else float
    low, high = (transform(select([*values, *axis.ticks] or [1])) for select in (min, max))
    starts_at_zero = is_vertical and not is_log
    if is_log:
        min_span = 0.2
    elif low == high:
        min_span = abs(high) * 0.2 or 1.0
    else:
        min_span = 0.0
    padding = max(min_span - (high - low), 0) / 2
    low, high = 0 if starts_at_zero else low - padding, high + padding
    # The label of the outermost tick must stay inside the figure.
    overhang = max(map(measure_text_width, axis.ticks.values()), default=0) / 2 - _MAX_OVERHANG
    margin = max(0.06, min(1.3 * overhang / (length or math.inf), 0.5)) * (high - low)
    low, high = (
        0 if starts_at_zero else low - margin,
        min(high + margin, 305 if is_log else math.inf),
    )
    top = low + (high - low) / (1 - headroom)

    limits = (10**low, 10**high) if is_log else (low, high)
    ticks = axis.ticks or {tick: _format_tick(tick) for tick in _choose_ticks(axis, *limits)}
    if length:
        positions = {tick: (transform(tick) - low) / (top - low) * length for tick in ticks}
        ticks = _drop_overlapping_ticks(ticks, positions)
    return Scale(limits[0], 10 ** min(top, 307) if is_log else top, ticks)


def clip_interval(point: Point) -> tuple[float, float]:
    low, high = point.low or point.y, point.high or point.y
    return max(low, point.y / _MAX_INTERVAL_FACTOR), min(high, point.y * _MAX_INTERVAL_FACTOR)


def configure_axis(axes: Axes, dimension: str, axis: Axis, scale: Scale, label: str) -> None:
    limits = (scale.high, scale.low) if axis.is_reversed else (scale.low, scale.high)
    axes.set(**{f"{dimension}scale": axis.scale})
    axes.set(**{f"{dimension}lim": limits, f"{dimension}label": label})
    axis_artist = axes.xaxis if dimension == "x" else axes.yaxis
    axis_artist.set_minor_locator(NullLocator())
    axis_artist.set_ticks(list(scale.ticks), list(scale.ticks.values()))


def _choose_ticks(axis: Axis, low: float, high: float) -> list[float]:
    if axis.scale == "log":
        powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
        for mantissas in _MANTISSAS:
            ticks = [
                tick
                for power in powers
                for mantissa in mantissas
                if low <= (tick := mantissa * 10.0**power) <= high
            ]
            if len(ticks) >= 3:
                return ticks[:: math.ceil(len(ticks) / (_MAX_TICKS + 1))]
    locator = MaxNLocator(
        _MAX_TICKS - 1, steps=[1, 2, 5, 10], integer=axis.is_integer, min_n_ticks=1
    )
    return [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]


def _format_tick(tick: float) -> str:
    for magnitude, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if magnitude <= tick < 1e12:
            return f"{tick / magnitude:g}{suffix}"
    return f"{tick:z,.6g}".replace("e+", "e")


def _drop_overlapping_ticks(
    ticks: Mapping[float, str], positions: Mapping[float, float]
) -> dict[float, str]:
    """`positions` holds each tick's distance from the start of the axis, in inches."""
    visible_ticks, previous_end = {}, -math.inf
    for tick in sorted(ticks):
        half_width = measure_text_width(ticks[tick]) / 2 + 0.02
        if positions[tick] - half_width >= previous_end:
            visible_ticks[tick], previous_end = ticks[tick], positions[tick] + half_width
    return visible_ticks
