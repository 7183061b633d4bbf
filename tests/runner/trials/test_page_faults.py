"""`metrics: [page_faults]` counts the pages that a miner's process tree touches."""

import mmap
import sys

import pytest

import fimbench
from fimbench.errors import InputError

PAGE_COUNT = 20_000
MINERS = f"""
import multiprocessing, subprocess, sys

TOUCH = "b'x' * {PAGE_COUNT * mmap.PAGESIZE}"
pool = None

def touch(is_real=True):
    if is_real:
        eval(TOUCH)
    return []

def idle(transactions, min_count):
    return []

def in_process(transactions, min_count):
    return touch(len(transactions) > 20)

def in_exited_child(transactions, min_count):
    if len(transactions) > 20:
        subprocess.run([sys.executable, "-S", "-c", TOUCH], check=True)
    return []

def in_running_child(transactions, min_count):
    global pool
    pool = pool or multiprocessing.get_context("fork").Pool(1)
    return pool.apply(touch, [len(transactions) > 20])

if __name__ == "__main__":
    in_exited_child(range(99), 1)
"""
NO_ITEMSETS = {"min_counts": 999, "supports": None}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems map several pages in a fault")
def test_each_touched_page_counts_once(workspace):
    (workspace.directory / "touching.py").write_text(MINERS)
    names = ["idle", "in_process", "in_exited_child", "in_running_child"]
    entries = [{"name": name, "python": f"touching.py:{name}"} for name in names]
    command = [sys.executable, "-S", "touching.py", "{input}", "{min_count}"]
    entries.append({"name": "program", "command": command})
    stored = workspace.run(*entries, scope="call", metrics=["page_faults"], **NO_ITEMSETS)
    assert stored.manifest.metrics == ["page_faults"]
    faults = fimbench.open_run(workspace.run_directory).summary.set_index("algorithm").page_faults
    assert faults["idle"] < 200
    assert PAGE_COUNT <= faults["in_process"] < PAGE_COUNT + 200
    for name in "in_exited_child", "in_running_child", "program":
        assert PAGE_COUNT <= faults[name] < 1.5 * PAGE_COUNT  # Python's start-up adds some.


def test_an_optional_metric_is_measured_only_on_request(workspace):
    [trial] = workspace.run("eclat").trials
    assert "page_faults" not in trial.steps[0].metrics


def test_an_unknown_metric_is_rejected(workspace):
    with pytest.raises(InputError, match="page_faults"):
        workspace.run("eclat", metrics=["page_fault"])
