"""The verdict on one pair of cells: did the answer change, or a metric get worse?"""

import math
import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from fimbench.analysis.metrics import PEAK_MEMORY, get_detection_limit
from fimbench.analysis.results import RunResults
from fimbench.analysis.time_ratios import MIN_ROUNDS, CellPair, TimeRatio, divide_reported_times
from fimbench.model.metric import Metric
from fimbench.stats.estimates import Estimate
from fimbench.storage.history_records import Verdict
from fimbench.storage.records import LIMIT_STATUSES

_ARCHITECTURE = re.compile(r"\((\w+)\), \d+ cores")  # In `Environment.hardware`.


class Change(NamedTuple):
    pair: CellPair
    verdict: Verdict
    reason: str = ""
    ratio: Estimate | None = None  # New over old, of the comparison's first metric.
    machine_ratio: float | None = None  # The machine's slowdown, which `ratio` excludes.
    metric: Metric | None = None  # Set if a metric other than time decided the verdict.
    values: tuple[float, float] | None = None  # The closest old and new values of `metric`.


def find_incomparability(pair: CellPair) -> str:
    """Return why the costs of the two cells cannot be compared, or an empty string."""
    conditions = {
        "different hardware": pair.old_result.hardware != pair.new_result.hardware,
        "different scopes": pair.old.scope != pair.new.scope,
        f"fewer than {MIN_ROUNDS} rounds": (
            min(len(pair.old.samples), len(pair.new.samples)) < MIN_ROUNDS
        ),
    }
    return next((reason for reason, applies in conditions.items() if applies), "")


def judge_outcome(pair: CellPair, new_results: RunResults, threshold: float) -> Change | None:
    """Compare answers and statuses. Return None if both cells finished with the same answer."""
    old, new = pair.old, pair.new
    if new.agrees is False:
        return Change(pair, "changed result", f"its answer is {new.agreement}")
    if old.measurements and not all(map(old.measurements[0].has_same_answer, new.measurements)):
        if old.agrees is False and new.agrees:
            return Change(pair, "fixed", f"its old answer was {old.agreement}")
        noun = "rules" if pair.new_result.case.task.confidence else "itemsets"
        return Change(pair, "changed result", f"other {noun} or counts than before")
    if old.status == new.status:
        reason = f"{new.status} in both runs"
        return None if new.status == "ok" else Change(pair, "inconclusive", reason)

    reason = f"was {old.status}, now {new.status}"
    if new.status == "ok" and old.status != "skipped":
        return Change(pair, "fixed", reason)
    if (old.status, new.status) == ("ok", "skipped"):
        # A skip that follows from a limit is judged at the cell that exceeded the limit.
        statuses = {result.cells[new.algorithm].status for result in new_results.step_results}
        if statuses.isdisjoint(LIMIT_STATUSES):
            return Change(pair, "failed", f"{reason}: {new.detail}")
    has_failed = new.status == "error" or _was_within_limit(pair, new_results, threshold)
    return Change(pair, "failed" if has_failed else "inconclusive", reason)


def _was_within_limit(pair: CellPair, new_results: RunResults, threshold: float) -> bool:
    """Whether the old cell was more than `threshold` below the limit that the new one exceeded."""
    old, manifest = pair.old, new_results.manifest
    if old.status != "ok" or pair.old_result.hardware != pair.new_result.hardware:
        return False
    peak = old.metrics.get(PEAK_MEMORY.name, Estimate(math.inf)).value
    seconds = median(sum(step.seconds for step in trial.steps) for trial in old.trials)
    usage, limit = {
        "timeout": (seconds, manifest.time_limit_seconds),
        "memory": (peak, manifest.memory_limit_bytes or math.inf),
    }.get(pair.new.status, (0, 0))
    return usage * (1 + threshold) < limit


