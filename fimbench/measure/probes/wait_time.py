"""Time that the mining thread was runnable but had no core. Only Linux reports it."""

import time
from pathlib import Path

from fimbench.measure.memory_counters import read_file
from fimbench.measure.probes.base import Probe

_SCHEDSTAT = "/proc/self/schedstat"
_HAS_SCHEDSTAT = Path(_SCHEDSTAT).exists()


def _read_run_queue_seconds() -> float:
    return int(read_file(_SCHEDSTAT).split()[1]) / 1e9 if _HAS_SCHEDSTAT else 0.0


class WaitTimeProbe(Probe):
    read_order = 2

    def start(self) -> None:
        self._queue_start, self._thread_start = _read_run_queue_seconds(), time.thread_time()

    def stop(self) -> None:
        self._thread_seconds = time.thread_time() - self._thread_start
        self._queue_seconds = _read_run_queue_seconds() - self._queue_start

    def compute_value(self) -> float | None:
        if self.context.program or not _HAS_SCHEDSTAT:
            return None
        # Waiting for the miner's other threads and child processes is not interference.
        sibling_seconds = max(0.0, self.context.metrics["cpu_seconds"] - self._thread_seconds)
        return max(0.0, self._queue_seconds - sibling_seconds)
