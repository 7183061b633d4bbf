"""The worked example of Demšar, JMLR 7 (2006), sections 3.2.2 and 3.2.3: four C4.5 variants."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from fimbench.stats.rank_tests import (
    compute_critical_difference,
    compute_friedman_p_value,
    compute_mean_ranks,
    compute_wilcoxon_p_values,
)

RANKS = [
    *([4, 3, 2, 1], [1, 2, 3, 4], [4, 1, 2, 3], [4, 1, 3, 2], [4, 2, 3, 1], [1, 2.5, 4, 2.5]),
    *([3, 2, 4, 1], [2.5, 2.5, 4, 1], [4, 3, 2, 1], [2.5] * 4, [4, 2.5, 1, 2.5], [3, 2, 4, 1]),
    *([4, 1, 2, 3], [3, 1, 4, 2]),
]


def test_the_published_ranks():
    ranks = compute_mean_ranks(np.exp(RANKS))
    assert ranks == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert compute_friedman_p_value(RANKS) < 0.05


def test_friedman_p_value_is_exact_with_few_datasets():
    """The F approximation gives 0.023 for this table, and so would reject at 5%."""
    scores = [[1, 2, 3]] * 2 + [[1, 3, 2]] * 3 + [[2, 1, 3]]
    assert stats.friedmanchisquare(*np.transpose(scores)).statistic == pytest.approx(19 / 3)
    assert compute_friedman_p_value(scores) == pytest.approx(0.052, abs=5e-4)


@pytest.mark.parametrize("seed", range(4))
def test_friedman_p_value_matches_brute_force_with_ties(seed, monkeypatch):
    scores = np.random.default_rng(seed).integers(0, 3, size=(5, 3)) + np.arange(3) // 2
    ranks = stats.rankdata(scores, axis=1)
    tables = np.array(list(product(*map(permutations, ranks))))
    expected = np.mean((tables.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    assert compute_friedman_p_value(scores) == pytest.approx(expected)
    monkeypatch.setattr("fimbench.stats.rank_tests._MAX_EXACT_VALUES", 0)
    sampled = compute_friedman_p_value(scores)
    assert sampled == pytest.approx(expected, abs=0.006)
    assert sampled == compute_friedman_p_value(scores[:, ::-1])


def test_the_published_critical_differences():
    assert compute_critical_difference(4, 14) == pytest.approx(1.25, abs=5e-3)
    assert compute_critical_difference(4, 14, alpha=0.10) == pytest.approx(1.12, abs=5e-3)


def test_holms_correction_multiplies_the_smallest_p_most():
    scores = np.random.default_rng(0).normal([0, 1.5, 0.8, 0], size=(12, 4))
    raw = [stats.wilcoxon(scores[:, column] - scores[:, 0]).pvalue for column in (1, 2, 3)]
    assert raw == sorted(raw)
    expected = np.maximum.accumulate(np.minimum(np.multiply(raw, [3, 2, 1]), 1))
    assert compute_wilcoxon_p_values(scores, 0) == [None, *map(pytest.approx, expected)]
