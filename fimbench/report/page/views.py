"""The data from which the page's script ranks the miners that a reader has chosen."""

from typing import Any

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.report.context import ReportContext
from fimbench.report.formatting import escape_control_characters
from fimbench.report.tables.cell_entries import build_ranked_time_entry, build_ratio_entry
from fimbench.report.tables.table import TableEntry, to_entry

MAX_RATIOS = 10_000  # Above this, the page offers no other baseline and does not rank again.


def has_few_ratios(context: ReportContext) -> bool:
    results = context.results
    return len(results.ranked_algorithms) ** 2 * len(results.step_results) <= MAX_RATIOS


def serialize_view(context: ReportContext) -> dict[str, Any]:
    labels, style = context.labels, context.style
    rankings = [
        _serialize_ranking(context, kind, ranking)
        for kind, rankings in context.analysis.rankings_by_kind.items()
        for ranking in rankings
        if has_few_ratios(context)
    ]
    names = context.algorithms
    return {
        "algorithms": names,
        "datasets": context.datasets,
        "baseline": context.baseline,
        "headings": [escape_control_characters(labels.format_heading(name)) for name in names],
        "labels": [escape_control_characters(labels.format_algorithm(name)) for name in names],
        "rankings": rankings if has_few_ratios(context) else None,
        "has_marks": context.workload in ("static", "scaling"),
        # A view's style file selects from this one, which keeps the report's own labels.
        "style": style.model_dump(exclude_defaults=True, exclude={"proposed", "floats", "baseline"})
        | {
            "algorithms": {n: labels.format_algorithm(n) if style.algorithms else n for n in names},
            "datasets": {name: labels.format_dataset(name) for name in context.datasets},
        },
    }


def _serialize_ranking(context: ReportContext, kind: str, ranking: CaseRanking) -> dict[str, Any]:
    """`speedups[i][j]` compares the algorithm of rank i with that of rank i + 1 + j."""
    names, first = list(ranking.seconds), ranking.step_results[0]

    def serialize_speedup(name: str, slower: str) -> dict[str, Any] | None:
        speedup = ranking.get_speedup(name, slower)
        entry = to_entry(build_ratio_entry(speedup, marks_order=False))
        return speedup and {"order": speedup.order, **_serialize_entry(entry)}

    return {
        "key": context.results.sort_keys[first.key],
        "dataset": context.datasets.index(first.case.dataset),
        "kind": kind,
        "algorithms": list(map(context.algorithms.index, names)),
        "times": [_serialize_entry(build_ranked_time_entry(ranking, name)) for name in names],
        "speedups": [
            [serialize_speedup(name, slower) for slower in names[rank:]]
            for rank, name in enumerate(names, 1)
        ],
    }


def _serialize_entry(entry: TableEntry) -> dict[str, Any]:
    return {"text": entry.text, "annotation": entry.annotation, "values": entry.numbers}
