"""The entries that several tables of a report share."""

from collections.abc import Callable, Sequence
from typing import Any

from fimbench.analysis.case_ranking import CaseRanking, Speedup
from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.analysis.sweeps import has_steps
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.formatting import MS, escape_control_characters
from fimbench.report.labels import format_threshold
from fimbench.report.tables.table import CssClass, Record, TableEntry, Value, to_entry
from fimbench.report.templating import render_macro
from fimbench.report.units import format_metric_value, get_display_unit


def render_note(context: ReportContext, macro: str, **arguments: Any) -> str:
    return render_macro("tables", macro, context, **arguments)


def build_algorithm_entry(context: ReportContext, name: str, compact: bool = True) -> TableEntry:
    return TableEntry(context.labels.format_algorithm(name, compact), algorithm=name)


def build_dataset_entry(context: ReportContext, name: str) -> TableEntry:
    return TableEntry(context.labels.format_dataset(name), dataset=name)


def build_case_entry(context: ReportContext, text: str, result: StepResult) -> TableEntry:
    """The entry sorts in the order of the run's cases, not by `text`."""
    index = context.results.sort_keys[result.key]
    return TableEntry(text, dataset=result.case.dataset, sort_value=index)


def build_title_entry(context: ReportContext, results: Sequence[StepResult]) -> TableEntry:
    return build_case_entry(context, context.labels.format_title(results), results[0])


def build_key_columns(context: ReportContext, result: StepResult) -> Record:
    """Return the columns that identify a step."""
    step, dataset = result.step, context.labels.format_qualified_dataset(result)
    sort_value = result.case.task.top or step.support or step.min_count
    threshold = TableEntry(format_threshold(result), step.support, sort_value=sort_value)
    columns: Record = {
        "Data set": build_case_entry(context, dataset, result),
        context.labels.threshold_title: threshold,
    }
    if has_steps(context.results):
        return columns | {"Step": result.step_index}
    return columns | {"Rows": step.n_rows} if context.workload == "scaling" else columns


def count_key_columns(context: ReportContext) -> int:
    return 2 if context.workload == "static" else 3


def build_ratio_entry(speedup: Speedup | None, marks_order: bool = True) -> Value:
    if speedup is None:
        return None
    entry = to_entry(speedup.ratio).mark_disturbance(speedup.is_disturbed)
    if not marks_order or speedup.ratio.low is None or speedup.order in ("faster", "slower"):
        return entry
    suffix = "=" if speedup.order == "equal" else "?"
    return entry._replace(text=entry.text + suffix, css_class="faint")


def build_ranked_time_entry(ranking: CaseRanking, algorithm: str) -> TableEntry:
    entry = to_entry(ranking.seconds[algorithm].scale(MS))
    return entry.mark_disturbance(ranking.is_disturbed(algorithm))


def build_exclusion_entry(context: ReportContext, cell: Cell) -> TableEntry | None:
    """Return why the cell is not reportable, or None if it is."""
    if cell.agrees is False:
        return TableEntry(str(cell.agreement), css_class="bad")
    if cell.status != "ok":
        reason = render_note(context, "stop_reason", stop=cell.stop, detail=cell.detail)
        css_class: CssClass = "bad" if cell.status == "error" else "faint"
        return TableEntry(
            cell.outcome, css_class=css_class, reason=escape_control_characters(reason)
        )
    reason = "too many cores" if cell.excess_cores else "wrong elsewhere"
    return None if context.results.is_reportable(cell) else TableEntry(reason, css_class="bad")


def build_algorithm_columns(
    context: ReportContext, result: StepResult, get_value: Callable[[Cell], Value]
) -> Record:
    """Return a column for each started algorithm, with its value or why it has none."""
    cells = (result.cells[name] for name in context.results.started_algorithms)
    return {
        build_algorithm_entry(context, cell.algorithm): build_exclusion_entry(context, cell)
        or get_value(cell)
        for cell in cells
    }


def build_time_entry(cell: Cell) -> TableEntry:
    entry = to_entry(cell.seconds.scale(MS) if cell.seconds else None)
    return entry.mark_disturbance(bool(cell.disturbances))


def build_metric_entry(cell: Cell, metric: Metric) -> TableEntry:
    if estimate := cell.metrics.get(metric.name):
        scaled = estimate.value * get_display_unit(metric).factor
        return TableEntry(format_metric_value(metric, estimate.value), scaled)
    is_measured = any(metric.name in measurement.metrics for measurement in cell.measurements)
    reason = "unresolved" if is_measured else "not measured"
    return TableEntry(reason if cell.status == "ok" else "", css_class="faint")


def build_max_peak_entry(ranking: CaseRanking, algorithm: str) -> TableEntry:
    """Return the highest peak memory of any step of the case."""
    entries = (build_metric_entry(r.cells[algorithm], PEAK_MEMORY) for r in ranking.step_results)
    return max(entries, key=lambda entry: entry.number or 0)
