"""Nothing passes between entries or rounds, and each trial has the same machine."""

import errno
import os
import sys
import textwrap
from collections import Counter

import pytest

import fimbench
from fimbench.errors import InputError


def write_module(workspace, source, name="custom.py"):
    (workspace.directory / name).parent.mkdir(exist_ok=True)
    (workspace.directory / name).write_text(textwrap.dedent(source))


def get_statuses(stored):
    return {(trial.status, trial.detail) for trial in stored.trials}


def test_two_entries_of_one_function_each_import_their_own_package(workspace):
    for version in "v1", "v2":
        write_module(workspace, f"VERSION = {version!r}", f"{version}/package.py")
    source = """
        import sys
        def mine(transactions, min_count, directory):
            sys.path.insert(0, directory)
            import package
            assert directory.endswith(package.VERSION)
            return []
    """
    write_module(workspace, source)
    directories = [str(workspace.directory / version) for version in ("v1", "v2")]
    stored = workspace.run(
        {"python": "custom.py:mine", "options": {"directory": directories}}, repeats=2
    )
    assert get_statuses(stored) == {("ok", "")}
    assert list(stored.manifest.algorithms) == ["custom[directory=v1]", "custom[directory=v2]"]
    assert len({metadata.version for metadata in stored.manifest.algorithms.values()}) == 2


@pytest.mark.parametrize("also_in_the_warm_up", [False, True])
def test_each_trial_has_its_own_temporary_directory(workspace, also_in_the_warm_up):
    source = f"""
        import pathlib, tempfile
        DIRECTORY = pathlib.Path(tempfile.gettempdir())
        def mine(transactions, min_count):
            if len(transactions) > 20:
                (DIRECTORY / "memo").touch(exist_ok=False)
            elif {also_in_the_warm_up}:
                (DIRECTORY / "tiny").touch()
            return []
    """
    write_module(workspace, source)
    assert get_statuses(workspace.run("custom.py:mine", repeats=3)) == {("ok", "")}


def test_a_program_finds_nothing_of_an_earlier_round(workspace):
    source = """
        import sys, tempfile
        for memo in sys.argv[1] + ".memo", tempfile.gettempdir() + "/memo":
            open(memo, "x")
    """
    write_module(workspace, source)
    command = [sys.executable, "-S", "custom.py", "{input}", "{min_count}"]
    assert get_statuses(workspace.run({"command": command}, repeats=3)) == {("ok", "")}


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's affinity")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_trial_gets_as_many_cores_as_it_has_threads(workspace, threads):
    source = f"""
        import os
        def mine(transactions, min_count):
            if len(transactions) > 20:
                assert len(os.sched_getaffinity(0)) == {min(threads, len(os.sched_getaffinity(0)))}
            return []
    """
    write_module(workspace, source)
    assert get_statuses(workspace.run("custom.py:mine", threads=threads)) == {("ok", "")}


def test_numbas_debugging_switches_do_not_reach_a_trial(workspace, monkeypatch):
    source = """
        import numba
        def mine(transactions, min_count):
            assert not numba.config.BOUNDSCHECK
            return []
    """
    write_module(workspace, source)
    workspace.write_spec("custom.py:mine", min_counts=999, supports=None)
    assert (
        workspace.start_process("run", workspace.spec_path, env={"NUMBA_BOUNDSCHECK": "1"}).wait(
            200
        )
        == 0
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /dev/full")
def test_a_full_temporary_disk_stops_the_run_and_fails_no_miner(workspace):
    source = """
        import os, pathlib, tempfile
        from miners import right
        def mine(transactions, min_count):
            if len(transactions) > 20 and not pathlib.Path("freed").exists():
                os.symlink("/dev/full", pathlib.Path(tempfile.gettempdir()).with_name("probe"))
                return right(transactions, min_count)[:3]
            return right(transactions, min_count)
    """
    write_module(workspace, source)
    with pytest.raises(InputError, match=os.strerror(errno.ENOSPC)):
        workspace.run("custom.py:mine")
    assert workspace.count_trials() == 0
    (workspace.directory / "freed").touch()
    workspace.resume()
    assert fimbench.open_run(workspace.run_directory).summary["agrees"].all()


def test_a_program_over_its_time_limit_stops_in_the_timed_phase(workspace):
    command = [sys.executable, "-S", "-c", "while True: pass"]
    stored = workspace.run({"command": command}, limits={"time": "0.2s"})
    assert get_statuses(stored) == {("timeout", "over the limit of 0.2 s")}


def test_generated_data_grows_by_new_rows(workspace):
    quest = {"generate": {"rows": 100, "items": 50, "patterns": 20}}
    stored = workspace.run("eclat", datasets=quest, workload="scaling", sizes=["50%", "300%"])
    assert [case.steps[0].stop for case in stored.manifest.cases] == [50, 300]
    assert [metadata.rows for metadata in stored.manifest.datasets.values()] == [300]


def test_without_fork_only_built_ins_reuse_their_process(workspace):
    """FIMBENCH_NO_FORK selects the code path of Windows and macOS."""
    entries = [workspace.build_entry("waits", seconds=0), workspace.build_entry("raises")]
    workspace.write_spec("eclat", *entries, repeats=2)
    arguments = "run", workspace.spec_path, "--out", workspace.run_directory
    workspace.start_process(*arguments, env={"FIMBENCH_NO_FORK": "1"}).wait(200)
    run = fimbench.open_run(workspace.run_directory)
    outcomes = Counter((t.algorithm, t.status, t.fresh_process) for t in run.records.trials)
    assert outcomes == {
        ("eclat", "ok", False): 2,
        ("waits", "ok", True): 2,
        ("raises", "error", True): 2,
    }
    assert run.summary.agreement.dropna().tolist() == ["referee", "referee"]
    spans = (workspace.directory / "spans").read_text().splitlines()
    assert len({span.split()[-1] for span in spans}) == 2  # Their PIDs.
    assert not workspace.list_processes()
