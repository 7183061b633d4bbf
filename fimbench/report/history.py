"""The figures and tables of a history: each metric over the commits, and the steps in it."""

from dataclasses import replace

from fimbench.analysis.cells import StepResult
from fimbench.analysis.metrics import TIME
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart import Axis, Chart, Panel, Point, Series
from fimbench.report.figures.chart_builder import (
    MAX_PANELS,
    ChartBuilder,
    build_metric_axis,
    create_metric_getter,
)
from fimbench.report.figures.series_styles import NEUTRAL, get_line_style
from fimbench.report.narrative.history import (
    format_finding_task,
    format_finding_verdict,
    select_history_facts,
)
from fimbench.report.tables.table import Record, Table, TableEntry, escape_markdown, to_markdown
from fimbench.report.templating import render_macro
from fimbench.report.units import get_metric_slug
from fimbench.storage.history_records import Commit, Finding, History

_REGRESSION_COLOUR, _IMPROVEMENT_COLOUR = "#D55E00", "#0072B2"
_MAX_MARKED_STEPS = 8
_MAX_MARKDOWN_ROWS = 100  # A comment on a pull request is limited to 65,536 characters.


def build_history_sections(builder: ChartBuilder) -> dict[str, list[Chart | Table]]:
    """Return the sections that replace the rankings, or none if the run is not a history."""
    context = builder.context
    if not (history := context.manifest.history):
        return {}
    charts = [_build_chart(builder, history, m) for m in (TIME, *context.analysis.metrics)]
    commits = _build_commits_table(context, history)
    return {"History": [build_changes_table(context), *charts], "Commits": [commits]}


def _format_commits(history: History, finding: Finding) -> tuple[str, str]:
    """Return the hash and the subject of the finding's commit, or its range and their number."""
    old, new = history.commits[finding.old], history.commits[finding.new]
    if finding.new == finding.old + 1:
        return new.short_hash, new.subject
    return f"{old.short_hash}..{new.short_hash}", f"({finding.new - finding.old:,} commits)"


def build_changes_table(context: ReportContext) -> Table:
    history = context.manifest.history
    assert history
    records: list[Record] = [
        {
            **dict(zip(("Commit", "Subject"), _format_commits(history, finding))),
            "Task": format_finding_task(context, finding),
            "New / old": finding.ratio,
            "Verdict": TableEntry(
                format_finding_verdict(finding),
                annotation="" if finding.reason.endswith("is wrong") else finding.reason,
                css_class="bad" if finding.is_regression else "",
            ),
        }
        for finding in history.findings or ()
    ]
    note = render_macro("history", "changes_note", context, history=history)
    return Table.from_records("history-changes", "Changes by commit", records, note)


def _build_commits_table(context: ReportContext, history: History) -> Table:
    records: list[Record] = [
        {
            "Commit": commit.short_hash,
            "Date": commit.date,
            "Subject": commit.subject,
            "Build": _describe_build(commit),
        }
        for index, commit in enumerate(history.commits)
        if commit.build_error or history.get_algorithm(index) in context.manifest.algorithms
    ]
    return Table.from_records("history-commits", "Commits that were built", records)


def _describe_build(commit: Commit) -> TableEntry:
    if not commit.build_error:
        return TableEntry("ok")
    return TableEntry(
        "failed", annotation=commit.build_error.strip().splitlines()[-1], css_class="bad"
    )


def _build_chart(builder: ChartBuilder, history: History, metric: Metric) -> Chart:
    steps = [f for f in history.findings or () if f.metric in (metric.name, None)]
    steps = [finding for finding in steps if finding.verdict != "inconclusive"]
    steps.sort(key=lambda finding: not finding.is_regression)
    labels = list(dict.fromkeys(_format_step_label(history, finding) for finding in steps))
    panels = [
        _build_panel(builder, history, result, metric, steps, labels[:_MAX_MARKED_STEPS])
        for result in builder.results.step_results[:MAX_PANELS]
    ]
    return Chart(
        f"history-{get_metric_slug(metric)}",
        f"{build_metric_axis(metric).name} by commit",
        render_macro(
            "history",
            "caption",
            builder.context,
            is_time=metric == TIME,
            max_panels=MAX_PANELS if len(builder.results.step_results) > MAX_PANELS else None,
        ),
        [panel for panel in panels if panel.series[0].points],
    )


def _format_step_label(history: History, finding: Finding) -> str:
    return f"{format_finding_verdict(finding)}: {' '.join(_format_commits(history, finding))}"


def _build_panel(
    builder: ChartBuilder,
    history: History,
    result: StepResult,
    metric: Metric,
    steps: list[Finding],
    labels: list[str],
) -> Panel:
    """Mark those of `steps` that have one of `labels`, which are in the order of the legend."""
    get_value, points, failures = create_metric_getter(metric), {}, dict[float, str]()
    for index, commit in enumerate(history.commits):
        cell = result.cells.get(history.get_algorithm(index))
        if commit.build_error:
            failures[index] = "no build"
        elif cell and cell.agrees is False:
            failures[index] = "wrong"
        elif cell and cell.status not in ("ok", "skipped"):
            failures[index] = cell.status
        elif cell and (estimate := get_value(result, cell)):
            has_interval = builder.context.style.intervals
            points[index] = Point(index, *estimate if has_interval else estimate[:1])
    series = [Series(history.entry, NEUTRAL, list(points.values()), failures)]
    for finding in steps:
        label = _format_step_label(history, finding)
        if (finding.case, finding.step) == result.key and label in labels:
            colour = _REGRESSION_COLOUR if finding.is_regression else _IMPROVEMENT_COLOUR
            style = get_line_style(labels.index(label) + 1, colour)._replace(dashes=())
            ends = [Point(*points[i][:2]) for i in (finding.old, finding.new) if i in points]
            # A wrong answer or a failure has no value, so its marker in the band is coloured.
            failure = (
                {float(finding.new): failures.pop(finding.new)} if finding.new in failures else {}
            )
            series.append(Series(label, style, [] if failure else ends, failure))
    ticks = {float(index): commit.short_hash for index, commit in enumerate(history.commits)}
    x_axis = Axis("Commit", scale="linear", ticks=ticks)
    title, dataset = builder.labels.format_step(result), result.case.dataset
    return Panel(title, x_axis, build_metric_axis(metric), series, dataset=dataset)


def format_markdown(context: ReportContext) -> str:
    sentences = [escape_markdown(fact.render(context)) for fact in select_history_facts(context)]
    table = build_changes_table(context)
    table = replace(table, items=table.items[:_MAX_MARKDOWN_ROWS])
    parts = ["### fimbench history", to_markdown(table).rstrip() if table.items else "", *sentences]
    return "\n\n".join(filter(None, parts))
