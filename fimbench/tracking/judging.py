"""Judge a pair of commits on one case, from the rounds that they have shared so far."""

from collections.abc import Iterator
from dataclasses import replace

from fimbench.analysis.cells import Cell
from fimbench.analysis.metrics import TIME
from fimbench.analysis.results import RunResults
from fimbench.analysis.time_ratios import MIN_ROUNDS, CellPair
from fimbench.analysis.verdicts import Change, judge_metric, judge_outcome
from fimbench.model.metric import Metric
from fimbench.stats.estimates import Estimate, Round, compute_log_seconds
from fimbench.stats.paired import (
    Criterion,
    classify_times,
    estimate_paired_ratio,
)
from fimbench.storage.history_records import Finding, Verdict


def judge_cells(
    results: RunResults, pair: CellPair, template: Finding, criterion: Criterion, is_final: bool
) -> Iterator[Finding]:
    """Yield a copy of `template` with the verdict on the outcome, or else with one on each metric.

    `is_final` means that no more rounds can follow, so that the plain standard error applies.
    """
    if pair.old.agrees is False and pair.new.agrees is False:
        yield replace(template, verdict="inconclusive", reason="wrong at both commits")
    elif pair.old.status == pair.new.status != "ok":
        yield replace(template, verdict="inconclusive", reason=f"{pair.new.status} at both commits")
    elif change := judge_outcome(pair, results, criterion.min_ratio - 1):
        yield replace(template, verdict=change.verdict, reason=change.reason)
    else:
        for metric in criterion.metrics:
            if metric == TIME:
                verdict, ratio = _judge_time(pair, criterion, is_final)
                reason = "too noisy"
            else:
                change = _judge_other_metric(pair, metric, criterion)
                verdict, ratio, reason = change.verdict, change.ratio, change.reason
            reason = reason if verdict == "inconclusive" else ""
            yield replace(template, verdict=verdict, reason=reason, metric=metric.name, ratio=ratio)


def _compute_log_running_seconds(cell: Cell) -> dict[Round, float]:
    """Exclude the time spent waiting for a core, which other load causes and no commit does."""
    return {
        trial.pairing: compute_log_seconds(step.seconds - step.metrics.get("waited_seconds", 0))
        for trial, step in zip(cell.trials, cell.measurements)
    }


def _judge_time(
    pair: CellPair, criterion: Criterion, is_final: bool
) -> tuple[Verdict, Estimate | None]:
    old, new = map(_compute_log_running_seconds, (pair.old, pair.new))
    log_ratios = [new[key] - old[key] for key in old.keys() & new.keys()]
    if len(log_ratios) < MIN_ROUNDS:
        return "inconclusive", None
    ratio = estimate_paired_ratio(log_ratios, criterion.false_alarm_rate, is_final=True)
    return classify_times(log_ratios, criterion, is_final), ratio


def _judge_other_metric(pair: CellPair, metric: Metric, criterion: Criterion) -> Change:
    change = judge_metric(pair, metric, criterion.min_ratio - 1)
    # A metric that was measured has no ratio if it is 0 or below the meter's detection limit.
    is_measured = all(metric.name in cell.measurements[0].metrics for cell in (pair.old, pair.new))
    # `values` is set if the metric grew past that limit, but under another meter.
    if change.verdict == "inconclusive" and is_measured and not (change.ratio or change.values):
        return Change(pair, "same")
    return change._replace(reason=change.reason.removeprefix("but by "))
