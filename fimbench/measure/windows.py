"""The Windows API calls that replace process groups, wait4 and sysfs."""

import ctypes
import struct
import subprocess
import sys
from ctypes.wintypes import HANDLE
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

_KERNEL32: Any = None
if sys.platform == "win32":
    _KERNEL32 = ctypes.WinDLL("kernel32")
_CURRENT_PROCESS = HANDLE(-1)
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
_LIMITS_LAYOUT = "16xI124x"  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only its flags set.
_MEMORY_LAYOUT = "2I8Q"  # PROCESS_MEMORY_COUNTERS. The third field is the peak working set.
_BASIC_ACCOUNTING = 1
# JOBOBJECT_BASIC_ACCOUNTING_INFORMATION: TotalUserTime, TotalKernelTime and TotalPageFaultCount.
_ACCOUNTING_LAYOUT = "2q16xI12x"
_SECONDS_PER_TICK = 1e-7


class JobAccounting(NamedTuple):
    """Totals of all processes that are in a job or have exited in it."""

    cpu_seconds: float
    page_faults: int


def _get_handle(process: subprocess.Popen[Any]) -> HANDLE:
    return HANDLE(vars(process)["_handle"])


class JobObject:
    """Contains a process and all that it starts. They are killed when the job's handle closes."""

    def __init__(self, process: subprocess.Popen[Any] | None = None) -> None:
        """Without `process`, the job contains the current process."""
        _KERNEL32.CreateJobObjectW.restype = HANDLE
        self._handle = HANDLE(_KERNEL32.CreateJobObjectW(None, None))
        limits = struct.pack(_LIMITS_LAYOUT, _KILL_ON_JOB_CLOSE)
        _KERNEL32.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, limits, len(limits))
        process_handle = _get_handle(process) if process else _CURRENT_PROCESS
        _KERNEL32.AssignProcessToJobObject(self._handle, process_handle)

    def read_accounting(self) -> JobAccounting:
        buffer = ctypes.create_string_buffer(struct.calcsize(_ACCOUNTING_LAYOUT))
        _KERNEL32.QueryInformationJobObject(
            self._handle, _BASIC_ACCOUNTING, buffer, len(buffer), None
        )
        user_ticks, kernel_ticks, page_faults = struct.unpack(_ACCOUNTING_LAYOUT, buffer.raw)
        return JobAccounting((user_ticks + kernel_ticks) * _SECONDS_PER_TICK, page_faults)

    def close(self) -> None:
        handle, self._handle = self._handle, HANDLE()
        _KERNEL32.CloseHandle(handle)


get_current_process_job = cache(JobObject)


def read_cpu_sets() -> bytes:
    """Return the SYSTEM_CPU_SET_INFORMATION entries of all logical CPUs, or b"" on failure."""
    size = ctypes.c_ulong()
    _KERNEL32.GetSystemCpuSetInformation(None, 0, ctypes.byref(size), None, 0)
    buffer = ctypes.create_string_buffer(size.value)
    is_ok = _KERNEL32.GetSystemCpuSetInformation(buffer, size.value, ctypes.byref(size), None, 0)
    return buffer.raw if is_ok else b""


def read_rusage(process: subprocess.Popen[Any]) -> SimpleNamespace:
    """Return CPU times and peak resident bytes. They stay readable while the handle is open."""
    times = [ctypes.c_uint64() for _ in ("creation", "exit", "kernel", "user")]
    _KERNEL32.GetProcessTimes(_get_handle(process), *map(ctypes.byref, times))
    counters = ctypes.create_string_buffer(struct.calcsize(_MEMORY_LAYOUT))
    _KERNEL32.K32GetProcessMemoryInfo(_get_handle(process), counters, len(counters))
    return SimpleNamespace(
        ru_stime=times[2].value * _SECONDS_PER_TICK,
        ru_utime=times[3].value * _SECONDS_PER_TICK,
        ru_maxrss=struct.unpack(_MEMORY_LAYOUT, counters.raw)[2],
    )
