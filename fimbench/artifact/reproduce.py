"""Rerun an artifact into a directory, and judge its claims there.

OUT/artifact/     the unpacked files, which the user may edit
OUT/runs/NAME/    a run directory for each experiment
OUT/report.html   both results side by side, and the verdict
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources.abc import Traversable
from itertools import chain, zip_longest
from pathlib import Path, PurePosixPath
from typing import Any, cast

from fimbench.analysis.rerun import Reproduction, judge_rerun, list_claims
from fimbench.analysis.run import Run, open_run
from fimbench.artifact import archive
from fimbench.artifact.archive import INDEX, SPEC, Index, PackedRun
from fimbench.artifact.commands import list_commands
from fimbench.errors import InputError
from fimbench.model.grouping import group_pairs
from fimbench.report.build import build_report
from fimbench.report.page.rerun_page import write_rerun_page
from fimbench.runner.execution import RunRequest, execute_run
from fimbench.runner.planning.origins import unmask_entries
from fimbench.runner.run_state import Observer
from fimbench.spec.experiment import Experiment
from fimbench.spec.spec_files import Spec, validate_spec
from fimbench.spec.validation import validate_document
from fimbench.spec.yaml_document import Document, parse_yaml
from fimbench.storage import store
from fimbench.system.atomic_write import TEMPORARY_PREFIX

QUICK_SECONDS = 180  # Of trials, on the original machine.
_UNPACKED = "artifact"


def reproduce_artifact(
    path: Path, output_directory: Path, is_quick: bool, is_dry_run: bool, observer: Observer
) -> Reproduction | None:
    """Return None for a dry run, which writes nothing and runs nothing."""
    unpacked = output_directory / _UNPACKED
    with archive.open_archive(path) as (root, index):
        is_resumed = _is_unpacked(root, output_directory)
        documents = [_read_spec(unpacked if is_resumed else root, run) for run in index.runs]
        for run, document in zip(index.runs, documents):
            lines = list_commands(document) or ["only miners that fimbench provides"]
            observer.notify("\n  ".join([f"The experiment {run.name} uses:", *lines]))
        if is_dry_run:
            return None
        if not is_resumed:
            output_directory.mkdir(parents=True, exist_ok=True)
            archive.unpack_archive(root, index, unpacked)
    edited_files = archive.list_changed_files(unpacked, index)
    if edited := [name for name in edited_files if name.startswith("runs/")]:
        raise InputError(f"{unpacked / edited[0]} was edited. Reproduce into a new directory.")
    notes = [f"{_UNPACKED}/{name} was edited after unpacking." for name in edited_files]
    originals = [open_run(unpacked / "runs" / run.name) for run in index.runs]
    specs = []
    for run, original, document in zip(index.runs, originals, documents):
        if not set(run.cases) <= set(range(len(original.manifest.cases))):
            raise InputError(f"Refused {path}. Its {INDEX} is damaged.")
        directory = (unpacked / "experiments" / run.name).absolute()
        missing = list(_supply_data(run, directory, path if path.is_dir() else path.parent))
        notes += [
            f"Skipped the data file {PurePosixPath(name).name}, which the artifact names only by"
            f" its SHA-256, {run.withheld_data[name]}. Put it beside the artifact to include it."
            for name in missing
        ]
        specs.append(_build_spec(document, directory, missing))
    selections = [run.cases for run in index.runs]
    if is_quick:
        selections = _select_quick_cases(index, originals)
        counts = sum(map(len, selections)), sum(len(run.cases) for run in index.runs)
        notes.insert(0, "This is a quick reproduction, of {:,} of {:,} cases.".format(*counts))
    for note in notes:
        observer.notify(note)

    reruns = []
    for run, original, spec, cases in zip(index.runs, originals, specs, selections):
        directory = output_directory / "runs" / run.name
        measured = _measure(spec, original, cases, directory, observer) if spec and cases else None
        claims = list_claims(original.results, cases, run.algorithms, index.factor)
        reruns += [judge_rerun(run.name, original, measured, claims)] if cases else []
    reproduction = Reproduction(output_directory, index.factor, is_quick, notes, reruns)
    write_rerun_page(reproduction)
    return reproduction


def _is_unpacked(root: Traversable, output_directory: Path) -> bool:
    """Raise InputError unless `output_directory` is unused or holds this artifact."""
    index_path = output_directory / _UNPACKED / INDEX
    if index_path.is_file():
        if archive.hash_file(index_path) == archive.hash_file(root / INDEX):
            return True
        raise InputError(f"{output_directory} reproduces another artifact. Name a new directory.")
    if output_directory.exists() and (
        not output_directory.is_dir()
        or any(not path.name.startswith(TEMPORARY_PREFIX) for path in output_directory.iterdir())
    ):
        raise InputError(f"{output_directory} is not an empty directory. Name a new one.")
    return False


def _read_spec(root: Traversable, run: PackedRun) -> dict[str, Any]:
    """Return the spec with its shorthands expanded. No file that it names is read."""
    path = cast(Path, root / "experiments" / run.name / SPEC)
    experiment = validate_document(Experiment, parse_yaml(path), path)
    return experiment.model_dump(mode="json", exclude_none=True, warnings=False)


def _supply_data(run: PackedRun, directory: Path, search_directory: Path) -> Iterator[str]:
    """Copy in each withheld data file that the user has. Yield the names of the others."""
    directories = search_directory, Path.cwd(), os.environ.get("FIMBENCH_DATA", ".")
    for name, digest in run.withheld_data.items():
        target = directory / name
        candidates = [target, *(Path(each, target.name) for each in directories)]
        files = [path for path in candidates if path.is_file()]
        match = next((path for path in files if archive.hash_file(path) == digest), None)
        if files and match is None:
            raise InputError(f"{files[0]} is not the original data, whose SHA-256 is {digest}.")
        if match is None:
            yield name
        elif match != target:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(match, target)


def _build_spec(document: dict[str, Any], directory: Path, missing: Sequence[str]) -> Spec | None:
    """Return None if the files of all data sets are missing."""
    path = directory / SPEC
    hint = "The artifact holds no secret. Set each variable, or write the values into that file."
    document = document | {
        "algorithms": unmask_entries(document["algorithms"], path, hint),
        "datasets": [entry for entry in document["datasets"] if entry.get("path") not in missing],
    }
    if missing:  # These may name a missing data set.
        document |= {"published": None, "report": document["report"] | {"datasets": None}}
    return (
        validate_spec(Document(document, None), path, directory) if document["datasets"] else None
    )


def _select_quick_cases(index: Index, originals: Sequence[Run]) -> list[list[int]]:
    """Take each data set's cheapest case in turn, for as long as the budget lasts."""
    seconds: dict[tuple[int, int], float] = defaultdict(float)
    for number, original in enumerate(originals):
        for trial in original.records.trials:
            seconds[number, trial.case] += trial.elapsed_seconds
    keys = [(number, case) for number, run in enumerate(index.runs) for case in run.cases]
    by_dataset = group_pairs(
        ((number, originals[number].manifest.cases[case].dataset), (number, case))
        for number, case in sorted(keys, key=seconds.__getitem__)
    )
    selections: list[list[int]] = [[] for _ in originals]
    total_seconds = 0.0
    for number, case in filter(None, chain.from_iterable(zip_longest(*by_dataset.values()))):
        if not any(selections) or total_seconds + seconds[number, case] <= QUICK_SECONDS:
            total_seconds += seconds[number, case]
            selections[number].append(case)
    return list(map(sorted, selections))


def _measure(
    spec: Spec, original: Run, cases: Sequence[int], directory: Path, observer: Observer
) -> Run:
    """An existing run is extended, which finishes it and measures an edited miner again."""
    is_started = (directory / store.MANIFEST).exists()
    request = RunRequest(
        spec,
        out=None if is_started else directory,
        extend=directory if is_started else None,
        original=original.manifest,
        cases=[original.manifest.cases[index] for index in cases],
    )
    return build_report([execute_run(request, observer)], notify=observer.notify).run
