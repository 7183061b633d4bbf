"""Facts about what did not finish, and about what qualifies the measurements."""

from collections.abc import Callable, Iterator

from fimbench.analysis.cells import Cell
from fimbench.analysis.rankings import estimate_batch_drifts
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.report.narrative.methods import has_limit_skips, list_memory_limits, list_time_limits
from fimbench.stats.estimates import DISTRIBUTION_FREE_ROUNDS, compute_low_median

type LocationGroups = list[tuple[tuple[str, ...], list[str]]]  # (locations, algorithms)

_MAX_SKIP_STATEMENTS = 8


def locate_cells(
    context: ReportContext, predicate: Callable[[Cell], object], by_step: bool = False
) -> LocationGroups:
    """Group the algorithms that satisfy `predicate` in the same cases, or in the same steps."""
    format_location = context.labels.format_step if by_step else context.labels.format_case
    cells = context.results.iter_cells()
    pairs = dict.fromkeys((c.algorithm, format_location(r)) for r, c in cells if predicate(c))
    by_algorithm = group_pairs(pairs).items()
    return list(group_pairs((tuple(locations), name) for name, locations in by_algorithm).items())


def select_errors(context: ReportContext) -> Iterator[Fact]:
    if groups := locate_cells(context, lambda cell: cell.status == "error"):
        yield Fact("caveats.errors", groups=groups)


def select_scope_caveats(context: ReportContext) -> Iterator[Fact]:
    results, metadata = context.results, context.manifest.algorithms
    cells = [cell for _, cell in results.iter_cells() if results.is_reportable(cell)]
    programs = [cell for cell in cells if metadata[cell.algorithm].scope == "process"]
    if len(context.analysis.scopes) > 1:
        yield Fact("caveats.mixed_scopes")
    if any(cell.scope == "file" for cell in cells):
        startups = {
            name: compute_low_median(c.startup_seconds for c in programs if c.algorithm == name)
            for name in dict.fromkeys(c.algorithm for c in programs if c.scope == "file")
        }
        yield Fact("caveats.file_scope", startups=[(n, s) for n, s in startups.items() if s])
    if self_timed := [cell.algorithm for cell in programs if cell.scope == "call"]:
        yield Fact("caveats.self_timed", algorithms=self_timed)
    if process_timed := context.analysis.process_timed_algorithms:
        yield Fact("caveats.process_timed", algorithms=process_timed)


def select_output_form_caveats(context: ReportContext) -> Iterator[Fact]:
    """Select the miners whose output form costs more than that of others in the same case."""
    object_builders, listing_miners, build_seconds, time_shares = [], [], [], []
    results = context.results
    for result in results.step_results:
        ranking, check = results.get_ranking(result), results.checks.get(result.case_index)
        forms = {name: results.get_data_forms(result.cells[name])[1] for name in ranking.algorithms}
        if result.case.task.output == "count" and "counts" in forms.values():
            listing_miners += [name for name, form in forms.items() if form != "counts"]
        builders = [name for name, form in forms.items() if "Python" in form or "frame" in form]
        if result.case.task.output == "itemsets" and builders and "flat arrays" in forms.values():
            object_builders += builders
            if check and check.objects_seconds and result.step is result.case.steps[-1]:
                build_seconds.append(check.objects_seconds)
                time_shares += [check.objects_seconds / ranking.seconds[n].value for n in builders]
    if object_builders:
        yield Fact(
            "caveats.python_objects",
            algorithms=object_builders,
            build_seconds=build_seconds,
            max_time_share=min(max(time_shares, default=0), 1),
        )
    if listing_miners:
        yield Fact("caveats.listed_itemsets", algorithms=listing_miners)


def select_exceeded_limits(context: ReportContext) -> Iterator[Fact]:
    if groups := locate_cells(context, lambda cell: cell.status == "timeout"):
        yield Fact("caveats.timeouts", groups=groups, seconds=list_time_limits(context, "timeout"))
    if groups := locate_cells(context, lambda cell: cell.status == "memory"):
        limits = list_memory_limits(context, "memory")
        yield Fact("caveats.out_of_memory", groups=groups, mebibytes=limits)
    if has_limit_skips(context):
        yield Fact("caveats.skipped_after_limit")


