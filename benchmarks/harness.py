"""The time that the harness adds to a trial, and the accuracy of its memory meter."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.experiments import TIMEOUT_SECONDS, run_spec

SPIKES_MIB = [0, 2, 16, 64]


def measure_overhead(round_count: int) -> float:
    """Return the duration of a whole run, less the time of its mining."""
    spec = {"datasets": "chess", "supports": 0.9, "algorithms": "fp-growth"}
    start = perf_counter()
    summary = run_spec(spec | {"repeats": round_count})
    return perf_counter() - start - round_count * summary["seconds"].item()


def measure_study_ratio(spec_name: str) -> float:
    """Return the duration of a `fimbench run` process, divided by the time of its trials."""
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "fimbench", "run", spec_name, "--out", directory]
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = perf_counter() - start
        lines = Path(directory, "trials.jsonl").read_text("utf-8").splitlines()
    # Run formats before 3 have `seconds` in the step itself.
    steps = [step.get("metrics", step) for line in lines for step in json.loads(line)["steps"]]
    return seconds / sum(step["seconds"] for step in steps)


class Study:
    params = (["mushroom", "chess"],)
    param_names = ("spec",)
    timeout = TIMEOUT_SECONDS
    unit = "ratio"

    def track_duration_over_trials(self, spec_name: str) -> float:
        measure_study_ratio(spec_name)  # Compiles.
        return measure_study_ratio(spec_name)


class Harness:
    timeout = TIMEOUT_SECONDS

    def track_overhead_per_trial(self) -> float:
        """Start-up and the report cancel in the difference of two runs."""
        measure_overhead(2)  # Compiles and imports.
        return (measure_overhead(302) - measure_overhead(2)) / 300

    def time_help(self) -> None:
        subprocess.run(
            [sys.executable, "-m", "fimbench", "--help"], check=True, capture_output=True
        )

    track_overhead_per_trial.unit = "seconds"


class Meter:
    params = (SPIKES_MIB,)
    param_names = ("spike_mib",)
    timeout = TIMEOUT_SECONDS
    unit = "MiB"

    def setup_cache(self) -> dict[int, int]:
        function = f"{Path(__file__).with_name('spike_miner.py')}:allocate_spike"
        entry = {"name": "spike", "python": function, "options": {"mib": SPIKES_MIB}}
        # No itemset of chess is in every row, so the empty answer is correct.
        summary = run_spec({"datasets": "chess", "supports": 1, "algorithms": entry, "repeats": 1})
        return dict(zip(SPIKES_MIB, summary["peak_bytes"]))

    def track_reading(self, peak_bytes: dict[int, int], spike_mib: int) -> float:
        """Rounded to whole MiB, since asv would report a change from 0.0 to 0.1."""
        return round(peak_bytes[spike_mib] / 2**20)
