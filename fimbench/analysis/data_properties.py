"""Relate the ratio of two algorithms' times to the properties of sampled data sets."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from fimbench.analysis.case_comparisons import CaseComparison, compare_time
from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import StepResult
from fimbench.stats.estimates import Order
from fimbench.stats.separation import Separation, find_separation
from fimbench.storage.records import Manifest

# Units by name. Of two properties that predict equally well, the earlier one is named first.
PROPERTY_UNITS = frozendict(
    {"row length": "", "density": "%", "frequent items": "", "itemset length": ""}
)


class SampleComparison(NamedTuple):
    outcomes: list[CaseComparison]  # A ratio is 0 or infinite if only one side exceeded a limit.
    separated_order: Order  # The outcome that `separation` tells from all others.
    separation: Separation | None

    @property
    def worst(self) -> CaseComparison:
        return min(self.outcomes, key=lambda outcome: outcome.ratio)

    def count_order(self, order: Order) -> int:
        return sum(outcome.order == order for outcome in self.outcomes)


def is_sample(manifest: Manifest, result: StepResult) -> bool:
    return bool(manifest.datasets[result.case.dataset].sample)


def compute_properties(manifest: Manifest, result: StepResult) -> dict[str, float]:
    """Return those of `PROPERTY_UNITS` that are known and positive. Lengths are means."""
    metadata, task = manifest.datasets[result.case.dataset], result.case.task
    by_length = result.answer.by_length if result.answer else {}
    has_all_items = task.target == "all" and not task.confidence
    properties = {
        "row length": metadata.mean_length,
        "density": 100 * metadata.mean_length / max(metadata.items, 1),
        "frequent items": by_length.get(1, 0) if has_all_items else 0,
        "itemset length": fmean(by_length, by_length.values()) if by_length else 0,
    }
    return {name: value for name, value in properties.items() if value}


def compare_on_samples(
    manifest: Manifest, rankings: Sequence[CaseRanking], algorithm: str, rival: str
) -> SampleComparison:
    """Separate the losses from the other outcomes, or failing that the wins.

    Cases of one data set are not independent, so only its hardest one with an outcome counts.
    """
    by_dataset = {
        outcome.result.case.dataset: outcome
        for ranking in rankings
        if is_sample(manifest, ranking.step_results[0])
        and (outcome := _get_outcome(ranking, algorithm, rival))
    }
    outcomes = list(by_dataset.values())
    rows = [compute_properties(manifest, outcome.result) for outcome in outcomes]
    features = {
        name: [row[name] for row in rows]
        for name in PROPERTY_UNITS
        if all(name in row for row in rows)
    }
    orders: tuple[Order, ...] = "slower", "faster"
    for order in orders if features else ():
        if separation := find_separation(features, [each.order == order for each in outcomes]):
            return SampleComparison(outcomes, order, separation)
    return SampleComparison(outcomes, "slower", None)


def _get_outcome(ranking: CaseRanking, algorithm: str, rival: str) -> CaseComparison | None:
    result = ranking.step_results[0]
    if rival in ranking.eligible and result.all_cells[algorithm].has_exceeded_limit:
        return CaseComparison(result, algorithm, rival, 0, "slower")
    if algorithm in ranking.eligible and result.all_cells[rival].has_exceeded_limit:
        return CaseComparison(result, algorithm, rival, math.inf, "faster")
    return compare_time(ranking, algorithm, [rival])
