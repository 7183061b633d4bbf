"""Rank the algorithms over all data sets. The cases of one data set are not independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.dataset_groups import get_dataset_group
from fimbench.analysis.results import RunResults
from fimbench.model.grouping import group_pairs
from fimbench.stats import rank_tests

MIN_DATASETS = 5  # With fewer, only mean ranks are reported, without a significance test.
_UNFINISHED_LOG_TIME = 1000.0  # Large enough that no finished time outweighs it in a mean.


@dataclass(frozen=True)
class CrossDatasetRanking:
    algorithms: list[str]
    scores: list[list[float]]  # A row for each data set.
    excluded_algorithms: list[str]  # Not attempted on every case.
    has_merged_datasets: bool  # Whether a row combines several of the run's data sets.

    @property
    def dataset_count(self) -> int:
        return len(self.scores)

    @property
    def is_tested(self) -> bool:
        return self.dataset_count >= MIN_DATASETS

    @cached_property
    def ranks(self) -> dict[str, float]:
        """The mean rank of each algorithm, in ascending order."""
        ranks = zip(self.algorithms, rank_tests.compute_mean_ranks(self.scores))
        return dict(sorted(ranks, key=lambda pair: pair[1]))

    @cached_property
    def friedman_p_value(self) -> float | None:
        """None for two algorithms, where Wilcoxon's test has more power."""
        if not self.is_tested or len(self.algorithms) < 3:
            return None
        return rank_tests.compute_friedman_p_value(self.scores)

    @cached_property
    def critical_difference(self) -> float | None:
        if self.friedman_p_value is None:
            return None
        return rank_tests.compute_critical_difference(len(self.algorithms), self.dataset_count)

    def compute_wilcoxon_p_values(self, baseline: str) -> dict[str, float]:
        if not self.is_tested or baseline not in self.algorithms:
            return {}
        p_values = rank_tests.compute_wilcoxon_p_values(
            self.scores, self.algorithms.index(baseline)
        )
        return {name: p for name, p in zip(self.algorithms, p_values) if p is not None}

    @property
    def can_wilcoxon_reject(self) -> bool:
        """Whether an algorithm that wins on every data set would pass Holm's correction."""
        return bool((len(self.algorithms) - 1) * 2 / 2**self.dataset_count <= rank_tests.ALPHA)


def rank_across_datasets(
    results: RunResults, rankings: Sequence[CaseRanking]
) -> CrossDatasetRanking | None:
    """Score a data set by the mean log time of its cases. A failed or wrong case ranks last."""
    rankings = [ranking for ranking in rankings if ranking.seconds]
    attempted = [
        name for name in results.ranked_algorithms if all(_was_attempted(c, name) for c in rankings)
    ]
    dataset_names = [ranking.step_results[0].case.dataset for ranking in rankings]
    by_dataset = group_pairs(
        (get_dataset_group(results.manifest, name), ranking)
        for name, ranking in zip(dataset_names, rankings)
    )
    if len(by_dataset) < 2 or len(attempted) < 2:
        return None
    scores = [
        [
            fmean(
                math.log(c.seconds[name].value) if name in c.seconds else _UNFINISHED_LOG_TIME
                for c in cases
            )
            for name in attempted
        ]
        for cases in by_dataset.values()
    ]
    excluded_algorithms = [name for name in results.ranked_algorithms if name not in attempted]
    return CrossDatasetRanking(
        attempted, scores, excluded_algorithms, len(set(dataset_names)) > len(by_dataset)
    )


def _was_attempted(ranking: CaseRanking, name: str) -> bool:
    cells = (result.cells[name] for result in ranking.step_results)
    return name in ranking.seconds or any(
        cell.status == "error" or cell.has_exceeded_limit or cell.agrees is False for cell in cells
    )
