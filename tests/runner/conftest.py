import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fimbench.runner.execution import RunRequest, execute_run
from fimbench.runner.run_state import Observer
from fimbench.storage.store import read_run

MINERS = Path(__file__).with_name("sample_miners.py")


class Workspace:
    """A directory with a small data set and the sample miners, in which specs are run."""

    def __init__(self, directory):
        self.directory, self.run_directory, self.spec_path = (
            directory,
            directory / "run",
            directory / "spec.yaml",
        )
        rng = random.Random(1)
        self.rows = [rng.sample(range(1, 10), rng.randint(1, 6)) for _ in range(120)]
        (directory / "rows.dat").write_text(
            "".join(" ".join(map(str, r)) + "\n" for r in self.rows)
        )
        (directory / "miners.py").write_text(MINERS.read_text())
        self._processes = []

    @staticmethod
    def build_entry(name, **options):
        return {"name": name, "python": f"miners.py:{name}", "options": options}

    def write_spec(self, *algorithms, **keys):
        defaults = {"datasets": ["rows.dat"], "supports": [0.1], "repeats": 1}
        self.spec_path.write_text(json.dumps(defaults | {"algorithms": algorithms} | keys))

    def run(self, *algorithms, **keys):
        self.write_spec(*algorithms, **keys)
        return read_run(execute_run(RunRequest(self.spec_path, self.run_directory), Observer()))

    def resume(self, scheduler=None):
        return read_run(
            execute_run(RunRequest(resume=self.run_directory, scheduler=scheduler), Observer())
        )

    def extend(self, *algorithms, **keys):
        self.write_spec(*algorithms, **keys)
        return read_run(
            execute_run(RunRequest(self.spec_path, extend=self.run_directory), Observer())
        )

    def start_process(self, *arguments, module="fimbench", env=None, **options):
        """Start a process, with an environment variable that identifies all its descendants."""
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            env=os.environ | {"TEST_WORKSPACE": str(self.directory)} | (env or {}),
            **{"cwd": self.directory, "stdout": subprocess.DEVNULL, "text": True} | options,
        )
        self._processes.append(process)
        return process

    def list_processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "status", "ppid", "cmdline"])
            if (process.info["environ"] or {}).get("TEST_WORKSPACE") == str(self.directory)
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def count_trials(self):
        path = self.run_directory / "trials.jsonl"
        return path.read_bytes().count(b"\n") if path.exists() else 0

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()
