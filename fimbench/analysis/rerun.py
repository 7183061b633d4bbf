"""Derive claims from an original run, and judge them on a rerun. No absolute time is compared."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from fimbench.analysis.case_ranking import CaseRanking, Speedup
from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.rankings import rank_cases
from fimbench.analysis.reproduction import ClaimFinding, judge_factor
from fimbench.analysis.results import RunResults
from fimbench.analysis.run import Run
from fimbench.model.stops import StopReason
from fimbench.stats.estimates import MARGIN, Estimate


class PairClaim(NamedTuple):
    """What the original shows about two algorithms on one case."""

    ranking: CaseRanking
    faster: str
    than: str
    is_decided: bool  # Whether `faster` was shown to be faster.
    ratio: Estimate | None  # None if `than` exceeded the time limit.
    bounds: tuple[float, float] | None  # The ratio's interval, widened by the factor.


class Claims(NamedTuple):
    answers: list[tuple[StepResult, str]]  # Each step, with an algorithm that solved it.
    pairs: list[PairClaim]


class AnswerFinding(NamedTuple):
    original: StepResult
    algorithm: str
    measured: Cell | None
    finding: ClaimFinding


class PairFinding(NamedTuple):
    """A finding is None where the original claims nothing."""

    claim: PairClaim
    measured: Speedup | None
    order_finding: ClaimFinding | None
    ratio_finding: ClaimFinding | None


class Rerun(NamedTuple):
    name: str
    original: Run
    measured: Run | None  # None if all of its data is missing.
    answers: list[AnswerFinding]
    pairs: list[PairFinding]

    def group_findings(self) -> dict[str, list[ClaimFinding]]:
        return {
            "answers": [each.finding for each in self.answers],
            "orders": [each.order_finding for each in self.pairs if each.order_finding],
            "ratios": [each.ratio_finding for each in self.pairs if each.ratio_finding],
        }


@dataclass(frozen=True)
class Reproduction:
    """The result of `reproduce`.

    Attributes
    ----------
    directory : Path
        The output directory, with report.html and, in runs/, a run directory for each experiment.
    factor : float
        How far a ratio of two times was allowed to differ from the original's.
    is_quick : bool
        Whether the call had `quick=True`.
    notes : list of str
        Remarks that qualify the result, such as a missing data file or an edited miner.
    """

    directory: Path
    factor: float
    is_quick: bool
    notes: list[str]
    reruns: list[Rerun] = field(repr=False)

    @property
    def exit_status(self) -> int:
        """0 if every claim is confirmed, 1 if one is refuted, and otherwise 3."""
        findings = {
            finding
            for rerun in self.reruns
            for group in rerun.group_findings().values()
            for finding in group
        }
        return 1 if "missed" in findings else 0 if findings == {"met"} else 3


def list_claims(
    original: RunResults, cases: Collection[int], algorithms: Collection[str], factor: float
) -> Claims:
    answers = [
        (result, cell.algorithm)
        for result, cell in original.iter_cells()
        if result.case_index in cases and cell.algorithm in algorithms
        if result.answer and cell.status == "ok" and cell.agrees is not False
    ]
    rankings = (r for r in rank_cases(original) if r.step_results[0].case_index in cases)
    pairs = [pair for each in rankings for pair in _list_pair_claims(each, algorithms, factor)]
    return Claims(answers, pairs)


def _list_pair_claims(
    ranking: CaseRanking, algorithms: Collection[str], factor: float
) -> Iterator[PairClaim]:
    finished = [name for name in ranking.seconds if name in algorithms]
    for faster, than in combinations(finished, 2):
        speedup = ranking.get_speedup(faster, than)
        if speedup and speedup.ratio.low and speedup.ratio.high:
            bounds = speedup.ratio.low / factor, speedup.ratio.high * factor
            yield PairClaim(ranking, faster, than, speedup.order == "faster", speedup.ratio, bounds)
    for faster in finished:
        for than in algorithms:
            if _is_below_time_limit(ranking, faster, than, factor):
                yield PairClaim(ranking, faster, than, True, None, None)


def _is_below_time_limit(ranking: CaseRanking, name: str, other: str, factor: float) -> bool:
    """Whether `other` exceeded a time limit of more than `factor` times the time of `name`."""
    cell = ranking.step_results[0].cells.get(other)
    stop = cell.stop if cell else None
    if not (stop and stop.reason is StopReason.TIME_LIMIT and name in ranking.seconds):
        return False
    seconds = sum(result.fit.seconds.get(name, 0) for result in ranking.step_results)
    return stop.phase != "untimed" and factor * seconds < (stop.limit or 0)


def judge_rerun(name: str, original: Run, measured: Run | None, claims: Claims) -> Rerun:
    steps = {_get_key(r): r for r in measured.results.step_results} if measured else {}
    rankings = (
        {_get_key(r.step_results[0]): r for r in rank_cases(measured.results)} if measured else {}
    )
    return Rerun(
        name,
        original,
        measured,
        [_judge_answer(step, miner, steps.get(_get_key(step))) for step, miner in claims.answers],
        [
            _judge_pair(claim, rankings.get(_get_key(claim.ranking.step_results[0])))
            for claim in claims.pairs
        ],
    )


def _get_key(result: StepResult) -> tuple[str, int]:
    """The same case may have another index in another run."""
    return repr(result.case), result.step_index


def _judge_answer(original: StepResult, name: str, measured: StepResult | None) -> AnswerFinding:
    cell = measured.cells.get(name) if measured else None
    answers = cell.measurements if cell else ()
    finding: ClaimFinding = "unmeasured"
    if answers and original.answer:
        finding = "met" if all(map(original.answer.has_same_answer, answers)) else "missed"
    return AnswerFinding(original, name, cell, finding)


def _judge_pair(claim: PairClaim, ranking: CaseRanking | None) -> PairFinding:
    speedup = ranking.get_speedup(claim.faster, claim.than) if ranking else None
    order_finding = judge_factor(speedup, MARGIN)
    # A timeout gives no ratio, but it bounds one.
    if ranking and _is_below_time_limit(ranking, claim.faster, claim.than, 1):
        order_finding = "met"
    if ranking and _is_below_time_limit(ranking, claim.than, claim.faster, 1):
        order_finding = "missed"
    ratio_finding = _judge_ratio(claim, ranking, *claim.bounds) if claim.bounds else None
    return PairFinding(claim, speedup, order_finding if claim.is_decided else None, ratio_finding)


def _judge_ratio(
    claim: PairClaim, ranking: CaseRanking | None, low: float, high: float
) -> ClaimFinding:
    """Whether the measured ratio's interval lies between `low` and `high`, or outside."""
    if ranking and (
        _is_below_time_limit(ranking, claim.faster, claim.than, high)
        or _is_below_time_limit(ranking, claim.than, claim.faster, 1 / low)
    ):
        return "missed"
    if not (ranking and (speedup := ranking.get_speedup(claim.faster, claim.than))):
        return "unmeasured"
    minimum, maximum = speedup.ratio.low or 0, speedup.ratio.high or math.inf
    if low <= minimum and maximum <= high:
        return "met"
    return "missed" if maximum < low or minimum > high else "open"
