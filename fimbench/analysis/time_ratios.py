"""Estimate new time over old time for pairs of cells, allowing for the drift of the machine.

All arithmetic is on the logarithms of times, so a standard deviation is a relative error.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from fimbench.analysis.cells import Cell, StepResult
from fimbench.model.grouping import group_pairs
from fimbench.stats.drift import compute_reference_weight
from fimbench.stats.estimates import Estimate, compute_log_seconds
from fimbench.stats.paired import (
    FALSE_ALARM_RATE,
    MISS_RATE,
    PAIRED_NOISE,
    Spread,
    compute_margin,
    compute_trimmed_mean,
)

MIN_ROUNDS = 2

# Standard deviations of a log ratio that more rounds do not reduce.
_ADJUSTED_NOISE = 0.025  # Between two runs, after the adjustment by the reference workload.
_MIN_UNADJUSTED_NOISE = 0.05  # Between two runs, without that adjustment.
_MAX_UNADJUSTED_NOISE = 0.2  # The largest shift of the other miners that counts as drift.
_ADJUSTMENT_ERROR = 0.2  # Per unit of adjustment: no miner follows the reference exactly.
_CONTENTION_FACTOR = 2  # Under other load or swapping.

_TIMER_NOISE_SECONDS = 2e-5
_PRIOR_DEGREES = 4  # The weight of the other cells in the variance of one cell's rounds.


class CellPair(NamedTuple):
    """The same algorithm on the same step, in both runs."""

    old_result: StepResult
    new_result: StepResult
    old: Cell
    new: Cell


class TimeRatio(NamedTuple):
    estimate: Estimate  # New time over old time, at equal machine speed.
    machine_ratio: float | None = None  # The same for the reference workload, if it was used.


class _Difference(NamedTuple):
    log_ratio: float
    samples: list[Spread]
    systematic_error: float
    machine_ratio: float | None = None


def estimate_time_ratios(
    pairs: Sequence[CellPair], noise: float | None, use_reference: bool
) -> list[TimeRatio]:
    """Each cell needs `MIN_ROUNDS`. `noise` overrides the standard deviation between runs."""
    pairs_by_step = group_pairs((id(pair.new_result), pair) for pair in pairs)
    differences = [
        _estimate_difference(pair, pairs_by_step[id(pair.new_result)], noise, use_reference)
        for pair in pairs
    ]
    samples = [sample for difference in differences for sample in difference.samples]
    total_degrees = sum(sample.degrees for sample in samples)
    pooled_variance = sum(sample.variance * sample.degrees / total_degrees for sample in samples)
    ratios = []
    for difference in differences:
        errors = [
            _estimate_sampling_error(sample, pooled_variance, total_degrees)
            for sample in difference.samples
        ]
        # One false alarm fails the whole gate, hence Bonferroni's correction. A pass needs every
        # upper bound at once, so those need no correction.
        below, above = (
            compute_margin(errors, difference.systematic_error, tail)
            for tail in (FALSE_ALARM_RATE / len(pairs), MISS_RATE)
        )
        value = math.exp(difference.log_ratio)
        estimate = Estimate(value, value / math.exp(below), value * math.exp(above))
        ratios.append(TimeRatio(estimate, difference.machine_ratio))
    return ratios


def divide_reported_times(pair: CellPair) -> float:
    """Return the quotient of the times that the runs' own reports show."""
    assert pair.old.seconds and pair.new.seconds
    return pair.new.seconds.value / pair.old.seconds.value


def has_paired_rounds(pair: CellPair) -> bool:
    shared_rounds = pair.old.samples.keys() & pair.new.samples.keys()
    return pair.old_result is pair.new_result and len(shared_rounds) >= MIN_ROUNDS


