"""Pack one run: its records, a spec that needs no other file, and the files of that spec."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

from ruamel.yaml import YAML

from fimbench.adapters.custom.shared_libraries import is_system_path
from fimbench.analysis.run import Run
from fimbench.artifact.anonymity import Anonymizer
from fimbench.artifact.archive import SPEC, Member, PackedRun, hash_file
from fimbench.artifact.miner_files import EntryFiles, Relocator, read_snapshot
from fimbench.artifact.packages import PackageLock
from fimbench.data.catalog import CATALOG, find_custom_copy
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.planning.continuation import reuse_stored_names
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.plan import RunPlan, make_plan
from fimbench.runner.planning.sources import REMOTE_ADDRESS, fetch_source
from fimbench.spec.spec_files import Spec, resolve_dataset_path
from fimbench.storage import store
from fimbench.storage.joining import list_dataset_changes, raise_if_incompatible
from fimbench.storage.records import AlgorithmMetadata
from fimbench.system.redaction import Redactor, has_mask

_DATA_FILE = re.compile(
    r".*\.(dat|data|csv|tsv|arff|basket|jsonl|xlsx?|ods|parquet|feather|zip|db|sqlite3?|np[yz]|pkl)"
    r"(\.(gz|bz2|xz|zst))?",
    re.I,
)
# Three or more lines of item numbers, as in the .txt files that SPMF reads.
_NUMERIC_ROWS = re.compile(rb"\s*+(?:\d[\d \t,;]*+(?:[\r\n]\s*+|\Z)){3,}+")
_INCLUDE_SUFFIXES = (".h", ".hpp", ".inc", ".inl", ".def")  # Rows of numbers there are code.
_SPEC_SUFFIXES = (".yaml", ".yml", ".json")
_SPEC_KEYS = [re.compile(rb"""\b%s["']?\s*:""" % key) for key in (b"datasets", b"algorithms")]


@dataclass
class Contents:
    """What all runs of an artifact add to."""

    anonymizer: Anonymizer
    lock: PackageLock
    includes_data: bool
    notify: Callable[[str], None]
    # Of the data files of all runs. No file with one of them is packed, under any name.
    withheld_digests: set[str]
    members: dict[str, Member] = field(default_factory=dict)
    directories: set[str] = field(default_factory=set)

    def add_member(self, name: str, member: Member) -> None:
        name = self.anonymizer.mask_text(name)
        self.members[name] = self.anonymizer.mask_member(name, member)

    def is_excluded(self, name: str, content: bytes) -> bool:
        """Whether a miner's file is withheld data, or a spec, which may hold unmasked values."""
        is_spec = name.lower().endswith(_SPEC_SUFFIXES) and all(
            key.search(content) for key in _SPEC_KEYS
        )
        return is_spec or Member(content).digest in self.withheld_digests


def hash_user_data(specs: Iterable[Spec]) -> set[str]:
    """Return the SHA-256 of each data file that is not in the catalog."""
    paths = (
        _find_user_data(entry, spec.directory)
        for spec in specs
        for entry in spec.to_json()["datasets"]
    )
    return set(map(hash_file, filter(None, paths)))


def _find_user_data(entry: dict[str, Any], spec_directory: Path) -> Path | None:
    if entry.get("path") is not None:
        return resolve_dataset_path(spec_directory, entry["path"])
    if entry.get("use") in (None, *CATALOG):
        return None
    return Path(find_custom_copy(entry["use"]) or "")  # A file in FIMBENCH_DATA.


