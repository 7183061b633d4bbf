"""The scan and the bisection, on commits with simulated times and faults."""

import math
import random
from dataclasses import replace

import pytest

from fimbench.analysis.metrics import TIME
from fimbench.errors import InputError
from fimbench.stats.paired import classify_times
from fimbench.storage.history_records import Commit, Finding, History
from fimbench.tracking.search import find_changes

COMMIT_COUNT = 33


class SimulatedRecorder:
    case_indexes = (0,)

    def __init__(self, get_seconds, is_bisection, noise, broken, wrong, seed):
        commits = [Commit(f"{index:08}", "", "") for index in range(COMMIT_COUNT)]
        for index in broken:
            commits[index] = replace(commits[index], build_error="syntax error")
        self.history = History("lib", commits, 0.1, is_bisection)
        self.get_seconds, self.noise, self.wrong = get_seconds, noise, wrong
        self.built, self.rng = set(), random.Random(seed)

    def is_buildable(self, index):
        self.built.add(index)
        return not self.history.commits[index].build_error

    def compare_commits(self, pairs, case_indexes, criterion):
        return [self.judge_pair(old, new, criterion) for old, new in pairs]

    def judge_pair(self, old, new, criterion):
        if old in self.wrong or new in self.wrong:
            verdict = "inconclusive" if old in self.wrong else "changed result"
            return Finding(old, new, 0, 0, verdict if new in self.wrong else "fixed", "wrong")
        if not criterion.metrics:
            return Finding(old, new, 0, 0, "same")
        mean = math.log(self.get_seconds(new) / self.get_seconds(old))
        logs = [self.rng.gauss(mean, self.noise) for _ in range(200)]
        verdicts = (classify_times(logs[:n], criterion, n == 200) for n in (3, 5, 9, 20, 50, 200))
        verdict = next((each for each in verdicts if each != "inconclusive"), "inconclusive")
        return Finding(old, new, 0, 0, verdict, "", TIME.name)


def search(get_seconds=lambda _: 1, is_bisection=True, noise=0.07, broken=(), wrong=(), seed=0):
    recorder = SimulatedRecorder(get_seconds, is_bisection, noise, broken, wrong, seed)
    return replace(recorder.history, findings=find_changes(recorder, [TIME])), recorder.built


def step_at(culprit, factor=1.15):
    return lambda index: factor if index >= culprit else 1


def get_outcome(history):
    finding = history.first_regression
    return history.exit_status, finding and (finding.old, finding.new)


@pytest.mark.parametrize("culprit", range(1, COMMIT_COUNT))
def test_a_bisection_builds_seven_commits_to_find_any_culprit(culprit):
    for options in {"get_seconds": step_at(culprit)}, {"wrong": range(culprit, COMMIT_COUNT)}:
        history, built = search(**options, seed=culprit)
        assert history.first_bad_commit == history.commits[culprit]
        assert (history.exit_status, len(built)) == (1, 7)


@pytest.mark.parametrize("is_bisection", [True, False])
def test_equal_commits_pass(is_bisection):
    for seed in range(10):
        assert search(is_bisection=is_bisection, seed=seed)[0].findings == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"get_seconds": step_at(21), "broken": [16, 17, 24]}, (1, (20, 21))),
        ({"get_seconds": step_at(21), "broken": [20, 21]}, (3, (19, 22))),
        ({"get_seconds": step_at(21), "wrong": [16]}, (1, (20, 21))),
        ({"get_seconds": step_at(5), "wrong": range(21, 33)}, (1, (4, 5))),
        ({"get_seconds": lambda index: 1.005**index, "noise": 0.02}, (3, (0, 32))),
        ({"get_seconds": step_at(21), "noise": 3}, (3, None)),
        ({"broken": [32]}, (3, None)),
        ({"wrong": range(33)}, (3, None)),
    ],
)
def test_a_bisection_steps_around_faults_and_never_guesses(options, expected):
    assert get_outcome(search(**options)[0]) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"get_seconds": step_at(21, 1.3)}, [(20, 21, "slower")]),
        ({"get_seconds": step_at(8, 0.7)}, [(7, 8, "faster")]),
        ({"get_seconds": step_at(21, 1.3), "broken": [21]}, [(20, 22, "slower")]),
        ({"get_seconds": lambda index: 1.01**index}, [(0, 32, "slower")]),
        ({"wrong": range(4, 9)}, [(3, 4, "changed result"), (8, 9, "fixed")]),
    ],
)
def test_a_scan_lists_each_change_once(options, expected):
    history, _ = search(**options, is_bisection=False)
    assert [(each.old, each.new, each.verdict) for each in history.findings] == expected


def test_a_range_that_does_not_build_is_an_error():
    with pytest.raises(InputError, match=r"Fewer than two commits(?s:.*)syntax error"):
        search(broken=range(1, COMMIT_COUNT))
