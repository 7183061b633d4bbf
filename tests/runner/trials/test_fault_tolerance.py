import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import psutil
import pytest

import fimbench
from fimbench.errors import InputError
from fimbench.measure import machine_load
from fimbench.storage.store import read_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")


def assert_each_trial_once(stored):
    manifest = stored.manifest
    assert Counter((t.case, t.algorithm, t.round) for t in stored.trials) == {
        (case, name, round_index): 1
        for case in range(len(manifest.cases))
        for name in manifest.algorithms
        for round_index in range(manifest.repeats)
    }
    assert {check.case for check in stored.checks} == set(range(len(manifest.cases)))


def test_a_bad_miner_fails_only_its_own_trial(workspace):
    expected = {
        "raises": ("error", "KeyError: 'no such column' (miners.py, line"),
        "raises_always": ("error", "in the warm-up"),
        "segfaults": ("error", "SIGSEGV"),
        "segfaults_always": ("error", "SIGSEGV"),
        "exits": ("error", "exited with status 0 and gave no result"),
        "hangs": ("timeout", "limit of 2 s"),
        "prints_forever": ("timeout", "limit of 2 s"),
        "allocates": ("memory", "limit of 64 MiB"),
        "allocates_in_a_child": ("memory", "limit of 64 MiB"),
        "leaves_children": ("ok", ""),
        "right": ("ok", ""),
    }
    stored = workspace.run(
        *map(workspace.build_entry, expected), limits={"time": "2s", "memory": "64MiB"}
    )
    assert_each_trial_once(stored)
    for trial in stored.trials:
        status, detail = expected[trial.algorithm]
        assert (trial.algorithm, trial.status) == (trial.algorithm, status)
        assert detail in trial.detail
    children = (workspace.directory / "children").read_text().split()
    assert len(children) == 3  # One more from the run in which their memory is sampled.
    assert not any(psutil.pid_exists(int(pid)) for pid in children)
    assert 0 < (workspace.run_directory / "logs" / "prints_forever.log").stat().st_size <= 2**20


def test_after_a_limit_the_lower_supports_are_skipped(workspace):
    datasets = ["rows.dat", {"path": "rows.dat", "name": "other", "supports": 0.3}]
    keys = {"supports": [0.1, 0.2], "repeats": 2, "limits": {"time": "0.3s"}}
    stored = workspace.run(workspace.build_entry("hangs"), datasets=datasets, **keys)
    assert [case.steps[0].support for case in stored.manifest.cases] == [0.2, 0.1, 0.3]
    statuses = [trial.status for trial in stored.trials]
    assert statuses == ["timeout", "skipped", "skipped", "skipped", "timeout", "skipped"]
    assert fimbench.open_run(workspace.run_directory).ok


@pytest.mark.parametrize(
    ("signal_name", "in_warm_up"),
    [("SIGINT", False), ("SIGTERM", False), ("SIGKILL", False), ("SIGKILL", True)],
)
def test_no_miner_outlives_a_stopped_run(workspace, signal_name, in_warm_up):
    workspace.write_spec(workspace.build_entry("hangs", always=in_warm_up))
    scratch = workspace.directory / "tmp"
    scratch.mkdir()
    runner = workspace.start_process(
        "run",
        workspace.spec_path,
        "--out",
        workspace.run_directory,
        env={"TMPDIR": str(scratch)},
        stderr=-1,
    )
    workspace.wait_until((workspace.directory / "children").exists)
    assert len(workspace.list_processes()) > 3
    runner.send_signal(signal.Signals[signal_name])
    stderr = runner.communicate(timeout=200)[1]
    assert "Traceback" not in stderr
    assert ("--resume" in stderr) == (signal_name != "SIGKILL")
    workspace.wait_until(lambda: not workspace.list_processes())
    assert not list(scratch.iterdir())
    (workspace.directory / "released").touch()
    assert [trial.status for trial in workspace.resume().trials] == ["ok"]


def test_kills_at_random_moments_lose_and_repeat_nothing(workspace):
    kills, rng = int(os.environ.get("FIMBENCH_TEST_KILLS", 6)), random.Random(0)
    supports = [n / 1000 for n in range(100, 100 + 2 * kills)]
    workspace.write_spec("eclat", "fp-growth", supports=supports, repeats=6)
    workspace.run_directory.mkdir()
    complete_lines = b""
    for kill in range(kills):
        runner = workspace.start_process(
            "run",
            workspace.spec_path,
            "--resume",
            workspace.run_directory,
            stderr=subprocess.DEVNULL,
        )
        if kill % 3:  # The others die while starting.
            workspace.wait_until(
                lambda complete_lines=complete_lines: (
                    workspace.count_trials() > complete_lines.count(b"\n")
                )
            )
        time.sleep(rng.uniform(0, 0.1 if kill % 3 else 1))
        runner.kill()
        assert runner.wait(200) == -signal.SIGKILL
        if workspace.count_trials():
            written = (workspace.run_directory / "trials.jsonl").read_bytes()
            assert written.startswith(complete_lines)
            complete_lines = written[: written.rfind(b"\n") + 1]
    assert_each_trial_once(workspace.resume())
    assert (workspace.run_directory / "trials.jsonl").read_bytes().startswith(complete_lines)
    workspace.wait_until(lambda: not workspace.list_processes())


