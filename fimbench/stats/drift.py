"""Adjust times for the machine's speed, by the reference workload that ran next to each."""

import math
from collections.abc import Sequence
from statistics import median, stdev

from fimbench.stats.estimates import compute_log_seconds, compute_t_quantile

# The machine's speed changes within a step that lasts much longer than this, so the reference
# samples at its two ends say little about it.
_DRIFT_SECONDS = 0.3
_CONFIDENCE = 0.95  # One-sided.
_MAX_MARGIN = 0.04  # Two such margins and the drift still fit within a threshold of 10%.


def compute_reference_weight(seconds: float) -> float:
    """Return how much of a step's drift its own reference samples show, from 0 to 1."""
    return _DRIFT_SECONDS / (seconds + _DRIFT_SECONDS)


def is_precise(times: Sequence[float], references: Sequence[float]) -> bool:
    """Whether the rounds fix the adjusted time closely enough to compare it with another run."""
    if len(times) < 2:
        return False
    weight = compute_reference_weight(median(times))
    logs = [
        compute_log_seconds(time) - weight * compute_log_seconds(reference)
        for time, reference in zip(times, references)
    ]
    standard_error = stdev(logs) / math.sqrt(len(logs))
    return compute_t_quantile(_CONFIDENCE, len(logs) - 1) * standard_error <= _MAX_MARGIN
