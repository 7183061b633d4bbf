"""Start a server process, and monitor each call in it from outside."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

import psutil

from fimbench.measure.calls import CallRequest, CallResult
from fimbench.measure.fork_server_main import TEMPORARY_DIRECTORY
from fimbench.measure.memory_sampler import MemorySampler
from fimbench.measure.meter import UNTIMED_GRACE_SECONDS, DiskFullError
from fimbench.measure.output_log import OutputLog
from fimbench.measure.processes import (
    describe_exit,
    kill_tree,
    list_process_tree,
    sum_cpu_seconds,
)
from fimbench.measure.shared_blocks import BlockObserver
from fimbench.measure.shared_state import open_shared_state
from fimbench.measure.supervisor import SIGNAL_EXIT_BASE
from fimbench.measure.trial_limits import Limits
from fimbench.measure.windows import JobObject
from fimbench.model.stops import Phase

# System libraries on macOS are not safe to use after a fork. The variable tests that code path.
CAN_FORK = sys.platform == "linux" and not os.environ.get("FIMBENCH_NO_FORK")
# A sample includes code pages, so the meter enforces the last few MiB of the limit.
_SAMPLING_TOLERANCE_BYTES = 8 << 20
_START_TIMEOUT_SECONDS = 120.0
_SERVER_SCRIPT = (
    "import sys, pathlib; sys.path.append(sys.argv[1]);"
    "from fimbench.measure.fork_server_main import serve; serve(pathlib.Path(sys.argv[2]))"
)


class ForkServer:
    """A process that keeps the state that calls leave in it, and can fork for a call."""

    def __init__(
        self,
        environment: Mapping[str, str],
        working_directory: Path | None = None,
        launcher: Sequence[str] = (),
    ) -> None:
        """`launcher` is a prefix of the server's command line."""
        self._scratch_directory = Path(tempfile.mkdtemp(prefix="fimbench-"))
        temporary_directory = self._scratch_directory / TEMPORARY_DIRECTORY
        temporary_directory.mkdir()
        self._state = open_shared_state(self._scratch_directory)
        self._log = OutputLog(self._scratch_directory / "log")
        package_parent = Path(__file__).parents[2]
        interpreter = [*launcher, sys.executable, "-P", "-c", _SERVER_SCRIPT]
        self._process = subprocess.Popen(
            [*interpreter, package_parent, self._scratch_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log.file,
            cwd=working_directory,
            env=_set_temporary_directory(environment, temporary_directory),
            # Ctrl-C goes to this process only, which then terminates the server.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if sys.platform == "win32":
            self._job = JobObject(self._process)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._results: SimpleQueue[CallResult | None] = SimpleQueue()
        threading.Thread(target=self._receive_results, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        limits: Limits,
        fork: bool = False,
        high_frequency: bool = False,
    ) -> CallResult:
        """Run `function(meter, *arguments)`. Without `fork`, a crash or a limit ends the server.

        `high_frequency` is passed to the `MemorySampler`. A full temporary disk raises `OSError`.
        """
        state, sampler = self._state, MemorySampler(high_frequency)
        block_observer = BlockObserver(self._scratch_directory)
        # The server's CPU time omits a killed call, and on Windows all child processes.
        cpu_readings = [] if fork else [self._read_cpu_seconds()]
        state.pid = state.baseline_bytes = state.step_number = state.result_bytes = 0
        state.cpu_seconds = 0.0
        grace_seconds = UNTIMED_GRACE_SECONDS if fork else _START_TIMEOUT_SECONDS
        state.deadline = time.monotonic() + limits.seconds + grace_seconds
        with suppress(OSError):
            pickle.dump(CallRequest(function, arguments, limits, fork), self._requests, protocol=5)
            self._requests.flush()
        samples: dict[int, list[tuple[float, int]]] = {}
        violation: CallResult | None = None
        while True:
            with suppress(Empty):
                result = self._results.get(timeout=sampler.interval_seconds)
                break
            self._log.limit_size()
            violation = violation or self._check_limits(sampler, limits, samples)
            pid = state.pid or self._process.pid
            block_observer.poll(pid)
            if violation:
                block_observer.record_all(pid)
                cpu_readings.append(self._read_cpu_seconds())
                kill_tree(pid)
        result = result or CallResult("error", self._describe_exit())
        result.cpu_seconds = state.cpu_seconds
        if not fork:
            cpu_readings.append(self._read_cpu_seconds())
            result.cpu_seconds = max(result.cpu_seconds, max(cpu_readings) - cpu_readings[0])
        result.phase = "timed" if state.step_number else "untimed"
        if violation:
            result.status, result.value, result.phase = violation.status, "", violation.phase
        elif isinstance(result.value, DiskFullError):
            raise OSError(result.value.errno, result.value.strerror, tempfile.gettempdir())
        result.output, result.memory_samples = self._log.take_text(), samples
        return result

    def interrupt(self) -> None:
        if sys.platform == "win32":
            self._job.close()
        else:
            self._process.terminate()  # The supervisor kills its descendants.

    def close(self) -> None:
        """Return once all processes of this server have exited."""
        if sys.platform == "win32":
            descendants = list_process_tree(self._process.pid)[1:] if self.is_alive else []
            self._job.close()
            psutil.wait_procs(descendants, _START_TIMEOUT_SECONDS)
        with suppress(OSError):
            self._requests.close()
        self._process.wait()
        self._log.file.close()
        del self._state  # Windows cannot remove a file that is mapped.
        shutil.rmtree(self._scratch_directory, ignore_errors=True)

    def _receive_results(self) -> None:
        with cast(IO[bytes], self._process.stdout) as pipe:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._results.put(pickle.load(pipe))
            self._results.put(None)

    def _read_cpu_seconds(self) -> float:
        if sys.platform == "win32":
            return self._job.read_accounting().cpu_seconds
        return sum_cpu_seconds(list_process_tree(self._process.pid))

    def _describe_exit(self) -> str:
        exit_code = self._process.wait()
        is_relayed_signal = hasattr(os, "fork") and exit_code > SIGNAL_EXIT_BASE
        return describe_exit(SIGNAL_EXIT_BASE - exit_code if is_relayed_signal else exit_code)

    def _check_limits(
        self, sampler: MemorySampler, limits: Limits, samples: dict[int, list[tuple[float, int]]]
    ) -> CallResult | None:
        """Add to `samples`, and return a failure if the call has exceeded a limit."""
        state = self._state
        step_number = state.step_number
        phase: Phase = "timed" if step_number else "untimed"
        if time.monotonic() > state.deadline and step_number == state.step_number:
            return CallResult("timeout", "", phase=phase)
        used_bytes = sampler.sample_bytes(state.pid, state.baseline_bytes) if state.pid else 0
        if step_number != state.step_number:
            return None
        max_bytes = limits.untimed_bytes
        if step_number:
            sample = time.perf_counter() - state.step_start, max(0, used_bytes)
            samples.setdefault(step_number - 1, []).append(sample)
            max_bytes = limits.bytes + _SAMPLING_TOLERANCE_BYTES
        return CallResult("memory", "", phase=phase) if used_bytes > max_bytes else None


def _set_temporary_directory(environment: Mapping[str, str], directory: Path) -> dict[str, str]:
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(directory))
    # Java ignores those variables.
    java_options = f'{environment.get("JAVA_TOOL_OPTIONS", "")} "-Djava.io.tmpdir={directory}"'
    return {**environment, **variables, "JAVA_TOOL_OPTIONS": java_options.lstrip()}
