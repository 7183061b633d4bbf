"""Rebuild the spec of a stored run, whose run.json holds no absolute path and no private value.

The paths and `env` values are kept in the user's cache, which is not published with the run.
Credentials are not kept there either.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fimbench.errors import InputError
from fimbench.runner.planning.spec_changes import get_entry_name
from fimbench.spec.spec_files import Spec, read_spec, validate_spec
from fimbench.spec.yaml_document import Document
from fimbench.storage.joining import raise_if_incompatible
from fimbench.storage.records import Manifest
from fimbench.system.cache_directory import get_cache_directory
from fimbench.system.redaction import Redactor, has_mask, redact_spec, select_redactable


def _get_origin_path(manifest: Manifest) -> Path:
    key = hashlib.sha256(f"{manifest.name}/{manifest.started}".encode()).hexdigest()[:16]
    return get_cache_directory() / "origins" / f"{key}.json"


def _hash_spec(spec: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(spec).encode()).hexdigest()


def save_origin(manifest: Manifest, spec: Spec) -> None:
    """Cache where `spec` is, and its real paths and `env` values."""
    document = spec.to_json()
    for entry in document["algorithms"]:
        entry |= Redactor.from_entry(entry).mask_value(select_redactable(entry))
    origin = {
        "file": str(spec.path.absolute()),
        "folder": str(spec.directory),
        "spec": document,
        "stored_spec_hash": _hash_spec(manifest.spec),
    }
    with suppress(OSError):
        path = _get_origin_path(manifest)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(json.dumps(origin), "ascii")


def _read_origin(manifest: Manifest) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(_get_origin_path(manifest).read_bytes()))
    return {}


def find_spec_file(manifest: Manifest) -> Path | None:
    path = Path(_read_origin(manifest).get("file", ""))
    return path if path.is_file() else None


def restore_spec(manifest: Manifest, path: Path) -> Spec:
    """Files are looked up in their original directory, beside `path`, and in the current one."""
    if "datasets" not in manifest.spec:
        raise InputError(f"{path} was joined from several runs. Repeat or resume each of those.")
    document, original_directory = manifest.spec, None
    if origin := _read_origin(manifest):
        original_directory = Path(origin["folder"])
        if _is_unedited(origin, manifest):
            document = _read_original_entries(origin, manifest) or origin["spec"]
    hint = "Run the original spec, or write these values into a copy of run.json, under `spec`."
    entries = unmask_entries(document["algorithms"], path, hint)
    if original_directory:
        with suppress(InputError):
            original = Document(document | {"algorithms": entries}, None)
            return validate_spec(original, path, original_directory)
    # Files that have moved are found by the relative paths that run.json has.
    entries = [
        stored | {key: entry[key] for key in stored if has_mask(stored[key])}
        for stored, entry in zip(manifest.spec["algorithms"], entries)
    ]
    relocated = Document(manifest.spec | {"algorithms": entries}, None)
    with suppress(InputError):
        return validate_spec(relocated, path, path.absolute().parent)
    return validate_spec(relocated, path, Path.cwd())


def unmask_entries(entries: list[dict[str, Any]], path: Path, hint: str) -> list[dict[str, Any]]:
    """Take masked `env` values from the environment, and raise InputError if a mask remains."""
    entries = [_fill_env(entry) for entry in entries]
    reasons = [line for entry in entries for line in _describe_masks(entry)]
    raise_if_incompatible(reasons, f"Cannot run from {path}", hint)
    return entries


def _is_unedited(origin: dict[str, Any], manifest: Manifest) -> bool:
    """Whether run.json has the spec that it was written with. Version 0.2 stored no hash."""
    if "stored_spec_hash" in origin:
        return bool(origin["stored_spec_hash"] == _hash_spec(manifest.spec))
    directory = Path(origin["folder"])
    cached, stored = (
        redact_spec(spec, directory, lambda _: "any") for spec in (origin["spec"], manifest.spec)
    )
    return cached | {"description": ""} == stored | {"description": ""}


def _read_original_entries(origin: dict[str, Any], manifest: Manifest) -> dict[str, Any] | None:
    """Return the cached spec with the `algorithms` of the spec file, if they match the run."""
    with suppress(InputError, OSError):
        spec = read_spec(Path(origin["file"]))
        document = spec.to_json()
        if redact_spec(document, spec.directory)["algorithms"] == manifest.spec["algorithms"]:
            return dict(origin["spec"]) | {"algorithms": document["algorithms"]}
    return None


def _fill_env(entry: dict[str, Any]) -> dict[str, Any]:
    env = {
        name: os.environ.get(name, value) if has_mask(value) else value
        for name, value in entry.get("env", {}).items()
    }
    return entry | {"env": env}


def _describe_masks(entry: dict[str, Any]) -> Iterator[str]:
    entry_name = get_entry_name(entry)
    for key, value in select_redactable({"env": entry["env"], **entry}).items():  # `env` first.
        if isinstance(value, Mapping):
            for name in (name for name in value if has_mask(value[name])):
                reason = f", and the environment variable {name} is not set" if key == "env" else ""
                yield f"{key}.{name} of {entry_name} is masked{reason}"
        elif has_mask(value):
            text = " ".join(map(str, value)) if isinstance(value, list) else value
            yield f"{key} of {entry_name} has a masked value: {text}"
