"""Facts about whether the miners' answers agree."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fimbench.analysis.agreement import is_referee_wrong
from fimbench.analysis.cells import Cell, StepResult
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.caveats import locate_cells
from fimbench.report.narrative.facts import Fact
from fimbench.storage.records import MismatchKind


class WrongAnswer(NamedTuple):
    location: str
    totals: Mapping[MismatchKind, int]  # Empty unless the itemsets were compared one by one.
    reported_count: int
    expected_count: int | None  # None if no answer was accepted.


def select_disagreements(context: ReportContext) -> Iterator[Fact]:
    """Every wrong miner is named, even if the style hides it or the data set."""
    results = context.results
    wrong_answers = group_pairs(
        (cell.algorithm, _describe_wrong_answer(context, result, cell))
        for result, cell in [*results.iter_cells(), *results.hidden_cells]
        if cell.agreement == "wrong"
    )
    if wrong_answers:
        yield Fact("agreement.wrong", answers_by_algorithm=wrong_answers)
    if groups := locate_cells(context, lambda cell: cell.agreement == "disputed", by_step=True):
        yield Fact("agreement.disputed", groups=groups)


def select_referee_errors(context: ReportContext) -> Iterator[Fact]:
    if case_count := sum(map(is_referee_wrong, context.results.checks.values())):
        yield Fact("agreement.referee_wrong", case_count=case_count)


def select_confirmed_answers(context: ReportContext) -> Iterator[Fact]:
    results = context.results
    cells = [cell for _, cell in results.iter_cells() if cell.agreement]
    if confirmed := [cell for cell in cells if cell.agrees]:
        yield Fact(
            "agreement.confirmed",
            counts=Counter(cell.agreement for cell in confirmed),
            total=len(cells),
            has_hidden_wrong_answers=any(c.agreement == "wrong" for _, c in results.hidden_cells),
            has_hidden_answers=any(cell.agreement for _, cell in results.hidden_cells),
        )


def select_unverified_answers(context: ReportContext) -> Iterator[Fact]:
    if groups := locate_cells(context, lambda cell: cell.agreement == "unverified", by_step=True):
        yield Fact("agreement.unverified", groups=groups)


def _describe_wrong_answer(context: ReportContext, result: StepResult, cell: Cell) -> WrongAnswer:
    totals = (
        mismatch.totals
        for check in context.results.records.checks
        for mismatch in check.disputes
        if (check.case, mismatch.step) == result.key and mismatch.algorithm == cell.algorithm
        if mismatch.reference not in mismatch.convicted
    )
    expected = result.answer
    actual = next(m for m in cell.measurements if not (expected and m.has_same_answer(expected)))
    return WrongAnswer(
        context.labels.format_step(result),
        next(totals, {}),
        actual.patterns,
        expected.patterns if expected else None,
    )
