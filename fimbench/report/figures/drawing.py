"""Lay charts out at their final size, and save them. All lengths are in inches."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fimbench.report.figures.chart import FORMATS, Chart, Panel
from fimbench.report.figures.fonts import (
    PaperFigure,
    measure_text_width,
    truncate_to_width,
    use_figure_style,
)
from fimbench.report.figures.legends import HANDLE_WIDTH, Legend, build_legend, draw_legend
from fimbench.report.figures.line_panels import compute_line_panel_margin, draw_line_panel
from fimbench.report.figures.row_panels import (
    compute_row_panel_height,
    compute_row_panel_margin,
    draw_row_panel,
)

# Without dates, the same run always gives the same files.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"dpi": 220, "pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_MIN_PANEL_WIDTH, _MAX_COLUMNS = 1.6, 4
_MAX_HEIGHT = 6.4  # With its caption, this fits the shortest page, which is that of LNCS.
_RIGHT_MARGIN, _TITLE_HEIGHT, _X_AXIS_HEIGHT = 0.1, 0.19, 0.34


class _PanelRow(NamedTuple):
    panels: Sequence[Panel]
    legends: list[Legend]
    plot_height: float

    @property
    def top_margin(self) -> float:
        return _TITLE_HEIGHT if any(panel.title for panel in self.panels) else 0.06

    @property
    def bottom_margin(self) -> float:
        return 0.04 if self.panels[0].kind == "ranks" else _X_AXIS_HEIGHT

    @property
    def height(self) -> float:
        legend_height = max((legend.height for legend in self.legends), default=0)
        return self.top_margin + self.plot_height + self.bottom_margin + legend_height


def render_charts(
    charts: Sequence[Chart], width: float, split_panels: bool, formats: Sequence[str] = FORMATS
) -> dict[str, bytes]:
    """Return the content of each figure file, by file name."""
    files = {}
    for chart in charts:
        figures = create_figures(chart, width) | (
            _create_panel_figures(chart, width) if split_panels else {}
        )
        for name, figure in figures.items():
            for file_format in formats:
                buffer = io.BytesIO()
                figure.savefig(buffer, format=file_format, **_SAVE_OPTIONS[file_format])
                files[f"{name}.{file_format}"] = buffer.getvalue()
    return files


def create_figures(chart: Chart, width: float) -> dict[str, Figure]:
    """Return the figures by name. A chart taller than a page continues as SLUG-2, SLUG-3, ..."""
    with use_figure_style(chart.text):
        rows = list(_lay_out_rows(chart, width))
        shared_legend = build_legend([] if chart.has_panel_legends else chart.panels, width)
        max_height = max(_MAX_HEIGHT - shared_legend.height, *(row.height for row in rows))
        part_count = math.ceil(len(rows) / (max_height // max(row.height for row in rows)))
        return {
            chart.format_part_name(number): _create_figure(
                [rows[i] for i in part], shared_legend, width
            )
            for number, part in enumerate(np.array_split(range(len(rows)), part_count), 1)
        }


def _create_panel_figures(chart: Chart, width: float) -> dict[str, Figure]:
    with use_figure_style(chart.text):
        figures = {
            f"{chart.slug}-panel-{number}": _create_figure(
                list(_lay_out_rows(replace(chart, panels=[panel]), width)), Legend([], 1), width
            )
            for number, panel in enumerate(chart.panels, 1)
        }
        # The legend serves several panels, so it may be wider than one of them.
        legend = build_legend(
            [] if chart.has_panel_legends else chart.panels, max(width, 2 * _MIN_PANEL_WIDTH)
        )
        if legend.entries:
            figures[f"{chart.slug}-legend"] = _create_figure(
                [], legend, max(width, 2 * _MIN_PANEL_WIDTH)
            )
    return figures


def _lay_out_rows(chart: Chart, width: float) -> Iterator[_PanelRow]:
    """Distribute the panels evenly. Each row spans the whole `width`."""
    min_width = max(_compute_min_width(panel, chart.has_panel_legends) for panel in chart.panels)
    panel_count, column_count = (
        len(chart.panels),
        min(_MAX_COLUMNS, max(1, int(round(width / min_width, 6)))),
    )
    if chart.is_paired and panel_count % 2 == 0 and column_count > 1:
        column_count = 4 if column_count == 4 and panel_count % 4 == 0 else 2
    elif panel_count == 3 and column_count == 2:
        column_count = 1
    parts = np.array_split(range(panel_count), math.ceil(panel_count / column_count))
    plot_height = min(
        max(0.5 * width / len(parts[0]), 1.2),
        1.25 if panel_count > 2 and column_count == 1 else 1.9,
    )
    for part in parts:
        panels = [chart.panels[index] for index in part]
        legends = [
            build_legend([p], width / len(panels)) for p in panels if chart.has_panel_legends
        ]
        yield _PanelRow(
            panels,
            legends,
            max(compute_row_panel_height(p) if p.rows else plot_height for p in panels),
        )


def _compute_min_width(panel: Panel, has_legend: bool) -> float:
    if panel.kind == "ranks":
        return math.inf
    left = max((measure_text_width(row.label) for row in panel.rows), default=0)
    legend_widths = [
        measure_text_width(series.label) + HANDLE_WIDTH for series in panel.series if has_legend
    ]
    text_width = max(measure_text_width(panel.title), measure_text_width(panel.x.label)) + 0.3
    return max(_MIN_PANEL_WIDTH, left + 1.0, text_width, *legend_widths)


def _create_figure(rows: Sequence[_PanelRow], shared_legend: Legend, width: float) -> Figure:
    top = height = sum(row.height for row in rows) + shared_legend.height
    figure = PaperFigure(figsize=(width, height))
    for row in rows:
        bottom, panel_width = top - row.top_margin - row.plot_height, width / len(row.panels)
        for column, panel in enumerate(row.panels):
            # Omit a y label that equals that of the panel to the left.
            has_y_label = column == 0 or panel.y.label != row.panels[column - 1].y.label
            margin = (
                compute_row_panel_margin(panel, panel_width)
                if panel.rows
                else compute_line_panel_margin(panel, has_y_label)
            )
            left, plot_width = column * panel_width + margin, panel_width - margin - _RIGHT_MARGIN
            box = left / width, bottom / height, plot_width / width, row.plot_height / height
            axes = figure.add_axes(box)
            if panel.rows:
                draw_row_panel(axes, panel, margin, plot_width, row.plot_height)
            else:
                draw_line_panel(axes, panel, has_y_label, margin, plot_width, row.plot_height)
            if title := truncate_to_width(panel.title, panel_width - 0.08):
                start = min(left, (column + 1) * panel_width - 0.04 - measure_text_width(title))
                figure.text(start / width, (top - row.top_margin + 0.05) / height, title)
        for column, legend in enumerate(row.legends):
            draw_legend(figure, legend, (column + 0.5) * panel_width, bottom - row.bottom_margin)
        top -= row.height
    draw_legend(figure, shared_legend, width / 2, top)
    return figure
