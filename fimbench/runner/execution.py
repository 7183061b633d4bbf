"""Start, repeat, resume or extend a run, and execute its pending cases."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from fimbench.errors import InputError
from fimbench.measure.machine_load import acquire_host_lock
from fimbench.runner.dry_run import format_extension_plan
from fimbench.runner.planning.continuation import (
    check_continuation,
    find_changed_miners,
    merge_manifests,
    reuse_stored_names,
)
from fimbench.runner.planning.environment import list_environment_changes
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.origins import find_spec_file, restore_spec
from fimbench.runner.planning.plan import RunPlan, make_plan
from fimbench.runner.run_state import Observer, RunState, to_file_name
from fimbench.runner.trials.case_run import measure_case
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.runner.trials.simulation import require_valgrind
from fimbench.spec.spec_files import Spec, find_spec, parse_spec_dict, read_spec
from fimbench.storage import store
from fimbench.storage.joining import list_dataset_changes, raise_if_incompatible
from fimbench.storage.records import Case, Manifest, StoredRun
from fimbench.storage.styling import resolve_selection
lazy from fimbench.runner.cluster.dispatcher import Dispatcher, connect_to_scheduler

HOST_LOCK_MESSAGE = (
    "Waiting for another fimbench on this machine, since only one may measure at a time."
)


class RunRequest(NamedTuple):
    """The arguments of `fimbench run`. `spec` may also name a shipped spec or a run.json."""

    spec: str | Path | Mapping[str, Any] | Spec | None = None
    out: Path | None = None
    resume: Path | None = None
    extend: Path | None = None
    scheduler: str | None = None
    original: Manifest | None = None  # A run that this one repeats, on data that must be equal.
    cases: Sequence[Case] | None = None  # Only these are measured. The others stay pending.

    @property
    def existing_directory(self) -> Path | None:
        return self.resume or self.extend


def prepare_run(request: RunRequest, observer: Observer) -> RunState:
    """Validate `request` and plan its run. Nothing is written to the run directory."""
    directory = request.existing_directory
    if sum(path is not None for path in (request.out, request.resume, request.extend)) > 1:
        raise InputError("Give one of --out for a new run, --resume and --extend.")
    if request.out:
        store.require_unused(request.out)
    if directory and not directory.is_dir():
        raise InputError(f"There is no directory {directory}. To start a run there, use --out.")
    # With a spec, --resume also starts a run that was interrupted before it wrote its manifest.
    is_continued = directory and (request.extend or request.spec is None or _has_run(directory))
    stored = store.read_run(directory) if directory and is_continued else None
    if stored and stored.manifest.history:
        raise InputError(f"{directory} is a history. Continue it with `fimbench history --out`.")
    spec, original = _load_spec(request, stored)
    if not request.scheduler:
        require_valgrind(spec.experiment.metrics or ())
    previous = request.original or (stored.manifest if stored else original)
    plan = make_plan(
        spec, observer.shows_download_progress, previous, pins_commits=not request.extend
    )
    for note in plan.notes:
        observer.notify(note)
    if stored:
        plan = reuse_stored_names(plan, stored.manifest)
    manifest = build_manifest(plan)
    if request.original:  # Its entries have other paths than the packed ones.
        _compare_with_original(replace(request.original, algorithms={}), manifest, spec, observer)
    elif original and not directory:
        _compare_with_original(original, manifest, spec, observer)
    _check_plan(plan, manifest, previous or manifest, observer)
    if request.cases is not None:
        plan = replace(plan, cases=[case for case in plan.cases if case in request.cases])
    if not stored:
        return RunState(plan, StoredRun(manifest, [], []), observer)

    check_continuation(stored, manifest, directory, bool(request.extend), bool(request.scheduler))
    merged = merge_manifests(stored, manifest, retry_errors=bool(request.extend))
    state = RunState(plan, replace(stored, manifest=merged), observer)
    state.add_pending_cases_to_batch()
    if request.extend:
        changes = find_changed_miners(stored.manifest, manifest)
        observer.notify("\n".join(format_extension_plan(state, changes)))
    return state


def _has_run(directory: Path | None) -> bool:
    return directory is not None and (directory / store.MANIFEST).exists()


def _load_spec(request: RunRequest, stored: StoredRun | None) -> tuple[Spec, Manifest | None]:
    """Return the spec, and the manifest that it was restored from, if any."""
    if isinstance(request.spec, Spec):
        return request.spec, request.original
    if isinstance(request.spec, str | PathLike):
        path = find_spec(request.spec)
    elif request.spec is not None:
        return parse_spec_dict(request.spec), None
    elif not (stored and request.existing_directory):
        raise InputError("Name a spec to run, as in `fimbench run mushroom`, or use --resume.")
    elif spec_file := find_spec_file(stored.manifest):
        path = spec_file
    else:
        path = request.existing_directory / store.MANIFEST
        return restore_spec(stored.manifest, path), stored.manifest
    manifest = store.read_manifest(path) if store.is_manifest(path) else None
    return restore_spec(manifest, path) if manifest else read_spec(path), manifest


def _compare_with_original(
    original: Manifest, manifest: Manifest, spec: Spec, observer: Observer
) -> None:
    raise_if_incompatible(list_dataset_changes(original, manifest), f"Cannot repeat {spec.path}")
    changes = [
        *list_environment_changes(original.environment, manifest.environment),
        *(f"{name}: {change}" for name, change in find_changed_miners(original, manifest).items()),
    ]
    lines = "".join(f"\n  {change}" for change in changes) or " nothing"
    observer.notify(f"What differs from the original run:{lines}")


def _check_plan(plan: RunPlan, manifest: Manifest, previous: Manifest, observer: Observer) -> None:
    """Before the first trial, validate `report:` and report the miners that are missing."""
    algorithms = previous.algorithms | manifest.algorithms
    combined = replace(manifest, algorithms=algorithms, datasets=previous.datasets | plan.datasets)
    resolve_selection(plan.spec.experiment.report, combined)
    for name, miner in plan.miners.items():
        if miner.missing_reason:
            observer.notify(f"{name} will be skipped: {miner.missing_reason}")
    if all(miner.missing_reason for miner in plan.miners.values()):
        has_build = any(miner.config.built for miner in plan.miners.values())
        raise InputError(f"None of the spec's miners is {'built' if has_build else 'installed'}.")


def execute_run(request: RunRequest, observer: Observer) -> Path:
    """Measure what the spec has and the run directory lacks, and return that directory."""
    directory = request.existing_directory or request.out
    with ExitStack() as stack:
        # A stored run is locked before it is read, so that it cannot change afterwards.
        is_locked = _has_run(request.existing_directory)
        if directory and is_locked:
            stack.enter_context(store.lock_run_directory(directory))
        state = prepare_run(request, observer)
        client = None
        if request.scheduler is not None:
            try:
                client = stack.enter_context(connect_to_scheduler(request.scheduler))
            except ModuleNotFoundError:
                raise InputError("--scheduler needs Dask: pip install distributed") from None
        default_parent = Path("results", to_file_name(state.manifest.name))
        directory = directory or store.create_run_directory(default_parent)
        try:
            if not is_locked:
                stack.enter_context(store.lock_run_directory(directory))
                store.require_unused(directory)
            state.start_writing(directory)
            observer.on_run_started(directory, len(state.list_pending_cases()))
            if client:
                Dispatcher(client, state).run()
            else:
                _run_locally(state)
        except OSError as error:
            message = f"The run stopped: {error.strerror or error} ({error.filename or directory})."
            hint = f" Finished trials are kept. Continue with `fimbench run --resume {directory}`."
            raise InputError(message + hint if _has_run(directory) else message) from None
        finally:
            observer.on_run_ended()
    state.raise_if_all_skipped()
    return directory


def _run_locally(state: RunState) -> None:
    with (
        acquire_host_lock(lambda: state.observer.notify(HOST_LOCK_MESSAGE)),
        ServerPool(state.plan.spec.directory) as pool,
    ):
        for index in state.list_pending_cases():
            job = state.build_job(index)
            state.observer.on_case_started(job.case)
            for event in measure_case(job, state.plan.data[job.case.dataset], pool):
                state.record_events([event])
