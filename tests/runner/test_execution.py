import json
import sys
from collections import Counter

import pytest

import fimbench
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.errors import InputError
from fimbench.model.query import Query
from fimbench.runner.planning.plan import make_plan, shuffle_rows
from fimbench.runner.run_state import to_file_name
from fimbench.spec.spec_files import find_spec, read_spec

TREES = ["shah-dhobi", "cp-tree", "cantree", "afpim", "cats"]


@pytest.mark.parametrize(
    ("name", "expected_counts"),
    [
        ("mushroom", [1189, 2735, 5545, 53663, 98575]),
        ("chess", [628, 8282, 48969, 255985]),
    ],
)
def test_the_paper_is_reproduced(tmp_path, name, expected_counts):
    spec = tmp_path / "once.yaml"
    spec.write_text(find_spec(name).read_text("utf-8") + "repeats: 1\n", "utf-8")
    run = fimbench.run(spec, out=tmp_path / "run")
    assert run.ok
    assert run.summary["agrees"].all()
    assert run.summary.groupby("algorithm")["patterns"].agg(list).tolist() == [expected_counts] * 6
    assert "each too low by 1, once the threshold is rounded down" in (
        run.directory / "report.html"
    ).read_text("utf-8")


def test_rounds_interleave_and_each_trial_has_a_separate_process(workspace):
    stored = workspace.run(
        "eclat", "fp-growth", workspace.build_entry("waits", seconds=0.01), repeats=6
    )
    rounds = [[t.algorithm for t in stored.trials[n : n + 3]] for n in range(0, 18, 3)]
    assert all(sorted(names) == ["eclat", "fp-growth", "waits"] for names in rounds)
    assert len(set(map(tuple, rounds))) > 1
    assert all(t.steps[0].seconds >= 0.01 for t in stored.trials if t.algorithm == "waits")
    pids = [line.split()[2] for line in (workspace.directory / "spans").read_text().splitlines()]
    assert len(set(pids)) == 6


def test_wrong_miners_are_caught_with_examples(workspace, cli):
    workspace.write_spec(
        "fp-growth",
        *map(workspace.build_entry, ["right", "miscounts", "swaps", "repeats"]),
        supports=0.05,
    )
    process = cli("run", workspace.spec_path, "--out", workspace.run_directory)
    assert process.returncode == 1
    assert "miscounted" in process.stdout
    summary = fimbench.open_run(workspace.run_directory).summary.set_index("algorithm")
    assert list(summary.index[summary["agrees"]]) == ["fp-growth", "right"]
    assert summary.loc["swaps", "patterns"] == summary.loc["right", "patterns"]
    disputes = {d.algorithm: d for d in workspace.resume().checks[0].disputes}
    assert {name: (d.totals, d.convicted) for name, d in disputes.items()} == {
        "miscounts": ({"miscounted": 1}, ["miscounts"]),
        "swaps": ({"missing": 1, "extra": 1}, ["swaps"]),
        "repeats": ({"repeated": 2}, ["repeats"]),
    }
    expected = mine_by_brute_force(
        fimbench.load(workspace.directory / "rows.dat").to_lists(), Query(1)
    )
    for example in (e for mismatch in disputes.values() for e in mismatch.examples):
        assert example.recounted == expected[frozenset(example.items)]


def test_a_wrong_count_is_caught_when_only_counting(workspace):
    [mismatch] = workspace.run(workspace.build_entry("repeats"), output="count").checks[0].disputes
    assert (mismatch.totals, mismatch.convicted) == ({"repeated": 2}, ["repeats"])


def test_a_miner_without_the_target_is_skipped(workspace):
    stored = workspace.run("cantree", "hybrid", target="closed", max_length=2)
    trials = {trial.algorithm: trial for trial in stored.trials}
    assert trials["cantree"].status == "skipped"
    assert "closed" in trials["cantree"].detail
    expected = mine_by_brute_force(workspace.rows, Query(12, "closed", max_length=2))
    assert trials["hybrid"].steps[0].patterns == len(expected)


def test_a_missing_external_miner_is_reported_before_the_run(workspace, cli):
    workspace.write_spec("eclat", "spmf/Eclat")
    process = cli("run", workspace.spec_path, "--dry-run", env={"SPMF_JAR": ""})
    assert "spmf/Eclat will be skipped" in process.stderr
    assert "SPMF_JAR" in process.stderr
    assert f" {len(mine_by_brute_force(workspace.rows, Query(12)))} " in process.stdout
    assert "Mining takes at most 0:02:00" in process.stdout  # One miner and the referee.
    assert not (workspace.directory / "results").exists()


def test_a_users_miners_cannot_verify_each_other(workspace):
    (workspace.directory / "rows.dat").write_text(" ".join(map(str, range(60))))
    empty_miner = {"python": "miners.py:spike", "options": {"mib": [0, 1]}}
    stored = workspace.run(empty_miner, empty_miner | {"name": "twin"})
    assert stored.checks[0].status != "ok"
    assert set(fimbench.open_run(workspace.run_directory).summary["agreement"]) == {"unverified"}


def test_a_program_that_changes_midway_stops_the_run(workspace):
    (workspace.directory / "program.py").write_text("print('#', file=open(__file__, 'a'))\n")
    with pytest.raises(InputError, match="code of custom changed during the run"):
        workspace.run(
            {"name": "custom", "command": [sys.executable, "program.py", "{input}", "{min_count}"]}
        )
    assert workspace.count_trials() == 0


