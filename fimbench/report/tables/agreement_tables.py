"""The tables that show which algorithms agree, and the itemsets on which they differ."""

from collections import Counter
from itertools import product

from fimbench.analysis.agreement import select_consistent_answers
from fimbench.report.context import ReportContext
from fimbench.report.tables.cell_entries import (
    build_algorithm_entry,
    render_note,
)
from fimbench.report.tables.table import Record, Table, TableEntry
from fimbench.storage.records import REFEREE

_MAX_MATRIX_COLUMNS = 30  # With more algorithms, the matrix has only the referee's column.


def build_agreement_table(context: ReportContext) -> Table:
    names = context.results.started_algorithms
    column_names = names if len(names) <= _MAX_MATRIX_COLUMNS else []
    compared_counts: Counter[tuple[str, str]] = Counter()
    agreed_counts: Counter[tuple[str, str]] = Counter()
    for result in context.results.step_results:
        answers = {name: c.measurements for name, c in result.cells.items() if c.measurements}
        check = context.results.checks.get(result.case_index)
        if check and check.status == "ok":
            answers[REFEREE] = [check.steps[result.step_index]]
        consistent = select_consistent_answers(answers)
        pairs = list(product(answers, answers.keys() & {REFEREE, *column_names}))
        compared_counts.update(pairs)
        agreed_counts.update(
            (a, b)
            for a, b in pairs
            if a in consistent and b in consistent and consistent[a].has_same_answer(consistent[b])
        )

    def build_entry(row_name: str, column_name: str) -> TableEntry:
        agreed, total = agreed_counts[row_name, column_name], compared_counts[row_name, column_name]
        if not total or (row_name == column_name and agreed == total):
            return TableEntry("–", css_class="faint")
        return TableEntry(f"{agreed:,} of {total:,}", css_class="" if agreed == total else "bad")

    rows = [
        [
            TableEntry(f"{number}. {context.labels.format_algorithm(name)}", algorithm=name),
            *(build_entry(name, other) for other in [REFEREE, *column_names]),
        ]
        for number, name in enumerate(names, 1)
    ]
    headings = [TableEntry(str(n), algorithm=name) for n, name in enumerate(column_names, 1)]
    note = render_note(context, "agreement")
    return Table("agreement", "Agreement matrix", ["Algorithm", "Referee", *headings], rows, note)


def build_mismatches_table(context: ReportContext) -> Table:
    results = {result.key: result for result in context.results.step_results}
    examples = [
        (results[check.case, mismatch.step], mismatch.algorithm, example)
        for check in context.results.checks.values()
        for mismatch in check.disputes
        for example in mismatch.examples
    ]
    noun = context.labels.pattern_noun
    records: list[Record] = [
        {
            "Task": context.labels.format_step(result),
            "Algorithm": build_algorithm_entry(context, algorithm),
            "Fault": example.fault,
            noun.capitalize(): example.rule or "{" + ", ".join(map(str, example.items)) + "}",
            "Reported": "absent" if example.reported is None else example.reported,
            "Reference": "absent" if example.expected is None else example.expected,
            "In the data": example.recounted,
        }
        for result, algorithm, example in examples
        if algorithm in context.algorithms
    ]
    has_labels = any(isinstance(item, str) for _, _, example in examples for item in example.items)
    note = render_note(context, "mismatches", has_labels=has_labels)
    return Table.from_records("disputes", f"Disputed {noun}s", records, note, key_count=2)
