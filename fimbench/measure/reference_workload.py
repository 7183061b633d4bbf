"""A fixed workload whose time tracks the machine's speed, whatever miner is being measured.

The workload is page faults. They run in the kernel, so no heap state, hash seed or library version
changes their cost. On a shared host they slow down by about as much as the miners do, whereas an
interpreter loop or a hash function slows down less.

Stored runs are compared through these times: a change to the workload needs a new run format.
"""

import mmap
import sys
from time import perf_counter, thread_time

_PAGE_COUNT = 256  # Fewer pages stay in the CPU's caches, and miss contention for memory.
_ONE_BYTE_PER_PAGE = bytes(_PAGE_COUNT)
_MIN_INTERVAL_SECONDS = 0.05
# CPU time excludes preemption by threads that a miner leaves running, which would mask its own
# slowdown. Windows counts CPU time in ticks of 16 ms, too coarse for this workload.
_read_clock = perf_counter if sys.platform == "win32" else thread_time


def time_reference_workload() -> float:
    """Return the seconds that it takes to map, touch and unmap a fixed number of pages."""
    start = _read_clock()
    with mmap.mmap(-1, _PAGE_COUNT * mmap.PAGESIZE, access=mmap.ACCESS_COPY) as pages:
        pages[:: mmap.PAGESIZE] = _ONE_BYTE_PER_PAGE
    return _read_clock() - start


class ReferenceSampler:
    """Times the workload before and after the steps of one trial, on the trial's own core.

    After the first step, samples are rate-limited, so many short steps add little overhead.
    """

    def __init__(self) -> None:
        self._sample_count = 0
        self._seconds = 0.0
        self._expiry = 0.0

    def sample_seconds(self) -> float:
        if self._sample_count < 2 or perf_counter() >= self._expiry:
            self._seconds = time_reference_workload()
            self._sample_count += 1
            self._expiry = perf_counter() + _MIN_INTERVAL_SECONDS
        return self._seconds