def _estimate_difference(
    pair: CellPair, step_pairs: Sequence[CellPair], noise: float | None, use_reference: bool
) -> _Difference:
    old, new = pair.old, pair.new
    log_ratio = math.log(divide_reported_times(pair))
    if has_paired_rounds(pair):
        _, sample = compute_trimmed_mean(
            [
                compute_log_seconds(seconds) - compute_log_seconds(old.samples[key])
                for key, seconds in new.samples.items()
                if key in old.samples
            ]
        )
        return _Difference(log_ratio, [sample], _add_contention_error(pair, PAIRED_NOISE))

    if use_reference and all(
        m.metrics.get("reference_seconds") for m in [*old.measurements, *new.measurements]
    ):
        return _estimate_adjusted_difference(pair, noise or _ADJUSTED_NOISE)

    samples = [compute_trimmed_mean(_get_log_times(cell))[1] for cell in (old, new)]
    # A machine drifts between runs at least as much as it does between the rounds of one.
    round_noise = math.sqrt(sum(sample.variance for sample in samples))
    # The other miners of the step substitute for the reference, though they may have changed too.
    shifts = [math.log(divide_reported_times(other)) for other in step_pairs if other is not pair]
    shared_noise = min(abs(median(shifts or [0])), _MAX_UNADJUSTED_NOISE)
    noise = noise or max(_MIN_UNADJUSTED_NOISE, round_noise, shared_noise)
    return _Difference(log_ratio, samples, _add_contention_error(pair, noise))


def _estimate_adjusted_difference(pair: CellPair, noise: float) -> _Difference:
    """Compare the times in units of the reference workload that was timed next to them."""
    old_mean, old_sample, old_reference, old_error = _adjust_times(pair.old_result, pair.old)
    new_mean, new_sample, new_reference, new_error = _adjust_times(pair.new_result, pair.new)
    drift = new_reference - old_reference
    error = math.hypot(
        _add_contention_error(pair, noise), _ADJUSTMENT_ERROR * drift, old_error, new_error
    )
    return _Difference(new_mean - old_mean, [old_sample, new_sample], error, math.exp(drift))


def _adjust_times(result: StepResult, cell: Cell) -> tuple[float, Spread, float, float]:
    """Return the adjusted mean, its spread, the median reference and the error that rounds share.

    The longer a cell's time, the more weight the references of the other cells get.
    """
    step_logs = [log for each in result.cells.values() for log in _get_log_references(each)]
    step_mean, step_sample = compute_trimmed_mean(step_logs)
    seconds = median(measurement.seconds for measurement in cell.measurements)
    step_weight = 1 - compute_reference_weight(seconds)
    references = [log + step_weight * (step_mean - log) for log in _get_log_references(cell)]
    mean, sample = compute_trimmed_mean(
        [time - reference for time, reference in zip(_get_log_times(cell), references)]
    )
    error = step_weight * math.sqrt(step_sample.variance / step_sample.round_count)
    return mean, sample, median(references), error


def _get_log_times(cell: Cell) -> list[float]:
    return [compute_log_seconds(measurement.seconds) for measurement in cell.measurements]


def _get_log_references(cell: Cell) -> list[float]:
    return [
        compute_log_seconds(m.metrics["reference_seconds"])
        for m in cell.measurements
        if m.metrics.get("reference_seconds")
    ]


def _add_contention_error(pair: CellPair, noise: float) -> float:
    """Add the errors that the reference does not capture: other load and timer resolution."""
    cells = pair.old, pair.new
    is_contended = any({"other load", "swapping"} & set(cell.disturbances) for cell in cells)
    unexplained_fraction = max(
        median(
            ((m.metrics.get("waited_seconds") or 0) + _TIMER_NOISE_SECONDS)
            / (m.seconds + _TIMER_NOISE_SECONDS)
            for m in cell.measurements
        )
        for cell in cells
    )
    return math.hypot(noise * (_CONTENTION_FACTOR if is_contended else 1), unexplained_fraction)


def _estimate_sampling_error(
    sample: Spread, pooled_variance: float, total_degrees: int
) -> tuple[float, int]:
    """Return the variance of a mean and its degrees of freedom, shrunk towards the pooled one."""
    prior_degrees = min(_PRIOR_DEGREES, total_degrees - sample.degrees)
    degrees = sample.degrees + prior_degrees
    variance = (sample.variance * sample.degrees + pooled_variance * prior_degrees) / degrees
    return variance / sample.round_count, degrees
