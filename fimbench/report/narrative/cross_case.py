"""Facts that span several cases: mean ranks across data sets, and the effects of swept options."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from fimbench.analysis.across_datasets import MIN_DATASETS
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.stats.rank_tests import ALPHA

_MAX_FAMILIES = 4


def select_mean_ranks(context: ReportContext) -> Iterator[Fact]:
    for kind, ranking in context.analysis.cross_dataset_rankings.items():
        best_rank = min(ranking.ranks.values())
        p_values = ranking.compute_wilcoxon_p_values(context.baseline) if ranking.is_tested else {}
        yield Fact(
            "cross_case.mean_ranks",
            kind=kind,
            ranking=ranking,
            best_rank=best_rank,
            best=[name for name, rank in ranking.ranks.items() if rank == best_rank],
            differing=[name for name, p in p_values.items() if p <= ALPHA] if p_values else None,
            min_dataset_count=MIN_DATASETS,
            alpha=ALPHA,
        )


def select_option_effects(context: ReportContext) -> Iterator[Fact]:
    metadata, ranked = context.manifest.algorithms, context.results.ranked_algorithms
    families = group_pairs((metadata[name].family, name) for name in ranked if metadata[name].swept)
    for names in list(families.values())[:_MAX_FAMILIES]:
        for kind in context.analysis.rankings_by_kind:
            yield from _select_option_effect(context, names, kind)


def _select_option_effect(
    context: ReportContext, names: Sequence[str], kind: str
) -> Iterator[Fact]:
    """Find the fastest of one family's settings, over the cases in which each has a time."""
    metadata, all_rankings = context.manifest.algorithms, context.analysis.rankings_by_kind[kind]
    rankings = [r for r in all_rankings if all(name in r.seconds for name in names)]
    if not rankings or len(names) < 2:
        return
    best = min(names, key=lambda name: geometric_mean(r.seconds[name].value for r in rankings))
    speedups = group_pairs(
        (name, speedup)
        for name in names
        for ranking in rankings
        if name != best and (speedup := ranking.get_speedup(best, name))
    )
    yield Fact(
        "cross_case.option_effect",
        kind=kind,
        family=metadata[best].family,
        case_count=len(rankings),
        total=len(all_rankings),
        has_effect=any(s.order in ("faster", "slower") for each in speedups.values() for s in each),
        best_options=metadata[best].swept,
        slowdowns=[
            (metadata[name].swept, [speedup.ratio.value for speedup in each])
            for name, each in speedups.items()
        ],
    )