def select_skips(context: ReportContext) -> Iterator[Fact]:
    skips = [
        (result.case_index, cell)
        for result, cell in context.results.iter_cells()
        if cell.outcome == "skipped" and not cell.has_exceeded_limit
    ]
    packages = {c.algorithm: c.stop.requirement for _, c in skips if c.stop and c.stop.requirement}
    if packages:
        yield Fact("caveats.not_installed", packages=packages)
    # Further lines of a detail are a build log, which the Problems section shows.
    cases = group_pairs(((c.algorithm, c.detail.partition("\n")[0]), index) for index, c in skips)
    groups = group_pairs(
        ((reason, len(set(case_indices))), name)
        for (name, reason), case_indices in cases.items()
        if name not in packages
    )
    total = len({result.case_index for result in context.results.step_results})
    for (reason, count), names in list(groups.items())[:_MAX_SKIP_STATEMENTS]:
        yield Fact("caveats.skipped", algorithms=names, reason=reason, count=count, total=total)


def select_baseline_fallback(context: ReportContext) -> Iterator[Fact]:
    if context.baseline != context.requested_baseline:
        yield Fact("caveats.baseline", requested=context.requested_baseline, used=context.baseline)


def select_missing_records(context: ReportContext) -> Iterator[Fact]:
    if unfinished := context.results.unfinished_cases:
        yield Fact("caveats.unfinished", count=len(unfinished), total=len(context.manifest.cases))
    if damaged := context.results.records.damaged:
        yield Fact("caveats.damaged", records=damaged)


def select_thread_caveats(context: ReportContext) -> Iterator[Fact]:
    if groups := locate_cells(context, lambda cell: cell.excess_cores):
        yield Fact("caveats.excess_cores", groups=groups)
    metadata, core_count = context.manifest.algorithms, context.manifest.environment.cores
    threads = {name: metadata[name].threads for name in context.results.ranked_algorithms}
    # The label of a miner in a sweep over `threads` already shows its thread count.
    unlabelled = [name for name in threads if "threads" not in metadata[name].swept]
    if names := [name for name in unlabelled if threads[name] > min(threads.values())]:
        yield Fact("caveats.unequal_threads", algorithms=names)
    if names := [name for name, count in threads.items() if count > core_count]:
        yield Fact("caveats.oversubscribed", algorithms=names, core_count=core_count)


def select_unreliable_measurements(context: ReportContext) -> Iterator[Fact]:
    cells = [cell for _, cell in context.results.iter_cells() if cell.status == "ok"]
    if disturbed := [cell for cell in cells if cell.disturbances]:
        reasons = [reason for cell in disturbed for reason in cell.disturbances]
        yield Fact("caveats.disturbed", count=len(disturbed), total=len(cells), reasons=reasons)
    if count := sum("peak_bytes" not in cell.metrics for cell in cells):
        yield Fact("caveats.unresolved_peaks", count=count, total=len(cells))


def select_round_count_caveats(context: ReportContext) -> Iterator[Fact]:
    counts = [count for count in context.analysis.round_counts if count < DISTRIBUTION_FREE_ROUNDS]
    if 1 in counts:
        yield Fact("caveats.single_round")
    elif counts and context.manifest.repeats:
        yield Fact("caveats.few_rounds", counts=counts, required_count=DISTRIBUTION_FREE_ROUNDS)


def select_simulation_caveats(context: ReportContext) -> Iterator[Fact]:
    if metrics := [metric.label for metric in context.analysis.metrics if metric.is_simulated]:
        yield Fact("caveats.simulation", metrics=metrics)
        # Only a failed simulation gives a finished cell a detail.
        failures = (
            (cell.detail, cell.algorithm)
            for _, cell in context.results.iter_cells()
            if cell.status == "ok" and cell.detail
        )
        for detail, names in list(group_pairs(failures).items())[:_MAX_SKIP_STATEMENTS]:
            yield Fact("caveats.simulation_failure", algorithms=names, detail=detail)


def select_batch_drifts(context: ReportContext) -> Iterator[Fact]:
    for index, factor in estimate_batch_drifts(context.results).items():
        date = context.manifest.batches[index].started[:10]
        yield Fact("caveats.drift", batch_number=index + 1, date=date, factor=factor)
