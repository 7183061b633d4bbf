"""Build series, panels and charts from the cells of a report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import TIME
from fimbench.analysis.sweeps import Sweep
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Series
from fimbench.report.figures.series_styles import get_colour, get_line_style
from fimbench.report.labels import format_threshold
from fimbench.report.templating import render_macro
from fimbench.report.units import get_display_unit, get_short_label
from fimbench.stats.estimates import Estimate
from fimbench.storage.records import LIMIT_STATUSES

type ValueGetter = Callable[[StepResult, Cell], Estimate | None]

MAX_PANELS = 48  # Of the charts of metrics and of speed-ups. Others have a third as many.
_MAX_SERIES = 30
_LOG_SCALE_FACTOR = 8  # Between the smallest and the largest tick.
# In display units. A log axis cannot show 0, so smaller values are raised to these.
_MIN_DRAWN_VALUES = {"seconds": 0, "bytes": 0.1, "count": 1}


def build_metric_axis(metric: Metric) -> Axis:
    label = get_short_label(metric)
    return Axis(label[0].upper() + label[1:], get_display_unit(metric).symbol)


def create_metric_getter(metric: Metric) -> ValueGetter:
    """Return a function that reads a cell's value of `metric`, in its display unit."""
    factor, minimum = get_display_unit(metric).factor, _MIN_DRAWN_VALUES[metric.unit]

    def get_value(_: StepResult, cell: Cell) -> Estimate | None:
        if metric == TIME:
            return cell.seconds and cell.seconds.scale(factor)
        estimate = cell.metrics.get(metric.name)
        return estimate and Estimate(*(max((part or 0) * factor, minimum) for part in estimate))

    return get_value


TIME_AXIS, get_milliseconds = build_metric_axis(TIME), create_metric_getter(TIME)


def build_tick_axis(name: str, unit: str, ticks: dict[float, str], reverse: bool = False) -> Axis:
    """The scale is logarithmic if the ticks span a wide range."""
    is_log = min(ticks) > 0 and max(ticks) > _LOG_SCALE_FACTOR * min(ticks)
    return Axis(name, unit, "log" if is_log else "linear", reverse, ticks)


def build_threshold_axis(
    thresholds: Sequence[tuple[float | None, int]],
) -> tuple[Axis, list[float]]:
    """Return the axis and the x of each (support, min_count)."""
    if all(support for support, _ in thresholds):
        xs = [100 * (support or 0) for support, _ in thresholds]
        return build_tick_axis("Support", "%", {x: f"{x:.4g}" for x in xs}, reverse=True), xs
    xs = [min_count for _, min_count in thresholds]
    return build_tick_axis("Least count", "", {x: f"{x:,}" for x in xs}, reverse=True), xs


