"""Start or continue the run directory of `fimbench history`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from fimbench.analysis.comparison import select_metrics
from fimbench.errors import InputError, suggest_close_match
from fimbench.measure.machine_load import acquire_host_lock
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.execution import HOST_LOCK_MESSAGE
from fimbench.runner.planning.continuation import check_continuation, merge_manifests
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.plan import make_plan
from fimbench.runner.run_state import Observer, to_file_name
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.runner.trials.simulation import require_valgrind
from fimbench.spec.spec_files import Spec, find_spec, parse_spec_dict, read_spec, validate_spec
from fimbench.spec.yaml_document import Document
from fimbench.storage import store
from fimbench.storage.history_records import History
from fimbench.storage.records import Manifest, StoredRun
from fimbench.tracking.recorder import Recorder
from fimbench.tracking.revisions import list_commits, track_entry
from fimbench.tracking.search import find_changes


def execute_history(
    source: str | Path | Mapping[str, Any],
    entry: str | None,
    commit_range: str,
    is_bisection: bool,
    output_directory: Path | None,
    threshold: float | None,
    metric_name: str | None,
    observer: Observer,
) -> Path:
    """Measure what the run directory lacks to judge the range, and return that directory."""
    if threshold is not None and not threshold > 0:
        raise InputError(f"threshold must be above 0, not {threshold}.")
    spec, config = select_entry(load_spec(source), entry)
    require_valgrind(spec.experiment.metrics or ())
    tracked = track_entry(config, spec.directory)
    commits = list_commits(tracked.repository, commit_range)
    default_directory = Path(
        "results", to_file_name(spec.name), f"history-{to_file_name(config.name)}"
    )
    directory = output_directory or default_directory
    _read_stored_history(directory)  # Before the lock creates a file there.

    with store.lock_run_directory(directory):
        stored = _read_stored_history(directory)
        previous = stored.manifest if stored else None
        plan = make_plan(spec, observer.shows_download_progress, previous, defers_miners=True)
        for note in plan.notes:
            observer.notify(note)
        manifest = build_manifest(plan)
        metrics = select_metrics(manifest, manifest, metric_name)
        threshold = threshold or metrics[0].threshold
        history = History(config.name, commits, threshold, is_bisection)
        manifest = replace(manifest, history=history)
        stored = (
            _continue_run(stored, manifest, directory) if stored else StoredRun(manifest, [], [])
        )
        with (
            acquire_host_lock(lambda: observer.notify(HOST_LOCK_MESSAGE)),
            ServerPool(spec.directory) as pool,
        ):
            recorder = Recorder(plan, stored, directory, tracked, pool, observer)
            findings = find_changes(recorder, metrics)
            recorder.save_history(replace(recorder.history, findings=findings))
    return directory


def load_spec(spec: str | Path | Mapping[str, Any]) -> Spec:
    return read_spec(find_spec(spec)) if isinstance(spec, str | PathLike) else parse_spec_dict(spec)


def select_entry(spec: Spec, name: str | None) -> tuple[Spec, MinerConfig]:
    """Return the entry's config, and `spec` without the other entries and what names them."""
    configs = {
        config.name: (index, config)
        for index, entry_configs in enumerate(spec.experiment.miner_configs_by_entry)
        for config in entry_configs
    }
    if name is None and len(configs) == 1:
        [name] = configs
    if name not in configs:
        problem = f"The spec has no miner '{name}'." if name else "Name one miner with --entry."
        hint = suggest_close_match(name or "", configs) or f" The spec has {', '.join(configs)}."
        raise InputError(problem + hint)
    (index, config), document = configs[name], spec.to_json()
    document["algorithms"] = [document["algorithms"][index]]
    for section, keys in (
        (document, ("baseline", "published")),
        (document["report"], ("algorithms", "baseline", "proposed", "colours", "floats")),
    ):
        for key in keys:
            section.pop(key, None)
    return validate_spec(Document(document, None), spec.path, spec.directory), config


def _read_stored_history(directory: Path) -> StoredRun | None:
    if not (directory / store.MANIFEST).exists():
        store.require_unused(directory)
        return None
    stored = store.read_run(directory)
    if not stored.manifest.history:
        raise InputError(f"{directory} holds a run that is not a history. Name another directory.")
    return stored


def _continue_run(stored: StoredRun, new: Manifest, directory: Path) -> StoredRun:
    check_continuation(stored, new, directory, is_extension=True, on_cluster=False)
    if added := sorted({*new.metrics} - {*stored.manifest.metrics}):
        raise InputError(
            f"The commits in {directory} were measured without {', '.join(added)}. Name a new"
            " directory with --out."
        )
    return replace(stored, manifest=merge_manifests(stored, new, retry_errors=False))
