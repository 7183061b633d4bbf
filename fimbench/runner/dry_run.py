"""Describe the pending work of a run, for `--dry-run` and `--extend`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import monotonic

from fimbench.model.grouping import group_pairs
from fimbench.runner.run_state import RunState
from fimbench.runner.trials.case_job import CaseJob
from fimbench.runner.trials.rounds import (
    CLOSE_SECONDS,
    DEFAULT_ROUNDS,
    GATE_SECONDS,
    PRECISION_SECONDS,
    Rounds,
)
from fimbench.storage.records import Case, Step
lazy from fimbench.mining.support_selection import count_with_timeout, warm_up_counting

_COUNTING_SECONDS = 10.0  # For all the cases of a dry run together.


def format_threshold(case: Case, step: Step) -> str:
    if case.task.top:
        return f"top {case.task.top:,}"
    return f"min_count {step.min_count:,}" if step.support is None else f"{100 * step.support:g}%"


def format_case_title(case: Case) -> str:
    step = case.steps[0]
    task = "".join(f", {qualifier}" for qualifier in case.task.format_qualifiers())
    suffix = f", then {len(case.steps) - 1} more steps" if len(case.steps) > 1 else ""
    return f"{case.dataset} ({step.n_rows:,} rows) at {format_threshold(case, step)}{task}{suffix}"


def _format_pending_miners(job: CaseJob) -> str:
    rounds, parts = Rounds(job), []
    measured_names = {trial.algorithm for trial in job.trials if trial.batch < job.batch}
    for name, round_count in rounds.required_rounds.items():
        is_partial = job.repeats and round_count < job.repeats
        annotation = f"{round_count} more rounds" if is_partial else "again"
        parts.append(f"{name} ({annotation})" if name in measured_names else name)
    if rounds.anchor and rounds.anchor not in rounds.required_rounds:
        parts.append(f"beside {rounds.anchor} to measure the machine's drift")
    return ", ".join(parts) or "the referee"


def format_extension_plan(state: RunState, changes: Mapping[str, str]) -> Iterator[str]:
    """Yield the lines that describe an extension. `changes` has each new version's reason."""
    manifest, plan = state.manifest, state.plan
    titles_by_miners = group_pairs(
        (_format_pending_miners(job), format_case_title(job.case))
        for job in map(state.build_job, state.list_pending_cases())
    )
    yield (
        "To be measured:" if titles_by_miners else "The directory lacks nothing that the spec has."
    )
    for miners, titles in titles_by_miners.items():
        yield "\n    ".join([f"  {miners}", *titles])
    for name, reason in changes.items():
        yield f"{name} starts anew: {reason}. Its earlier trials are kept apart."
    if len({case.scope for case in manifest.cases}) > 1:
        yield "The directory has cases of both scopes, call and file. They are ranked apart."
    unlisted = [
        *(name for name in manifest.algorithms if name not in plan.miners),
        *(name for name in manifest.datasets if name not in plan.data),
    ]
    if unlisted:
        yield f"Kept, though not in the spec: {', '.join(unlisted)}. `report:` can leave them out."


def estimate_max_seconds(state: RunState) -> float:
    """Return the duration if every pending trial and check ran for its whole time limit."""
    total_seconds = 0.0
    for job in map(state.build_job, state.list_pending_cases()):
        rounds = Rounds(job)
        round_counts = [
            count for name, count in rounds.required_rounds.items() if name not in job.skips
        ]
        if rounds.anchor and rounds.anchor not in rounds.required_rounds:
            round_counts.append(max(round_counts, default=0))
        trial_count = sum(round_counts) if job.repeats else DEFAULT_ROUNDS * len(round_counts)
        pending_count = max(trial_count - sum(trial.batch == job.batch for trial in job.trials), 0)
        total_seconds += (pending_count + len(job.case.steps)) * job.time_limit_seconds
        if not job.repeats:  # Rounds beyond DEFAULT_ROUNDS have a time budget for each cell.
            total_seconds += max(CLOSE_SECONDS, PRECISION_SECONDS) * len(round_counts)
            total_seconds += GATE_SECONDS * len(job.version_pairs)
    return total_seconds


def count_planned_itemsets(state: RunState) -> Iterator[tuple[Case, Step, int | None]]:
    """Yield the exact itemset count of each step, or None where counting times out."""
    plan = state.plan
    for target in {case.task.target for case in plan.cases}:
        warm_up_counting(target)
    deadline = monotonic() + _COUNTING_SECONDS
    for case in plan.cases:
        for step in case.steps:
            count = None
            if (remaining_seconds := deadline - monotonic()) > 0:
                rows = plan.data[case.dataset].window(step.start, step.stop)
                query = replace(case.task, output="count").to_query(step.min_count)
                count = count_with_timeout(rows, query, remaining_seconds / 3)
            yield case, step, count