def test_a_run_that_measures_nothing_is_an_error(workspace):
    with pytest.raises(
        InputError, match="Nothing was measured, because:\n  cantree: does not mine closed"
    ):
        workspace.run("cantree", target="closed")


def test_resuming_a_mistyped_directory_starts_nothing(workspace):
    workspace.write_spec("eclat")
    with pytest.raises(InputError, match="no directory"):
        fimbench.run(workspace.spec_path, resume=workspace.run_directory)


def test_compare_fails_when_a_miner_no_longer_runs(workspace, cli):
    workspace.run("eclat", workspace.build_entry("right"))
    workspace.run_directory = workspace.directory / "new"
    workspace.run("eclat", workspace.build_entry("right", unknown=1))
    process = cli("compare", "run", "new")
    assert process.returncode == 1
    assert "was ok, now skipped" in process.stdout


@pytest.mark.parametrize("at_import", ["", "pooled([], 1)"])
def test_a_miner_with_a_thread_pool_is_not_forked(workspace, at_import):
    with (workspace.directory / "miners.py").open("a") as miners:
        print(at_import, file=miners)
    assert [t.status for t in workspace.run(workspace.build_entry("pooled"), repeats=2).trials] == [
        "ok",
        "ok",
    ]


def test_compiling_inside_the_timer_is_measured_again(workspace):
    stored = workspace.run(
        workspace.build_entry("compiles_late"), workspace.build_entry("compiles_always")
    )
    trials = {trial.algorithm: trial for trial in stored.trials}
    assert trials["compiles_late"].status == "ok"
    assert "compiles in every call" in trials["compiles_always"].detail
    assert "second call" in (workspace.run_directory / "logs" / "compiles_late.log").read_text()


@pytest.mark.parametrize(
    ("keys", "windows"),
    [
        ({"workload": "interactive", "supports": [0.2, 0.05, 0.2]}, [(0, 120)] * 3),
        (
            {"updates": {"base": "50%", "insert": 20, "delete": 5, "batches": 2}},
            [(0, 60), (5, 80), (10, 100)],
        ),
        ({"updates": {"window": 30, "slide": 40, "batches": 2}}, [(0, 30), (40, 70), (80, 110)]),
        ({"workload": "scaling", "sizes": [30, "250%"]}, [(0, 30), (0, 300)]),
    ],
)
def test_every_step_of_a_workload_matches_the_oracle(workspace, keys, windows):
    stored = workspace.run(
        *TREES, "fp-growth", workspace.build_entry("right"), **{"workload": "incremental"} | keys
    )
    cases = stored.manifest.cases
    assert [(step.start, step.stop) for case in cases for step in case.steps] == windows
    for trial in stored.trials:
        steps = cases[trial.case].steps
        assert trial.retained == (trial.algorithm in TREES and len(steps) > 1)
        for step, measured in zip(steps, trial.steps, strict=True):
            expected = mine_by_brute_force(
                (workspace.rows * 3)[step.start : step.stop], Query(step.min_count)
            )
            assert measured.by_length == Counter(map(len, expected))
    assert all(check.status == "ok" and not check.disputes for check in stored.checks)


def test_updates_that_need_more_rows_than_the_data_are_rejected(workspace):
    workspace.write_spec("eclat", workload="incremental", updates={"base": 100, "insert": 10})
    with pytest.raises(InputError, match="need 200 rows, and rows has 120"):
        make_plan(read_spec(workspace.spec_path))


def test_shuffling_keeps_the_rows_and_renumbers_by_first_appearance(workspace):
    db = fimbench.load(workspace.rows)
    shuffled = shuffle_rows(db, 5)
    assert list(map(sorted, shuffled)) != list(map(sorted, db))
    assert sorted(map(sorted, shuffled)) == sorted(map(sorted, db))
    assert list(dict.fromkeys(shuffled.items.tolist())) == list(range(db.n_items))
    assert shuffled.checksum() == shuffle_rows(db, 5).checksum() != shuffle_rows(db, 6).checksum()


def test_a_run_is_repeated_from_its_manifest(workspace, cli):
    first = workspace.run("eclat", workspace.build_entry("right"))
    manifest = json.loads((workspace.run_directory / "run.json").read_text())
    manifest["environment"]["cpu"] = "Abacus"
    manifest["started"] = "2020-01-01T00:00:00+00:00"  # Not a run that this machine knows.
    (workspace.run_directory / "theirs.json").write_text(json.dumps(manifest))
    process = cli("run", workspace.run_directory / "theirs.json", "--out", "again")
    assert process.returncode == 0
    assert "was Abacus" in process.stderr
    assert set(fimbench.open_run(workspace.directory / "again").summary["patterns"]) == {
        first.trials[0].steps[0].patterns
    }


def test_file_names_are_distinct_single_path_components():
    names = ["../up", "..", "/etc/x", "a/b", "a-b", "A-B", "c:\\d", "é", "x" * 300]
    files = [to_file_name(name) for name in names]
    assert len({file.lower() for file in files}) == len(names)
    assert all(len(file) < 80 and not set(file) & set("./\\:") for file in files)
