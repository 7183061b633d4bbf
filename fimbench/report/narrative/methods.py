"""The facts of the Methods section, which describes what this run did."""

import re

from fimbench.analysis.rankings import estimate_batch_drifts
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.formatting import MIB
from fimbench.report.narrative.facts import Fact
from fimbench.report.narrative.programs import select_builds, select_conversions
from fimbench.stats.estimates import BETWEEN_RUNS, DISTRIBUTION_FREE_ROUNDS, MARGIN
from fimbench.storage.records import Status, Trial

_FINGERPRINT = re.compile(r" ?\b[0-9a-f]{16}\b")


def describe_methods(context: ReportContext) -> list[str]:
    """Return the paragraphs that are not empty."""
    paragraphs = (
        " ".join(filter(None, (fact.render(context) for fact in facts)))
        for facts in select_methods(context)
    )
    return list(filter(None, paragraphs))


def select_methods(context: ReportContext) -> list[list[Fact]]:
    """Return the facts of each paragraph."""
    if not context.results.started_algorithms:
        return [[Fact("methods.nothing_ran")]]
    return [
        [_select_setup(context), _select_omissions(context), _select_task(context)],
        [*select_builds(context), *select_conversions(context)],
        [_select_techniques(context)],
        [_select_protocol(context), _select_timed_scope(context), _select_batches(context)],
        [_select_statistics(context), _select_verification(context)],
    ]


def list_time_limits(context: ReportContext, status: Status | None = None) -> list[float]:
    """Return the distinct limits in seconds, of all selected trials or of those with `status`."""
    default = context.manifest.time_limit_seconds
    limits = {trial.time_limit_seconds or default for trial in _list_trials(context, status)}
    return sorted(limits) or [default]


def list_memory_limits(context: ReportContext, status: Status | None = None) -> list[int]:
    """Return the recorded limits in MiB, of all selected trials or of those with `status`."""
    limits = {trial.memory_limit_bytes for trial in _list_trials(context, status)} - {None}
    return [round(size * MIB) for size in limits or [context.manifest.memory_limit_bytes] if size]


def has_limit_skips(context: ReportContext) -> bool:
    """Whether a cell was skipped because its miner exceeded a limit on an easier case."""
    return any(
        c.status == "skipped" and c.has_exceeded_limit for _, c in context.results.iter_cells()
    )


def _list_trials(context: ReportContext, status: Status | None = None) -> list[Trial]:
    case_indices = {result.case_index for result in context.results.step_results}
    return [
        trial
        for trial in context.results.records.trials
        if trial.case in case_indices and trial.algorithm in context.algorithms
        if trial.status != "skipped" and status in (None, trial.status)
    ]


def _select_setup(context: ReportContext) -> Fact:
    manifest, algorithms = context.manifest, context.results.started_algorithms
    versions = (_FINGERPRINT.sub("", manifest.algorithms[name].version) for name in algorithms)
    return Fact(
        "methods.setup",
        algorithms=algorithms,
        datasets=[
            context.labels.format_dataset(result.case.dataset)
            for result, cell in context.results.iter_cells()
            if cell.status != "skipped"
        ],
        versions=[batch.environment.packages.get("fimbench", "") for batch in manifest.batches],
        hardware=[trial.hardware for trial in _list_trials(context)],
        environment=manifest.environment,
        packages=list(filter(None, versions)),
    )


def _select_omissions(context: ReportContext) -> Fact:
    measured = [
        (cell.algorithm, result.case.dataset)
        for result, cell in context.run.results.iter_cells()
        if cell.status != "skipped"
    ]
    return Fact(
        "methods.omissions",
        skipped=[n for n in context.algorithms if n not in context.results.started_algorithms],
        hidden_algorithms=[name for name, _ in measured if name not in context.algorithms],
        hidden_datasets=[name for _, name in measured if name not in context.datasets],
    )


def _select_task(context: ReportContext) -> Fact:
    cells = context.results.iter_cells()
    has_support = any(result.step.support for result, cell in cells if cell.status != "skipped")
    rounding = context.manifest.rounding if has_support else None
    return Fact("methods.task", rounding=rounding, workload=context.workload)


def _select_techniques(context: ReportContext) -> Fact:
    """A sweep whose settings all use the same techniques is named once, by its family."""
    started = {n: context.manifest.algorithms[n] for n in context.results.started_algorithms}

    def format_user(name: str) -> str:
        metadata = started[name]
        siblings = (other for other in started.values() if other.family == metadata.family)
        if metadata.swept and all(other.techniques == metadata.techniques for other in siblings):
            return context.labels.format_family(metadata.family)
        return context.labels.format_algorithm(name)

    users = group_pairs(
        (tuple(techniques), format_user(name))
        for name in started
        if (techniques := context.analysis.list_techniques(name))
    )
    return Fact("methods.techniques", users=users)


def _select_protocol(context: ReportContext) -> Fact:
    manifest, algorithms = context.manifest, context.results.started_algorithms
    return Fact(
        "methods.protocol",
        round_counts=context.analysis.round_counts,
        is_adaptive=manifest.repeats is None,
        shuffle_seed=manifest.seed if len(algorithms) > 1 else None,
        is_fresh_process=all(trial.fresh_process for trial in _list_trials(context)),
        thread_counts=sorted({manifest.algorithms[name].threads for name in algorithms}),
        seconds=list_time_limits(context),
        mebibytes=list_memory_limits(context),
        has_limit_skips=has_limit_skips(context),
    )


def _select_timed_scope(context: ReportContext) -> Fact:
    metadata = context.manifest.algorithms
    cells = [cell for _, cell in context.results.iter_cells() if cell.status == "ok"]
    return Fact(
        "methods.timed_scope",
        scopes={cell.scope for cell in cells},
        program_cells=[c for c in cells if metadata[c.algorithm].scope == "process"],
        library_cells=[c for c in cells if metadata[c.algorithm].scope != "process"],
        outputs=context.analysis.outputs,
    )


def _select_batches(context: ReportContext) -> Fact:
    return Fact(
        "methods.batches",
        count=len({trial.batch for trial in _list_trials(context)}),
        drifts=list(estimate_batch_drifts(context.results).values()),
    )


def _select_statistics(context: ReportContext) -> Fact:
    return Fact(
        "methods.statistics",
        round_counts=context.analysis.round_counts,
        min_distribution_free_rounds=DISTRIBUTION_FREE_ROUNDS,
        has_ratios=len(context.results.ranked_algorithms) > 1,
        between_run_variation=BETWEEN_RUNS,
        margin=MARGIN,
        has_rank_tests=any(r.is_tested for r in context.analysis.cross_dataset_rankings.values()),
    )


def _select_verification(context: ReportContext) -> Fact:
    results = context.results
    checked = {index for index, check in results.checks.items() if check.status == "ok"}
    return Fact(
        "methods.verification",
        outputs={context.manifest.cases[index].task.output for index in checked},
        is_complete=all(r.case_index in checked for r, cell in results.iter_cells() if cell.trials),
        total_only_algorithms=[
            cell.algorithm
            for _, cell in results.iter_cells()
            if any(0 in measurement.by_length for measurement in cell.measurements)
        ],
    )
