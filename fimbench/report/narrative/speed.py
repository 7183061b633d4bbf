"""Facts about which miner is fastest in which cases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.stats.estimates import MARGIN

_MAX_CUSTOM_MINERS = 4


class CaseSubset(NamedTuple):
    """The cases that one statement is about."""

    titles: list[str]  # One for each case.
    datasets: list[str]
    total_count: int  # Of all cases in the report.
    has_hidden_datasets: bool
    has_hidden_miners: bool


def select_fastest_miners(context: ReportContext) -> Iterator[Fact]:
    """Outright winners come first, in descending order of their number of cases."""
    if not context.results.ranked_algorithms:
        yield Fact("speed.nothing_to_rank")
        return
    groups = group_pairs((_classify_ranking(r), r) for r in context.analysis.rankings)
    wins = [key for key in groups if key[0] == "fastest"]
    wins.sort(key=lambda key: -len(groups[key]))
    for status, winner in [*wins, *(key for key in groups if key not in wins)]:
        rankings = groups[status, winner]
        cases = _build_case_subset(context, rankings)
        if status == "fastest":
            speedups = [r.best_speedup.ratio.value for r in rankings if r.best_speedup]
            yield Fact("speed.fastest", cases=cases, algorithm=winner, speedups=speedups)
        elif status == "equal":
            yield _select_tie(rankings, cases)
        elif status == "undecided":
            yield _select_undecided_pairs(rankings, cases)
        elif status == "single":
            seconds = [ranking.seconds[winner].value for ranking in rankings]
            yield Fact("speed.single_finisher", cases=cases, algorithm=winner, seconds=seconds)
        else:
            yield Fact("speed.no_finisher", cases=cases)


def select_custom_miner_slowdowns(context: ReportContext) -> Iterator[Fact]:
    """A paper is about its author's miner, so the cases that this miner loses are stated too."""
    metadata = context.manifest.algorithms
    custom_miners = [name for name in context.results.ranked_algorithms if not metadata[name].use]
    for name in custom_miners[:_MAX_CUSTOM_MINERS]:
        speedups = [
            speedup
            for ranking in context.analysis.rankings
            if (speedup := ranking.get_speedup(name, ranking.find_fastest(name.__ne__) or ""))
        ]
        if slowdowns := [1 / s.ratio.value for s in speedups if s.order == "slower"]:
            yield Fact("speed.slower", algorithm=name, slowdowns=slowdowns, total=len(speedups))


def _classify_ranking(ranking: CaseRanking) -> tuple[str, str]:
    """Return the status of rank 1, and its algorithm if there is exactly one."""
    if ranking.best is None:
        return "empty", ""
    if ranking.runner_up is None:
        return "single", ranking.best
    status = ranking.get_rank_status(ranking.best)
    return status, ranking.best if status == "fastest" else ""


def _build_case_subset(context: ReportContext, rankings: Sequence[CaseRanking]) -> CaseSubset:
    labels, results = context.labels, context.results
    return CaseSubset(
        titles=[labels.format_title(ranking.step_results) for ranking in rankings],
        datasets=[labels.format_qualified_dataset(r.step_results[0]) for r in rankings],
        total_count=len({result.case_index for result in results.step_results}),
        has_hidden_datasets=len(context.datasets) < len(context.manifest.datasets),
        has_hidden_miners=any(
            cell.algorithm not in context.algorithms and cell.trials
            for _, cell in results.hidden_cells
        ),
    )


def _select_tie(rankings: Sequence[CaseRanking], cases: CaseSubset) -> Fact:
    ties = [[ranking.best, *ranking.tied_algorithms] for ranking in rankings]
    return Fact(
        "speed.tie",
        cases=cases,
        algorithms=[name for tie in ties for name in tie],
        is_same_tie=len(set(map(frozenset, ties))) == 1,
        margin=MARGIN,
    )


def _select_undecided_pairs(rankings: Sequence[CaseRanking], cases: CaseSubset) -> Fact:
    """A pair is listed in one direction only."""
    competitors: dict[str, list[str]] = {}
    for ranking in rankings:
        best = ranking.best or ""
        unlisted = [n for n in ranking.undecided_algorithms if best not in competitors.get(n, ())]
        competitors.setdefault(best, []).extend(unlisted)
    speedups = (r.get_speedup(r.best or "", n) for r in rankings for n in r.undecided_algorithms)
    return Fact(
        "speed.undecided",
        cases=cases,
        pairs=[(best, names) for best, names in competitors.items() if names],
        is_explained_by_startup=any(s and s.is_explained_by_startup for s in speedups),
    )
