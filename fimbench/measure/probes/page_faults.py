"""Minor and major page faults of all threads and descendants."""

import sys
from contextlib import suppress
from typing import Any

from fimbench.measure.memory_counters import read_file
from fimbench.measure.probes.base import CounterProbe
from fimbench.measure.windows import get_current_process_job

if sys.platform != "win32":
    import resource

# minflt, cminflt, majflt and cmajflt, among the fields of /proc/PID/stat after the command name.
_FAULT_FIELDS = slice(7, 11)


def _count_faults(rusage: Any) -> int:
    return int(rusage.ru_minflt + rusage.ru_majflt)


def _read_running_faults(pid: int) -> int:
    """Return 0 if the process has exited, or if the system has no /proc."""
    with suppress(OSError):
        fields = read_file(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return sum(map(int, fields[_FAULT_FIELDS]))
    return 0


class PageFaultProbe(CounterProbe):
    """On Windows, one job object counts for this process and all that it starts afterwards."""

    def read_process_counter(self) -> int:
        if sys.platform == "win32":
            return get_current_process_job().read_accounting().page_faults
        return _count_faults(resource.getrusage(resource.RUSAGE_SELF))

    def read_children_counter(self) -> int:
        if sys.platform == "win32":
            return 0
        running = sum(_read_running_faults(process.pid) for process in self.context.descendants)
        return running + _count_faults(resource.getrusage(resource.RUSAGE_CHILDREN))

    def compute_value(self) -> float:
        if self.context.program and sys.platform != "win32":
            return _count_faults(self.context.program.rusage)
        return super().compute_value()
