"""The paragraphs of one run's subsection. templates/results.j2 puts the facts into words."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from fimbench.analysis.case_comparisons import (
    CaseComparison,
    compare_memory,
    compare_time,
    compare_times,
    get_peaks,
)
from fimbench.analysis.cells import NOT_RUN, Cell
from fimbench.analysis.sweeps import GROWTH_METRICS, fit_growth, has_repeated_rows, has_steps
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.summary import build_summary
from fimbench.report.paper.markup import mark_code
from fimbench.report.paper.subsection import Subsection
from fimbench.storage.records import LIMIT_STATUSES

# The topics of the report's summary that go into the section as they are.
_SUMMARY_TOPICS = ("Published claim", "Published counts", "Sampled data", "Simulated")
_SKIPPED_AFTER_LIMIT = "skipped after limit"
_MAX_SETTINGS = 8  # Of one sweep. Above this, the text has only the fastest and the slowest.
_MAX_SWEEPS = 4  # Of a scaling run. Above this, the text gives each miner's range of exponents.


def describe_results(run: Subsection, introduction: str) -> list[list[str]]:
    """Return the sentences of each paragraph. A sentence may be empty."""
    growth = _describe_growth(run)
    opening = [*growth[:1], introduction, *growth[1:], *_describe_retention(run)]
    named = run.without_samples  # The summary describes the samples.
    paragraphs = [
        [run.render("results.named_datasets"), *_describe_speed(named)] if named.datasets else [],
        list(_describe_settings(run)),
        [mark_code(statement.text) for statement in build_summary(run, _SUMMARY_TOPICS)],
    ]
    first, *others = list(filter(any, paragraphs)) or [[]]
    first += [*_describe_exclusions(run), _describe_omissions(run)]
    return [
        *([opening + first] if run.workload == "static" else [opening, first]),
        *others,
        [_describe_memory(run), _describe_phases(run)],
    ]


def _group_by_order(
    comparisons: Iterable[CaseComparison | None],
) -> dict[str, list[CaseComparison]]:
    groups = group_pairs((each.order, each) for each in comparisons if each)
    return {order: groups.get(order, []) for order in ("faster", "equal", "undecided", "slower")}


def _describe_speed(run: Subsection) -> Iterator[str]:
    rankings, ranked = run.analysis.rankings, run.results.ranked_algorithms
    run.record_number(["cases"], f"{len(rankings):,}")
    if not ranked:
        yield run.render("results.nothing_finished")
    elif len(run.results.started_algorithms) == 1:
        seconds = [time.value for ranking in rankings for time in ranking.seconds.values()]
        yield run.render("results.single_miner", algorithm=ranked[0], seconds=seconds)
    elif len(run.families) > 1:
        yield from _describe_proposed_miner(run) if run.proposed else _describe_winners(run)
        for kind, ranking in run.analysis.cross_dataset_rankings.items():
            if ranking.is_tested:
                yield run.render("results.mean_ranks", kind=kind, ranking=ranking)


def _describe_proposed_miner(run: Subsection) -> Iterator[str]:
    rankings = run.analysis.rankings
    by_order = _group_by_order(compare_times(rankings, run.proposed, run.rivals))
    run.record_number(["wins"], f"{len(by_order['faster']):,}")
    run.record_number(["losses"], f"{len(by_order['slower']):,}")
    yield run.render(
        "results.proposed_speed",
        by_order=by_order,
        unopposed=[
            ranking.step_results[0]
            for ranking in rankings
            if run.proposed in ranking.seconds and ranking.seconds.keys().isdisjoint(run.rivals)
        ],
    )
    for kind, group in run.analysis.rankings_by_kind.items():
        by_rival = {name: compare_times(group, run.proposed, [name]) for name in run.rivals}
        ratios = [(name, [c.ratio for c in each]) for name, each in by_rival.items() if each]
        yield run.render("results.mean_speedups", kind=kind, ratios=ratios, total=len(group))


def _describe_winners(run: Subsection) -> Iterator[str]:
    rankings = [ranking for ranking in run.analysis.rankings if ranking.best]
    comparisons = [compare_time(ranking, ranking.best, ranking.algorithms) for ranking in rankings]
    by_order = _group_by_order(comparisons)
    wins = group_pairs((each.subject, each) for each in by_order["faster"])
    for name in run.results.started_algorithms:
        run.record_number([name, "wins"], f"{len(wins.get(name, [])):,}")
    yield run.render(
        "results.winners",
        wins=sorted(wins.items(), key=lambda item: -len(item[1])),
        ties=group_pairs((tuple(sorted([c.subject, c.rival])), c) for c in by_order["equal"]),
        undecided=by_order["undecided"],
        unopposed=group_pairs(
            (ranking.best, ranking.step_results[0]) for ranking in rankings if not ranking.runner_up
        ),
    )


def _describe_settings(run: Subsection) -> Iterator[str]:
    """Compare each setting of a sweep with the first one."""
    for family, (reference, *others) in run.families.items():
        by_setting = {n: compare_times(run.analysis.rankings, reference, [n]) for n in others}
        settings = [name for name in others if by_setting[name]]
        if len(settings) > _MAX_SETTINGS:
            settings = [
                min(settings, key=lambda name: min(c.ratio for c in by_setting[name])),
                max(settings, key=lambda name: max(c.ratio for c in by_setting[name])),
            ]
        if settings:
            yield run.render(
                "results.settings",
                family=family,
                reference=reference,
                settings={name: _group_by_order(by_setting[name]) for name in settings},
                is_abridged=len(others) > _MAX_SETTINGS,
            )


def _describe_growth(run: Subsection) -> list[str]:
    sweeps = run.analysis.sweeps if run.workload == "scaling" else []
    if not sweeps:
        return []
    titles = list(map(run.labels.format_title, sweeps))
    is_titled = 1 < len(sweeps) <= _MAX_SWEEPS
    sentences = []
    for title, group in group_pairs(zip(titles if is_titled else repeat(""), sweeps)).items():
        exponents = {
            cost: group_pairs(
                (name, exponent.value)
                for name in run.results.started_algorithms
                for sweep in group
                if (exponent := fit_growth(run.results, sweep, name, metric))
            )
            for cost, metric in GROWTH_METRICS.items()
        }
        sentences.append(run.render("results.growth", title=title, exponents=exponents))
    results = run.results.step_results
    is_repeated = any(has_repeated_rows(run.results, result) for result in results)
    if any(sentences):
        sentences.insert(0, run.render("results.power_law", has_repeated_rows=is_repeated))
    introduction = run.render(
        "results.sizes",
        title=titles[0] if len(sweeps) == 1 < len(results) else "",
        sizes=[result.step.n_rows for result in results],
        has_repeated_rows=is_repeated,
    )
    return [introduction, *sentences]


def _describe_retention(run: Subsection) -> Iterator[str]:
    """Compare the fastest miner that retains its structure with those that rebuild it."""
    rankings = run.analysis.rankings if has_steps(run.results) else []
    retaining = {name for ranking in rankings for name in ranking.retaining_algorithms}
    comparisons = [
        compare_time(ranking, ranking.retaining_algorithms[0], ranking.rebuilding_algorithms)
        for ranking in rankings
        if ranking.retaining_algorithms
    ]
    # In these runs, the sentences on speed give the same ratios.
    is_redundant = len(run.algorithms) == 2 or retaining == {run.proposed}
    if retaining:
        yield run.render(
            "results.retention",
            retaining=[name for name in run.algorithms if name in retaining],
            by_order=_group_by_order([] if is_redundant else comparisons),
        )


def _describe_memory(run: Subsection) -> str:
    rankings = run.analysis.rankings
    peaks = group_pairs(pair for ranking in rankings for pair in get_peaks(ranking).items())
    if not run.proposed or run.proposed not in peaks or len(peaks) > 1 == len(run.families):
        ranges = (
            (run.record_sizes([name, "memory"], sizes), name) for name, sizes in peaks.items()
        )
        return run.render("results.peaks", peaks=group_pairs(ranges))
    comparisons = (compare_memory(ranking, run.proposed, run.rivals) for ranking in rankings)
    return run.render(
        "results.proposed_memory", peaks=peaks[run.proposed], by_order=_group_by_order(comparisons)
    )


def _describe_phases(run: Subsection) -> str:
    """Describe the proposed miner's phases or, if it reports none, each miner's longest phase."""
    shares = group_pairs(
        ((cell.algorithm, phase), seconds / cell.seconds.value)
        for _, cell in run.results.iter_cells()
        if run.results.is_reportable(cell) and cell.seconds
        for phase, seconds in cell.phases.items()
    )
    phases = group_pairs((name, (phase, values)) for (name, phase), values in shares.items())
    if run.proposed and run.proposed in phases:
        return run.render("results.proposed_phases", phases=phases[run.proposed])
    longest = [
        (name, *max(phases[name], key=lambda pair: sum(pair[1])))
        for name, *_ in run.families.values()
        if name in phases
    ]
    return run.render("results.longest_phases", phases=longest)


def _classify_exclusion(cell: Cell) -> str:
    """Return a key of EXCLUSIONS in results.j2, or an empty string for a ranked, verified cell."""
    conditions = {
        str(cell.agreement): cell.agreement in ("wrong", "disputed"),
        _SKIPPED_AFTER_LIMIT: cell.status == "skipped" and cell.has_exceeded_limit,
        NOT_RUN: cell.outcome == NOT_RUN,
        cell.status: cell.status != "ok",
        "excess cores": cell.excess_cores,
        "process": cell.scope == "process",
        "unverified": cell.agreement == "unverified",
    }
    return next((reason for reason, applies in conditions.items() if applies), "")


def _describe_exclusions(run: Subsection) -> Iterator[str]:
    """A wrong answer is stated even if the style hides its miner or its data set."""
    hidden = [(r, cell) for r, cell in run.results.hidden_cells if cell.agreement == "wrong"]
    cells = [*run.results.iter_cells(), *hidden]
    results_by_cause = group_pairs(
        ((reason, cell.algorithm), result)
        for result, cell in sorted(cells, key=lambda pair: pair[1].algorithm != run.proposed)
        if (reason := _classify_exclusion(cell))
    )
    # The sentence about a limit also covers the cases that were skipped because of it.
    limited = {name for reason, name in results_by_cause if reason in LIMIT_STATUSES}
    skipped = {name for name in limited if results_by_cause.pop((_SKIPPED_AFTER_LIMIT, name), None)}
    algorithms = group_pairs(
        ((reason, run.format_cases(results), name in skipped), name)
        for (reason, name), results in results_by_cause.items()
    )
    for (reason, cases, has_skips), names in algorithms.items():
        yield run.render(
            "results.exclusion", reason=reason, algorithms=names, cases=cases, has_skips=has_skips
        )


def _describe_omissions(run: Subsection) -> str:
    """State what the style hides, and how often the proposed miner loses there."""
    hidden = [(r, cell) for r, cell in run.results.hidden_cells if cell.status != "skipped"]
    if not hidden:
        return ""
    unfiltered = ReportContext(
        run.run, run.style.model_copy(update={"algorithms": None, "datasets": None})
    )
    proposed_settings = next(
        (names for names in run.families.values() if run.proposed in names), []
    )
    rivals = [name for name in unfiltered.algorithms if name not in proposed_settings]
    comparisons = compare_times(unfiltered.analysis.rankings, run.proposed, rivals)
    return run.render(
        "results.omissions",
        algorithms=[cell.algorithm for _, cell in hidden if cell.algorithm not in run.algorithms],
        datasets=[r.case.dataset for r, _ in hidden if r.case.dataset not in run.datasets],
        losses=[
            each
            for each in _group_by_order(comparisons)["slower"]
            if each.rival not in run.algorithms or each.result.case.dataset not in run.datasets
        ],
    )
