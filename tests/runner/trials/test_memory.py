"""The peak is the most data memory that mining uses, however the miner got it."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's exact counters")

MIB = 2**20
SOURCE = Path(__file__).with_name("allocating_miners.py").read_text("utf-8")
MINER_NAMES = [line[4:].partition("(")[0] for line in SOURCE.splitlines() if "min_count):" in line]


@pytest.fixture
def allocating_entries(workspace):
    (workspace.directory / "big_table.py").write_text("TABLE = b'x' * (100 << 20)")
    for name in MINER_NAMES:
        (workspace.directory / f"{name}.py").write_text(
            SOURCE.replace('MINER_NAME = ""', f'MINER_NAME = "{name}"')
        )
    return [f"{name}.py:{name}" for name in MINER_NAMES]


def test_every_kind_of_allocation_is_measured_within_10_percent(workspace, allocating_entries):
    steps = {
        trial.algorithm: trial.steps[0]
        for trial in workspace.run(*allocating_entries, min_counts=999, supports=None).trials
    }
    peaks = {name: step.peak_bytes / MIB for name, step in steps.items()}
    assert peaks == pytest.approx(dict.fromkeys(MINER_NAMES, 100), rel=0.1)
    assert steps["in_a_persistent_pool"].metrics["cpu_seconds"] > 0.15


def test_a_reaped_child_is_measured_if_no_sample_sees_it(
    workspace, allocating_entries, monkeypatch
):
    monkeypatch.setattr("fimbench.measure.memory_sampler.MemorySampler.sample_bytes", lambda *_: 0)
    [trial] = workspace.run("in_a_pool.py:in_a_pool", min_counts=999, supports=None).trials
    assert trial.steps[0].peak_bytes / MIB == pytest.approx(100, rel=0.1)


def test_every_kind_of_allocation_is_stopped_by_the_limit(workspace, allocating_entries):
    trials = workspace.run(*allocating_entries, limits={"memory": "64MiB"}).trials
    assert {t.algorithm: t.detail for t in trials} == dict.fromkeys(
        MINER_NAMES, "over the limit of 64 MiB"
    )


def test_peak_memory_includes_short_allocations(workspace):
    stored = workspace.run(workspace.build_entry("spike", mib=[0, 2, 16, 64]), repeats=3)
    assert len(stored.trials) == 12
    for trial in stored.trials:
        mib = stored.manifest.algorithms[trial.algorithm].options["mib"]
        assert trial.steps[0].peak_bytes / MIB == pytest.approx(mib, abs=0.5, rel=0.03)


def test_libraries_and_compiling_are_not_charged(workspace):
    (workspace.directory / "heavy.py").write_text(
        "import numba, pandas, scipy.stats\n"
        "double = numba.njit(lambda x: 2 * x)\n"
        "def mine(transactions, min_count): return [] * double(min_count)\n"
    )
    [trial] = workspace.run("heavy.py:mine", min_counts=999, supports=None).trials
    assert trial.steps[0].peak_bytes < 2 * MIB


def test_no_trial_gets_huge_pages(workspace):
    (workspace.directory / "check.py").write_text(
        "def mine(transactions, min_count):\n"
        "    assert 'THP_enabled:\\t1' not in open('/proc/self/status').read()\n"
        "    return []\n"
    )
    assert [trial.status for trial in workspace.run("check.py:mine").trials] == ["ok"]


@pytest.mark.skipif(not shutil.which("awk"), reason="needs awk")
def test_a_streaming_program_is_not_charged_for_its_output(workspace):
    script = 'BEGIN { for (n = 0; n < 3000000; n++) print "0 1 2 3 4 5 6 7 (12)" }'
    streams = {"name": "streams", "command": ["awk", script, "{input}", "{min_count}"]}
    large = {
        "name": "large",
        "command": [sys.executable, "-S", "-c", "b'x' * 2**26", "{input}", "{min_count}"],
    }
    trials = {
        t.algorithm: t for t in workspace.run(streams, large, limits={"memory": "8MiB"}).trials
    }
    assert trials["streams"].steps[0].patterns == 3_000_000
    assert trials["streams"].steps[0].peak_bytes < 5 * MIB
    assert trials["large"].status == "memory"
