"""The charts that any run can have. A chart with nothing to show has no panels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import TIME
from fimbench.analysis.rankings import compute_slowdowns
from fimbench.analysis.sweeps import Sweep
from fimbench.model.grouping import group_pairs
from fimbench.model.metric import Metric
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Row, Series
from fimbench.report.figures.chart_builder import MAX_PANELS, ChartBuilder, ValueGetter
from fimbench.report.figures.series_styles import (
    NEUTRAL,
    REMAINDER,
    get_bar_style,
    get_hollow_style,
)
from fimbench.report.labels import format_threshold
from fimbench.report.units import get_metric_slug
from fimbench.stats.estimates import Estimate

_MAX_LENGTH_CURVES = 5
_MAX_DRAWN_COUNT = 10**300  # Counts are exact integers, which may overflow a float.
_MIN_PHASE_PERCENT = 0.5


def build_time_chart(builder: ChartBuilder) -> Chart:
    panels = (builder.build_metric_panel(sweep, TIME) for sweep in builder.sweeps)
    return builder.build_chart(
        "time", "Time", panels, "time", MAX_PANELS, algorithms=builder.algorithms
    )


def build_metric_chart(builder: ChartBuilder, metric: Metric) -> Chart:
    """Build the chart of any metric other than time, such as peak memory or page faults."""
    panels = (builder.build_metric_panel(sweep, metric) for sweep in builder.sweeps)
    return builder.build_chart(
        get_metric_slug(metric),
        metric.label[0].upper() + metric.label[1:],
        (panel for panel in panels if any(series.points for series in panel.series)),
        "secondary_metric",
        MAX_PANELS,
        algorithms=builder.algorithms,
        **builder.select_metric_facts(metric),
    )


def build_speedup_chart(builder: ChartBuilder, baseline: str) -> Chart:
    def get_speedup(result: StepResult, cell: Cell) -> Estimate | None:
        speedup = builder.results.get_ranking(result).get_speedup(cell.algorithm, baseline)
        return speedup and (Estimate(1.0) if cell.algorithm == baseline else speedup.ratio)

    panels = (
        builder.build_panel(sweep, Axis("Speed-up"), get_speedup, mark_limits=False)
        for sweep in builder.sweeps
    )
    return builder.build_chart(
        "speedup",
        f"Speed-up over {builder.labels.format_algorithm(baseline)}",
        (replace(panel, reference=1) for panel in panels if len(panel.series) > 1),
        "speedup",
        MAX_PANELS,
        algorithms=builder.algorithms,
    )


def build_profile_chart(builder: ChartBuilder) -> Chart:
    """Build Dolan and Moré's performance profile, with a panel for each scope and machine."""
    analysis, machines = builder.context.analysis, builder.labels.machine_names

    def format_title(result: StepResult) -> str:
        scope = f"scope {result.case.scope}" if len(analysis.scopes) > 1 else None
        machine = machines.get(result.hardware, next(iter(machines.values()), None))
        return ", ".join(filter(None, [scope, machine]))

    groups = group_pairs((format_title(r.step_results[0]), r) for r in analysis.rankings)
    panels = (_build_profile_panel(builder, *group) for group in groups.items())
    return builder.build_chart(
        "profile",
        "Performance profile",
        (panel for panel in panels if len(panel.series) > 1),
        "profile",
        algorithms=builder.algorithms,
    )


def _build_profile_panel(builder: ChartBuilder, title: str, rankings: list[CaseRanking]) -> Panel:
    slowdowns = {n: each for n in builder.algorithms if (each := compute_slowdowns(rankings, n))}
    max_x = 1.3 * max((factors[-1] for factors in slowdowns.values()), default=1.0)
    series = []
    for name, factors in slowdowns.items():
        percents = {1.0: 0.0} | {x: 100 * n / len(rankings) for n, x in enumerate(factors, 1)}
        points = [Point(*pair) for pair in (percents | {max_x: percents[factors[-1]]}).items()]
        label = builder.labels.format_heading(name)
        series.append(Series(label, builder.styles[name], points, algorithms=[name]))
    y_axis = Axis("Cases finished", "%", "linear", ticks={n: str(n) for n in range(0, 101, 25)})
    return Panel(title, Axis("Time over the fastest"), y_axis, series, "stairs")


def build_ranks_chart(builder: ChartBuilder) -> Chart:
    analysis = builder.context.analysis
    panels = (
        Panel(
            "" if len(analysis.rankings_by_kind) == 1 else kind,
            Axis(""),
            Axis("Mean rank", scale="linear"),
            [Series("", NEUTRAL, [Point(*pair) for pair in enumerate(ranking.ranks.values())])],
            "ranks",
            ranking.critical_difference,
            [Row(builder.labels.format_heading(name), name) for name in ranking.ranks],
        )
        for kind, ranking in analysis.cross_dataset_rankings.items()
        if ranking.critical_difference
    )
    return builder.build_chart("ranks", "Critical-difference diagram", panels, "ranks")


