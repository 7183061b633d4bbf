"""List and kill process trees, and read their CPU time."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from fimbench.measure.memory_counters import C_LIBRARY, maxrss_to_bytes

if sys.platform != "win32":
    import resource

_PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 36, 37
_MIN_NTSTATUS_ERROR = 0xC0000000
_HAS_CHILD_LISTS = Path("/proc/thread-self/children").exists()


def become_subreaper() -> None:
    """On Linux, make orphaned descendants children of this process, so that it can find them."""
    if sys.platform == "linux":
        C_LIBRARY.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def is_subreaper() -> bool:
    flag = ctypes.c_int(0)
    if sys.platform == "linux":
        C_LIBRARY.prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(flag), 0, 0, 0)
    return bool(flag.value)


def list_process_tree(pid: int) -> list[psutil.Process]:
    """Return the process and then its descendants, or an empty list if it has exited.

    Where Linux lists each thread's children, this avoids psutil's scan of all processes.
    """
    tree, pending = [], [pid]
    while pending:
        with suppress(psutil.Error, OSError):  # The process has just exited.
            process = psutil.Process(pending.pop())
            tree.append(process)
            if not _HAS_CHILD_LISTS:
                return tree + process.children(recursive=True)
            for path in Path(f"/proc/{process.pid}/task").glob("*/children"):
                with suppress(OSError):  # The thread has just exited.
                    pending += map(int, path.read_bytes().split())
    return tree


def list_current_descendants() -> list[psutil.Process]:
    """On Linux, a process without children needs one system call."""
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return []
    return list_process_tree(os.getpid())[1:]


def sum_cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """Each process's time includes that of the children that it has reaped."""
    seconds = 0.0
    for process in processes:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def read_reaped_max_bytes() -> int:
    """Return the highest resident size of any reaped descendant, or 0 outside Linux."""
    if sys.platform != "linux":
        return 0
    return maxrss_to_bytes(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def read_reaped_cpu_seconds() -> float:
    """Return the CPU time of the children that this process has reaped. Windows gives 0."""
    if sys.platform == "win32":
        return 0.0
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def kill_tree(pid: int) -> None:
    """Kill the process and its descendants, except for the calling process."""
    for process in list_process_tree(pid):
        with suppress(psutil.Error):
            if process.pid != os.getpid():
                process.kill()


def kill_current_descendants() -> None:
    """Kill and reap until no child is left, even if descendants keep forking."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                kill_tree(os.getpid())
                os.waitpid(-1, 0)


def describe_exit(exit_code: int) -> str:
    if exit_code < 0:
        with suppress(ValueError):
            return f"was killed by {signal.Signals(-exit_code).name}"
    if exit_code >= _MIN_NTSTATUS_ERROR:
        return f"crashed with the code 0x{exit_code:X}"
    return f"exited with status {exit_code}"
