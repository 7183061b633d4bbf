import json
import tomllib
from pathlib import Path

import pytest

from benchmarks import mining
from fimbench.mining.registry import BUILT_INS


def test_the_asv_suite_has_every_built_in():
    assert sorted(mining.ALGORITHMS) == sorted(BUILT_INS)


def test_a_commit_without_a_miner_skips_its_benchmarks(monkeypatch):
    monkeypatch.delitem(BUILT_INS, "cats")
    with pytest.raises(NotImplementedError):
        mining.Mining().setup("cats", "chess")


def test_asv_uninstalls_the_distribution_between_commits():
    """asv uninstalls by `project`, and pip skips a wheel whose version is already installed."""
    root = Path(__file__).parents[1]
    asv_config = json.loads((root / "asv.conf.json").read_text("utf-8"))
    pyproject = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    assert asv_config["project"] == pyproject["project"]["name"]
    assert "uninstall_command" not in asv_config


def test_a_commit_without_load_benchmark_skips_the_trials(monkeypatch):
    monkeypatch.delattr("fimbench.load_benchmark")
    trials = mining.Trials()
    with pytest.raises(NotImplementedError):
        trials.setup(trials.setup_cache(), "eclat", "chess")
