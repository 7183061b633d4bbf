"""Select the effective records of an extended run. Versions of one miner are never pooled."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial

from fimbench.storage.records import (
    UNKNOWN_DIGEST,
    AlgorithmMetadata,
    Check,
    Manifest,
    StoredRun,
    Trial,
)


class VersionChange(StrEnum):
    """Why the measurements of two versions cannot be pooled. The value is for display."""

    SOFTWARE = "the software under it changed"
    ENTRY = "its settings changed"
    CODE = "its code changed"
    OPTIONS = "its options changed"
    THREADS = "its threads changed"
    UNVERIFIABLE = (
        "its masked values cannot be compared, because they were stored under another key"
        " (see FIMBENCH_KEY) or by an earlier fimbench"
    )


def find_change(old: AlgorithmMetadata, new: AlgorithmMetadata) -> VersionChange | None:
    """Stored values may be redacted, so equal ones count only together with equal digests."""
    key_ids = {each.private_digest.partition(":")[0] for each in (old, new)} - {""}
    is_verifiable = len(key_ids) < 2 and UNKNOWN_DIGEST not in key_ids
    conditions = [
        (VersionChange.SOFTWARE, old.software != new.software),
        (
            VersionChange.ENTRY,
            old.use != new.use or (is_verifiable and old.invoked_as != new.invoked_as),
        ),
        (VersionChange.CODE, old.version != new.version),
        (VersionChange.OPTIONS, old.options != new.options),
        (VersionChange.THREADS, old.threads != new.threads),
        (VersionChange.UNVERIFIABLE, not is_verifiable),
        (VersionChange.ENTRY, old.private_digest != new.private_digest),
    ]
    return next((change for change, differs in conditions if differs), None)


def list_superseded_names(manifest: Manifest) -> list[str]:
    """Return the display name of each entry of `manifest.retired`."""
    names = [version.name for version in manifest.retired]
    return [f"{name} (version {names[:end].count(name)})" for end, name in enumerate(names, 1)]


def select_effective_records(stored: StoredRun) -> StoredRun:
    """Rename superseded versions, drop superseded failures, and merge the checks of each case."""
    manifest = stored.manifest
    versions = list(zip(manifest.retired, list_superseded_names(manifest)))

    def get_versioned_name(name: str, batch: int) -> str:
        matches = (label for old, label in versions if old.name == name and batch <= old.last_batch)
        return next(matches, name)

    cells: dict[tuple[int, str], list[Trial]] = defaultdict(list)
    for trial in stored.trials:
        name = get_versioned_name(trial.algorithm, trial.batch)
        cells[trial.case, name].append(
            trial if name == trial.algorithm else replace(trial, algorithm=name)
        )
    trials = [trial for cell in cells.values() for trial in cell if not _is_superseded(trial, cell)]
    executed_names = {trial.algorithm for trial in trials if trial.status != "skipped"}
    algorithms = manifest.algorithms | {
        name: old.facts for old, name in versions if name in executed_names
    }

    checks: dict[int, Check] = {}
    for check in stored.checks:
        previous = checks.get(check.case, replace(check, disputes=[]))
        renamed = rename_algorithms(check, partial(get_versioned_name, batch=check.batch))
        mismatches = {each.algorithm: each for each in [*previous.disputes, *renamed.disputes]}
        checks[check.case] = replace(
            check if check.status == "ok" or previous.status != "ok" else previous,
            batch=check.batch,
            disputes=[*mismatches.values()],
        )
    return replace(
        stored,
        manifest=replace(manifest, algorithms=algorithms),
        trials=[trial for trial in trials if trial.algorithm in algorithms],
        checks=[*checks.values()],
    )


def drop_superseded_versions(stored: StoredRun) -> StoredRun:
    """Return the effective records of the current version of each algorithm."""
    effective, names = select_effective_records(stored), stored.manifest.algorithms
    checks = [
        replace(check, disputes=[each for each in check.disputes if each.algorithm in names])
        for check in effective.checks
    ]
    trials = [trial for trial in effective.trials if trial.algorithm in names]
    return StoredRun(replace(stored.manifest, retired=[]), trials, checks, stored.damaged)


def rename_algorithms(check: Check, get_new_name: Callable[[str], str]) -> Check:
    mismatches = [
        replace(
            mismatch,
            algorithm=get_new_name(mismatch.algorithm),
            reference=get_new_name(mismatch.reference),
            convicted=[get_new_name(name) for name in mismatch.convicted],
        )
        for mismatch in check.disputes
    ]
    return replace(check, disputes=mismatches)


def _is_superseded(trial: Trial, cell: list[Trial]) -> bool:
    """Whether a later batch supersedes a skip, retries an error, or raises the limit of a stop."""
    later_trials = (other for other in cell if other.batch > trial.batch)
    if trial.status == "skipped":
        return any(later_trials)
    return trial.status != "ok" and any(
        trial.status == "error"
        or has_higher_limit(trial, other.time_limit_seconds, other.memory_limit_bytes)
        for other in later_trials
        if other.status != "skipped"
    )


def has_higher_limit(trial: Trial, seconds: float | None, memory_bytes: int | None) -> bool:
    """Whether `seconds` or `memory_bytes` exceeds the limit that stopped or skipped `trial`."""
    has_more_time = (seconds or 0) > (trial.time_limit_seconds or math.inf)
    has_more_memory = (memory_bytes or 0) > (trial.memory_limit_bytes or math.inf)
    return (has_more_time and trial.status in ("timeout", "skipped")) or (
        has_more_memory and trial.status in ("memory", "skipped")
    )
