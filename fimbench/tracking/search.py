"""Choose which commits to compare: every commit with its parent, or those of a bisection."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import get_args

from fimbench.analysis.metrics import TIME
from fimbench.errors import InputError
from fimbench.model.metric import METRICS, Metric
from fimbench.stats.paired import FALSE_ALARM_RATE, Criterion
from fimbench.storage.history_records import Finding, Verdict
from fimbench.tracking.recorder import Pair, Recorder

_WINDOW_SIZE = 8  # The commits that share rounds. Each needs a fork server of about 100 MiB.
_MAX_NOISY_COMMITS = 2  # A bisection gives up after this many that it could not classify.


def find_changes(recorder: Recorder, metrics: Sequence[Metric]) -> list[Finding]:
    """Return the findings, other than "same", of a scan or a bisection of the whole range."""
    history, last_index = recorder.history, len(recorder.history.commits) - 1
    first = next(filter(recorder.is_buildable, range(last_index)), None)
    last = next(filter(recorder.is_buildable, range(last_index, first or 0, -1)), None)
    if first is None or last is None:
        commit = next(commit for commit in recorder.history.commits if commit.build_error)
        raise InputError(
            f"Fewer than two commits of the range build. At {commit.short_hash}:\n"
            f"{commit.build_error}"
        )
    search = _bisect_range if history.is_bisection else _scan_range
    findings = search(recorder, (first, last), metrics)
    for old, new in (0, first), (last, last_index):
        if old < new:
            reason = "an end of the range does not build"
            findings.append(Finding(old, new, recorder.case_indexes[0], 0, "inconclusive", reason))
    changes = (finding for finding in findings if finding.verdict != "same")
    return sorted(changes, key=lambda each: (each.new, -each.old, _get_severity_rank(each)))


def _get_severity_rank(finding: Finding) -> int:
    return get_args(Verdict).index(finding.verdict)


def _scan_range(recorder: Recorder, ends: Pair, metrics: Sequence[Metric]) -> list[Finding]:
    """Compare each commit with the previous one that builds, and the last with the first."""
    pairs = list(pairwise(filter(recorder.is_buildable, range(ends[0], ends[1] + 1))))
    limit, cases = 1 + recorder.history.threshold, recorder.case_indexes
    criterion = Criterion(metrics, limit, limit**1.5, FALSE_ALARM_RATE / len(pairs) / len(cases))
    findings = [
        finding
        for start in range(0, len(pairs), _WINDOW_SIZE - 1)
        for finding in recorder.compare_commits(
            pairs[start : start + _WINDOW_SIZE - 1], cases, criterion
        )
    ]
    # A fault that persists over several commits is reported only at the first.
    regressed_cells = {_get_cell(finding) for finding in findings if finding.is_regression}
    findings = [
        finding
        for finding in findings
        if finding.verdict != "inconclusive"
        or (finding.case, finding.step, None) not in regressed_cells
        or finding.metric
    ]
    # Steps below the threshold can add up, and a failing commit can hide a step.
    totals = recorder.compare_commits([ends], cases, criterion)
    return findings + [
        total for total in totals if total.is_regression and _get_cell(total) not in regressed_cells
    ]


def _get_cell(finding: Finding) -> tuple[int, int, str | None]:
    return finding.case, finding.step, finding.metric


def _bisect_range(recorder: Recorder, ends: Pair, metrics: Sequence[Metric]) -> list[Finding]:
    """Locate the most severe regression, and repeat on the commits before it."""
    (first, last), limit, cases = ends, 1 + recorder.history.threshold, recorder.case_indexes
    criterion = Criterion(metrics, limit, limit, FALSE_ALARM_RATE / len(cases))
    located: list[Finding] = []
    while first < last:
        findings = recorder.compare_commits([(first, last)], cases, criterion)
        regression = _select_most_severe(finding for finding in findings if finding.is_regression)
        if regression is None:
            return located + findings
        located.append(_locate_regression(recorder, regression))
        last = located[-1].old
    return located


def _select_most_severe(findings: Iterable[Finding]) -> Finding | None:
    def get_sort_key(finding: Finding) -> tuple[int, float]:
        return _get_severity_rank(finding), -_get_proven_ratio(finding)

    return min(findings, key=get_sort_key, default=None)


def _get_proven_ratio(finding: Finding) -> float:
    return (finding.ratio.low or finding.ratio.value) if finding.ratio else 1


def _locate_regression(recorder: Recorder, regression: Finding) -> Finding:
    """Compare each midpoint with `regression.old`, and confirm the result against its parent."""
    metrics = [METRICS[regression.metric]] if regression.metric else []
    limit = 1 + recorder.history.threshold
    size = max(_get_proven_ratio(regression), limit)
    # A time is bad if it is nearer to the regressed time than to the original one.
    criterion = Criterion(metrics, math.sqrt(size if metrics == [TIME] else limit), size)

    def judge_pair(old: int, new: int) -> Finding:
        findings = recorder.compare_commits([(old, new)], [regression.case], criterion)
        same = replace(regression, verdict="same", reason="")
        return next((finding for finding in findings if finding.step == regression.step), same)

    good, bad = regression.old, regression.new
    skipped: dict[int, str] = {}  # The reason, by index.
    noisy_count = 0
    while noisy_count < _MAX_NOISY_COMMITS and (
        candidates := [index for index in range(good + 1, bad) if index not in skipped]
    ):
        index = candidates[len(candidates) // 2]
        if not recorder.is_buildable(index):
            skipped[index] = "does not build"
        elif (finding := judge_pair(regression.old, index)).verdict == regression.verdict:
            bad = index
        elif finding.verdict in ("same", "faster", "better"):
            good = index
        else:  # Too noisy, or it has another fault that hides this one.
            skipped[index] = finding.reason
            noisy_count += finding.metric is not None

    unresolved = replace(regression, old=good, new=bad, is_unresolved=True)
    if good + 1 < bad:
        reasons = dict.fromkeys(skipped[index] for index in skipped if good < index < bad)
        return replace(unresolved, reason=f"skipped: {'; '.join(reasons)}")
    confirmation = judge_pair(good, bad)
    if confirmation.verdict == regression.verdict:
        return confirmation
    if confirmation.verdict == "inconclusive":
        return replace(unresolved, reason=f"not confirmed: {confirmation.reason}")
    return replace(regression, reason="no single commit accounts for it", is_unresolved=True)
