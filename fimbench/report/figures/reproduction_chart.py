"""The chart of a publication's times beside the measured ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fimbench.analysis.reproduction import ReproducedRow, match_published_rows
from fimbench.model.grouping import group_pairs
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Series
from fimbench.report.figures.chart_builder import ChartBuilder, build_threshold_axis
from fimbench.report.figures.series_styles import get_colour, get_hollow_style
from fimbench.report.tables.published_tables import list_published_keys, match_algorithms
from fimbench.storage.publications import find_algorithms


def build_reproduction_chart(builder: ChartBuilder) -> Chart:
    tables = filter(list_published_keys, match_published_rows(builder.results))
    chart = builder.build_chart(
        "reproduction",
        "Published and measured times",
        (panel for rows in tables for panel in _build_panel_pair(builder, rows)),
        "reproduction",
        algorithms=builder.algorithms,
    )
    return replace(chart, has_panel_legends=True, is_paired=True)


def _build_panel_pair(builder: ChartBuilder, rows: Sequence[ReproducedRow]) -> Iterator[Panel]:
    table, keys = rows[0].table, list_published_keys(rows)
    x_axis, xs = build_threshold_axis(
        [
            (published.support, published.min_count or (result.step.min_count if result else 1))
            for _, published, result in rows
        ]
    )
    y_axis, dataset = Axis("Time", "ms", "linear"), builder.labels.format_dataset(table.dataset)
    series = [_build_published_series(builder, rows, xs, *each) for each in enumerate(keys)]
    title = f"{dataset}, as published" + (f" in {table.chart}" if table.chart else "")
    yield Panel(title, x_axis, y_axis, series, dataset=table.dataset)

    by_hardware = group_pairs(
        (r.result.hardware, (r.result, x)) for r, x in zip(rows, xs) if r.result
    )
    series = [
        builder.build_series(name, [result for result, _ in steps], [x for _, x in steps])
        for steps in by_hardware.values()
        for name in match_algorithms(builder.context, keys)
        if name in builder.algorithms
    ]
    suffix = " on several machines" if len(by_hardware.keys() - {""}) > 1 else ""
    yield Panel(f"{dataset}, as measured{suffix}", x_axis, y_axis, series, dataset=table.dataset)


def _build_published_series(
    builder: ChartBuilder, rows: Sequence[ReproducedRow], xs: Sequence[float], index: int, key: str
) -> Series:
    """`key` is the publication's name of an algorithm. A value is a time or the name of a limit."""
    names = [n for n in find_algorithms(builder.context.manifest, key) if n in builder.styles]
    values = {x: row.published.ms[key] for x, row in zip(xs, rows) if key in row.published.ms}
    points = [Point(x, value) for x, value in values.items() if not isinstance(value, str)]
    limits = {x: value for x, value in values.items() if isinstance(value, str)}
    # A published line that matches several settings must not look like any one of them.
    colour = builder.styles[names[0]].colour if names else get_colour(key)
    style = builder.styles[names[0]] if len(names) == 1 else get_hollow_style(index, colour)
    return Series(builder.labels.format_family(key), style, points, limits, names)
