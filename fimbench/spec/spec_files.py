"""Find a spec, validate it, and build its miners."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from fimbench.data.catalog import CATALOG, is_dataset_name
from fimbench.errors import InputError, suggest_close_match
from fimbench.miners.contract import Miner
from fimbench.mining.registry import EXTERNAL_MINERS, list_miner_names
from fimbench.spec.experiment import Experiment
from fimbench.spec.validation import KeyedError, build_input_error, validate_document
from fimbench.spec.yaml_document import Document, parse_yaml


@dataclass(frozen=True)
class Spec:
    experiment: Experiment
    path: Path
    directory: Path  # The base of its relative paths.
    # By config name. Validation builds them, except those that need `requires` or `source`.
    miners: frozendict[str, Miner]

    @property
    def name(self) -> str:
        return self.experiment.name or self.path.stem

    def to_json(self) -> dict[str, Any]:
        """Return the spec as JSON-like data, with every default filled in."""
        keys = self.experiment.model_dump(mode="json", exclude_none=True, warnings=False)
        return {"name": self.name, **keys}


def resolve_dataset_path(spec_directory: Path, path: str) -> Path:
    return spec_directory / os.path.expanduser(path)  # noqa: PTH111  # It never raises.


def list_shipped_specs() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds them inside the package, and a checkout beside it.
    directory = (package if (package / "experiments").is_dir() else package.parent) / "experiments"
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def find_spec(path_or_name: str | Path) -> Path:
    path, shipped = Path(path_or_name), list_shipped_specs()
    if path.is_file():
        return path
    if str(path) in shipped:
        return shipped[str(path)]
    sibling_specs = [str(other) for other in path.parent.glob("*.y*ml")]
    hint = suggest_close_match(path, [*sibling_specs, *shipped]) or suggest_close_match(
        path.stem, shipped
    )
    if path.is_dir():
        hint = f" To repeat a run, name {path / 'run.json'}; to continue it, use --resume."
    raise InputError(f"There is no spec {path}.{hint or f' These ship: {list(shipped)}.'}")


def read_spec(path: Path) -> Spec:
    return validate_spec(parse_yaml(path), path, path.absolute().parent)


def parse_spec_dict(keys: object) -> Spec:
    """Paths in `keys` are relative to the working directory, and may be `Path` objects."""
    data = to_jsonable_python(keys, serialize_unknown=True)
    return validate_spec(Document(data, None), Path("experiment"), Path.cwd())


def validate_spec(document: Document, path: Path, directory: Path) -> Spec:
    """Validate `document`, and check that the data sets, miners and options it names exist."""
    experiment = validate_document(Experiment, document, path)
    errors, miners = list(_find_missing_datasets(experiment, directory)), {}
    for index, entry in enumerate(experiment.algorithms):
        if entry.requires and entry.use and entry.use not in EXTERNAL_MINERS:
            continue  # One of the required packages may provide it.
        try:
            for config in experiment.miner_configs_by_entry[index]:
                miners[config.name] = config.create_miner(directory)
                # A missing package only skips its miner, but a missing file is an error.
                if entry.source:
                    del miners[config.name]  # Its files exist only after the build.
                elif entry.use is None and (reason := miners[config.name].missing()):
                    raise InputError(f"{reason[0].upper()}{reason[1:]}")
        except InputError as error:
            key = ("options",) if entry.use in list_miner_names() else ()
            errors.append((("algorithms", index, *key), str(error)))
    if errors:
        raise build_input_error(document, path, errors)
    return Spec(experiment, path, directory, frozendict(miners))


def _find_missing_datasets(experiment: Experiment, directory: Path) -> Iterator[KeyedError]:
    for index, dataset in enumerate(experiment.datasets):
        if dataset.use is not None and not is_dataset_name(dataset.use):
            hint = suggest_close_match(dataset.use, CATALOG) or " For a file, write {path: FILE}."
            yield ("datasets", index), f"The catalog has no data set '{dataset.use}'.{hint}"
        if dataset.path is not None:
            file = resolve_dataset_path(directory, dataset.path)
            if not file.is_file():
                hint = suggest_close_match(file.name, (each.name for each in file.parent.glob("*")))
                yield ("datasets", index, "path"), f"There is no file {file}.{hint}"
