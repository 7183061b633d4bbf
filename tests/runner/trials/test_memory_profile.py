"""`metrics: [memory_profile]` samples memory over time, and records where phases start."""

import fimbench
from fimbench.report.context import ReportContext

MINER = """
import time

def mine(transactions, min_count, trace):
    delay = 0.1 * (len(transactions) > 20)
    with trace.phase("wait"):
        time.sleep(delay)
    with trace.phase("allocate"):
        block = b"x" * (40 << 20)
        time.sleep(delay)
    del block
    trace.work["blocks"] = 1
    return []
"""


def test_profile_shows_the_phase_that_allocates(workspace, factory):
    (workspace.directory / "phased.py").write_text(MINER)
    keys = {"metrics": "memory_profile", "min_counts": 999, "supports": None}
    [trial] = workspace.run("phased.py:mine", **keys).trials
    profile = trial.steps[0].memory_profile
    start = profile.phase_starts["allocate"]
    assert max(size for seconds, size in profile.samples if seconds < start) < 5 << 20
    assert 35 << 20 < max(size for _, size in profile.samples) < 45 << 20
    assert profile.samples[-1][1] < 5 << 20

    charts = factory.build_charts(ReportContext(fimbench.open_run(workspace.run_directory)))
    labels = {slug: [s.label for s in chart.panels[0].series] for slug, chart in charts.items()}
    assert labels["memory-profile"] == ["", "wait", "allocate"]
    assert labels["work"] == ["phased"]
