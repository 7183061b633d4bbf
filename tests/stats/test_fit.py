import math
import random
from collections import Counter
from itertools import permutations

import pytest

from fimbench.stats.fit import fit_case

TRUE_SECONDS = {"a": 1.0, "b": 2.0, "c": 5.0, "d": 11.0}
# The rounds in which each algorithm ran. Each block of 100 is one invocation.
DESIGNS = {
    "three rounds": dict.fromkeys("abcd", range(3)),
    "seven rounds": dict.fromkeys("abcd", range(7)),
    "automatic": {"a": range(30), "b": range(30), "c": range(7), "d": range(2)},
    "extended": {"a": [*range(7), *range(100, 105)], "b": range(7), "c": range(100, 105)},
    "chained": {
        "a": range(5),
        "b": [*range(5), *range(100, 105)],
        "c": [*range(100, 105), *range(200, 205)],
        "d": range(200, 205),
    },
}


def fit_design(design, get_factor, hardware=lambda name: "cpu"):
    """`get_factor(name, round_index)` multiplies the true time."""
    samples = {
        name: {
            (hardware(name), str(index // 100), index): [
                TRUE_SECONDS[name] * get_factor(name, index)
            ]
            for index in rounds
        }
        for name, rounds in design.items()
    }
    return fit_case(samples, 1)[0]


def simulate_fit(design, rng):
    """Round effects, noise that differs by algorithm, and one slow outlier in ten samples."""
    drift = {index: rng.gauss(0, 0.15) for rounds in design.values() for index in rounds}
    deviations = {"a": 0.1, "b": 0.03, "c": 0.1, "d": 0.02}

    def get_factor(name, index):
        outlier = (rng.random() < 0.1) * rng.expovariate(2)
        return math.exp(drift[index] + rng.gauss(0, deviations[name]) + outlier)

    return fit_design(design, get_factor)


@pytest.mark.parametrize("design", DESIGNS)
def test_drift_cancels_exactly(design):
    fit = fit_design(DESIGNS[design], lambda _, index: 1 + index % 7 / 3 + index // 100)
    for name, over in permutations(DESIGNS[design], 2):
        expected = TRUE_SECONDS[over] / TRUE_SECONDS[name]
        bounds = (expected, expected / 1.03, expected * 1.03)
        assert fit.get_speedup(name, over) == pytest.approx(bounds, rel=1e-3)


@pytest.mark.parametrize("design", DESIGNS)
def test_speedups_are_quotients_of_times_and_symmetric(design):
    fit = simulate_fit(DESIGNS[design], random.Random(0))
    for name, over in permutations(DESIGNS[design], 2):
        speedup = fit.get_speedup(name, over)
        assert speedup.value == fit.get_time(over).value / fit.get_time(name).value
        assert speedup == pytest.approx(fit.get_speedup(over, name).invert())


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_have_95_percent_coverage(design):
    rng, covered, repeat_count = random.Random(1), Counter(), 300
    for _ in range(repeat_count):
        fit = simulate_fit(DESIGNS[design], rng)
        for name in DESIGNS[design]:
            time, speedup = fit.get_time(name), fit.get_speedup("a", name)
            median = TRUE_SECONDS[name] * 1.017  # The outliers raise the median by this factor.
            covered["time", name] += time.low <= median <= time.high
            covered["speedup", name] += speedup.low <= TRUE_SECONDS[name] <= speedup.high
    assert min(covered.values()) >= 0.92 * repeat_count


@pytest.mark.parametrize("design", ["seven rounds", "automatic", "extended"])
def test_one_outlier_does_not_move_the_times(design):
    fit = fit_design(DESIGNS[design], lambda *key: 10 if key == ("a", 0) else 1)
    expected = {name: TRUE_SECONDS[name] for name in DESIGNS[design]}
    assert fit.seconds == pytest.approx(expected, rel=0.005)


def test_an_anchor_links_batches_in_which_it_is_outnumbered():
    design = {"a": [*range(3), *range(100, 103)], "b": range(3), "c": range(3)}
    fit = fit_design(design | {"d": range(100, 103)}, lambda _, index: 3 if index >= 100 else 1)
    assert fit.seconds == pytest.approx(TRUE_SECONDS)


def test_disconnected_algorithms_get_a_wider_interval_or_no_ratio():
    design = {"a": range(7), "b": range(100, 107)}
    speedup = fit_design(design, lambda *_: 1).get_speedup("a", "b")
    assert speedup == pytest.approx((2, 2 / math.exp(0.2), 2 * math.exp(0.2)))
    assert fit_design(design, lambda *_: 1, hardware=str).get_speedup("a", "b") is None


def test_one_shared_round_gives_no_interval():
    fit = fit_design({"a": range(4), "b": range(3, 7)}, lambda *_: 1)
    assert fit.get_speedup("a", "b") == (pytest.approx(2), None, None)


def test_a_single_algorithm_gets_its_median():
    fit = fit_design({"a": range(5)}, lambda _, index: [1, 2, 3, 4, 50][index])
    assert fit.get_time("a").value == pytest.approx(3)


def test_a_total_is_the_sum_of_its_steps():
    rng = random.Random(2)
    samples = {
        name: {("cpu", "", index): [rng.uniform(1, 2), rng.uniform(5, 9)] for index in range(5)}
        for name in "ab"
    }
    first, second = fit_case(samples, 2)
    total = (first + second).get_time("a")
    assert total.value == first.seconds["a"] + second.seconds["a"]
    assert total.low < total.value < total.high
