"""The charts of the interactive, incremental and scaling workloads."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY, TIME
from fimbench.analysis.sweeps import Sweep, fit_growth, get_tree_size, is_reportable_throughout
from fimbench.report.figures.chart import Axis, Chart, Panel
from fimbench.report.figures.chart_builder import ChartBuilder
from fimbench.report.formatting import MS
from fimbench.report.tables.workload_tables import format_repeated_rows_note
from fimbench.stats.estimates import Estimate

_LOG_SCALE_FACTOR = 20  # Between the smallest and the largest total time.


def build_workload_charts(builder: ChartBuilder) -> list[Chart]:
    build_chart = {
        "interactive": _build_interactive_chart,
        "incremental": _build_incremental_chart,
        "scaling": _build_scaling_chart,
    }.get(builder.context.workload)
    return [build_chart(builder)] if build_chart else []


def _build_interactive_chart(builder: ChartBuilder) -> Chart:
    panels = (_build_cumulative_panel(builder, sweep) for sweep in builder.sweeps)
    return builder.build_chart("interactive", "Cumulative time", panels, "interactive")


def _build_cumulative_panel(builder: ChartBuilder, sweep: Sweep) -> Panel:
    fits = list(accumulate(result.fit for result in sweep))
    names = [n for n in builder.algorithms if is_reportable_throughout(builder.results, sweep, n)]

    def get_cumulative_time(result: StepResult, cell: Cell) -> Estimate | None:
        fit = fits[result.step_index]
        return fit.get_time(cell.algorithm).scale(MS) if cell.algorithm in names else None

    totals = [fits[-1].seconds[name] for name in names]
    is_log = totals and max(totals) >= _LOG_SCALE_FACTOR * min(totals)
    y_axis = Axis("Time so far", "ms", "log" if is_log else "linear")
    return builder.build_panel(sweep, y_axis, get_cumulative_time)


def _build_incremental_chart(builder: ChartBuilder) -> Chart:
    def get_node_count(_: StepResult, cell: Cell) -> Estimate | None:
        node_count = get_tree_size(cell)
        return None if node_count is None else Estimate(node_count)

    def build_panels() -> Iterator[Panel]:
        size_axis = Axis("Tree size", "nodes", "linear")
        for sweep in builder.sweeps:
            yield builder.build_metric_panel(sweep[1:] or sweep, TIME)
            yield builder.build_panel(sweep, size_axis, get_node_count, mark_limits=False)

    title = "Updating against rebuilding"
    chart = builder.build_chart("incremental", title, build_panels(), "incremental")
    return replace(chart, is_paired=True)


def _build_scaling_chart(builder: ChartBuilder) -> Chart:
    chart = builder.build_chart(
        "scaling",
        "Time and memory against rows",
        (panel for sweep in builder.sweeps for panel in _build_growth_panels(builder, sweep)),
        "scaling",
        repeated_rows_note=format_repeated_rows_note(builder.context),
        **builder.select_metric_facts(PEAK_MEMORY),
    )
    return replace(chart, has_panel_legends=True, is_paired=True)


def _build_growth_panels(builder: ChartBuilder, sweep: Sweep) -> Iterator[Panel]:
    """Yield the panels of time and of memory, with the fitted exponent in each label."""
    for metric in TIME, PEAK_MEMORY:
        panel = builder.build_metric_panel(sweep, metric)
        series = [
            each._replace(label=f"{each.label}: {exponent.value:z.2f}")
            if (exponent := fit_growth(builder.results, sweep, each.algorithms[0], metric))
            else each
            for each in panel.series
        ]
        yield replace(panel, series=series)
