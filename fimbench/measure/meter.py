"""Measure the timed steps of a trial from inside its process, and enforce its limits."""

import os
import pkgutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fimbench.measure.calls import CallStatus
from fimbench.measure.memory_account import MemoryAccount
from fimbench.measure.memory_counters import METHOD, MappedFiles, read_memory_sizes
from fimbench.measure.probes.base import Probe, StepContext
from fimbench.measure.processes import list_current_descendants
from fimbench.measure.shared_state import SharedState
from fimbench.measure.trial_limits import Limits
from fimbench.model.metric import METRICS
from fimbench.model.program_result import ProgramResult
from fimbench.model.trial_result import MemoryProfile

UNTIMED_GRACE_SECONDS = 10.0
_PROBE_CLASSES: dict[str, type[Probe]] = {
    name: pkgutil.resolve_name(f"fimbench.measure.probes.{metric.probe}")
    for name, metric in METRICS.items()
}


def select_probes(optional_metrics: Collection[str]) -> dict[str, type[Probe]]:
    """Return the probe classes of the standard metrics and these, by metric name, in read order."""
    names = [name for name in METRICS if not METRICS[name].is_optional or name in optional_metrics]
    names.sort(key=lambda name: _PROBE_CLASSES[name].read_order)
    return {name: _PROBE_CLASSES[name] for name in names}


class LimitExceededError(Exception):
    """A step ended beyond a limit, before the `ForkServer` could detect it."""

    def __init__(self, status: CallStatus) -> None:
        self.status = status


class DiskFullError(OSError):
    """The temporary disk is full. This stops the run, and is not the miner's failure."""


class Meter:
    """Measures the steps of one trial. They share its time limit and its memory account."""

    def __init__(
        self, state: SharedState, limits: Limits, scratch_directory: Path, mapped_files: MappedFiles
    ) -> None:
        self._state, self.limits = state, limits
        self.scratch_directory, self.mapped_files = scratch_directory, mapped_files
        self.account = MemoryAccount()
        self.reset_steps()

    def reset_steps(self) -> None:
        self._remaining_seconds = self.limits.seconds
        self._step_count = 0
        self.memory_profiles: list[MemoryProfile] = []
        self.memory_method = METHOD  # The source of `peak_bytes`, over all steps so far.

    def set_deadline(self, seconds: float) -> None:
        """Allow untimed work to run from now for the time limit plus `seconds`."""
        self._state.deadline = time.monotonic() + self.limits.seconds + seconds

    @contextmanager
    def pause_deadline(self, max_seconds: float) -> Iterator[None]:
        remaining_seconds = self._state.deadline - time.monotonic()
        self.set_deadline(max_seconds)
        yield
        self._state.deadline = time.monotonic() + remaining_seconds

    def measure_step[Result](
        self,
        function: Callable[[], Result],
        optional_metrics: Collection[str] = (),
        get_program: Callable[[], ProgramResult | None] = lambda: None,
    ) -> tuple[Result, dict[str, float]]:
        """Call `function` between the probes' readings. Return its result and the metrics.

        If `get_program` afterwards returns a program, the metrics are those of that program.
        """
        state = self._state
        context = StepContext(
            state, self.account, self.mapped_files, self.memory_method, list_current_descendants()
        )
        probes = {name: cls(context) for name, cls in select_probes(optional_metrics).items()}
        self._step_count += 1
        state.deadline = time.monotonic() + self._remaining_seconds + self.limits.startup_seconds
        state.step_start, state.step_number = time.perf_counter(), self._step_count
        for probe in reversed(probes.values()):
            probe.start()
        start = time.perf_counter()
        result = function()
        context.wall_seconds = time.perf_counter() - start
        for probe in probes.values():
            probe.stop()
        self._step_seconds = start + context.wall_seconds - state.step_start
        self.set_deadline(UNTIMED_GRACE_SECONDS + 10 * context.wall_seconds)
        state.step_number = 0

        context.descendants, context.program = list_current_descendants(), get_program()
        for name, probe in probes.items():
            if (value := probe.compute_value()) is not None:
                context.metrics[name] = value
        self.memory_method = context.memory_method
        return result, context.metrics

    def record_profile(self, phase_starts: Mapping[str, float]) -> None:
        """Record the last step's final memory, and `phase_starts` from `time.perf_counter`."""
        state = self._state
        final_bytes = max(0, read_memory_sizes().resident - state.baseline_bytes)
        offsets = {name: round(start - state.step_start, 6) for name, start in phase_starts.items()}
        self.memory_profiles.append(MemoryProfile([(self._step_seconds, final_bytes)], offsets))

    def enforce_limits(self, metrics: Mapping[str, float]) -> None:
        """Charge the last step to the limits, and raise `LimitExceededError` beyond one."""
        # A self-reported time of 0 means only that the program's clock is too coarse.
        self._remaining_seconds -= metrics["seconds"] or metrics.get("process_seconds", 0)
        if self._remaining_seconds < 0 or metrics["peak_bytes"] > self.limits.bytes:
            self._state.step_number = self._step_count  # Marks the failure's phase as timed.
            raise LimitExceededError("timeout" if self._remaining_seconds < 0 else "memory")

    def require_disk_space(self) -> None:
        """Raise `DiskFullError` if the temporary disk is full, which corrupts any output file."""
        test_file = self.scratch_directory / "probe"
        try:
            test_file.write_bytes(os.urandom(1 << 13))
        except OSError as error:
            raise DiskFullError(error.errno, error.strerror) from None
        finally:
            test_file.unlink(missing_ok=True)
