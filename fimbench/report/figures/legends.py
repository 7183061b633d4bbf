"""Lay out a legend in as many columns as fit. All lengths are in inches."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fimbench.report.figures.chart import Panel
from fimbench.report.figures.fonts import measure_text_width, truncate_to_width
from fimbench.report.figures.series_styles import SeriesStyle

HANDLE_WIDTH = 0.4  # Includes the gap to the next column.
_ROW_HEIGHT = 0.135


class Legend(NamedTuple):
    entries: list[tuple[str, SeriesStyle]]
    column_count: int

    @property
    def height(self) -> float:
        row_count = math.ceil(len(self.entries) / self.column_count)
        return row_count * _ROW_HEIGHT + 0.04 if row_count else 0.0


def get_line_options(style: SeriesStyle) -> dict[str, Any]:
    linestyle = (0, style.dashes) if style.dashes else "-"
    return {
        "color": style.colour,
        "linestyle": linestyle if style.has_line else "none",
        "linewidth": 0.9,
        "marker": style.marker,
        "markersize": 3 if style.marker in "sD" else 3.6,
        "markerfacecolor": "white" if style.is_hollow else style.colour,
        "markeredgewidth": 0.7 if style.is_hollow else 0.2,
    }


def build_legend(panels: Sequence[Panel], max_width: float) -> Legend:
    labelled_series = (series for panel in panels for series in panel.series if series.label)
    entries = list(
        dict.fromkeys(
            (truncate_to_width(s.label, max_width - HANDLE_WIDTH), s.style) for s in labelled_series
        )
    )
    widths = [measure_text_width(label) + HANDLE_WIDTH for label, _ in entries]
    for row_count in range(1, len(entries)):
        column_count = math.ceil(len(entries) / row_count)
        # Matplotlib splits the entries in the same way.
        if sum(max(column) for column in np.array_split(widths, column_count)) <= max_width:
            return Legend(entries, column_count)
    return Legend(entries, 1)


def draw_legend(figure: Figure, legend: Legend, centre_x: float, top: float) -> None:
    """`centre_x` and `top` are measured from the figure's lower left corner."""
    if not legend.entries:
        return
    artist = figure.legend(
        [
            Patch(color=style.colour)
            if style.marker == "bar"
            else Line2D([], [], **get_line_options(style))
            for _, style in legend.entries
        ],
        ["-"] * len(legend.entries),
        loc="upper center",
        bbox_to_anchor=(centre_x / figure.get_figwidth(), top / figure.get_figheight()),
        ncols=legend.column_count,
        borderaxespad=0,
        borderpad=0.1,
        labelspacing=0.2,
        handlelength=2.2,
        handletextpad=0.4,
        columnspacing=1,
    )
    # Set afterwards, since a legend may drop labels that start with an underscore.
    for text, (label, _) in zip(artist.get_texts(), legend.entries):
        text.set_text(label)
