"""Draw the panels that have named rows: bars, stacked bars and the critical-difference diagram."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from fimbench.report.figures.chart import Panel
from fimbench.report.figures.fonts import measure_text_width, truncate_to_width
from fimbench.report.figures.scales import Scale, build_scale, clip_interval, configure_axis

_LINE_HEIGHT, _BAR_HEIGHT = 0.135, 0.065  # Inches for a row of text, and for one bar of a group.
_MAX_HEIGHT = 5.0
_RANK_AXIS_HEIGHT, _CLIQUE_HEIGHT = 0.48, 0.055


def compute_row_panel_height(panel: Panel) -> float:
    if panel.kind == "ranks":
        labels_height = _wrap_rank_labels(panel)[1] * math.ceil(len(panel.rows) / 2)
        return _RANK_AXIS_HEIGHT + _CLIQUE_HEIGHT * len(_find_cliques(panel)) + labels_height
    row_height = (
        _LINE_HEIGHT
        if panel.kind == "stacked"
        else max(_LINE_HEIGHT, _BAR_HEIGHT * (len(panel.series) + 1))
    )
    return min(row_height * len(panel.rows) + 0.04, _MAX_HEIGHT)


def compute_row_panel_margin(panel: Panel, width: float) -> float:
    if panel.kind == "ranks":
        return 0.1
    label_width = min(max(measure_text_width(row.label) for row in panel.rows), 0.55 * width)
    return label_width + 0.08 + (0.15 if panel.x.name else 0)


def draw_row_panel(axes: Axes, panel: Panel, left: float, width: float, height: float) -> None:
    if panel.kind == "ranks":
        _draw_ranks(axes, panel, width, height)
        return
    is_stacked = panel.kind == "stacked"
    values = [y for series in panel.series for point in series.points for y in clip_interval(point)]
    scale = (
        Scale(0, 100, panel.y.ticks) if is_stacked else build_scale(panel.y, [0, *values], width)
    )
    configure_axis(axes, "x", panel.y, scale._replace(low=0), panel.y.label)
    axes.xaxis.set_label_coords(0.5, -0.18 / height)
    label_width = left - 0.08 - (0.15 if panel.x.name else 0)
    axes.set_yticks(
        range(len(panel.rows)),
        [truncate_to_width(row.label, label_width + 0.01) for row in panel.rows],
    )
    axes.set(ylim=(len(panel.rows) - 0.5, -0.5), ylabel=panel.x.name)
    axes.yaxis.set_label_coords((0.125 - left) / width, 0.5)
    axes.grid(visible=False)
    thickness = 0.75 if is_stacked else 1 / (len(panel.series) + 1)
    stack_ends: dict[float, float] = defaultdict(float)
    for index, series in enumerate(panel.series):
        shift = 0 if is_stacked else (index - (len(panel.series) - 1) / 2) * thickness
        boxes = []
        for row, value, low, high in series.points:
            start, top, bottom = (
                stack_ends[row],
                row + shift - thickness / 2,
                row + shift + thickness / 2,
            )
            boxes.append(
                [(start, top), (start + value, top), (start + value, bottom), (start, bottom)]
            )
            stack_ends[row] += value if is_stacked else 0
            if low and high:
                axes.plot([low, high], [row + shift] * 2, color="black", linewidth=0.5)
        axes.add_collection(
            PolyCollection(boxes, color=series.style.colour, linewidth=0), autolim=False
        )
    if panel.reference:
        axes.axvline(panel.reference, color="#666666", linewidth=0.5)


def _find_cliques(panel: Panel) -> list[tuple[float, float]]:
    """Return the maximal intervals of mean ranks that are within the critical difference."""
    ranks: Sequence[float] = [point.y for point in panel.series[0].points]
    low_by_high = {
        max(r for r in ranks if r - rank <= (panel.reference or 0)): rank
        for rank in reversed(ranks)
    }
    return sorted(
        (low, high) for high, low in low_by_high.items() if sum(low <= r <= high for r in ranks) > 1
    )


def _wrap_rank_labels(panel: Panel) -> tuple[list[list[str]], float]:
    """Return each label's lines, and a label's height. A long one breaks before its setting."""
    names = [
        re.split(r" (?=\()", row.label, maxsplit=1)
        if measure_text_width(row.label) > 1.1
        else [row.label]
        for row in panel.rows
    ]
    return names, _LINE_HEIGHT * max(map(len, names))


def _draw_ranks(axes: Axes, panel: Panel, width: float, height: float) -> None:
    """Draw Demšar's diagram. Coordinates are inches from the top left corner."""
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    rank_count, difference, cliques = len(panel.rows), panel.reference or 0, _find_cliques(panel)
    names, label_height = _wrap_rank_labels(panel)
    lines = [[truncate_to_width(part, 0.36 * width) for part in name] for name in names]
    margin = max(measure_text_width(part) for name in lines for part in name) + 0.12

    def get_x(rank: float) -> float:
        return margin + (rank - 1) / max(rank_count - 1, difference) * (width - 2 * margin)

    def draw_line(xs: Sequence[float], ys: Sequence[float], thickness: float = 0.6) -> None:
        axes.plot(xs, ys, color="black", linewidth=thickness, clip_on=False, solid_capstyle="round")

    axis_y = _RANK_AXIS_HEIGHT - 0.08
    draw_line(
        [
            get_x(1),
            get_x(1),
            get_x(1),
            get_x(1 + difference),
            get_x(1 + difference),
            get_x(1 + difference),
        ],
        [0.12, 0.18, 0.15, 0.15, 0.12, 0.18],
    )
    axes.text(get_x(1 + difference / 2), 0.12, f"CD = {difference:.2f}", ha="center", va="bottom")
    draw_line([get_x(1), get_x(rank_count)], [axis_y, axis_y])
    for rank in range(1, rank_count + 1, math.ceil(rank_count / 12)):
        draw_line([get_x(rank)] * 2, [axis_y, axis_y - 0.04])
        axes.text(get_x(rank), axis_y - 0.045, str(rank), ha="center", va="bottom")
    for level, (low, high) in enumerate(cliques):
        draw_line(
            [get_x(low) - 0.02, get_x(high) + 0.02],
            [_RANK_AXIS_HEIGHT + level * _CLIQUE_HEIGHT] * 2,
            2,
        )
    for index, (text, point) in enumerate(zip(map("\n".join, lines), panel.series[0].points)):
        is_left = index < rank_count / 2
        depth = (
            _RANK_AXIS_HEIGHT
            + _CLIQUE_HEIGHT * len(cliques)
            + label_height * ((index if is_left else rank_count - 1 - index) + 0.4)
        )
        end = margin - 0.08 if is_left else width - margin + 0.08
        draw_line([get_x(point.y), get_x(point.y), end], [axis_y, depth, depth])
        axes.text(
            end + (-0.03 if is_left else 0.03),
            depth,
            text,
            ha="right" if is_left else "left",
            va="center",
        )
