"""The tables that set an original run beside its rerun. `context` is the original's."""

from fimbench.analysis.reproduction import ClaimFinding, build_case_row
from fimbench.analysis.rerun import AnswerFinding, Claims, PairClaim, PairFinding, Rerun
from fimbench.report.context import ReportContext
from fimbench.report.tables.cell_entries import (
    build_algorithm_entry,
    build_key_columns,
    build_ratio_entry,
    build_time_entry,
    count_key_columns,
)
from fimbench.report.tables.published_tables import FINDING_LABELS, build_row_keys
from fimbench.report.tables.table import Record, Table, TableEntry
from fimbench.report.templating import render_macro


def _build_pair_keys(context: ReportContext, claim: PairClaim) -> Record:
    return {
        **build_row_keys(context, build_case_row(claim.ranking.step_results[0])),
        "Algorithm": build_algorithm_entry(context, claim.faster, compact=False),
        "Against": build_algorithm_entry(context, claim.than, compact=False),
        "Original (×)": claim.ratio or TableEntry("timeout", css_class="faint"),
    }


def _build_finding_entry(finding: ClaimFinding | None) -> TableEntry:
    return TableEntry(FINDING_LABELS[finding], css_class="bad" if finding == "missed" else "")


def build_original_claims_table(context: ReportContext, claims: Claims) -> Table:
    records: list[Record] = [
        _build_pair_keys(context, claim)
        | {"Must be faster": "yes" if claim.is_decided else "no"}
        | dict(zip(("Minimum (×)", "Maximum (×)"), claim.bounds or (None, None)))
        for claim in claims.pairs
    ]
    return Table.from_records("claims", "The claims", records, key_count=4)


def build_pairs_table(context: ReportContext, rerun: Rerun, factor: float) -> Table:
    """Refuted claims come first, and confirmed ones last."""

    def get_sort_key(pair: PairFinding) -> tuple[bool, bool]:
        findings = {pair.order_finding, pair.ratio_finding}
        return "missed" not in findings, findings <= {"met", None}

    records: list[Record] = [
        {
            **_build_pair_keys(context, pair.claim),
            "Rerun (×)": build_ratio_entry(pair.measured),
            "Same order": _build_finding_entry(pair.order_finding),
            f"Within {factor:g}×": _build_finding_entry(pair.ratio_finding),
        }
        for pair in sorted(rerun.pairs, key=get_sort_key)
    ]
    note = render_macro("rerun", "pairs_note", context, factor=factor)
    return Table.from_records("pairs", "Speed-ups in both runs", records, note, key_count=4)


def build_answers_table(context: ReportContext, rerun: Rerun) -> Table:
    def build_record(answer: AnswerFinding) -> Record:
        original, cell = answer.original.cells[answer.algorithm], answer.measured
        outcome = cell.outcome if cell else None
        return {
            **build_key_columns(context, answer.original),
            "Algorithm": build_algorithm_entry(context, answer.algorithm, compact=False),
            "Original count": original.measurements[0].patterns,
            "Rerun count": cell.measurements[0].patterns if cell and cell.measurements else None,
            "Same answer": _build_finding_entry(answer.finding),
            "Original (ms)": build_time_entry(original),
            "Rerun (ms)": build_time_entry(cell) if cell and outcome == "ok" else outcome,
        }

    answers = sorted(rerun.answers, key=lambda answer: answer.finding == "met")
    records, note = list(map(build_record, answers)), render_macro("rerun", "answers_note")
    key_count = count_key_columns(context) + 1
    return Table.from_records("answers", "Answers and times in both runs", records, note, key_count)
