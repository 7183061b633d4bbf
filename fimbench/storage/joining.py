"""Join several runs into one, as if each had extended those before it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, combinations, count, filterfalse

from fimbench.errors import InputError
from fimbench.storage.records import LIMIT_STATUSES, Case, Environment, Manifest, StoredRun
from fimbench.storage.revisions import (
    drop_superseded_versions,
    find_change,
    has_higher_limit,
    rename_algorithms,
    select_effective_records,
)

_RUN_NUMBER = re.compile(r" \(run \d+\)$")


def list_incompatibilities(old: Manifest, new: Manifest) -> list[str]:
    """List the differences that prevent two runs from sharing a run directory."""
    return [
        f"the {key} was {getattr(old, key)}, and is {getattr(new, key)}"
        for key in ("workload", "rounding")
        if getattr(old, key) != getattr(new, key)
    ] + list_dataset_changes(old, new)


def list_dataset_changes(old: Manifest, new: Manifest) -> list[str]:
    return [
        f"the data set {name} had {before.rows:,} rows and checksum {before.checksum[:12]},"
        f" and has {after.rows:,} and {after.checksum[:12]}"
        for name, before in old.datasets.items()
        if (after := new.datasets.get(name)) and after.checksum != before.checksum
    ]


def raise_if_incompatible(reasons: list[str], summary: str, hint: str = "") -> None:
    if reasons:
        lines = "".join(f"\n  {reason}" for reason in reasons)
        raise InputError(f"{summary}, because:{lines}\n{hint}".rstrip())


def join_runs(runs: Mapping[str, StoredRun]) -> StoredRun:
    """Join `runs`, whose keys are their names in error messages."""
    for (old_name, old), (new_name, new) in combinations(runs.items(), 2):
        reasons = list_incompatibilities(old.manifest, new.manifest)
        raise_if_incompatible(reasons, f"Cannot join {old_name} and {new_name}")
    max_seconds = max(run.manifest.time_limit_seconds for run in runs.values())
    max_bytes = max(run.manifest.memory_limit_bytes or 0 for run in runs.values())
    stops = {
        f"{trial.algorithm} in {name} was stopped by a lower limit than another run allows"
        for name, run in runs.items()
        for trial in select_effective_records(run).trials
        if trial.status in LIMIT_STATUSES and has_higher_limit(trial, max_seconds, max_bytes)
    }
    hint = "Extend that run under the higher limit first."
    raise_if_incompatible(sorted(stops), f"Cannot join {next(iter(runs))} with the rest", hint)
    invocations = [{trial.invocation for trial in run.trials} for run in runs.values()]
    if len(set().union(*invocations)) < sum(map(len, invocations)):
        raise InputError("These runs hold the very same trials, which would count twice.")
    joined, *other_runs = runs.values()
    for run_number, run in enumerate(other_runs, 2):
        joined = _append_run(joined, drop_superseded_versions(run), run_number)
    return joined


def _map_algorithm_names(old: Manifest, new: Manifest, run_number: int) -> dict[str, str]:
    """Map each name in `new` to that of an equal version in `old`, or else to an unused name."""
    names: dict[str, str] = {}
    for name, metadata in new.algorithms.items():
        base_name, used_names = _RUN_NUMBER.sub("", name), {*old.algorithms, *names.values()}
        equal_versions = (
            old_name
            for old_name, old_metadata in old.algorithms.items()
            if _RUN_NUMBER.sub("", old_name) == base_name
            and not find_change(old_metadata, metadata)
        )
        candidates = chain([name], (f"{base_name} (run {number})" for number in count(run_number)))
        names[name] = next(chain(equal_versions, filterfalse(used_names.__contains__, candidates)))
    return names


def _merge_cases(
    joined: StoredRun, run: StoredRun, dataset_names: Mapping[str, str]
) -> tuple[list[Case], list[int]]:
    """Return the cases of both runs, and the index among them of each case of `run`.

    All trials of a case run on one kind of hardware, so equal cases on two kinds are not merged.
    """
    old_hardware, new_hardware = (
        {trial.case: trial.hardware for trial in each.trials} for each in (joined, run)
    )
    cases, indexes = list(joined.manifest.cases), []
    for new_index, case in enumerate(run.manifest.cases):
        case = replace(case, dataset=dataset_names[case.dataset])
        matches = (
            index
            for index, old_case in enumerate(joined.manifest.cases)
            if old_case == case
            and len({old_hardware.get(index), new_hardware.get(new_index)} - {None}) < 2
        )
        indexes.append(next(matches, len(cases)))
        if indexes[-1] == len(cases):
            cases.append(case)
    return cases, indexes


def _append_run(joined: StoredRun, run: StoredRun, run_number: int) -> StoredRun:
    old, new, batch_offset = joined.manifest, run.manifest, len(joined.manifest.batches)
    names_by_checksum = {
        dataset.checksum: name for name, dataset in old.datasets.items() if name not in new.datasets
    }
    dataset_names = {
        name: name if name in old.datasets else names_by_checksum.get(dataset.checksum, name)
        for name, dataset in new.datasets.items()
    }
    names = _map_algorithm_names(old, new, run_number)
    cases, case_indexes = _merge_cases(joined, run, dataset_names)
    environments: dict[str, Environment] = {}
    for environment in *(old.workers or [old.environment]), *(new.workers or [new.environment]):
        environments.setdefault(environment.hardware, environment)
    batches = [
        replace(batch, cases=[case_indexes[index] for index in batch.cases])
        for batch in new.batches
    ]
    manifest = replace(
        old,
        published=old.published or new.published,
        datasets=old.datasets | {dataset_names[name]: each for name, each in new.datasets.items()},
        algorithms=old.algorithms | {names[name]: each for name, each in new.algorithms.items()},
        workers=[*environments.values()] if len(environments) > 1 or old.workers else [],
        spec={"report": old.spec.get("report", {})},
        cases=cases,
        history=None,
        batches=[*old.batches, *batches],
        metrics=[*dict.fromkeys([*old.metrics, *new.metrics])],
    )
    trials = [
        replace(
            trial,
            case=case_indexes[trial.case],
            dataset=dataset_names[trial.dataset],
            algorithm=names[trial.algorithm],
            batch=batch_offset + trial.batch,
        )
        for trial in run.trials
    ]
    checks = [
        replace(
            rename_algorithms(check, lambda name: names.get(name, name)),
            case=case_indexes[check.case],
            batch=batch_offset + check.batch,
        )
        for check in run.checks
    ]
    return StoredRun(manifest, [*joined.trials, *trials], [*joined.checks, *checks])
