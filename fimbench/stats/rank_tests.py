"""Tests for several algorithms on several data sets, as Demšar (JMLR 7, 2006) recommends them.

Scores have a row for each data set and a column for each algorithm. Lower is better.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, permutations

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import studentized_range, wilcoxon

ALPHA = 0.05
type Scores = Sequence[Sequence[float]]
_MAX_EXACT_VALUES = 10**6  # In the rank sums that one step of the exact test enumerates.
_MIN_PERMUTATIONS, _MAX_PERMUTATIONS = 2_000, 100_000
_MAX_PERMUTED_VALUES = 2 * 10**7


def _compute_doubled_ranks(scores: Scores) -> NDArray[np.int64]:
    """Equal scores share the mean of their ranks. Doubling keeps every rank an integer."""
    table = np.array(scores)[:, :, None]
    others = table.transpose(0, 2, 1)
    return np.asarray(2 * (others < table).sum(axis=2) + (others == table).sum(axis=2) + 1)


def compute_mean_ranks(scores: Scores) -> list[float]:
    return [float(rank) / 2 for rank in _compute_doubled_ranks(scores).mean(axis=0)]


def compute_friedman_p_value(scores: Scores) -> float:
    """The probability of rank sums at least this spread if each row's ranks are shuffled.

    It is exact for small tables, and otherwise from seeded permutations. Ties stay ties.
    """
    ranks = _compute_doubled_ranks(scores)
    observed = (ranks.sum(axis=0) ** 2).sum()  # Friedman's statistic increases with this.
    ranks.sort(axis=1)  # So that the order of the algorithms does not affect the result.
    if exact := _enumerate_rank_sums(ranks):
        sums, probabilities = exact
        return min(float(probabilities[(sums**2).sum(axis=1) >= observed].sum()), 1.0)
    count = min(max(_MAX_PERMUTED_VALUES // ranks.size, _MIN_PERMUTATIONS), _MAX_PERMUTATIONS)
    rng = np.random.default_rng(0)
    sums = np.zeros((count, ranks.shape[1]), np.int64)
    for row in ranks:
        sums += rng.permuted(np.tile(row, (count, 1)), axis=1)
    return (int(((sums**2).sum(axis=1) >= observed).sum()) + 1) / (count + 1)


def _enumerate_rank_sums(
    ranks: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]] | None:
    """Every sorted vector of rank sums with its probability, or None if there are too many."""
    column_count = ranks.shape[1]
    order_count = math.factorial(column_count)
    sums, probabilities = ranks[:1], np.ones(1)
    for row in ranks[1:]:
        if sums.size * order_count > _MAX_EXACT_VALUES:
            return None
        extended = (sums[:, None] + np.array(list(permutations(row)))).reshape(-1, column_count)
        sums, indices = np.unique(np.sort(extended, axis=1), axis=0, return_inverse=True)
        probabilities = np.bincount(indices, np.repeat(probabilities, order_count)) / order_count
    return sums, probabilities


def compute_critical_difference(
    algorithm_count: int, dataset_count: int, alpha: float = ALPHA
) -> float:
    """Return Nemenyi's smallest significant difference between two mean ranks."""
    quantile = float(studentized_range.ppf(1 - alpha, algorithm_count, math.inf)) / math.sqrt(2)
    return quantile * math.sqrt(algorithm_count * (algorithm_count + 1) / (6 * dataset_count))


def compute_wilcoxon_p_values(scores: Scores, baseline: int) -> list[float | None]:
    """Two-sided p-values of the signed-rank test for each column, with Holm's correction."""
    table = np.array(scores)
    p_values = {
        column: float(wilcoxon(differences, zero_method="zsplit").pvalue)
        if differences.any()
        else 1.0
        for column, differences in enumerate((table - table[:, [baseline]]).T)
        if column != baseline
    }
    columns = sorted(p_values, key=p_values.__getitem__)
    scaled = (min(1.0, (len(columns) - rank) * p_values[c]) for rank, c in enumerate(columns))
    corrected = dict(zip(columns, accumulate(scaled, max)))
    return [corrected.get(column) for column in range(table.shape[1])]
