"""Test this machine's memory counter on allocations of known sizes."""

import os
from contextlib import closing
from functools import cache
from statistics import median

from fimbench.measure.cores import pin_to_cores
from fimbench.measure.fork_server import ForkServer
from fimbench.measure.memory_account import MemoryAccount
from fimbench.measure.memory_counters import release_free_memory
from fimbench.measure.meter import Meter
from fimbench.measure.trial_limits import resolve_limits

NOTHING_RESOLVED = 2**62
_ALLOCATION_SIZES = [16 << 20, 4 << 20, 1 << 20, 0]
_NEGLIGIBLE_ERROR_BYTES = 1 << 19  # Linux counts pages in batches, which may add up to this.
_TOLERANCE = 0.25  # A peak is resolved if the counter's error is at most this fraction of it.


def _measure_error(meter: Meter, byte_count: int) -> float:
    release_free_memory()
    meter.account = MemoryAccount()
    _, metrics = meter.measure_step(lambda: len(b"x" * byte_count))
    return abs(metrics["peak_bytes"] - byte_count)


@pin_to_cores(1)  # Pinned like a trial, because Linux batches its page counts for each core.
def _measure_max_error(meter: Meter) -> float:
    return max(median(_measure_error(meter, size) for _ in range(3)) for size in _ALLOCATION_SIZES)


def compute_resolution(error_bytes: float) -> int:
    if error_bytes > _TOLERANCE * max(_ALLOCATION_SIZES):
        return NOTHING_RESOLVED
    return round(error_bytes / _TOLERANCE) if error_bytes > _NEGLIGIBLE_ERROR_BYTES else 0


@cache
def measure_min_resolved_bytes() -> int:
    """Return the smallest peak that this machine measures reliably."""
    with closing(ForkServer(os.environ)) as server:
        result = server.call(_measure_max_error, limits=resolve_limits(10.0, 1 << 30))
    return compute_resolution(result.value) if result.status == "ok" else NOTHING_RESOLVED
