"""Read and write run directories. After a crash at any point, one can be read and resumed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, count
from mmap import ACCESS_READ, mmap
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from fimbench.errors import InputError
from fimbench.storage.migrations import JsonObject, migrate_manifest, migrate_record, migrate_trial
from fimbench.storage.records import FORMAT_VERSION, Check, Manifest, StoredRun, Trial
from fimbench.system.atomic_write import TEMPORARY_PREFIX, open_atomic

MANIFEST = "run.json"
TRIALS = "trials.jsonl"
CHECKS = "checks.jsonl"
_LOCK = ".lock"
# What parsing, migrating or validating JSON of an unexpected shape raises.
_MALFORMED_JSON_ERRORS = ValueError, LookupError, TypeError, AttributeError

_MANIFEST, _TRIAL, _CHECK = TypeAdapter(Manifest), TypeAdapter(Trial), TypeAdapter(Check)


def is_manifest(path: Path) -> bool:
    """Recognise a manifest under any file name: no spec has the key `format`."""
    with path.open("rb") as file:
        return path.name == MANIFEST or b"".join(file.read(40).split()).startswith(b'{"format":')


def read_manifest(path: Path) -> Manifest:
    try:
        document = from_json(path.read_bytes())
        if document["format"] > FORMAT_VERSION:
            raise InputError(f"{path} has format {document['format']}: it needs a newer fimbench.")
        manifest = _MANIFEST.validate_python(migrate_manifest(document))
    except InputError:
        raise
    except ValidationError as error:
        first_error = error.errors()[0]
        key = ".".join(map(str, first_error["loc"]))
        raise InputError(f"{path} is damaged: {key} {first_error['msg']}.") from None
    except _MALFORMED_JSON_ERRORS:
        raise InputError(f"{path} is damaged, or is not the {MANIFEST} of a run.") from None
    if any(case.dataset not in manifest.datasets or not case.steps for case in manifest.cases):
        raise InputError(f"{path} is damaged: its cases do not fit its data sets.")
    return manifest


def read_run(directory: Path) -> StoredRun:
    if not directory.exists():
        raise InputError(f"There is no directory {directory}.")
    if not (directory / MANIFEST).is_file():
        nested_manifests = sorted(directory.glob(f"*/{MANIFEST}"))
        hint = (
            f" The last run inside it is {nested_manifests[-1].parent}." if nested_manifests else ""
        )
        raise InputError(f"{directory} is not a run directory: it has no {MANIFEST}.{hint}")
    manifest = read_manifest(directory / MANIFEST)
    damaged: list[str] = []
    trials = list(
        _read_lines(
            _TRIAL, partial(migrate_trial, manifest=manifest), directory / TRIALS, manifest, damaged
        )
    )
    checks = list(_read_lines(_CHECK, migrate_record, directory / CHECKS, manifest, damaged))
    return StoredRun(manifest, trials, checks, damaged)


def _read_lines[Record: (Trial, Check)](
    adapter: TypeAdapter[Record],
    migrate: Callable[[JsonObject], JsonObject],
    path: Path,
    manifest: Manifest,
    damaged: list[str],
) -> Iterator[Record]:
    """Yield the valid records. Each invalid line is skipped, and described in `damaged`."""
    # Bytes after the last newline are a partial line from a crash.
    *lines, _ = path.read_bytes().split(b"\n") if path.exists() else [b""]
    for number, line in enumerate(lines, 1):
        with suppress(*_MALFORMED_JSON_ERRORS):
            record = adapter.validate_python(migrate(from_json(line)))
            if _is_consistent(record, manifest):
                yield record
                continue
        if line.strip():
            damaged.append(f"line {number:,} of {path.name}")


def _is_consistent(record: Trial | Check, manifest: Manifest) -> bool:
    if not 0 <= record.case < len(manifest.cases) or not 0 <= record.batch < len(manifest.batches):
        return False
    step_count = len(manifest.cases[record.case].steps)
    if record.status == "ok" and len(record.steps) != step_count:
        return False
    if isinstance(record, Trial):
        return record.algorithm in manifest.algorithms
    return all(0 <= mismatch.step < step_count for mismatch in record.disputes)


def create_run_directory(parent: Path) -> Path:
    """Create a new directory in `parent`, named after the current time."""
    timestamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    parent.mkdir(parents=True, exist_ok=True)
    names = chain([timestamp], (f"{timestamp}-{number}" for number in count(2)))
    while True:
        directory = parent / next(names)
        with suppress(FileExistsError):
            directory.mkdir()
            return directory


def require_unused(directory: Path) -> None:
    if (directory / MANIFEST).exists():
        raise InputError(
            f"{directory} already holds a run. Use --resume or --extend, or name another directory."
        )
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. Name a new directory for the run.")
    if directory.exists() and any(
        not path.name.startswith((_LOCK, TEMPORARY_PREFIX)) for path in directory.iterdir()
    ):
        raise InputError(f"{directory} is not empty. Name a new directory for the run.")


def lock_run_directory(directory: Path) -> AbstractContextManager[object]:
    """Acquire an exclusive lock, which the OS releases however this process ends."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(directory / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another fimbench is running in {directory}.") from None


def write_manifest(directory: Path, manifest: Manifest) -> None:
    with open_atomic(directory / MANIFEST, durable=True) as file:
        file.write(_MANIFEST.dump_json(manifest, indent=1) + b"\n")


def write_run(directory: Path, stored: StoredRun) -> None:
    """Write into a new directory. The manifest is last, so a partial copy is not a valid run."""
    require_unused(directory)
    directory.mkdir(parents=True, exist_ok=True)
    append_trials(directory, stored.trials)
    _append_lines(directory / CHECKS, _CHECK, stored.checks)
    write_manifest(directory, stored.manifest)


def truncate_partial_lines(directory: Path) -> None:
    for path in directory / TRIALS, directory / CHECKS:
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
                size = content.rfind(b"\n") + 1
            os.truncate(path, size)


def append_trials(directory: Path, trials: Sequence[Trial]) -> None:
    _append_lines(directory / TRIALS, _TRIAL, trials)


def append_check(directory: Path, check: Check) -> None:
    _append_lines(directory / CHECKS, _CHECK, [check])


def _append_lines[Record](
    path: Path, adapter: TypeAdapter[Record], records: Sequence[Record]
) -> None:
    with path.open("ab") as file:
        file.write(b"".join(adapter.dump_json(record) + b"\n" for record in records))
