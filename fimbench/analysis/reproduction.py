"""Compare a published table with the run: explain its counts, and evaluate its claims."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from fimbench.analysis.case_ranking import CaseRanking, Speedup
from fimbench.analysis.cells import StepResult
from fimbench.analysis.rankings import rank_cases
from fimbench.analysis.results import RunResults
from fimbench.model.shares import scale_share
from fimbench.stats.estimates import MARGIN
from fimbench.storage.publications import (
    get_published_factor,
    has_unrestricted_claims,
    list_claimed_pairs,
    matches_published_row,
)
from fimbench.storage.records import Claim, PublishedRow, PublishedTable, VariantCounts

type Threshold = Literal["ceil", "floor", "nearest", "strict", "strict ceil"]
type ClaimFinding = Literal["met", "missed", "open", "unmeasured"]
type ClaimVerdict = Literal[
    "holds", "holds where measured", "holds in part", "does not hold", "inconclusive"
]

# Each converts support * rows to a minimum count.
_ROUNDING_RULES: dict[Threshold, Callable[[Fraction], int]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "nearest": lambda rows: math.floor(rows + Fraction(1, 2)),
    "strict": lambda rows: math.floor(rows) + 1,
    "strict ceil": lambda rows: math.ceil(rows) + 1,
}


class _CountObservation(NamedTuple):
    published_count: int
    unrounded_threshold: Fraction  # Support * rows.
    exact_counts: dict[int, int]  # By minimum count, for those near the threshold.


class ReproducedRow(NamedTuple):
    """A published row, and the step result that reproduces it."""

    table: PublishedTable
    published: PublishedRow
    result: StepResult | None


class Convention(NamedTuple):
    """Published count = exact count at this threshold + offset."""

    threshold: Threshold
    offset: int


class CountExplanation(NamedTuple):
    published_count: int  # Rows that have a published count.
    checked_count: int  # Those of them that the run also counted.
    conventions: list[Convention]  # Those that fit every checked row, simplest first.
    edition: str  # The other edition of the data that they fit, or those that did not fit.


class ClaimComparison(NamedTuple):
    """A claim at one published row or case, for one setting of each side."""

    claim: Claim
    row: ReproducedRow
    faster: str
    than: str
    published: float | None
    measured: Speedup | None

    @property
    def speedup_finding(self) -> ClaimFinding:
        return judge_factor(self.measured, MARGIN)

    @property
    def factor_finding(self) -> ClaimFinding | None:
        return (
            None if self.published is None else judge_factor(self.measured, self.published / MARGIN)
        )


def judge_factor(speedup: Speedup | None, factor: float) -> ClaimFinding:
    """Whether the interval of `speedup` is above `factor`, with and without start-up times."""
    if speedup is None:
        return "unmeasured"
    ratios = [ratio for ratio in (speedup.ratio, speedup.without_startup) if ratio]
    if all((ratio.low or 0) > factor for ratio in ratios):
        return "met"
    return "missed" if all((ratio.high or math.inf) <= factor for ratio in ratios) else "open"


def match_published_rows(results: RunResults) -> list[list[ReproducedRow]]:
    """Return the rows of each published table whose data set is selected."""

    def find_result(table: PublishedTable, row: PublishedRow) -> StepResult | None:
        matches = (r for r in results.step_results if matches_published_row(r.case, table, row))
        return next(matches, None)

    datasets = {result.case.dataset for result in results.step_results}
    return [
        [ReproducedRow(table, row, find_result(table, row)) for row in table.rows]
        for table in (results.manifest.published.tables if results.manifest.published else [])
        if table.rows and table.dataset in datasets
    ]


def explain_counts(results: RunResults, rows: Sequence[ReproducedRow]) -> CountExplanation:
    """Find conventions that fit the run's data, or else another edition of that data."""
    by_edition: dict[str, list[_CountObservation]] = defaultdict(list)
    for _, published, result in rows:
        if published.patterns is not None and result and result.answer:
            step, check = result.step, results.checks.get(result.case_index)
            counts = (check.patterns_at if check else {}) | {step.min_count: result.answer.patterns}
            variants = {"": VariantCounts(step.n_rows, counts), **(check.variants if check else {})}
            for name, variant in variants.items():
                threshold = scale_share(published.support or 0, variant.rows) or step.min_count
                by_edition[name and f"{name}, which has {variant.rows:,} rows"].append(
                    _CountObservation(published.patterns, Fraction(threshold), variant.patterns_at)
                )
    published_count = sum(row.published.patterns is not None for row in rows)
    checked_count = len(by_edition[""])
    for edition, observations in sorted(by_edition.items()):
        conventions = _find_conventions(observations, results.manifest.rounding)
        if conventions and len(observations) == checked_count:
            return CountExplanation(published_count, checked_count, conventions, edition)
    editions = " or ".join(filter(None, by_edition))
    return CountExplanation(published_count, checked_count, [], editions)


def _find_conventions(observations: Sequence[_CountObservation], rounding: str) -> list[Convention]:
    conventions = []
    for rule, to_min_count in _ROUNDING_RULES.items():
        offsets = set()
        for published_count, threshold, exact_counts in observations:
            exact_count = exact_counts.get(max(1, to_min_count(threshold)))
            offsets.add(None if exact_count is None else published_count - exact_count)
        offset = offsets.pop() if len(offsets) == 1 else None
        # Any single row fits some offset, so it counts as evidence only for the empty itemset.
        if offset is not None and (len(observations) > 1 or offset in (0, 1)):
            conventions.append(Convention(rule, offset))
    return sorted(conventions, key=lambda c: (abs(c.offset), c.offset < 0, c.threshold != rounding))


def build_case_row(result: StepResult) -> ReproducedRow:
    """Return a row without published values, for a case that is in no published table."""
    row = PublishedRow(result.step.support, min_count=result.step.min_count)
    return ReproducedRow(PublishedTable(result.case.dataset, "", "", [row]), row, result)


def _list_claimed_rows(results: RunResults) -> list[tuple[ReproducedRow, CaseRanking | None]]:
    if has_unrestricted_claims(results.manifest):
        rankings = {ranking.step_results[0].key: ranking for ranking in rank_cases(results)}
        first_steps = (result for result in results.step_results if result.step_index == 0)
        return [(build_case_row(result), rankings.get(result.key)) for result in first_steps]
    return [
        (row, results.get_ranking(row.result) if row.result else None)
        for rows in match_published_rows(results)
        for row in rows
    ]


def compare_claims(results: RunResults) -> list[ClaimComparison]:
    rows = _list_claimed_rows(results)
    return [
        ClaimComparison(
            claim,
            row,
            faster,
            than,
            get_published_factor(results.manifest, row.published, claim, faster, than),
            ranking.get_speedup(faster, than) if ranking else None,
        )
        for claim, faster, than in list_claimed_pairs(results.manifest)
        if faster in results.algorithms and than in results.algorithms
        for row, ranking in rows
    ]


def combine_findings(findings: Iterable[ClaimFinding]) -> ClaimVerdict:
    counts = Counter(findings)
    if counts["met"] and not (counts["missed"] or counts["open"]):
        return "holds where measured" if counts["unmeasured"] else "holds"
    if counts["met"]:
        return "holds in part"
    return "does not hold" if counts["missed"] else "inconclusive"
