"""Shared memory through which a `ForkServer` monitors a call without interrupting it."""

import ctypes
import mmap
from pathlib import Path


class SharedState(ctypes.Structure):
    _fields_ = (
        ("pid", ctypes.c_int64),  # The process to monitor, with its descendants.
        ("deadline", ctypes.c_double),  # By time.monotonic, which all processes share.
        ("baseline_bytes", ctypes.c_int64),  # Memory is counted from this resident size.
        ("step_number", ctypes.c_int64),  # Of the running timed step, from 1. Otherwise 0.
        ("step_start", ctypes.c_double),  # By time.perf_counter, which all processes share.
        ("result_bytes", ctypes.c_int64),  # The size of the result that a fork has pickled.
        ("cpu_seconds", ctypes.c_double),  # Of the last call, in the server and reaped children.
    )


def open_shared_state(scratch_directory: Path) -> SharedState:
    with (scratch_directory / "state").open("a+b") as file:
        if not file.tell():
            file.truncate(ctypes.sizeof(SharedState))
        return SharedState.from_buffer(mmap.mmap(file.fileno(), 0))