def judge_time(
    pair: CellPair, time_ratio: TimeRatio | None, secondary: Sequence[Metric], threshold: float
) -> Change:
    """Judge the time. Unless it regressed, a regression in a `secondary` metric overrides it."""
    if time_ratio is None:
        ratio = Estimate(divide_reported_times(pair))
        return Change(pair, "inconclusive", find_incomparability(pair), ratio)
    (ratio, machine_ratio), limit = time_ratio, 1 + threshold
    low, high = ratio.low or 0, ratio.high or math.inf
    regressions = (_find_metric_regression(pair, metric, limit) for metric in secondary)
    if low > 1 and ratio.value > limit:
        change = Change(pair, "slower")
    elif regression := next(filter(None, regressions), None):
        change = regression
    elif high < 1 and ratio.value < 1 / limit:
        change = Change(pair, "faster")
    elif ratio.value <= limit and high < limit**2:
        change = Change(pair, "same")
    else:
        disturbances = dict.fromkeys([*pair.old.disturbances, *pair.new.disturbances])
        change = Change(pair, "inconclusive", ", ".join(disturbances) or "too noisy")
    return change._replace(ratio=ratio, machine_ratio=machine_ratio)


def judge_metric(pair: CellPair, metric: Metric, threshold: float) -> Change:
    """Judge one metric other than time by the range of its values over the rounds."""
    limit, ratio = 1 + threshold, divide_medians(pair, metric)
    old, new = pair.old.metrics.get(metric.name), pair.new.metrics.get(metric.name)
    swapped = CellPair(pair.new_result, pair.old_result, pair.new, pair.old)
    if reason := _find_metric_incomparability(pair, metric):
        change = Change(pair, "inconclusive", reason)
    elif regression := _find_metric_regression(pair, metric, limit):
        change = regression
    elif old is None or new is None:
        change = Change(pair, "inconclusive", f"no value in the {'new' if old else 'old'} run")
    elif _has_different_meters(pair, metric):
        change = Change(pair, "inconclusive", "different meters")
    elif _find_metric_regression(swapped, metric, limit):
        change = Change(pair, "better", metric=metric)
    elif _is_worse(metric, old.value, new.value, limit):
        change = Change(pair, "inconclusive", "too noisy")
    else:
        is_unresolved = 0 < abs(new.value - old.value) <= metric.resolution
        change = Change(pair, "same", "within the resolution" if is_unresolved else "")
    return change._replace(ratio=ratio)


def _find_metric_incomparability(pair: CellPair, metric: Metric) -> str:
    """A simulated value depends on the instruction set, but not on the CPU model or the rounds."""
    if not metric.is_simulated:
        return find_incomparability(pair)
    hardware = pair.old_result.hardware, pair.new_result.hardware
    if len({tuple(_ARCHITECTURE.findall(each)) for each in hardware}) > 1:
        return "different architectures"
    return "different scopes" if pair.old.scope != pair.new.scope else ""


def divide_medians(pair: CellPair, metric: Metric) -> Estimate | None:
    old, new = pair.old.metrics.get(metric.name), pair.new.metrics.get(metric.name)
    return Estimate(new.value / old.value) if old and new and old.value else None


def _find_metric_regression(pair: CellPair, metric: Metric, limit: float) -> Change | None:
    """Return a change only if every new value is worse than every old one."""
    name = metric.name
    old_values = [m.metrics[name] for m in pair.old.measurements if name in m.metrics]
    new_values = [m.metrics[name] for m in pair.new.measurements if name in m.metrics]
    min_rounds = 1 if metric.is_simulated else MIN_ROUNDS
    if min(len(old_values), len(new_values)) < min_rounds or name not in pair.new.metrics:
        return None
    if metric.is_less_better:
        # A value below the detection limit may really be as large as that limit.
        values = max(*old_values, get_detection_limit(name, pair.old.trials)), min(new_values)
    else:
        values = min(old_values), max(new_values)
    if not _is_worse(metric, *values, limit):
        return None
    if _has_different_meters(pair, metric):
        return Change(pair, "inconclusive", "but by different meters", metric=metric, values=values)
    return Change(pair, "worse", metric=metric, values=values)


def _is_worse(metric: Metric, old: float, new: float, limit: float) -> bool:
    """Whether `new` is worse by more than the factor `limit` and the metric's resolution."""
    smaller, larger = (old, new) if metric.is_less_better else (new, old)
    return larger > max(smaller * limit, smaller + metric.resolution)


def _has_different_meters(pair: CellPair, metric: Metric) -> bool:
    return metric == PEAK_MEMORY and pair.old.trials[0].meter != pair.new.trials[0].meter
