"""The tables that compare a publication's values and claims with the run."""

from collections.abc import Sequence

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.analysis.reproduction import (
    ClaimComparison,
    ClaimFinding,
    ReproducedRow,
    combine_findings,
    compare_claims,
    match_published_rows,
)
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.formatting import format_percent, format_range
from fimbench.report.labels import format_threshold
from fimbench.report.tables.cell_entries import (
    build_algorithm_entry,
    build_dataset_entry,
    build_exclusion_entry,
    build_metric_entry,
    build_ratio_entry,
    build_time_entry,
    render_note,
)
from fimbench.report.tables.table import Record, Table, TableEntry, Value
from fimbench.storage.publications import find_algorithms
from fimbench.storage.records import PublishedRow

FINDING_LABELS: dict[ClaimFinding | None, str] = {
    "met": "yes",
    "missed": "no",
    "open": "undecided",
    "unmeasured": "not measured",
    None: "",
}


def list_published_keys(rows: Sequence[ReproducedRow], field: str = "ms") -> list[str]:
    """Return the algorithms or families with a value in `field`, which is "ms" or "mib"."""
    return list(dict.fromkeys(key for row in rows for key in getattr(row.published, field)))


def match_algorithms(context: ReportContext, keys: Sequence[str]) -> list[str]:
    """Return the selected algorithms that the published `keys` refer to."""
    names = (name for key in keys for name in find_algorithms(context.manifest, key))
    return [name for name in dict.fromkeys(names) if name in context.algorithms]


def build_published_tables(context: ReportContext) -> list[Table]:
    return [
        _build_published_table(context, number, rows, field)
        for number, rows in enumerate(match_published_rows(context.results), 1)
        for field in ("ms", "mib")
        if field == "ms" or list_published_keys(rows, field)
    ]


def _build_threshold_entry(row: PublishedRow) -> TableEntry:
    if row.support:
        return TableEntry(format_percent(row.support), row.support)
    return TableEntry(f"count {row.min_count:,}", sort_value=row.min_count)


def _build_published_table(
    context: ReportContext, number: int, rows: Sequence[ReproducedRow], field: str
) -> Table:
    labels, table, is_time = context.labels, rows[0].table, field == "ms"
    keys = list_published_keys(rows, field)
    names = match_algorithms(context, keys)

    def build_measured_entry(cell: Cell) -> TableEntry:
        entry = build_time_entry(cell) if is_time else build_metric_entry(cell, PEAK_MEMORY)
        return build_exclusion_entry(context, cell) or entry

    def build_row(published: PublishedRow, result: StepResult | None) -> list[Value]:
        counts = published.patterns, result.answer.patterns if result and result.answer else None
        values = map(getattr(published, field).get, keys)
        return [
            _build_threshold_entry(published),
            *(counts if is_time else ()),
            *(TableEntry(f"{v:,.10g}", v) if isinstance(v, int | float) else v for v in values),
            *(build_measured_entry(result.cells[name]) if result else None for name in names),
        ]

    header: list[str | TableEntry] = [
        "Support",
        *(("Published itemsets", "Our itemsets") if is_time else ()),
        *(f"Published {labels.format_family(key)}" for key in keys),
        *(TableEntry(f"Our {labels.format_heading(name)}", algorithm=name) for name in names),
    ]
    subject = table.title or ("times" if is_time else "memory")
    return Table(
        f"published-{number}" if is_time else f"published-{number}-memory",
        f"{labels.format_dataset(table.dataset)}: the published {subject} beside ours",
        header,
        [build_row(row.published, row.result) for row in rows],
        render_note(context, "published", is_time=is_time, algorithms=names),
        dataset=table.dataset,
    )


def build_verdicts_table(context: ReportContext) -> Table:
    by_pair = group_pairs(((c.faster, c.than), c) for c in compare_claims(context.results))

    def build_record(comparisons: Sequence[ClaimComparison]) -> Record:
        ratios = [each.measured.ratio.value for each in comparisons if each.measured]
        factor_findings = [each.factor_finding for each in comparisons if each.factor_finding]
        ratio_range = TableEntry(format_range(ratios), sort_value=min(ratios)) if ratios else None
        return {
            "Algorithm": build_algorithm_entry(context, comparisons[0].faster),
            "Against": build_algorithm_entry(context, comparisons[0].than),
            "Times as fast": ratio_range,
            "Faster at all": _build_verdict_entry([each.speedup_finding for each in comparisons]),
            "By the published factor": _build_verdict_entry(factor_findings),
        }

    records, note = list(map(build_record, by_pair.values())), render_note(context, "verdicts")
    return Table.from_records("verdicts", "The claims at each setting", records, note, key_count=2)


def _build_verdict_entry(findings: Sequence[ClaimFinding]) -> TableEntry | None:
    annotation = f"{findings.count('met')} of {len(findings)}"
    return TableEntry(combine_findings(findings), annotation=annotation) if findings else None


def build_row_keys(context: ReportContext, row: ReproducedRow) -> Record:
    """Return the two columns that identify a published row or a case."""
    dataset, threshold = row.table.dataset, _build_threshold_entry(row.published)
    entry = build_dataset_entry(context, dataset)
    if row.result:
        entry = entry._replace(text=context.labels.format_qualified_dataset(row.result))
        threshold = threshold._replace(text=format_threshold(row.result))
        if context.workload == "scaling":
            entry = entry._replace(text=f"{entry.text}, {row.result.step.n_rows:,} rows")
        elif context.workload == "interactive":
            threshold = TableEntry("all")
    return {"Data set": entry, context.labels.threshold_title: threshold}


def build_claim_table(context: ReportContext) -> Table:
    records: list[Record] = [
        {
            **build_row_keys(context, comparison.row),
            "Algorithm": build_algorithm_entry(context, comparison.faster),
            "Against": build_algorithm_entry(context, comparison.than),
            "Published (×)": comparison.published,
            "Measured (×)": build_ratio_entry(comparison.measured),
            "Faster at all": FINDING_LABELS[comparison.speedup_finding],
            "By that factor": FINDING_LABELS[comparison.factor_finding],
        }
        for comparison in compare_claims(context.results)
    ]
    note = render_note(context, "claims")
    return Table.from_records("claims", "The claims row by row", records, note, key_count=4)