class ChartBuilder:
    """Holds what the charts of one report share: the algorithms to draw, and their styles."""

    def __init__(self, context: ReportContext) -> None:
        self.context, self.results, self.labels = context, context.results, context.labels
        self.sweeps = context.analysis.sweeps
        self.styles = {
            name: get_line_style(index, self._get_colour(name))
            for index, name in enumerate(context.algorithms)
        }
        self.algorithms = context.algorithms[:_MAX_SERIES]

    def build_chart(
        self,
        slug: str,
        title: str,
        panels: Iterable[Panel],
        caption: str,
        max_panels: int = MAX_PANELS // 3,
        **facts: Any,
    ) -> Chart:
        """`caption` names a macro of figures.j2, and `facts` are its arguments."""
        drawn = list(islice(filter(_has_content, panels), max_panels + 1))
        notes = render_macro(
            "figures",
            "notes",
            self.context,
            markers={m for p in drawn for s in p.series for m in s.exceeded_limits.values()},
            max_panels=max_panels if len(drawn) > max_panels else None,
            max_series=_MAX_SERIES if len(self.context.algorithms) > _MAX_SERIES else None,
        )
        if not self.context.style.intervals:
            drawn = list(map(_remove_intervals, drawn))
        text = render_macro("figures", caption, self.context, **facts)
        return Chart(slug, title, f"{text} {notes}".strip(), drawn[:max_panels])

    def select_metric_facts(self, metric: Metric) -> dict[str, Any]:
        """Return the caption's facts about how the values of `metric` are drawn."""
        unit, minimum = get_display_unit(metric), _MIN_DRAWN_VALUES[metric.unit]
        estimates = (cell.metrics.get(metric.name) for _, cell in self.results.iter_cells())
        is_raised = any(each and each.value * unit.factor < minimum for each in estimates)
        return {
            "metric": metric,
            "short_label": get_short_label(metric),
            "min_value": f"{minimum} {unit.symbol}".strip() if is_raised else None,
        }

    def build_x_axis(self, sweep: Sweep) -> tuple[Axis, list[float]]:
        """Return the axis along which `sweep` varies, and the x of each of its steps."""
        xs: list[float] = [result.step_index for result in sweep]
        if self.context.workload == "interactive":
            ticks = dict(zip(xs, map(format_threshold, sweep)))
            return Axis("Support, in the order asked", scale="linear", ticks=ticks), xs
        if self.context.workload == "incremental":
            return Axis("Update", scale="linear", is_integer=True), xs
        if self.context.workload == "scaling":
            xs = [max(result.step.n_rows, 1) for result in sweep]
            return Axis("Rows", ticks={x: f"{x:,}" for x in xs}), xs
        if sweep[0].case.task.top:
            xs = [result.case.task.top or 0 for result in sweep]
            return build_tick_axis("Top k", "", {x: f"{x:,}" for x in xs}), xs
        return build_threshold_axis([(r.step.support, r.step.min_count) for r in sweep])

    def build_series(
        self,
        algorithm: str,
        sweep: Sweep,
        xs: Sequence[float],
        get_value: ValueGetter = get_milliseconds,
        mark_limits: bool = True,
    ) -> Series:
        points, exceeded_limits = [], dict[float, str]()
        for result, x in zip(sweep, xs):
            cell = result.cells[algorithm]
            if self.results.is_reportable(cell) and (estimate := get_value(result, cell)):
                points.append(Point(x, *estimate))
            elif mark_limits and cell.agreement == "wrong":
                exceeded_limits[x] = cell.agreement
            elif mark_limits and cell.status in LIMIT_STATUSES:
                exceeded_limits[x] = cell.status
        label = self.labels.format_heading(algorithm)
        if any(result.cells[algorithm].retained for result in sweep):
            label += ", retained"
        return Series(label, self.styles[algorithm], points, exceeded_limits, [algorithm])

    def build_panel(
        self, sweep: Sweep, y_axis: Axis, get_value: ValueGetter, mark_limits: bool = True
    ) -> Panel:
        x_axis, xs = self.build_x_axis(sweep)
        series = (self.build_series(n, sweep, xs, get_value, mark_limits) for n in self.algorithms)
        title, drawn = self.labels.format_title(sweep), drop_empty_series(series)
        return Panel(title, x_axis, y_axis, drawn, dataset=sweep[0].case.dataset)

    def build_metric_panel(self, sweep: Sweep, metric: Metric) -> Panel:
        return self.build_panel(sweep, build_metric_axis(metric), create_metric_getter(metric))

    def find_max_cost_step(self, sweep: Sweep, algorithms: Sequence[str]) -> StepResult:
        """Return the last of the steps that the largest number of `algorithms` finished."""
        return max(
            reversed(sweep),
            key=lambda result: sum(self.results.is_reportable(result.cells[n]) for n in algorithms),
        )

    def _get_colour(self, algorithm: str) -> str:
        """The settings of a sweep share their colour, and differ in marker and dashes."""
        metadata = self.context.manifest.algorithms[algorithm]
        default = get_colour(metadata.family if metadata.swept else algorithm)
        return self.context.selection.colours.get(algorithm) or default


def drop_empty_series(series: Iterable[Series]) -> list[Series]:
    return [each for each in series if each.points or each.exceeded_limits]


def _has_content(panel: Panel) -> bool:
    return any(s.exceeded_limits or any(point.y > 0 for point in s.points) for s in panel.series)


def _remove_intervals(panel: Panel) -> Panel:
    series = [s._replace(points=[Point(p.x, p.y) for p in s.points]) for s in panel.series]
    return replace(panel, series=series)
