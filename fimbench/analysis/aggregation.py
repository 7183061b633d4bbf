"""Aggregate a run's stored trials into step results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from fimbench.analysis.agreement import judge_answers
from fimbench.analysis.cells import NOT_RUN, Cell, StepResult
from fimbench.model.grouping import group_pairs
from fimbench.model.stops import Stop, StopReason
from fimbench.model.trial_result import TrialResult
from fimbench.stats.fit import fit_case
from fimbench.storage.records import Check, Manifest, Status, StoredRun, Trial

_STATUS_PRECEDENCE: tuple[Status, ...] = ("error", "timeout", "memory", "ok", "skipped")
_MAX_WAIT_FRACTION = 0.05  # Of a step's time.
_MIN_SWAPPED_BYTES = 2**20
_MIN_OTHER_CPU_SECONDS = 0.1  # Smaller totals are within the resolution of the CPU counters.


def build_step_results(records: StoredRun) -> list[StepResult]:
    """Cases that differ only in their steps are adjacent, with the highest threshold first."""
    by_case = group_pairs((trial.case, trial) for trial in records.trials)
    manifest, checks = records.manifest, {check.case: check for check in records.checks}
    kinds = [
        repr(replace(case, steps=[], task=replace(case.task, top=None))) for case in manifest.cases
    ]
    kind_indices = {kind: index for index, kind in enumerate(dict.fromkeys(kinds))}

    def get_sort_key(index: int) -> tuple[int, float, int]:
        case = manifest.cases[index]
        step = case.steps[0]
        difficulty = case.task.top or -(step.support or step.min_count)
        return kind_indices[kinds[index]], difficulty, step.n_rows

    return [
        result
        for index in sorted(range(len(manifest.cases)), key=get_sort_key)
        for result in _aggregate_case(manifest, index, by_case.get(index, []), checks.get(index))
    ]


def _aggregate_case(
    manifest: Manifest, case_index: int, trials: list[Trial], check: Check | None
) -> Iterator[StepResult]:
    case, algorithms = manifest.cases[case_index], manifest.algorithms
    hardware = " + ".join(sorted({trial.hardware for trial in trials if trial.status != "skipped"}))
    machines = {machine.hardware: machine for machine in [manifest.environment, *manifest.workers]}
    core_count = machines.get(hardware, manifest.environment).cores
    busy_cores = _estimate_busy_cores(trials)

    by_algorithm = defaultdict(list, group_pairs((trial.algorithm, trial) for trial in trials))
    outcomes = {name: _find_worst_outcome(by_algorithm[name]) for name in algorithms}
    finished = {name: [t for t in by_algorithm[name] if t.status == "ok"] for name in algorithms}
    process_timed = {
        name
        for name, metadata in algorithms.items()
        if metadata.scope != "call" and not _has_self_reported_times(finished[name])
    }
    finished |= {name: list(map(_use_process_times, finished[name])) for name in process_timed}
    samples = {
        name: {trial.pairing: [step.seconds for step in trial.steps] for trial in finished[name]}
        for name, (status, _, _) in outcomes.items()
        if status == "ok"
    }

    for step, fit in enumerate(fit_case(samples, len(case.steps))):
        measurements = {name: [t.steps[step] for t in finished[name]] for name in algorithms}
        agreements, answer = judge_answers(measurements, check, step, algorithms)
        cells = {
            name: Cell(
                name,
                *outcomes[name],
                trials=finished[name],
                measurements=measurements[name],
                agreement=agreements.get(name),
                disturbances=_list_disturbances(
                    finished[name], measurements[name], busy_cores, core_count - metadata.threads
                ),
                threads=metadata.threads,
                scope="process" if name in process_timed and case.scope != "file" else case.scope,
                fit=fit,
            )
            for name, metadata in algorithms.items()
        }
        yield StepResult(case_index, case, step, hardware, answer, cells, cells, fit)


def _has_self_reported_times(trials: Sequence[Trial]) -> bool:
    """A reported time of 0 does not count: it means that the program's clock is too coarse."""
    steps = (step for trial in trials for step in trial.steps)
    return all(step.metrics.get("process_seconds") and step.seconds for step in steps)


def _use_process_times(trial: Trial) -> Trial:
    steps = [
        step.with_metrics(seconds=step.metrics.get("process_seconds") or step.seconds)
        for step in trial.steps
    ]
    return replace(trial, steps=steps)


def _find_worst_outcome(trials: Sequence[Trial]) -> tuple[Status, str, Stop | None]:
    if not trials:
        return "skipped", NOT_RUN, Stop(StopReason.NOT_RUN)
    worst = min(trials, key=lambda trial: _STATUS_PRECEDENCE.index(trial.status))
    return worst.status, worst.detail, worst.stop


def _estimate_busy_cores(trials: Sequence[Trial]) -> float:
    """Return the mean number of cores that other processes used during `trials`."""
    cpu_seconds = sum(trial.other_cpu_seconds for trial in trials)
    elapsed = sum(trial.elapsed_seconds for trial in trials)
    return cpu_seconds / elapsed if elapsed and cpu_seconds >= _MIN_OTHER_CPU_SECONDS else 0.0


def _list_disturbances(
    trials: Sequence[Trial], steps: Sequence[TrialResult], busy_cores: float, unused_cores: int
) -> list[str]:
    if not trials:
        return []
    excess_wait = median(
        step.metrics.get("waited_seconds", 0) - _MAX_WAIT_FRACTION * step.seconds for step in steps
    )
    conditions = {
        "other load": busy_cores > max(unused_cores, 1) / 2,
        "waiting for a core": excess_wait > 0,
        "swapping": any(trial.swapped_bytes >= _MIN_SWAPPED_BYTES for trial in trials),
        "mixed hardware": len({trial.hardware for trial in trials}) > 1,
    }
    return [reason for reason, applies in conditions.items() if applies]
