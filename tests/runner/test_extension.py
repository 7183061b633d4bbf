"""A run that is extended, joined with another, or given its supports and rounds automatically."""

import re
import signal
import subprocess
import sys
from collections import Counter

import pytest

import fimbench
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.query import Query
from fimbench.runner.execution import RunRequest, execute_run
from fimbench.runner.run_state import Observer
from fimbench.storage import store
from fimbench.storage.store import read_run


def build_sleeping_entry(workspace, name, seconds):
    return workspace.build_entry("waits", seconds=seconds) | {"name": name}


def count_trials_by_cell(stored, batch):
    trials = (trial for trial in stored.trials if trial.batch == batch)
    return Counter((trial.case, trial.algorithm) for trial in trials)


def test_an_extension_measures_only_what_is_new_beside_the_baseline(workspace, cli):
    workspace.run("eclat", "fp-growth", supports=[0.3, 0.1], repeats=2, baseline="fp-growth")
    before = (workspace.run_directory / "trials.jsonl").read_bytes()
    workspace.write_spec(
        "eclat", "fp-growth", "declat", supports=[0.3, 0.2, 0.1], repeats=2, baseline="fp-growth"
    )
    process = cli("run", workspace.spec_path, "--extend", workspace.run_directory)
    assert process.returncode == 0 and "declat, beside fp-growth" in process.stderr
    assert (workspace.run_directory / "trials.jsonl").read_bytes().startswith(before)
    old_cases = [(case, name) for case in (0, 1) for name in ("declat", "fp-growth")]
    new_case = [(2, name) for name in ("eclat", "fp-growth", "declat")]
    assert count_trials_by_cell(read_run(workspace.run_directory), 1) == dict.fromkeys(
        old_cases + new_case, 2
    )
    summary = fimbench.open_run(workspace.run_directory).summary
    assert summary.support.tolist()[::3] == [0.3, 0.2, 0.1]
    assert summary.agrees.all() and summary.speedup.notna().all()
    assert "2 batches" in (workspace.run_directory / "tables/methods.md").read_text("utf-8")
    assert (
        "lacks nothing"
        in cli("run", workspace.spec_path, "--extend", workspace.run_directory).stderr
    )


def test_more_rounds_and_a_higher_limit(workspace):
    entries = "eclat", build_sleeping_entry(workspace, "slow", 0.5)
    assert workspace.run(*entries, limits={"time": "0.2s"}).trials[0].batch == 0
    assert count_trials_by_cell(workspace.extend(*entries, repeats=2), 1) == {
        (0, "eclat"): 2,
        (0, "slow"): 2,
    }
    assert fimbench.open_run(workspace.run_directory).summary.status.tolist() == ["ok", "ok"]
    with pytest.raises(InputError, match="the time limit fell from 60 s to 1 s"):
        workspace.extend(*entries, limits={"time": "1s"})
    with pytest.raises(InputError, match=r"the memory limit fell from [\d,]+ MiB to 2 MiB"):
        workspace.extend(*entries, limits={"memory": "2MiB"})


def test_a_value_that_becomes_part_of_a_sweep_is_not_measured_again(workspace):
    def build_datasets(items):
        return [{"generate": {"rows": 100, "row_length": 3, "items": items}}]

    workspace.run("eclat", "hybrid", datasets=build_datasets(20))
    entries = "eclat", {"use": "hybrid", "threads": [1, 2]}
    stored = workspace.extend(*entries, datasets=build_datasets([20, 30]))
    assert len(stored.manifest.cases) == 2 and len(stored.manifest.algorithms) == 3
    assert {name for case, name in count_trials_by_cell(stored, 1) if case == 0} == {
        "eclat",
        "hybrid[threads=2]",
    }
    assert workspace.resume().trials == stored.trials
    assert fimbench.write_report(workspace.run_directory).ok


