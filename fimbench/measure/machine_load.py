"""The load of other processes, and the lock that allows one trial at a time on a host."""

import getpass
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock, Timeout

from fimbench.measure.cores import get_allowed_cpus
from fimbench.measure.cpu_topology import get_topology
from fimbench.system.control_groups import read_quota_usage

_DOUBLE_COUNTED = "guest", "guest_nice", "interrupt", "dpc"  # Included in user or system time.


class LoadSnapshot(NamedTuple):
    """Cumulative counters. The difference of two snapshots describes the interval between them."""

    seconds: float
    process_cpu_seconds: float
    busy_cpu_seconds: float  # Of all processes, on the CPUs that this one may use.
    excess_cpus: float  # How many of those CPUs lie beyond the container's CPU quota.
    container_cpu_seconds: float  # Of the processes that share this quota.
    swapped_bytes: int

    @classmethod
    def capture(cls) -> LoadSnapshot:
        allowed = get_allowed_cpus()
        quota, container_cpu_seconds = read_quota_usage() or (len(allowed), 0.0)
        # Windows has no such totals, and those of macOS count every file that is paged in.
        swap = psutil.swap_memory() if psutil.LINUX else None
        return cls(
            seconds=time.perf_counter(),
            process_cpu_seconds=time.process_time(),
            busy_cpu_seconds=_read_busy_seconds(allowed),
            excess_cpus=max(0, len(allowed) - quota),
            container_cpu_seconds=container_cpu_seconds,
            swapped_bytes=swap.sin + swap.sout if swap else 0,
        )

    def compute_other_cpu_seconds(self, before: LoadSnapshot, trial_cpu_seconds: float) -> float:
        """Return the CPU time that other programs took from the cores available to this process.

        Under a quota, load outside the container counts only once it exceeds the excess CPUs.
        """
        busy_seconds = self.busy_cpu_seconds - before.busy_cpu_seconds
        if self.excess_cpus:
            excess_seconds = self.excess_cpus * (self.seconds - before.seconds)
            container_seconds = self.container_cpu_seconds - before.container_cpu_seconds
            busy_seconds = max(busy_seconds - excess_seconds, container_seconds)
        return (
            busy_seconds
            - (self.process_cpu_seconds - before.process_cpu_seconds)
            - trial_cpu_seconds
        )


def _read_busy_seconds(allowed: list[int]) -> float:
    all_times = psutil.cpu_times(percpu=True)
    # psutil omits offline CPUs. A container may also show its own CPUs alone, renumbered.
    online_cpus = sorted(get_topology()) or range(len(all_times))
    if len(allowed) < len(all_times) == len(online_cpus):
        all_times = [times for cpu, times in zip(online_cpus, all_times) if cpu in allowed]
    return sum(
        sum(times) - sum(getattr(times, name, 0.0) for name in ("idle", "iowait", *_DOUBLE_COUNTED))
        for times in all_times
    )


@contextmanager
def acquire_host_lock(on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait until no other run or cluster worker of this user is measuring on this machine."""
    # Batch systems give each job a separate TMPDIR, and hosts may share the home directory.
    has_shared_tmp = os.name != "nt" and os.access("/tmp", os.W_OK)
    directory = Path("/tmp" if has_shared_tmp else tempfile.gettempdir())
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    lock = FileLock(os.environ.get("FIMBENCH_HOST_LOCK") or directory / f"fimbench-{user}.lock")
    try:
        acquired_lock = lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        acquired_lock = lock.acquire()
    with acquired_lock:
        yield
