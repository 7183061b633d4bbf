"""Bound the ratio of two times from their paired rounds, as the regression gate does.

All arithmetic is on the logarithms of times, so a standard deviation is a relative error.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from fimbench.model.metric import METRICS, Metric
from fimbench.stats.estimates import Estimate, compute_t_quantile

FALSE_ALARM_RATE = 0.005  # That any lower bound of a comparison exceeds its true ratio.
MISS_RATE = 0.05  # That one upper bound is below its true ratio.
# The standard deviation of a log ratio between two fork servers, from their memory layout.
PAIRED_NOISE = 0.015
# Testing after every few rounds would yield chance verdicts. So sampling stops early only if the
# verdict also holds with the standard error multiplied by this factor.
_EARLY_STOP_INFLATION = 1.5
_MIN_EARLY_DEVIATION = 0.05  # Of one round's log ratio. A few rounds can agree by chance.

_TRIM_FRACTION = 0.2  # Of the rounds, at each end.
_MAX_LOG_ERROR = 50  # Keeps exp() finite.


class Spread(NamedTuple):
    """The spread of the rounds behind one trimmed mean."""

    variance: float  # Of one round.
    round_count: int
    degrees: int


class Criterion(NamedTuple):
    """What counts as a change between two versions."""

    metrics: Sequence[Metric]
    min_ratio: float  # A change is larger than this.
    excluded_ratio: float  # The time is "same" only if its bounds rule this ratio out.
    false_alarm_rate: float = FALSE_ALARM_RATE


def compute_trimmed_mean(logs: Sequence[float]) -> tuple[float, Spread]:
    """Return Yuen's trimmed mean, which is robust to outlying rounds, and its spread."""
    count, trim_count = len(logs), int(_TRIM_FRACTION * len(logs))
    inner = sorted(logs)[trim_count : count - trim_count]
    winsorized = [inner[0]] * trim_count + inner + [inner[-1]] * trim_count
    degrees = len(inner) - 1
    center = fmean(winsorized)
    variance = sum((log - center) ** 2 for log in winsorized) * count / (len(inner) * degrees)
    return fmean(inner), Spread(variance, count, degrees)


def compute_margin(
    sampling_errors: Sequence[tuple[float, int]], systematic_error: float, tail: float
) -> float:
    """Return the distance from the log ratio to its one-sided bound, by Welch's method.

    Each of `sampling_errors` is the variance of a mean, with its degrees of freedom.
    """
    variance = sum(part for part, _ in sampling_errors)
    spread = sum(part**2 / degrees for part, degrees in sampling_errors)
    degrees = variance**2 / spread if spread else 1.0
    sampling_margin = compute_t_quantile(1 - tail, degrees) * math.sqrt(variance)
    systematic_margin = NormalDist().inv_cdf(1 - tail) * systematic_error
    return min(math.hypot(sampling_margin, systematic_margin), _MAX_LOG_ERROR)


def estimate_paired_ratio(log_ratios: Sequence[float], tail: float, *, is_final: bool) -> Estimate:
    """Each bound fails with probability `tail`. Unless `is_final`, they allow an early stop."""
    mean, spread = compute_trimmed_mean(log_ratios)
    variance = spread.variance
    if not is_final:
        variance = _EARLY_STOP_INFLATION**2 * max(variance, _MIN_EARLY_DEVIATION**2)
    margin = compute_margin([(variance / spread.round_count, spread.degrees)], PAIRED_NOISE, tail)
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))


def classify_times(
    log_ratios: Sequence[float], criterion: Criterion, is_final: bool
) -> Literal["slower", "faster", "same", "inconclusive"]:
    """`log_ratios` has the logarithm of new time over old time for each round."""
    value, low, high = estimate_paired_ratio(
        log_ratios, criterion.false_alarm_rate, is_final=is_final
    )
    assert low and high
    if value > criterion.min_ratio:
        return "slower" if low > 1 else "inconclusive"
    if value < 1 / criterion.min_ratio and high < 1:
        return "faster"
    _, low, high = estimate_paired_ratio(log_ratios, MISS_RATE, is_final=is_final)
    assert low and high
    could_be_faster = low < 1 / criterion.excluded_ratio and not is_final
    return "inconclusive" if high >= criterion.excluded_ratio or could_be_faster else "same"


def is_gate_decided(log_ratios: Sequence[float]) -> bool:
    """Whether the gate's verdict needs no further round, whichever side is the new one."""
    metric, sign = METRICS["seconds"], math.copysign(1, compute_trimmed_mean(log_ratios)[0])
    criterion = Criterion([metric], 1 + metric.threshold, (1 + metric.threshold) ** 2)
    return (
        classify_times([sign * log for log in log_ratios], criterion, is_final=False)
        != "inconclusive"
    )
