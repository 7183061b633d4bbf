"""`repeats: auto` on simulated times."""

import math
import random
from collections import Counter
from itertools import product

import pytest

from fimbench.model.trial_result import TrialResult
from fimbench.runner.trials.case_job import CaseJob
from fimbench.runner.trials.rounds import MAX_ROUNDS, Rounds
from fimbench.stats.estimates import classify_speedup
from fimbench.stats.fit import fit_case
from fimbench.stats.paired import FALSE_ALARM_RATE, estimate_paired_ratio
from fimbench.storage.records import Trial


def simulate_case(
    costs,
    noise,
    rng,
    trials=(),
    max_trials=math.inf,
    get_reference=lambda _: None,
    version_pairs=(),
):
    """The trials of one case. The first algorithm is the baseline."""
    fields = dict.fromkeys(CaseJob.__annotations__) | {"miners": costs, "trials": []}
    fields |= {
        "skips": {},
        "claims": [],
        "version_pairs": version_pairs,
        "batch": 0,
        "baseline": next(iter(costs)),
    }
    trials = list(trials)
    for round_index, name in Rounds(CaseJob(**fields)).iter_pending(trials):
        seconds = costs[name] * math.exp(rng.gauss(0, noise))
        steps = [
            TrialResult(
                {
                    "seconds": seconds,
                    "cpu_seconds": seconds,
                    "peak_bytes": 0,
                    "reference_seconds": get_reference(seconds) or 0,
                }
            )
        ]
        trials.append(
            Trial(
                0, "", name, round_index, "ok", "", "", steps=steps, elapsed_seconds=seconds + 0.01
            )
        )
        if len(trials) >= max_trials:
            break
    return trials


def fit_trials(trials):
    names = {trial.algorithm for trial in trials}
    samples = {
        name: {t.pairing: [t.steps[0].seconds] for t in trials if t.algorithm == name}
        for name in names
    }
    return fit_case(samples, 1)[0]


def test_rounds_go_to_cheap_close_cells_and_not_to_slow_clear_ones():
    costs = {"base": 0.005, "close": 0.0053, "clear": 0.02, "far": 40}
    rounds = Counter(trial.algorithm for trial in simulate_case(costs, 0.05, random.Random(0)))
    assert rounds["far"] == 2 and rounds["clear"] == 7 and 20 < rounds["close"] <= MAX_ROUNDS


@pytest.mark.parametrize(
    ("seconds", "get_reference", "round_count"),
    [
        (0.005, lambda seconds: seconds / 5, 7),  # The reference explains all of the noise.
        (0.005, lambda _: 0.001, 20),
        (0.5, lambda _: 0.001, 11),  # The round that takes its total past 5 s.
        (40, lambda _: 0.001, 3),
    ],
)
def test_a_noisy_cell_gets_more_rounds_within_a_budget(seconds, get_reference, round_count):
    trials = simulate_case({"a": seconds}, 0.2, random.Random(0), get_reference=get_reference)
    assert len(trials) == round_count


def test_stopping_early_keeps_the_level_of_the_intervals():
    rng, counts = random.Random(1), Counter()
    settings = list(product([0.005, 2.0], [1.0, 1.08, 1.3, 20], [0.03, 0.15])) * 75
    for seconds, ratio, noise in settings:
        fit = fit_trials(simulate_case({"a": seconds, "b": ratio * seconds}, noise, rng))
        speedup, median = fit.get_speedup("a", "b"), fit.get_time("b")
        counts["ratio"] += speedup.low <= ratio <= speedup.high
        counts["median"] += median.low <= ratio * seconds <= median.high
        counts["false"] += classify_speedup(speedup) in (
            "slower",
            "faster" if ratio == 1 else "equal",
        )
    assert min(counts["ratio"], counts["median"]) >= 0.93 * len(settings)
    assert counts["false"] <= 0.01 * len(settings)


def test_two_versions_get_the_rounds_that_the_gate_needs_for_a_change_of_30_percent():
    def count_detections(version_pairs):
        rng, detection_count = random.Random(3), 0
        for _ in range(30):
            trials = simulate_case({"old": 1, "new": 1.3}, 0.11, rng, version_pairs=version_pairs)
            old, new = map(fit_trials(trials).samples.get, ("old", "new"))
            logs = [math.log(new[key] / old[key]) for key in old.keys() & new.keys()]
            detection_count += estimate_paired_ratio(logs, FALSE_ALARM_RATE, is_final=True).low > 1
        return detection_count

    assert count_detections([]) < 25 and count_detections([("old", "new")]) >= 29


def test_a_resumed_case_continues_as_it_would_have():
    costs = {"base": 0.005, "close": 0.0053, "far": 40}
    uninterrupted, rng = simulate_case(costs, 0.05, random.Random(2)), random.Random(2)
    assert (
        simulate_case(costs, 0.05, rng, simulate_case(costs, 0.05, rng, max_trials=11))
        == uninterrupted
    )
