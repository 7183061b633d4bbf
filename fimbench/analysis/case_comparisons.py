"""Comparisons of one miner with its rivals, case by case."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import StepResult
from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.stats.estimates import MARGIN, Order

# From the least to the most favourable for the subject.
_ORDERS: list[Order] = ["slower", "undecided", "equal", "faster"]


class CaseComparison(NamedTuple):
    """`ratio` is the rival's cost over the subject's, so that above 1 favours the subject."""

    result: StepResult  # The first step of the case.
    subject: str
    rival: str
    ratio: float
    order: Order  # For memory, "faster" means smaller.

    @property
    def inverse(self) -> float:
        return 1 / self.ratio

    @property
    def has_finished_rival(self) -> bool:
        return math.isfinite(self.ratio)


def compare_time(
    ranking: CaseRanking, subject: str | None, rivals: Iterable[str]
) -> CaseComparison | None:
    """Return the least favourable comparison, so that "faster" holds against every rival."""
    comparisons = [
        CaseComparison(ranking.step_results[0], subject, rival, speedup.ratio.value, speedup.order)
        for rival in rivals
        if subject and rival != subject and (speedup := ranking.get_speedup(subject, rival))
    ]
    return min(comparisons, key=lambda c: (_ORDERS.index(c.order), c.ratio), default=None)


def compare_times(
    rankings: Iterable[CaseRanking], subject: str | None, rivals: Sequence[str]
) -> list[CaseComparison]:
    """Cases in which the subject or every rival has no time are omitted."""
    return list(filter(None, (compare_time(ranking, subject, rivals) for ranking in rankings)))


def get_peaks(ranking: CaseRanking) -> dict[str, float]:
    """Return each ranked algorithm's highest peak over the steps, if the counter resolved one."""
    peaks = {
        name: [
            peak.value
            for result in ranking.step_results
            if (peak := result.cells[name].metrics.get(PEAK_MEMORY.name)) and peak.value
        ]
        for name in ranking.algorithms
    }
    return {name: max(values) for name, values in peaks.items() if values}


def compare_memory(
    ranking: CaseRanking, subject: str, rivals: Iterable[str]
) -> CaseComparison | None:
    """Compare with the rival of the smallest peak. Return None if a peak is unknown."""
    peaks = get_peaks(ranking)
    ranked_rivals = [name for name in rivals if name in ranking.algorithms]
    if not ranked_rivals or not peaks.keys() >= {subject, *ranked_rivals}:
        return None
    rival = min(ranked_rivals, key=peaks.__getitem__)
    ratio = peaks[rival] / peaks[subject]
    is_resolved = abs(peaks[rival] - peaks[subject]) > PEAK_MEMORY.resolution
    order: Order = "equal"
    if is_resolved and max(ratio, 1 / ratio) > MARGIN:
        order = "faster" if ratio > 1 else "slower"
    return CaseComparison(ranking.step_results[0], subject, rival, ratio, order)
