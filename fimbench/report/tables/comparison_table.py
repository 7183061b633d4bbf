"""The output of `fimbench compare`: a headline and a table of changes."""

from collections import Counter
from typing import get_args

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.comparison import Comparison
from fimbench.analysis.metrics import TIME
from fimbench.analysis.verdicts import Change, divide_medians
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.tables.cell_entries import build_metric_entry
from fimbench.report.tables.table import (
    Record,
    Table,
    TableEntry,
    Value,
    escape_markdown,
    to_markdown,
)
from fimbench.report.templating import render_macro
from fimbench.report.units import (
    format_metric_title,
    format_metric_value,
    get_display_unit,
    get_short_label,
)
from fimbench.spec.style import Style
from fimbench.stats.paired import FALSE_ALARM_RATE, MISS_RATE
from fimbench.storage.history_records import REGRESSION_VERDICTS, Verdict

_VERDICTS = get_args(Verdict)  # In descending order of severity.
_MAX_MARKDOWN_ROWS = 200  # A comment on a pull request is limited to 65,536 characters.


def format_verdict(verdict: Verdict, metric: Metric | None) -> str:
    """Name the metric in a verdict of "worse" or "better", as in `more memory`."""
    if metric is None or verdict not in ("worse", "better"):
        return verdict
    is_increase = (verdict == "worse") == metric.is_less_better
    decrease = "fewer" if metric.unit == "count" else "less"
    return f"{'more' if is_increase else decrease} {get_short_label(metric)}"


def format_headline(comparison: Comparison) -> str:
    verdicts = [
        (_VERDICTS.index(c.verdict), format_verdict(c.verdict, c.metric))
        for c in comparison.changes
    ]
    verdicts += [(_VERDICTS.index("inconclusive"), "inconclusive") for _ in comparison.unmatched]
    counts = Counter(label for _, label in sorted(verdicts))
    return render_macro(
        "comparison",
        "headline",
        comparison,
        verdict_counts=[f"{count:,} {label}" for label, count in counts.items()],
        has_changed_result="changed result" in counts,
    )


def build_changes_table(comparison: Comparison, max_rows: int) -> Table:
    """The most severe changes come first, so that a truncated table still shows them."""
    metric = comparison.metrics[0]
    old_heading, new_heading = (format_metric_title(metric, side) for side in ("old", "new"))
    contexts = {
        "old": ReportContext(comparison.old, Style()),
        "new": ReportContext(comparison.new, Style()),
    }

    def build_key_columns(side: str, result: StepResult, cell: Cell) -> Record:
        labels = contexts[side].labels
        return {
            "Task": labels.format_step(result),
            "Algorithm": labels.format_algorithm(cell.algorithm),
        }

    def build_change_record(change: Change) -> Record:
        pair, new_value = change.pair, _get_value_or_status(change.pair.new, metric)
        if change.machine_ratio and change.ratio and pair.old.seconds:
            new_value = pair.old.seconds.value * change.ratio.value * get_display_unit(TIME).factor
        return build_key_columns("new", pair.new_result, pair.new) | {
            old_heading: _get_value_or_status(pair.old, metric),
            new_heading: new_value,
            "New / old": change.ratio,
            **{
                f"New / old {other.label}": divide_medians(pair, other)
                for other in comparison.metrics[1:]
                if other.is_optional
            },
            "Verdict": _build_verdict_entry(change),
        }

    rows = [(change.verdict, build_change_record(change)) for change in comparison.changes]
    for side, result, cell in comparison.unmatched:
        record = build_key_columns(side, result, cell) | {
            old_heading if side == "old" else new_heading: _get_value_or_status(cell, metric),
            "Verdict": TableEntry("inconclusive", annotation=f"only in the {side} run"),
        }
        rows.append(("inconclusive", dict.fromkeys(rows[0][1]) | record))
    records = [record for _, record in sorted(rows, key=lambda row: _VERDICTS.index(row[0]))]
    note = _render_note(comparison)
    if len(records) > max_rows:
        note += f" Only the gravest {max_rows:,} cells are listed."
    title = f"{metric.label[0].upper()}{metric.label[1:]} per cell"
    return Table.from_records("changes", title, records[:max_rows], note)


def _render_note(comparison: Comparison) -> str:
    metric = comparison.metrics[0]
    if metric == TIME:
        rates = {"false_alarm_rate": FALSE_ALARM_RATE, "miss_rate": MISS_RATE}
        return render_macro("comparison", "time_note", comparison, **rates)
    resolution = _format_quantity(metric, metric.resolution)
    return render_macro("comparison", "metric_note", comparison, resolution=resolution)


def _build_verdict_entry(change: Change) -> TableEntry:
    reasons = [change.reason]
    if change.metric and change.values:
        old, new = change.values
        reasons.insert(
            0,
            f"{change.metric.label} {'rose' if new > old else 'fell'} from"
            f" {format_metric_value(change.metric, old)} to {_format_quantity(change.metric, new)}",
        )
    return TableEntry(
        format_verdict(change.verdict, change.metric),
        annotation=", ".join(filter(None, reasons)),
        css_class="bad" if change.verdict in REGRESSION_VERDICTS else "",
    )


def _format_quantity(metric: Metric, value: float) -> str:
    return f"{format_metric_value(metric, value)} {get_display_unit(metric).symbol}".strip()


def _get_value_or_status(cell: Cell, metric: Metric) -> Value:
    return build_metric_entry(cell, metric) if cell.status == "ok" else cell.status


def format_markdown(comparison: Comparison) -> str:
    notes = "".join(f"- {escape_markdown(note)}\n" for note in comparison.notes)
    table = to_markdown(build_changes_table(comparison, _MAX_MARKDOWN_ROWS))
    parts = [f"### fimbench compare\n\n{format_headline(comparison)}\n", notes, table]
    return "\n".join(filter(None, parts))
