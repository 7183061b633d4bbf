"""Which logical CPUs share a physical core, and which belong to a hybrid CPU's slow cores."""

import struct
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from fimbench.measure.windows import read_cpu_sets

_SYSFS_DEVICES = Path("/sys/devices")
# Cores of one type differ by a few percent in their turbo frequency, and types by more.
_MIN_FAST_CORE_RATIO = 0.85
# SYSTEM_CPU_SET_INFORMATION: Size, Group, LogicalProcessorIndex, CoreIndex and EfficiencyClass.
_CPU_SET_LAYOUT = struct.Struct("<I8xHBB2xB")


class LogicalCpu(NamedTuple):
    core_id: int  # Equal for the hardware threads of one physical core.
    is_slow: bool


@cache
def get_topology() -> dict[int, LogicalCpu]:
    """Return the CPUs by number, or an empty dict if the system does not describe them."""
    if sys.platform == "win32":
        return parse_cpu_sets(read_cpu_sets())
    return read_sysfs_topology(_SYSFS_DEVICES) if psutil.LINUX else {}


def read_sysfs_topology(devices_directory: Path) -> dict[int, LogicalCpu]:
    """Intel lists its slow cores. ARM states each core's capacity, and AMD its frequency."""
    cpus = _read_numbers(devices_directory / "system/cpu/online")
    directories = {cpu: devices_directory / f"system/cpu/cpu{cpu}" for cpu in cpus}
    slow_cpus = (
        set(_read_numbers(devices_directory / "cpu_atom/cpus"))
        | _find_slow_cpus(directories, "cpu_capacity")
    ) or _find_slow_cpus(directories, "cpufreq/cpuinfo_max_freq")
    topology = {}
    for cpu, directory in directories.items():
        siblings = _read_numbers(directory / "topology/thread_siblings_list")
        topology[cpu] = LogicalCpu(min(siblings, default=cpu), cpu in slow_cpus)
    return topology


def _find_slow_cpus(directories: dict[int, Path], file_name: str) -> set[int]:
    speeds = {
        cpu: speed
        for cpu, directory in directories.items()
        for speed in _read_numbers(directory / file_name)
    }
    threshold = _MIN_FAST_CORE_RATIO * max(speeds.values(), default=0)
    return {cpu for cpu, speed in speeds.items() if speed < threshold}


def _read_numbers(path: Path) -> list[int]:
    """Read a sysfs number, or a list such as `0-3,8`. A missing file gives an empty list."""
    numbers: list[int] = []
    with suppress(OSError, ValueError):
        for part in path.read_text("ascii").split(","):
            first, _, last = part.partition("-")
            numbers += range(int(first), int(last or first) + 1)
    return numbers


def parse_cpu_sets(buffer: bytes) -> dict[int, LogicalCpu]:
    """Parse the output of GetSystemCpuSetInformation. A higher EfficiencyClass is faster."""
    entries, offset = [], 0
    while offset < len(buffer):
        size, group, cpu, core_id, efficiency_class = _CPU_SET_LAYOUT.unpack_from(buffer, offset)
        if group == 0:  # An affinity mask covers one processor group.
            entries.append((cpu, core_id, efficiency_class))
        offset += size
    fastest_class = max((efficiency_class for *_, efficiency_class in entries), default=0)
    return {
        cpu: LogicalCpu(core_id, efficiency_class < fastest_class)
        for cpu, core_id, efficiency_class in entries
    }
