"""The manifest of a stored run that is resumed or extended."""

from dataclasses import replace
from pathlib import Path

from fimbench.runner.planning.environment import list_environment_changes
from fimbench.runner.planning.plan import RunPlan
from fimbench.runner.planning.planned_miners import NOT_INSTALLED
from fimbench.runner.planning.spec_changes import list_spec_changes
from fimbench.storage.joining import (
    list_dataset_changes,
    list_incompatibilities,
    raise_if_incompatible,
)
from fimbench.storage.records import Manifest, StoredRun, SupersededVersion
from fimbench.storage.revisions import VersionChange, drop_superseded_versions, find_change

_NEW_RUN_HINT = "Start a new run instead. `fimbench report A B --out DIR` can join runs."


def find_changed_miners(old: Manifest, new: Manifest) -> dict[str, VersionChange]:
    return {
        name: change
        for name, metadata in new.algorithms.items()
        if name in old.algorithms
        and metadata.version != NOT_INSTALLED
        and (change := find_change(old.algorithms[name], metadata))
    }


def reuse_stored_names(plan: RunPlan, old: Manifest) -> RunPlan:
    """A value that has become part of a sweep keeps its stored name, and is not measured again."""
    miner_names = {name: name for name in plan.miners} | {
        name: old_name
        for name, miner in plan.miners.items()
        for old_name, old_metadata in old.algorithms.items()
        if name not in old.algorithms and old_name not in plan.miners
        if miner.metadata.family == old_metadata.family
        and not find_change(old_metadata, miner.metadata)
    }
    dataset_names = {name: name for name in plan.datasets} | {
        name: old_name
        for name, metadata in plan.datasets.items()
        for old_name, old_metadata in old.datasets.items()
        if name not in old.datasets and old_name not in plan.datasets
        if metadata.swept and metadata.checksum == old_metadata.checksum
    }
    return replace(
        plan,
        data=frozendict((dataset_names[name], db) for name, db in plan.data.items()),
        datasets=frozendict((dataset_names[name], each) for name, each in plan.datasets.items()),
        cases=[replace(case, dataset=dataset_names[case.dataset]) for case in plan.cases],
        miners=frozendict(
            (miner_names[name], replace(each, config=replace(each.config, name=miner_names[name])))
            for name, each in plan.miners.items()
        ),
        baseline=plan.baseline and miner_names[plan.baseline],
    )


def check_continuation(
    stored: StoredRun, new: Manifest, directory: Path | None, is_extension: bool, on_cluster: bool
) -> None:
    """Raise InputError unless `new` may continue `stored`. A resume allows no new batch."""
    old, hardware = stored.manifest, new.environment.hardware
    summary = f"Cannot {'extend' if is_extension else 'resume'} {directory}"
    old_hardware = {old.environment.hardware}
    if not on_cluster:
        old_hardware.update(trial.hardware for trial in stored.trials)
    reasons = [
        f"the hardware was {other}, and this is {hardware}"
        for other in sorted(old_hardware - {hardware})
    ]
    raise_if_incompatible(reasons, summary, _NEW_RUN_HINT)
    if not is_extension:
        hint = f"To measure only what is new, use: fimbench run SPEC --extend {directory}"
        raise_if_incompatible(_list_resume_blockers(old, new), summary, hint)

    reasons = list_incompatibilities(old, new)
    if new.time_limit_seconds < old.time_limit_seconds:
        limits = f"{old.time_limit_seconds:g} s to {new.time_limit_seconds:g} s"
        reasons.append(f"the time limit fell from {limits}, which would hold new miners to less")
    old_limit_bytes = old.memory_limit_bytes or min(
        filter(None, (trial.memory_limit_bytes for trial in stored.trials)), default=0
    )
    if new.memory_limit_bytes and new.memory_limit_bytes < old_limit_bytes:
        limits = f"{old_limit_bytes >> 20:,} MiB to {new.memory_limit_bytes >> 20:,} MiB"
        reasons.append(f"the memory limit fell from {limits}, which would hold new miners to less")
    raise_if_incompatible(reasons, summary, _NEW_RUN_HINT)


def _list_resume_blockers(old: Manifest, new: Manifest) -> list[str]:
    # An update of the operating system does not prevent a resume.
    old_environment = replace(old.batches[-1].environment, os=new.environment.os)
    return list_environment_changes(old_environment, new.environment) or [
        *list_spec_changes(old.spec, new.spec),
        *list_dataset_changes(old, new),
        *(
            f"the code of {name} changed" if change is VersionChange.CODE else f"{name}: {change}"
            for name, change in find_changed_miners(old, new).items()
        ),
    ]


def _has_errors(stored: StoredRun, new: Manifest) -> bool:
    """Whether a cell that `new` still has ended in an error."""
    return any(
        trial.status == "error"
        and trial.algorithm in new.algorithms
        and stored.manifest.cases[trial.case] in new.cases
        for trial in drop_superseded_versions(stored).trials
    )


def merge_manifests(stored: StoredRun, new: Manifest, retry_errors: bool) -> Manifest:
    """Merge `new`, which describes the spec as a new run, into the manifest of `stored`.

    A batch is added, with no cases yet, if anything that is measured has changed.
    """
    old = stored.manifest
    uninstalled = {
        name: metadata
        for name, metadata in old.algorithms.items()
        if name in new.algorithms and new.algorithms[name].version == NOT_INSTALLED
    }
    superseded = [
        SupersededVersion(name, len(old.batches) - 1, old.algorithms[name])
        for name in find_changed_miners(old, new)
    ]
    needs_batch = (
        superseded
        or list_spec_changes(old.spec, new.spec)
        or (retry_errors and _has_errors(stored, new))
    )
    return replace(
        new,
        name=old.name,
        started=old.started,
        environment=old.environment,
        workers=old.workers,
        datasets=old.datasets | new.datasets,
        algorithms=old.algorithms | new.algorithms | uninstalled,
        cases=[*old.cases, *(case for case in new.cases if case not in old.cases)],
        batches=[*old.batches, replace(new.batches[0], cases=[])] if needs_batch else old.batches,
        retired=[*old.retired, *superseded],
        metrics=[*dict.fromkeys([*old.metrics, *new.metrics])],
    )
