from dataclasses import replace

import pytest

from fimbench.analysis.rankings import rank_cases
from fimbench.storage.joining import join_runs
from tests.fixtures.synthetic_runs import RunFactory


def build_run(name, costs, version="1", repeats=3):
    stored = RunFactory().build_run(costs, [RunFactory.build_case()], repeats, noise=0)
    stored.manifest.algorithms.update(p=RunFactory.build_metadata("p", version=version))
    return replace(stored, trials=[replace(trial, invocation=name) for trial in stored.trials])


def test_versions_stay_apart_and_equal_ones_together_however_runs_are_joined():
    a, b, c, d = (build_run(name, {"p": int(v)}, v) for name, v in zip("abcd", "1232"))
    joined = join_runs({"ab": join_runs({"a": a, "b": b}), "c": c, "d": d})
    times = {(trial.algorithm, trial.steps[0].seconds) for trial in joined.trials}
    assert times == {("p", 1), ("p (run 2)", 2), ("p (run 3)", 3)}


def test_drift_is_cancelled_when_only_one_miner_gains_rounds():
    runs = {"fast": build_run("a", {"b": 1, "p": 2}), "slow": build_run("b", {"b": 3}, repeats=4)}
    [ranking] = rank_cases(RunFactory.open(join_runs(runs)).results)
    assert ranking.get_rank_status("b") == "fastest"
    assert ranking.seconds["p"].value / ranking.seconds["b"].value == pytest.approx(2)