class RunPacker:
    def __init__(self, contents: Contents, name: str, run: Run, spec: Spec) -> None:
        self._contents, self._name, self._run, self._spec = contents, name, run, spec
        self._relocator = Relocator(spec.directory)
        self._withheld_data: dict[str, str] = {}
        self._data_names: dict[Path, str] = {}

    def pack(self) -> PackedRun:
        manifest, experiment = self._run.manifest, self._spec.experiment
        plan = make_plan(self._spec, previous=manifest, pins_commits=True)
        plan = reuse_stored_names(plan, manifest)
        self._require_measured_versions(plan)
        document = experiment.model_dump(
            mode="json", exclude_none=True, exclude_defaults=True, warnings=False
        )
        document["datasets"] = list(map(self._pack_dataset, document["datasets"]))
        planned = iter(plan.miners.items())
        for index, configs in enumerate(experiment.miner_configs_by_entry):
            names, miners = zip(*(next(planned) for _ in configs))
            document["algorithms"][index] = self._pack_entry(
                document["algorithms"][index],
                [miner.config for miner in miners if not miner.missing_reason],
                manifest.algorithms.get(names[0]),
                f"sources/{index + 1}",
            )
        yaml = YAML(typ="safe", pure=True)
        yaml.default_flow_style, yaml.sort_base_mapping_type_on_output = None, False  # type: ignore[assignment]
        yaml.dump({"name": self._spec.name, **document}, text := io.BytesIO())
        self._add_member(SPEC, Member(text.getvalue()))
        self._pack_records()
        mask_text = self._contents.anonymizer.mask_text
        return PackedRun(
            self._name,
            [index for index, case in enumerate(manifest.cases) if case in plan.cases],
            [mask_text(name) for name in plan.miners if name in manifest.algorithms],
            self._withheld_data,
        )

    def _require_measured_versions(self, plan: RunPlan) -> None:
        """A `source` is exempt, since the cache or its repository has the measured version."""
        old, new = self._run.manifest, build_manifest(plan)
        reasons = list_dataset_changes(old, new)
        for name, miner in plan.miners.items():
            measured = old.algorithms.get(name)
            if not measured or measured.build or measured.version == miner.metadata.version:
                continue
            if miner.config.use:
                self._contents.notify(f"{name} is packed in another version than was measured.")
            else:
                reasons.append(f"the code of {name} changed after it was measured")
        hint = f"Measure it again with: fimbench run SPEC --extend {self._run.directory}"
        raise_if_incompatible(reasons, f"Cannot export {self._run.directory}", hint)

    def _add_member(self, name: str, member: Member) -> None:
        self._contents.add_member(f"experiments/{self._name}/{name}", member)

    def _pack_records(self) -> None:
        """The records are written again, since those of formats 1 and 2 are not redacted."""
        with tempfile.TemporaryDirectory() as directory:
            store.write_run(Path(directory), replace(self._run.records, damaged=[]))
            for name in store.MANIFEST, store.TRIALS, store.CHECKS:
                member = Member(Path(directory, name).read_bytes())
                self._contents.add_member(f"runs/{self._name}/{name}", member)

    def _pack_dataset(self, entry: dict[str, Any]) -> dict[str, Any]:
        if not (path := _find_user_data(entry, self._spec.directory)):
            return entry
        # A data set is named after its file, so equal file names need directories.
        if path not in self._data_names:
            is_duplicate = f"data/{path.name}" in self._data_names.values()
            number = f"{len(self._data_names) + 1}/" if is_duplicate else ""
            self._data_names[path] = f"data/{number}{path.name}"
        name = self._data_names[path]
        if self._contents.includes_data:
            self._add_member(name, Member(path))
        else:
            self._withheld_data[self._contents.anonymizer.mask_text(name)] = hash_file(path)
        return {key: entry[key] for key in entry if key != "use"} | {"path": name}

    def _pack_entry(
        self,
        entry: dict[str, Any],
        configs: list[MinerConfig],
        measured: AlgorithmMetadata | None,
        source_directory: str,
    ) -> dict[str, Any]:
        """`configs` has the settings that can run here, and `measured` describes the first one."""
        spec_directory, first = self._spec.directory, next(iter(configs), None)
        if not entry.keys() & {"name", "use"} and measured:
            entry = {"name": measured.family, **entry}  # The default depends on the file's name.
        files = EntryFiles(first.get_base_directory(spec_directory) if first else spec_directory)
        for config in configs:
            files.add_config(config, spec_directory, self._contents.lock)
        relocator, prefix = self._relocator, ""
        if first and first.built:
            # Converters are beside the spec. All other paths start in the copy of the source.
            converters = EntryFiles(spec_directory, set(first.list_local_files(spec_directory)))
            entry = relocator.relocate_entry(entry, converters)
            self._pack_files(converters, relocator, prefix)
            relocator, prefix = Relocator(files.base_directory), f"{source_directory}/"
            for paths in files.paths, files.mentioned_data:
                paths -= {path for path in paths if path.is_relative_to(files.base_directory)}
                paths -= converters.paths
        if "source" in entry:
            entry["source"] = self._pack_source(
                entry, measured, source_directory, bool(files.paths)
            )
        if first and first.packages:
            entry["requires"] = self._contents.lock.pin_directory(first.packages.directory)
        entry = relocator.relocate_entry(entry, files)
        self._pack_files(files, relocator, prefix)
        return _redact_entry(entry, spec_directory)

    def _pack_files(self, files: EntryFiles, relocator: Relocator, prefix: str) -> None:
        for path in sorted(files.paths | files.mentioned_data, key=lambda path: len(path.parts)):
            is_data = path not in files.paths and not self._contents.includes_data
            if is_data or self._contents.is_excluded(path.name, content := path.read_bytes()):
                self._report_omission(path)
            else:
                member = Member(content, os.access(path, os.X_OK))
                self._add_member(prefix + relocator.relocate_path(path), member)

    def _report_omission(self, name: str | Path) -> None:
        self._contents.notify(f"Left out {name}, which is a spec or may be data (--include-data).")

    def _pack_source(
        self,
        entry: dict[str, Any],
        measured: AlgorithmMetadata | None,
        directory: str,
        has_external_files: bool,
    ) -> dict[str, str]:
        """Return the new `source`. A remote repository is only pinned, if its URL is public."""
        source, build = entry["source"], measured and measured.build
        if "git" in source and build:
            source = source | {"commit": build.commit}
        snapshot = fetch_source(source, self._spec.directory)
        if REMOTE_ADDRESS.match(address := source.get("git", "")) and not has_external_files:
            redacted = Redactor.from_entry(entry).mask_value(address)
            is_public = self._contents.anonymizer.mask_text(redacted) == address
            if is_public and not address.startswith("file:"):
                return {"git": address, "commit": snapshot.commit}
        archive = snapshot.archive
        if build and build.source_digest != snapshot.digest:
            archive = archive.with_stem(build.source_digest)
            change = f"the source of {entry.get('name', directory)} changed after it was measured"
            raise_if_incompatible([] if archive.is_file() else [change], "Cannot export")
            self._contents.notify(f"The measured version is packed, although {change}.")
        members, directories = read_snapshot(archive, bool(entry.get("build")))
        for name, member in members.items():
            content = cast(bytes, member.content)
            is_withheld = _is_data_file(name, content) and not self._contents.includes_data
            if is_withheld or self._contents.is_excluded(name, content):
                self._report_omission(f"{directory}/{name}")
            else:
                self._add_member(f"{directory}/{name}", member)
        for name in directories:
            path = f"experiments/{self._name}/{directory}/{name}"
            self._contents.directories.add(self._contents.anonymizer.mask_text(path))
        return {"path": directory}


def _is_data_file(name: str, content: bytes) -> bool:
    has_numeric_rows = not name.endswith(_INCLUDE_SUFFIXES) and _NUMERIC_ROWS.fullmatch(content)
    return bool(has_numeric_rows or _DATA_FILE.fullmatch(name))


def _redact_entry(entry: dict[str, Any], spec_directory: Path) -> dict[str, Any]:
    """Redact as a run directory does, but keep a search path that names only packed files."""
    redacted = Redactor.from_entry(entry, spec_directory).redact_entry(entry, lambda _: "value")
    for name, value in entry["env"].items():
        if name.endswith("PATH") and has_mask(redacted["env"][name]):
            paths = map(PurePosixPath, str(value).split(os.pathsep))
            if all(
                is_system_path(Path(path)) or not re.match(r"[/~]|\.\.", str(path))
                for path in paths
            ):
                redacted["env"][name] = value
    return {key: value for key, value in redacted.items() if value != {}}