def test_versions_of_one_miner_are_never_pooled(workspace):
    workspace.run("eclat", workspace.build_entry("right"), repeats=2)
    with (workspace.directory / "miners.py").open("a") as miners:
        miners.write("# Changed.\n")
    workspace.extend("eclat", workspace.build_entry("right"), repeats=2)
    rounds = (
        fimbench.open_run(workspace.run_directory).summary.set_index("algorithm").rounds.to_dict()
    )
    assert rounds == {"eclat": 4, "right": 2, "right (version 1)": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals")
def test_a_killed_extension_loses_nothing(workspace):
    workspace.run("eclat", repeats=4)
    workspace.write_spec("eclat", build_sleeping_entry(workspace, "slow", 0.2), repeats=4)
    runner = workspace.start_process(
        "run", workspace.spec_path, "--extend", workspace.run_directory, stderr=subprocess.DEVNULL
    )
    workspace.wait_until(lambda: workspace.count_trials() > 6)
    runner.send_signal(signal.SIGKILL)
    runner.wait(timeout=60)
    complete_lines = (workspace.run_directory / "trials.jsonl").read_bytes().rpartition(b"\n")[0]
    assert count_trials_by_cell(workspace.resume(), 1) == {(0, "eclat"): 4, (0, "slow"): 4}
    assert (workspace.run_directory / "trials.jsonl").read_bytes().startswith(complete_lines)


def test_what_only_the_report_uses_never_blocks_a_resume(workspace):
    workspace.run("eclat")
    published = {"source": "A paper", "tables": {"rows": [{"support": 0.1, "patterns": 1}]}}
    workspace.write_spec("eclat", description="New.", report={"width": "lncs"}, published=published)
    stored = workspace.resume()
    assert (len(stored.trials), stored.manifest.description) == (1, "New.")


def test_runs_are_joined_if_their_data_and_rules_are_equal(workspace, cli):
    for name, names, keys in [
        ("a", ["eclat", "declat"], {}),
        ("b", ["eclat", "prepost"], {"supports": [0.1, 0.3]}),
        ("c", ["eclat"], {"rounding": "floor"}),
    ]:
        workspace.run_directory = workspace.directory / name
        workspace.run(*names, **keys)
    assert cli("report", "a", "b", "--out", "both").returncode == 0
    summary = fimbench.open_run(workspace.directory / "both").summary.set_index(
        ["support", "algorithm"]
    )
    assert summary.rounds[0.1].to_dict() == {"eclat": 2, "declat": 1, "prepost": 1}
    assert summary.speedup[0.1].notna().all()
    process = cli("report", "a", "c", "--out", "never")
    assert process.returncode == 2 and "rounding" in process.stderr
    assert not (workspace.directory / "never").exists()


def test_the_support_series_has_exact_counts(workspace, cli):
    levels = re.findall(r"(?m)^ *[\d.]+% +(\d+) +([\d,]+)", cli("supports", "rows.dat").stdout)
    assert len(levels) > 2
    for min_count, itemsets in levels:
        assert int(itemsets.replace(",", "")) == len(
            mine_by_brute_force(workspace.rows, Query(int(min_count)))
        )


def test_automatic_supports_are_stored_and_kept(workspace):
    keys = {"datasets": ["chess"], "supports": "auto", "output": "count"}
    stored = workspace.run("hybrid", **keys)
    counts = [trial.steps[0].patterns for trial in stored.trials]
    assert 4 <= len(counts) <= 6 and counts == sorted(counts) and counts[-1] > 100 * counts[0]
    assert workspace.extend("hybrid", "eclat", **keys).manifest.cases == stored.manifest.cases


def test_threads_targets_and_keys_of_the_generator_are_swept(workspace):
    generate = {"rows": 200, "items": 20, "row_length": [3, 5], "seed": 1}
    keys = {"threads": [1, 2], "target": ["all", "closed"], "supports": 0.2}
    stored = workspace.run("hybrid", datasets=[{"generate": generate}], **keys)
    assert [metadata.threads for metadata in stored.manifest.algorithms.values()] == [1, 2]
    assert [metadata.swept for metadata in stored.manifest.datasets.values()] == [
        {"row_length": 3},
        {"row_length": 5},
    ]
    assert Counter(trial.status for trial in stored.trials) == {"ok": 8}


def test_another_edition_of_the_data_explains_published_counts(workspace):
    rows = [{"support": 0.4, "patterns": 505}, {"support": 0.3, "patterns": 2587}]
    published = {"source": "A paper", "tables": {"rows": rows}}
    workspace.write_spec(
        "fp-growth", datasets=["mushroom"], supports=[0.4, 0.3], published=published
    )
    section = (
        fimbench.run(workspace.spec_path, out=workspace.run_directory).directory / "section.tex"
    ).read_text("utf-8")
    assert "are exact for SPMF's edition of mushroom" in section and "8,416 rows" in section


def test_published_rows_take_counts_memory_limits_and_absent_algorithms(workspace):
    row = {"min_count": 9, "ms": {"eclat": 4, "negFIN": "timeout"}, "mib": {"negFIN": 20}}
    published = {"source": "A paper", "tables": {"rows": [row]}}
    workspace.write_spec("eclat", supports=None, min_counts=[9], published=published)
    tables = fimbench.run(workspace.spec_path, out=workspace.run_directory).directory / "tables"
    assert "| 4 | timeout |" in (tables / "published-1.md").read_text("utf-8")
    assert "| count 9 | 20 |" in (tables / "published-1-memory.md").read_text("utf-8")


def test_an_extension_reads_the_run_once_under_its_lock_and_builds_each_miner_once(
    workspace, monkeypatch
):
    entries = "eclat", workspace.build_entry("right")
    workspace.run(*entries)
    calls, create_miner, read_manifest = Counter(), MinerConfig.create_miner, store.read_manifest

    def create_and_count(config, directory):
        calls[config.name] += 1
        return create_miner(config, directory)

    def read_and_count(path):
        calls["run.json"] += 1
        with pytest.raises(InputError, match="Another fimbench"):
            store.lock_run_directory(workspace.run_directory)
        return read_manifest(path)

    monkeypatch.setattr(MinerConfig, "create_miner", create_and_count)
    monkeypatch.setattr(store, "read_manifest", read_and_count)
    execute_run(RunRequest(extend=workspace.run_directory), Observer())
    assert calls == {"run.json": 1, "eclat": 1, "right": 1}
