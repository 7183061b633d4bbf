"""Medians and fitted exponents, each with a 95% interval where one exists."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

lazy from scipy.special import bdtr, stdtrit
lazy from scipy.stats import linregress

CONFIDENCE = 0.95
# With fewer values, even their full range contains the median with less than 95% confidence.
DISTRIBUTION_FREE_ROUNDS = 6
# Two miners are equally fast if their ratio lies within this factor of 1.
MARGIN = 1.05
# The 95% half-width of a log ratio across repeated runs, as measured. The rounds of one run share
# a memory layout, so their spread does not include it.
BETWEEN_RUNS = 0.03
BETWEEN_INVOCATIONS = 0.2  # The same half-width for times that share no round.
CLOCK_TICK = 1e-9

type Round = tuple[str, str, int]  # Hardware, invocation and index. Equal keys are paired.
type Samples = Mapping[Round, float]
type Order = Literal["faster", "slower", "equal", "undecided"]


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    def scale(self, factor: float) -> Estimate:
        if self.low is None or self.high is None:
            return Estimate(self.value * factor)
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def invert(self) -> Estimate:
        return Estimate(1 / self.value, self.high and 1 / self.high, self.low and 1 / self.low)

    def widen(self, below: float, above: float) -> Estimate:
        """Add an independent error whose log half-widths are `below` and `above`."""
        if self.low is None or self.high is None:
            return self
        down = math.hypot(math.log(self.value / self.low), below)
        up = math.hypot(math.log(self.high / self.value), above)
        return Estimate(self.value, self.value / math.exp(down), self.value * math.exp(up))

    def multiply(self, other: Estimate) -> Estimate:
        """Return the product of two independent estimates."""
        if other.low is None or other.high is None:
            return Estimate(self.value * other.value)
        below, above = math.log(other.value / other.low), math.log(other.high / other.value)
        return self.scale(other.value).widen(below, above)

    def recenter(self, value: float) -> Estimate:
        """Replace the point estimate, and extend the interval to contain it."""
        return Estimate(
            value, self.low and min(self.low, value), self.high and max(self.high, value)
        )


def compute_log_seconds(seconds: float) -> float:
    return math.log(max(seconds, CLOCK_TICK))


def compute_t_quantile(probability: float, degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, probability))


def estimate_median(values: Iterable[float]) -> Estimate:
    """Return the median of positive values. A single value gives no interval."""
    ordered = sorted(max(value, CLOCK_TICK) for value in values)
    count, logs = len(ordered), [math.log(value) for value in ordered]
    if count == 1:
        return Estimate(ordered[0])
    if count < DISTRIBUTION_FREE_ROUNDS:
        mean = statistics.fmean(logs)
        variance = sum((value - mean) ** 2 for value in logs) / (count - 1)
        quantile = compute_t_quantile((1 + CONFIDENCE) / 2, count - 1)
        half_width = quantile * math.sqrt(variance / count)
        low, high = min(mean - half_width, logs[0]), max(mean + half_width, logs[-1])
    else:
        rank, weight = _find_bounding_rank(count)
        low = logs[rank - 1] + weight * (logs[rank] - logs[rank - 1])
        high = logs[-rank] + weight * (logs[-rank - 1] - logs[-rank])
    median = math.exp(statistics.median(logs))  # So that inverting the values inverts the result.
    return Estimate(median, min(math.exp(low), median), max(math.exp(high), median))


@cache
def _find_bounding_rank(count: int) -> tuple[int, float]:
    """Return the order statistic that bounds the median, and the weight of the next one.

    This is Hettmansperger and Sheather's interpolation of the sign test's interval.
    """

    def compute_coverage(rank: int) -> float:
        return float(1 - 2 * bdtr(rank - 1, count, 0.5))

    rank = next(rank for rank in range(1, count) if compute_coverage(rank + 1) < CONFIDENCE)
    outer, inner = compute_coverage(rank), compute_coverage(rank + 1)
    fraction = (outer - CONFIDENCE) / (outer - inner)
    return rank, (count - rank) * fraction / (rank + (count - 2 * rank) * fraction)


def classify_speedup(speedup: Estimate | None) -> Order:
    """Return "undecided" unless the whole interval is above, below or within `MARGIN`."""
    if speedup is None or speedup.low is None or speedup.high is None:
        return "undecided"
    if speedup.low > MARGIN:
        return "faster"
    if speedup.high < 1 / MARGIN:
        return "slower"
    return "equal" if speedup.low >= 1 / MARGIN and speedup.high <= MARGIN else "undecided"


def fit_exponent(points: Sequence[tuple[float, float]]) -> Estimate | None:
    """Fit b in y = a * x**b by least squares on the logarithms. Two points give no interval."""
    logs = [(math.log(x), math.log(y)) for x, y in points if x > 0 and y > 0]
    if len({x for x, _ in logs}) < 2:
        return None
    fit = linregress([x for x, _ in logs], [y for _, y in logs])
    slope = float(fit.slope)
    if len(logs) == 2:
        return Estimate(slope)
    half_width = compute_t_quantile((1 + CONFIDENCE) / 2, len(logs) - 2) * float(fit.stderr)
    return Estimate(slope, slope - half_width, slope + half_width)


def compute_low_median(values: Iterable[float | None]) -> float | None:
    """Return the low median, which keeps integers integral. None values are ignored."""
    present = [value for value in values if value is not None]
    return statistics.median_low(present) if present else None