def test_resume_survives_a_half_written_line(workspace):
    workspace.run("eclat", repeats=4)
    lines = (workspace.run_directory / "trials.jsonl").read_text().splitlines(keepends=True)
    (workspace.run_directory / "trials.jsonl").write_text("".join(lines[:2]) + lines[2][:50])
    stored = workspace.resume()
    assert_each_trial_once(stored)
    assert len({trial.invocation for trial in stored.trials}) == 2
    assert (workspace.run_directory / "trials.jsonl").read_text().startswith("".join(lines[:2]))


def test_resume_names_what_has_changed(workspace):
    workspace.run(workspace.build_entry("right"))
    hardware = json.dumps(read_run(workspace.run_directory).manifest.environment.cpu)
    for name, old, new, message in [
        ("spec.yaml", '"repeats": 1', '"repeats": 2', "repeats was 1, and is 2"),
        ("rows.dat", "\n", "\n1 2\n", "rows had 120 rows"),
        ("miners.py", "n >= min_count", "n > min_count", "the code of right"),
        ("run/run.json", hardware, '"Abacus"', "hardware was Abacus"),
    ]:
        path = workspace.directory / name
        original = path.read_text()
        path.write_text(original.replace(old, new))
        with pytest.raises(InputError, match=message):
            workspace.resume()
        path.write_text(original)
    assert len(workspace.resume().trials) == 1


def test_a_directory_takes_one_run_and_is_never_overwritten(workspace):
    workspace.write_spec(workspace.build_entry("hangs"))
    workspace.start_process(
        "run", workspace.spec_path, "--out", workspace.run_directory, stderr=subprocess.DEVNULL
    )
    workspace.wait_until((workspace.directory / "children").exists)
    with pytest.raises(InputError, match="Another fimbench is running"):
        workspace.resume()
    with pytest.raises(InputError, match="already holds a run"):
        fimbench.run(workspace.spec_path, out=workspace.run_directory)
    with pytest.raises(InputError, match="is not empty"):
        fimbench.run(workspace.spec_path, out=workspace.directory)


def test_a_full_disk_leaves_a_directory_that_resumes(workspace):
    resource = pytest.importorskip("resource")
    workspace.write_spec("eclat", repeats=40)
    runner = workspace.start_process(
        *("run", workspace.spec_path, "--out", workspace.run_directory),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    stderr = runner.communicate(timeout=200)[1]
    assert runner.returncode == 2
    assert "File too large" in stderr
    assert "--resume" in stderr
    assert 0 < workspace.count_trials() < 40
    assert_each_trial_once(workspace.resume())


def test_nothing_is_written_into_the_installed_package(workspace):
    site = workspace.directory / "site"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fimbench.__file__).parent, site / "fimbench", ignore=ignored)
    before = sorted(site.rglob("*"))
    workspace.write_spec("eclat")
    environment = {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    assert workspace.start_process("run", workspace.spec_path, env=environment).wait(200) == 0
    assert sorted(site.rglob("*")) == before
    assert len(list(workspace.directory.glob("results/spec/*/report.html"))) == 1


def test_other_load_is_recorded(workspace, monkeypatch):
    busy_seconds = count(step=1000)
    monkeypatch.setattr(machine_load, "_read_busy_seconds", lambda _: next(busy_seconds))
    monkeypatch.setattr(machine_load, "read_quota_usage", lambda: None)
    trials = workspace.run("eclat", repeats=2).trials
    assert [trial.other_cpu_seconds for trial in trials] == pytest.approx([1000] * 2, rel=0.1)


def test_ctrl_z_waits_for_the_trial_so_that_its_limits_hold(workspace):
    workspace.write_spec(workspace.build_entry("hangs"), limits={"time": "1s"})
    runner = workspace.start_process(
        "run", workspace.spec_path, "--out", workspace.run_directory, stderr=subprocess.DEVNULL
    )
    workspace.wait_until((workspace.directory / "children").exists)
    runner.send_signal(signal.SIGTSTP)
    workspace.wait_until(lambda: psutil.Process(runner.pid).status() == psutil.STATUS_STOPPED)
    assert [trial.status for trial in read_run(workspace.run_directory).trials] == ["timeout"]