def build_phases_chart(builder: ChartBuilder) -> Chart:
    results, labels = builder.results, builder.labels
    names = [n for n in builder.algorithms if any(r.cells[n].phases for r in results.step_results)]
    steps = [builder.find_max_cost_step(sweep, names) for sweep in builder.sweeps]
    phases = dict.fromkeys(phase for r in steps for n in names for phase in r.cells[n].phases)
    styles = {phase: get_bar_style(index) for index, phase in enumerate(phases)} | {"": REMAINDER}
    y_axis = Axis("Share", "%", "linear", ticks={0: "0", 50: "50", 100: "100"})

    def build_panel(result: StepResult) -> Panel:
        candidates = (result.cells[name] for name in names)
        cells = [c for c in candidates if results.is_reportable(c) and any(c.phases.values())]
        points = group_pairs(
            (phase, Point(row, percent))
            for row, cell in enumerate(cells)
            for phase, percent in _compute_phase_percents(cell).items()
            if percent > _MIN_PHASE_PERCENT
        )
        series = [Series(p or "the rest", styles[p], points[p]) for p in styles if p in points]
        rows = [Row(labels.format_heading(cell.algorithm), cell.algorithm) for cell in cells]
        title, dataset = labels.format_step(result), result.case.dataset
        return Panel(title, Axis(""), y_axis, series, "stacked", rows=rows, dataset=dataset)

    return builder.build_chart("phases", "Phases", map(build_panel, steps), "phases")


def _compute_phase_percents(cell: Cell) -> dict[str, float]:
    """The time outside all phases has the key ""."""
    covered = sum(cell.phases.values())
    total = max(covered, cell.seconds.value if cell.seconds else 0)
    return {name: 100 * s / total for name, s in (cell.phases | {"": total - covered}).items()}


def build_tree_size_chart(builder: ChartBuilder) -> Chart:
    def create_getter(key: str) -> ValueGetter:
        # Without "peak_nodes", "nodes" counts the nodes of a search, not of a tree in memory.
        return lambda _, c: Estimate(c.work[key]) if {"peak_nodes", key} <= c.work.keys() else None

    trees = (cell.work for _, cell in builder.results.iter_cells() if "peak_nodes" in cell.work)
    has_two_sizes = any(work["peak_nodes"] != work.get("nodes") for work in trees)
    two_sizes = {"peak_nodes": "Most nodes", "nodes": "Nodes when mined"}
    axis = Axis("", scale="log" if builder.context.workload == "scaling" else "linear")
    panels = (
        builder.build_panel(sweep, replace(axis, name=name), create_getter(key), mark_limits=False)
        for sweep in builder.sweeps
        for key, name in (two_sizes if has_two_sizes else {"peak_nodes": "Nodes"}).items()
    )
    chart = builder.build_chart(
        "tree-size", "Tree size", panels, "tree_size", has_two_sizes=has_two_sizes
    )
    return replace(chart, is_paired=has_two_sizes)


def build_itemsets_chart(builder: ChartBuilder) -> Chart:
    panels = (panel for sweep in builder.sweeps for panel in _build_itemset_panels(builder, sweep))
    title = f"{builder.labels.pattern_noun.capitalize()} counts and lengths"
    chart = builder.build_chart("itemsets", title, panels, "itemsets")
    return replace(chart, has_panel_legends=True, is_paired=True)


def _build_itemset_panels(builder: ChartBuilder, sweep: Sweep) -> Iterator[Panel]:
    """Yield the panel of the total counts, then that of the counts by length."""
    x_axis, xs = builder.build_x_axis(sweep)
    answers = [(r, x, r.answer) for r, x in zip(sweep, xs) if r.answer and r.answer.patterns]
    totals = [Point(x, min(answer.patterns, _MAX_DRAWN_COUNT)) for _, x, answer in answers]
    curves = []
    for number, index in enumerate(_sample_indices(len(answers), _MAX_LENGTH_CURVES)):
        result, _, answer = answers[index]
        points = [Point(k, min(n, _MAX_DRAWN_COUNT)) for k, n in answer.by_length.items() if k]
        grey = "#" + 3 * f"{round(180 - 180 * (index + 1) / len(answers)):02x}"
        label = _format_step(result, builder.context.workload)
        curves.append(Series(label, get_hollow_style(number, grey), points))
    title, dataset = builder.labels.format_title(sweep), sweep[0].case.dataset
    y_axis = Axis(builder.labels.pattern_title)
    panel = Panel(title, x_axis, y_axis, [Series("", NEUTRAL, totals)], dataset=dataset)
    yield panel
    yield replace(panel, x=Axis("Length", scale="linear", is_integer=True), series=curves)


def _format_step(result: StepResult, workload: str) -> str:
    labels = {"incremental": f"step {result.step_index}", "scaling": f"{result.step.n_rows:,} rows"}
    return labels.get(workload) or format_threshold(result)


def _sample_indices(length: int, max_count: int) -> Sequence[int]:
    """Return evenly spaced indices that include the first and the last."""
    count = min(length, max_count)
    return [i * (length - 1) // max(count - 1, 1) for i in range(count)]
