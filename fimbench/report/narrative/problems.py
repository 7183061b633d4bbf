"""Mismatches and failures, each with its full detail."""

from collections.abc import Iterator
from typing import NamedTuple

from fimbench.analysis.cells import StepResult
from fimbench.model.grouping import group_pairs
from fimbench.model.stops import StopReason
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.storage.records import REFEREE

_FAILURE_STATUSES = ("build", "error", "timeout", "memory")  # In display order.


class Problem(NamedTuple):
    title: str
    detail: str


def list_problems(context: ReportContext) -> list[Problem]:
    """Skips, and limits exceeded in the timed phase, appear only in the summary."""
    return [*_describe_mismatches(context), *_describe_failures(context)]


def _describe_mismatches(context: ReportContext) -> Iterator[Problem]:
    for result in context.results.step_results:
        check = context.results.checks.get(result.case_index)
        for mismatch in check.disputes if check else []:
            if mismatch.step == result.step_index and mismatch.algorithm in context.algorithms:
                step = context.labels.format_step(result)
                fact = Fact("problems.mismatch", record=mismatch, step=step, referee=REFEREE)
                yield Problem(fact.render(context), mismatch.detail)


def _describe_failures(context: ReportContext) -> Iterator[Problem]:
    cases = group_pairs(
        ((algorithm, status, detail), context.labels.format_case(result))
        for result in context.results.step_results
        if result.step_index == 0
        for algorithm, status, detail in _iter_outcomes(context, result)
        if status in _FAILURE_STATUSES
    )
    for algorithm, status, detail in sorted(cases, key=lambda key: _FAILURE_STATUSES.index(key[1])):
        titles = cases[algorithm, status, detail]
        fact = Fact("problems.failure", algorithm=algorithm, status=status, cases=titles)
        yield Problem(fact.render(context), detail)


def _iter_outcomes(
    context: ReportContext, result: StepResult
) -> Iterator[tuple[str | None, str, str]]:
    """Yield (algorithm, status, detail). The referee's algorithm is None."""
    for cell in result.cells.values():
        if cell.stop and cell.stop.reason is StopReason.BUILD_FAILED:
            yield cell.algorithm, "build", cell.detail
        elif not (cell.stop and cell.stop.is_limit and cell.stop.phase == "timed"):
            yield cell.algorithm, cell.status, cell.detail
    if check := context.results.checks.get(result.case_index):
        yield None, check.status, check.detail
