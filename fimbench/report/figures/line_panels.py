"""Draw a panel of curves, with a band for the runs that hit a limit."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from fimbench.report.figures.chart import Panel, Point, Series
from fimbench.report.figures.fonts import measure_text_width, truncate_to_width
from fimbench.report.figures.legends import get_line_options
from fimbench.report.figures.scales import Scale, build_scale, clip_interval, configure_axis
from fimbench.report.figures.series_styles import SeriesStyle

_BAND_HEIGHT = 0.11  # The share of a panel's height for each kind of limit.
_MAX_MARKERS = 12
_Y_LABEL_WIDTH, _TICK_GAP = 0.15, 0.08  # In inches.


def _list_curves(panel: Panel) -> list[list[Point]]:
    is_log = panel.y.scale == "log"
    return [
        sorted((p for p in s.points if p.y > 0 or not is_log), key=lambda p: p.x)
        for s in panel.series
    ]


def _list_limits(panel: Panel) -> list[str]:
    return sorted({limit for series in panel.series for limit in series.exceeded_limits.values()})


def _build_y_scale(panel: Panel) -> Scale:
    ys = [y for curve in _list_curves(panel) for point in curve for y in clip_interval(point)]
    scale = build_scale(
        panel.y,
        [*ys, panel.reference] if panel.reference else ys,
        None,
        _BAND_HEIGHT * len(_list_limits(panel)),
    )
    return scale if ys else scale._replace(ticks={})  # Only exceeded limits, so no y ticks.


def compute_line_panel_margin(panel: Panel, has_y_label: bool) -> float:
    texts = [*_build_y_scale(panel).ticks.values(), *_list_limits(panel)]
    return (
        (_Y_LABEL_WIDTH if has_y_label else 0)
        + max(map(measure_text_width, texts), default=0)
        + _TICK_GAP
    )


def draw_line_panel(
    axes: Axes, panel: Panel, has_y_label: bool, left: float, width: float, height: float
) -> None:
    curves = _list_curves(panel)
    xs = [
        *(p.x for curve in curves for p in curve),
        *(x for s in panel.series for x in s.exceeded_limits),
    ]
    x = build_scale(panel.x, xs, width)
    configure_axis(axes, "x", panel.x, x, truncate_to_width(panel.x.label, width + left))
    y_label = truncate_to_width(panel.y.label, height + 0.3) if has_y_label else ""
    configure_axis(axes, "y", panel.y, _build_y_scale(panel), y_label)
    centre = min(0.5, 1 + (0.06 - measure_text_width(axes.get_xlabel()) / 2) / width)
    axes.xaxis.set_label_coords(centre, -0.18 / height)
    axes.yaxis.set_label_coords(
        (0.125 - left) / width,
        min(0.5, 1 - (measure_text_width(axes.get_ylabel()) / 2 - 0.04) / height),
    )
    if panel.reference:
        axes.axhline(panel.reference, color="#999999", linewidth=0.6, zorder=1)

    # If all points have the same x, offset the series horizontally.
    spacing = min(9, 60 * width / len(curves)) if len(set(xs)) == 1 == len(x.ticks) else 0
    for index, (series, curve) in enumerate(zip(panel.series, curves)):
        transform = _shift_transform(
            axes, axes.transData, spacing * (index - (len(curves) - 1) / 2)
        )
        if curve:
            _draw_curve(axes, series.style, curve, panel.kind == "stairs", transform)
    for level, limit in enumerate(_list_limits(panel)):
        _draw_band(axes, panel.series, limit, 1 - _BAND_HEIGHT * level)


def _shift_transform(axes: Axes, transform: Transform, points: float) -> Any:
    scale = axes.figure.dpi_scale_trans
    return transform + (ScaledTranslation(points / 72, 0, scale) if points else Affine2D())


def _draw_curve(
    axes: Axes, style: SeriesStyle, curve: Sequence[Point], is_stepped: bool, transform: Any
) -> None:
    stride = math.ceil(len(curve) / _MAX_MARKERS) if style.has_line else 1
    # The end points of a step curve only extend it to the axis limits, so they get no marker.
    marker_indices = (
        [i for i, point in enumerate(curve[:-1]) if point.y] if is_stepped else range(len(curve))
    )
    line = Line2D(
        [float(point.x) for point in curve],
        [float(point.y) for point in curve],
        drawstyle="steps-post" if is_stepped else "default",
        markevery=list(marker_indices[::stride]),
        transform=transform,
        zorder=3,
        **get_line_options(style),
    )
    axes.add_artist(line).set_clip_on(False)
    # One line with gaps draws far faster than a bar for each point.
    interval_points = [point for point in curve[::stride] if point.low is not None]
    if interval_points:
        xs = [x for point in interval_points for x in (point.x, point.x, math.nan)]
        ys = [y for point in interval_points for y in (point.low or 0, point.high or 0, math.nan)]
        axes.add_artist(Line2D(xs, ys, color=style.colour, linewidth=0.6, transform=transform))


def _draw_band(axes: Axes, series: Sequence[Series], limit: str, top: float) -> None:
    """Draw a marker for each series that exceeded `limit`, in a band above the curves."""
    band_transform, middle = axes.get_xaxis_transform(), top - _BAND_HEIGHT / 2
    left, right = axes.get_xlim()
    low, high = top - _BAND_HEIGHT + 0.008, top
    corners = [left, right, right, left], [low, low, high, high]
    axes.fill(
        *corners, "#ececec", transform=band_transform, zorder=2.5
    )  # Over bars, under markers.
    axes.text(
        0,
        middle,
        limit,
        transform=_shift_transform(axes, axes.transAxes, -3),
        ha="right",
        va="center",
    )
    for x in {x for each in series for x in each.exceeded_limits}:
        styles = [each.style for each in series if each.exceeded_limits.get(x) == limit]
        for index, style in enumerate(styles):
            shift = min(4.5, 12 / len(styles)) * (index - (len(styles) - 1) / 2)
            marker = Line2D(
                [x],
                [middle],
                transform=_shift_transform(axes, band_transform, shift),
                zorder=3,
                **get_line_options(style),
            )
            axes.add_artist(marker).set_clip_on(False)
