"""Estimate the cost of returning a result as Python objects instead of flat arrays."""

import marshal
from collections.abc import Mapping
from time import perf_counter

_MAX_SAMPLE_SIZE = 50_000


def estimate_tuple_seconds(by_length: Mapping[int, int]) -> float:
    """Time C code that builds a sample of (items, count) tuples, and scale that to all of them."""
    total = sum(by_length.values())
    sample = [
        (tuple(range(length)), 0)
        for length, count in by_length.items()
        for _ in range(count * min(total, _MAX_SAMPLE_SIZE) // total)
    ]
    if not sample:
        return 0.0
    serialized = marshal.dumps(sample, 2)
    start = perf_counter()
    tuples = marshal.loads(serialized)
    return (perf_counter() - start) * min(total, 10**300) / len(tuples)
