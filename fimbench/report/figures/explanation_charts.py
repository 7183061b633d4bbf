"""The charts that explain a difference in time: work counts, memory over time, data properties."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.data_properties import PROPERTY_UNITS, compute_properties, is_sample
from fimbench.analysis.sweeps import Sweep
from fimbench.model.trial_result import MemoryProfile
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Series
from fimbench.report.figures.chart_builder import ChartBuilder, drop_empty_series
from fimbench.report.figures.series_styles import get_hollow_style
from fimbench.report.formatting import MIB, MS
from fimbench.stats.estimates import Estimate
from fimbench.storage.records import LIMIT_STATUSES

_MAX_COUNTERS = 3


def build_work_chart(builder: ChartBuilder) -> Chart:
    """Draw the counters that the most miners report. The table has all of them."""
    reporters = dict.fromkeys(
        (counter, cell.algorithm)
        for _, cell in builder.results.iter_cells()
        for counter in cell.work
    )
    counters = Counter(counter for counter, _ in reporters)

    def build_panel(sweep: Sweep, counter: str) -> Panel:
        def get_count(_: StepResult, cell: Cell) -> Estimate | None:
            return Estimate(cell.work[counter]) if cell.work.get(counter) else None

        axis = Axis(counter.replace("_", " ").capitalize())
        return builder.build_panel(sweep, axis, get_count, mark_limits=False)

    panels = (
        build_panel(sweep, counter)
        for counter, _ in counters.most_common(_MAX_COUNTERS)
        for sweep in builder.sweeps
    )
    has_more_counters = len(counters) > _MAX_COUNTERS
    return builder.build_chart(
        "work", "Work counts", panels, "work", has_more_counters=has_more_counters
    )


def build_memory_profile_chart(builder: ChartBuilder) -> Chart:
    phases: dict[str, int] = {}  # The index of each phase's marker, which all panels share.

    def build_panel(result: StepResult, name: str, profile: MemoryProfile) -> Panel:
        xs, ys = np.transpose([(0, 0), *profile.samples]) * [[MS], [MIB]]
        style = builder.styles[name]._replace(marker="none", dashes=())
        series = [Series("", style, [Point(*pair) for pair in zip(xs, ys)], algorithms=[name])]
        for phase, seconds in profile.phase_starts.items():
            style = get_hollow_style(phases.setdefault(phase, len(phases)))._replace(has_line=False)
            point = Point(seconds * MS, float(np.interp(seconds * MS, xs, ys)))
            series.append(Series(phase, style, [point], algorithms=[name]))
        title = f"{builder.labels.format_heading(name)}, {builder.labels.format_step(result)}"
        axes = Axis("Time", "ms", "linear"), Axis("Memory", "MiB", "linear")
        return Panel(title, *axes, series, dataset=result.case.dataset)

    panels = (
        build_panel(result, name, profile)
        for result in (builder.find_max_cost_step(s, builder.algorithms) for s in builder.sweeps)
        for name in builder.algorithms
        if builder.results.is_reportable(cell := result.cells[name])
        and (profile := cell.measurements[-1].memory_profile)
    )
    return builder.build_chart("memory-profile", "Memory over time", panels, "memory_profile")


def build_properties_chart(builder: ChartBuilder, baseline: str) -> Chart:
    context = builder.context
    by_kind = {
        kind: rankings
        for kind, rankings in context.analysis.rankings_by_kind.items()
        if any(is_sample(context.manifest, ranking.step_results[0]) for ranking in rankings)
    }
    panels = (
        Panel(
            kind if len(by_kind) > 1 else "",
            Axis(name.capitalize(), unit),
            Axis("Speed-up"),
            drop_empty_series(_build_scatter(builder, rankings, baseline, name)),
            reference=1,
        )
        for kind, rankings in by_kind.items()
        for name, unit in PROPERTY_UNITS.items()
    )
    title = f"Speed-up over {builder.labels.format_algorithm(baseline)} by properties of the data"
    has_named_datasets = bool(context.without_samples.datasets)
    varying = (p for p in panels if len({point.x for s in p.series for point in s.points}) > 1)
    return builder.build_chart(
        "data-properties", title, varying, "data_properties", has_named_datasets=has_named_datasets
    )


def _build_scatter(
    builder: ChartBuilder, rankings: Sequence[CaseRanking], baseline: str, property_name: str
) -> Iterator[Series]:
    """Yield each algorithm's samples, and then the other data sets with hollow markers."""
    manifest = builder.context.manifest
    for is_hollow in False, True:
        cases = [
            (x, ranking, ranking.step_results[0].cells)
            for ranking in rankings
            if is_sample(manifest, ranking.step_results[0]) != is_hollow
            and (x := compute_properties(manifest, ranking.step_results[0]).get(property_name))
        ]
        for name in (name for name in builder.algorithms if name != baseline):
            speedups = ((x, ranking.get_speedup(name, baseline)) for x, ranking, _ in cases)
            yield Series(
                "" if is_hollow else builder.labels.format_heading(name),
                builder.styles[name]._replace(is_hollow=is_hollow, has_line=False),
                [Point(x, speedup.ratio.value) for x, speedup in speedups if speedup],
                {x: c[name].status for x, _, c in cases if c[name].status in LIMIT_STATUSES},
                [name],
            )
