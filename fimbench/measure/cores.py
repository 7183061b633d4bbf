"""Count the cores that this process may use, and pin a trial to some of them."""

import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

from fimbench.measure.cpu_topology import LogicalCpu, get_topology
from fimbench.measure.memory_counters import C_LIBRARY
from fimbench.measure.processes import list_current_descendants
from fimbench.system.control_groups import read_cpu_quotas

CAN_PIN = hasattr(psutil.Process, "cpu_affinity")  # Not on macOS.
_read_current_cpu = C_LIBRARY.sched_getcpu if psutil.LINUX else lambda: None


def get_allowed_cpus() -> list[int]:
    """Return the CPUs of this process's affinity mask, which a container's cpuset restricts."""
    if sys.platform == "linux":  # In a new fork, psutil would cost a hundred page faults.
        return sorted(os.sched_getaffinity(0))
    return psutil.Process().cpu_affinity() if CAN_PIN else list(range(psutil.cpu_count() or 1))


def count_usable_cores() -> int:
    return min([len(get_allowed_cpus()), *map(math.ceil, read_cpu_quotas())])


def choose_cpus(
    count: int, allowed: list[int], topology: Mapping[int, LogicalCpu], current_cpu: int | None
) -> list[int]:
    """Take fast physical cores, then slow ones, and then the second hardware thread of each.

    Among equals `current_cpu` comes first, because the scheduler has just found it idle. High
    numbers come next, because interrupts mostly go to low ones.
    """
    cpus = {cpu: topology.get(cpu, LogicalCpu(cpu, is_slow=False)) for cpu in allowed}
    ranked = sorted(cpus, key=lambda cpu: (cpus[cpu].is_slow, cpu != current_cpu, -cpu))
    first_threads = set({cpus[cpu].core_id: cpu for cpu in reversed(ranked)}.values())
    return sorted(ranked, key=lambda cpu: cpu not in first_threads)[:count]


def _set_affinity(cpus: list[int]) -> None:
    for pid in os.getpid(), *(process.pid for process in list_current_descendants()):
        with suppress(psutil.Error, OSError):
            if sys.platform == "linux":  # Each thread has a separate affinity mask.
                for thread_id in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
                    os.sched_setaffinity(int(thread_id), cpus)
            else:
                psutil.Process(pid).cpu_affinity(cpus)


@contextmanager
def pin_to_cores(core_count: int) -> Iterator[None]:
    """Restrict this process, its threads and its descendants to `core_count` cores."""
    allowed = get_allowed_cpus()
    if not CAN_PIN or core_count >= len(allowed):
        yield
        return
    _set_affinity(choose_cpus(core_count, allowed, get_topology(), _read_current_cpu()))
    try:
        yield
    finally:
        _set_affinity(allowed)
