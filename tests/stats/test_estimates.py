import math
import random

import pytest

from fimbench.report.formatting import format_list, format_number
from fimbench.stats.estimates import Estimate, classify_speedup, estimate_median, fit_exponent


@pytest.mark.parametrize("rounds", [2, 3, 5, 6, 7, 12, 40])
def test_median_interval_has_95_percent_coverage(rounds):
    rng = random.Random(rounds)

    def sample_median():
        # From six rounds on, that must hold for noise with a long tail too.
        return math.exp(rng.gauss(0, 0.1) if rounds < 6 else rng.expovariate(1) - math.log(2))

    estimates = [estimate_median(sample_median() for _ in range(rounds)) for _ in range(3000)]
    covered = sum(estimate.low <= 1 <= estimate.high for estimate in estimates) / 3000
    assert 0.935 <= covered <= 0.975


def test_one_round_gives_no_interval_and_no_order():
    assert estimate_median([2.0]) == Estimate(2.0)
    assert classify_speedup(Estimate(50.0)) == "undecided"


def test_very_many_rounds():
    assert estimate_median(range(1, 10_001)) == pytest.approx((5000.5, 4902.5, 5098.5), abs=1)


@pytest.mark.parametrize(
    ("ratio", "order"),
    [
        ((1.5, 1.2, 1.9), "faster"),
        ((0.5, 0.4, 0.9), "slower"),
        ((140, 0.9, 9000), "undecided"),
        ((1.05, 1.02, 1.08), "undecided"),
        ((1.02, 1.01, 1.03), "equal"),
    ],
)
def test_an_order_needs_the_whole_interval(ratio, order):
    assert classify_speedup(Estimate(*ratio)) == order


def test_exponent_matches_scipy():
    import numpy as np
    from scipy import stats

    xs, ys = [10, 20, 40, 80, 160], [1.0, 2.9, 7.5, 24.0, 61.0]
    fit = stats.linregress(np.log(xs), np.log(ys))
    reach = stats.t.ppf(0.975, 3) * fit.stderr
    expected = (fit.slope, fit.slope - reach, fit.slope + reach)
    assert fit_exponent(list(zip(xs, ys))) == pytest.approx(expected)
    assert fit_exponent([(10, 1.0), (10, 2.0)]) is None


def test_numbers_and_lists():
    values = [0.0012345, 9.996, 1234.5, 0.0, 2**64]
    written = ["0.00123", "10.0", "1,234", "0", "18,446,744,073,709,551,616"]
    assert list(map(format_number, values)) == written
    assert [format_list("a"), format_list("aba"), format_list("abcde", 3)] == [
        "a",
        "a and b",
        "a, b and 3 more",
    ]
