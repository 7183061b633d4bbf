"""Programs, functions and built-ins are ranked together only on the same job."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fimbench
from fimbench.errors import InputError

FUNCTIONS = """
import ctypes, fimbench

def in_c(offsets, items, min_count, output):
    mine = ctypes.CDLL("./eclat.so").mine
    return mine(len(offsets) - 1, offsets.ctypes, items.ctypes, min_count)

def flat(db: fimbench.Transactions, min_count, output, trace):
    trace.work["calls"] = 1
    with trace.phase("all of it"):
        return (fimbench.count if output == "count" else fimbench.mine)(db, min_count=min_count)
"""


@pytest.fixture
def program(workspace):
    if sys.platform == "win32" or not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    source = Path(__file__).parents[3] / "docs/examples/zmine.cpp"
    for options in ["-o", "eclat"], ["-shared", "-fPIC", "-o", "eclat.so"]:
        subprocess.run(["c++", "-O2", source, *options], cwd=workspace.directory, check=True)
    (workspace.directory / "functions.py").write_text(FUNCTIONS)
    return {"name": "program", "command": "./eclat"}


def read_summary(workspace):
    return fimbench.open_run(workspace.run_directory).summary.set_index("algorithm")


@pytest.mark.parametrize(("output", "form"), [("itemsets", "text file"), ("count", "counts")])
def test_with_a_program_every_miner_goes_from_file_to_file(workspace, program, output, form):
    workspace.run("hybrid", "fp-growth", program, workspace.build_entry("right"), output=output)
    summary = read_summary(workspace)
    assert set(summary.scope) == {"file"} and set(summary.agreement) == {"referee"}
    assert summary.startup_seconds.notna().all() and summary.speedup.notna().all()
    assert summary.output_form["program"] == form


def test_a_program_joins_the_calls_by_reporting_its_time(workspace, program):
    (workspace.directory / "other.sh").write_text('./eclat "$@" 2>&1 | sed "s/fimbench: /$WORD /"')
    by_line = program | {"name": "by-line"}
    program = {"name": "program", "command": "sh other.sh", "env": {"WORD": "Mined:"}}
    by_pattern = program | {"name": "by-pattern", "reports": {"seconds": r"Mined: seconds=(\S+)"}}
    called = {"name": "called", "python": "functions.py:in_c"}
    stored = workspace.run(called, by_line, by_pattern, program, scope="call", output="count")
    summary = read_summary(workspace)
    assert summary.agrees.all() and summary.work_rows["by-line"] == 120
    assert summary.scope.tolist() == ["call", "call", "call", "process"]
    assert summary.speedup.notna().tolist() == [True, True, True, False]
    for trial in (t for t in stored.trials if t.algorithm.startswith("by-")):
        assert trial.steps[0].seconds == trial.steps[0].metrics["own_seconds"]


def test_a_time_of_zero_is_not_ranked(workspace, program):
    (workspace.directory / "zero.sh").write_text(
        './eclat "$@" 2>&1 | sed "s/seconds=[^ ]*/seconds=0/"'
    )
    workspace.run("eclat", program | {"command": "sh zero.sh"}, scope="call", output="count")
    row = read_summary(workspace).loc["program"]
    assert (row.scope, row.own_seconds) == ("process", 0) and row.seconds > 0


def test_a_variable_before_the_program_gets_a_hint(workspace):
    with pytest.raises(InputError, match=r"env: \{OMP: 1\}"):
        workspace.run({"name": "custom", "command": "OMP=1 ./eclat"})


@pytest.mark.parametrize(("output", "form"), [("itemsets", "flat arrays"), ("count", "counts")])
def test_a_function_takes_and_gives_flat_arrays_and_reports_phases(workspace, output, form):
    (workspace.directory / "functions.py").write_text(FUNCTIONS)
    workspace.run({"name": "flat", "python": "functions.py:flat"}, output=output)
    row = read_summary(workspace).loc["flat"]
    assert (row.agreement, row.input_form, row.output_form) == ("referee", "flat arrays", form)
    assert row.work_calls == 1 and 0 < row["phase_all of it_seconds"] <= row.seconds


def test_a_ranking_of_objects_with_arrays_says_what_objects_cost(workspace):
    workspace.write_spec("hybrid", workspace.build_entry("right"))
    page = (
        fimbench.run(workspace.spec_path, out=workspace.run_directory).directory / "report.html"
    ).read_text("utf-8")
    assert "The result of right is Python objects" in page and "as many tuples takes" in page
