"""Why a trial has no result, what counts against the time limit, and retrying errors."""

import sys

import pytest

import fimbench
from fimbench.model.stops import Stop, StopReason
from fimbench.runner.trials import server_pool

PROGRAM = """
import sys, time
sleep_seconds, reported_seconds, _, _, output = sys.argv[1:]
time.sleep(float(sleep_seconds))
open(output, "w").close()
print(f"fimbench: seconds={reported_seconds}")
"""
FAILS_ONCE = """
from pathlib import Path

def mine(transactions, min_count):
    if len(transactions) > 20 and Path("broken").exists():
        Path("broken").unlink()
        raise OSError("transient failure")
    return []
"""


def build_program_entry(workspace, name, sleep_seconds, reported_seconds):
    (workspace.directory / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-S", "program.py", str(sleep_seconds), str(reported_seconds)]
    return {"name": name, "command": command}


def test_each_trial_without_a_result_has_a_typed_reason(workspace, monkeypatch):
    monkeypatch.setenv("SPMF_JAR", "")
    entries = [
        *map(workspace.build_entry, ["hangs", "allocates", "raises", "raises_always"]),
        "spmf/FIN",
    ]
    entries.append({"name": "unsupported", "use": "cantree"})
    datasets = [{"path": "rows.dat", "supports": [0.2, 0.1]}]
    datasets.append({"path": "rows.dat", "name": "other", "target": "closed"})
    limits = {"time": "2s", "memory": "64MiB"}
    trials = workspace.run(
        *entries, datasets=datasets, repeats=2, limits=limits, scope="call"
    ).trials
    stops = {(trial.algorithm, trial.case, trial.round): trial.stop for trial in trials}
    expected = {
        ("hangs", 0, 0): Stop(StopReason.TIME_LIMIT, 2, "timed"),
        ("hangs", 0, 1): Stop(StopReason.TIME_LIMIT, 2, "timed", "earlier_round"),
        ("hangs", 1, 0): Stop(StopReason.TIME_LIMIT, 2, "timed", "easier_case"),
        ("allocates", 0, 0): Stop(StopReason.MEMORY_LIMIT, 64 << 20, "timed"),
        ("raises", 0, 0): Stop(StopReason.ERROR, phase="timed"),
        ("raises_always", 0, 0): Stop(StopReason.ERROR, phase="untimed"),
        ("spmf/FIN", 0, 0): Stop(StopReason.MISSING_MINER),
        ("unsupported", 2, 0): Stop(StopReason.UNSUPPORTED_QUERY),
    }
    assert {key: stops[key] for key in expected} == expected
    assert all((trial.stop is None) == (trial.status == "ok") for trial in trials)


def test_only_a_programs_reported_time_counts_against_the_limit(workspace):
    entries = [
        build_program_entry(workspace, "slow-start", sleep_seconds=0.4, reported_seconds=0.01),
        build_program_entry(workspace, "slow-mining", sleep_seconds=0.4, reported_seconds=0.3),
    ]
    keys = {"min_counts": 999, "supports": None, "limits": {"time": "0.2s"}}
    trials = workspace.run(*entries, scope="call", **keys).trials
    assert {t.algorithm: t.status for t in trials} == {"slow-start": "ok", "slow-mining": "timeout"}


def test_a_program_that_never_reports_is_stopped(workspace, monkeypatch):
    monkeypatch.setattr(server_pool, "UNTIMED_GRACE_SECONDS", 0.2)
    entry = build_program_entry(workspace, "hangs", sleep_seconds=600, reported_seconds=0.01)
    [trial] = workspace.run(entry, scope="call", limits={"time": "0.2s"}).trials
    assert trial.stop.reason is StopReason.TIME_LIMIT


@pytest.mark.parametrize("repeats", [3, "auto"])
def test_an_extension_retries_an_error_and_a_resume_does_not(workspace, repeats):
    (workspace.directory / "flaky.py").write_text(FAILS_ONCE)
    (workspace.directory / "broken").touch()
    keys = {"min_counts": 999, "supports": None, "repeats": repeats}
    trial_count = len(workspace.run("eclat", "flaky.py:mine", **keys).trials)
    assert len(workspace.resume().trials) == trial_count
    assert fimbench.open_run(workspace.run_directory).summary.status.tolist() == ["ok", "error"]
    extended = workspace.extend("eclat", "flaky.py:mine", **keys)
    assert not extended.manifest.retired
    assert fimbench.open_run(workspace.run_directory).summary.status.tolist() == ["ok", "ok"]
    assert workspace.extend("eclat", "flaky.py:mine", **keys).trials == extended.trials
