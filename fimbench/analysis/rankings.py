"""The case rankings of a run, and statistics over several of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import add
from statistics import geometric_mean, median

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import StepResult
from fimbench.analysis.results import RunResults
from fimbench.analysis.sweeps import has_steps, is_reportable_throughout
from fimbench.model.grouping import group_pairs
from fimbench.stats.estimates import CLOCK_TICK


def rank_cases(results: RunResults) -> list[CaseRanking]:
    """Return a ranking for each started case, even if no algorithm finished it."""
    cases = [list(steps) for _, steps in groupby(results.step_results, lambda r: r.case_index)]
    return [
        _rank_step_sequence(results, steps) if has_steps(results) else results.get_ranking(steps[0])
        for steps in cases
        if steps[0].is_started
    ]


def _rank_step_sequence(results: RunResults, steps: Sequence[StepResult]) -> CaseRanking:
    """Rank by the total of an interactive case, or the mean update of an incremental one."""
    is_incremental = results.manifest.workload == "incremental"
    timed = steps[1:] if is_incremental else steps
    divisor, first = len(timed) if is_incremental else 1, results.get_ranking(steps[0])
    if not timed:  # An incremental case with a base and no update.
        return CaseRanking(steps, first.fit, (), {})
    eligible = {name for name in first.eligible if is_reportable_throughout(results, timed, name)}
    fit = reduce(add, (step.fit for step in timed)).map_times(lambda _, total: total / divisor)
    startups = {name: seconds * len(timed) / divisor for name, seconds in first.startups.items()}
    return CaseRanking(steps, fit, eligible, startups)


def find_fastest_competitor(results: RunResults, ranking: CaseRanking, name: str) -> str | None:
    """A competitor of `name` has different code and uses no more threads."""
    subject = results.manifest.algorithms[name]

    def is_competitor(candidate: str) -> bool:
        other = results.manifest.algorithms[candidate]
        has_same_code = other.use and (other.use, other.version) == (subject.use, subject.version)
        is_same_miner = has_same_code or other.family == subject.family
        return not is_same_miner and other.threads <= subject.threads

    return ranking.find_fastest(is_competitor)


def compute_slowdowns(rankings: Sequence[CaseRanking], algorithm: str) -> list[float]:
    """Return its time divided by the best time, sorted, for each case that it finished."""
    return sorted(
        ranking.seconds[algorithm].value / ranking.seconds[ranking.best].value
        for ranking in rankings
        if ranking.best and algorithm in ranking.seconds
    )


def estimate_batch_drifts(results: RunResults) -> dict[int, float]:
    """Return each later batch's time relative to the first, over the cells measured in both."""
    ratios = defaultdict(list)
    for cell in (cell for result in results.step_results for cell in result.all_cells.values()):
        times = group_pairs((t.batch, m.seconds) for t, m in zip(cell.trials, cell.measurements))
        for batch in sorted(times)[1:]:
            ratios[batch].append(median(times[batch]) / max(median(times[min(times)]), CLOCK_TICK))
    return {batch: geometric_mean(ratios[batch]) for batch in sorted(ratios) if all(ratios[batch])}
