import json
import shutil
from pathlib import Path

from fimbench.storage.store import read_run


def test_fixed_fields_and_a_reported_time_become_metrics(tmp_path):
    directory = shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "run")
    trial = json.loads((directory / "trials.jsonl").read_text().splitlines()[0])
    measured = {"seconds": 0.5, "process_seconds": 2.0, "cpu_seconds": 1.5, "peak_bytes": 4096}
    work = {"own_seconds": 0.5, "nodes": 9}
    trial["steps"][0] |= measured | {"waited_seconds": None, "work": work}
    (directory / "trials.jsonl").write_text(json.dumps(trial) + "\n")
    [result] = read_run(directory).trials[0].steps
    assert result.metrics == measured | {"own_seconds": 0.5}
    assert (result.work, result.digest) == ({"nodes": 9}, trial["steps"][0]["digest"])
