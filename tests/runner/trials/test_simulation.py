"""`metrics: [instructions, cache_misses]` counts under Cachegrind."""

import os
import shutil
import subprocess
import sys

import pytest

import fimbench
from fimbench.analysis.comparison import compare_entries
from fimbench.errors import InputError
from fimbench.measure.probes.cachegrind import InstructionProbe

needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")

# It loops $3 times for each row, and finds nothing frequent. With 0, it fails under Valgrind.
PROGRAM = """
case "$3$LD_PRELOAD" in 0*vgpreload*) echo unsupported instruction >&2; exit 1;; esac
while read row; do i=0; while [ $i -lt $3 ]; do i=$((i + 1)); done; done < "$1"
"""
IN_PROCESS = """
from types import SimpleNamespace
from fimbench.measure.probes.cachegrind import InstructionProbe

for count in 10, 20_000, 40_000:
    probe = InstructionProbe(SimpleNamespace())
    probe.start()
    sum(range(1000, 1000 + count))
    probe.stop()
    print(probe.compute_value())
"""


@needs_valgrind
def test_gate_catches_five_percent_in_a_program(workspace):
    (workspace.directory / "loop.sh").write_text(PROGRAM)
    entries = [
        {"name": name, "command": f"sh loop.sh {{input}} {{min_count}} {loop_count}"}
        for name, loop_count in {"old": 20, "same": 20, "new": 21, "failing": 0}.items()
    ]
    metrics = ["instructions", "cache_misses"]
    workspace.run(*entries, metrics=metrics, min_counts=999, supports=None)
    run = fimbench.open_run(workspace.run_directory)
    summary = run.summary.set_index("algorithm")
    assert summary.instructions["same"] == pytest.approx(summary.instructions["old"], rel=0.005)
    assert summary.cache_misses.notna().tolist() == [True, True, True, False]
    for name, verdict in {"same": "same", "new": "worse", "failing": "inconclusive"}.items():
        [change] = compare_entries(run, "old", name, metric_name="instructions").changes
        assert change.verdict == verdict
    assert summary.status["failing"] == "ok"
    assert "unsupported instruction" in summary.detail["failing"]


@needs_valgrind
def test_snapshots_count_only_the_step(tmp_path):
    command = [*InstructionProbe.build_launcher(), sys.executable, "-c", IN_PROCESS]
    output = subprocess.check_output(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    overhead, single, double = map(int, output.split())
    assert (double - overhead) / (single - overhead) == pytest.approx(2, rel=0.05)


def test_spec_is_refused_without_valgrind(workspace, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install valgrind"):
        workspace.run("eclat", metrics=["instructions"])
    assert not workspace.run_directory.exists()


def test_instructions_do_not_rank_different_miners(factory):
    run = factory.open(factory.build_run({"eclat": 1, "apriori": 2}, metrics=["instructions"]))
    with pytest.raises(InputError, match="versions of one miner"):
        compare_entries(run, "eclat", "apriori", metric_name="instructions")
