"""Redact, in memory, what formats 1 and 2 stored in plain text, so that no report copies it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from fimbench.storage.records import UNKNOWN_DIGEST, AlgorithmMetadata, Check, StoredRun, Trial
from fimbench.system.redaction import Redactor, redact_spec

_STORED_RUN = TypeAdapter(StoredRun)


def redact_run(stored: StoredRun) -> StoredRun:
    """An extended run mixes formats, so this applies to every run. It is idempotent."""
    manifest = stored.manifest
    versions = [*((old.name, old.facts) for old in manifest.retired), *manifest.algorithms.items()]
    redactors = [(name, Redactor.from_entry(_get_entry(metadata))) for name, metadata in versions]

    def redact_detail[Record: (Trial, Check)](record: Record, algorithm: str | None) -> Record:
        if record.status != "error":
            return record
        detail = record.detail
        for redactor in [each for name, each in redactors if name == algorithm] or [Redactor()]:
            detail = redactor.redact_output(detail)
        return replace(record, detail=detail)

    algorithms, new_names = {}, {}
    for number, (name, metadata) in enumerate(manifest.algorithms.items(), 1):
        algorithms[name] = _redact_metadata(metadata)
        swept = dict(algorithms[name].swept)
        # The name of a sweep's setting contains its values. `number` keeps masked names distinct.
        if masked_keys := [key for key in swept if swept[key] != metadata.swept[key]]:
            swept[masked_keys[0]] = f"{swept[masked_keys[0]]} #{number}"
            algorithms[name] = replace(algorithms[name], swept=swept)
            setting = ",".join(f"{key}={value}" for key, value in swept.items())
            new_names[name] = f"{metadata.family}[{setting}]"
    redacted = replace(
        stored,
        manifest=replace(
            manifest,
            spec=_redact_spec(manifest.spec),
            batches=[replace(batch, spec=_redact_spec(batch.spec)) for batch in manifest.batches],
            algorithms=algorithms,
            retired=[replace(old, facts=_redact_metadata(old.facts)) for old in manifest.retired],
        ),
        trials=[redact_detail(trial, trial.algorithm) for trial in stored.trials],
        checks=[redact_detail(check, None) for check in stored.checks],
    )
    if not new_names:
        return redacted
    # Names occur in trials, mismatches, the baseline, published rows and the style.
    document = _STORED_RUN.dump_json(redacted)
    for old_name, new_name in new_names.items():
        document = document.replace(to_json(old_name)[1:-1], to_json(new_name)[1:-1])
    return _STORED_RUN.validate_json(document)


def _get_entry(metadata: AlgorithmMetadata) -> dict[str, Any]:
    return {**metadata.invoked_as, "options": metadata.options}


def _redact_spec(spec: Mapping[str, Any]) -> dict[str, Any]:
    return redact_spec(spec, None, lambda _: UNKNOWN_DIGEST)


def _redact_metadata(metadata: AlgorithmMetadata) -> AlgorithmMetadata:
    """The stored values lack their paths, so no digest of the real ones can be computed."""
    entry = _get_entry(metadata)
    redactor = Redactor.from_entry(entry)
    redacted = redactor.redact_entry(entry, lambda _: UNKNOWN_DIGEST)
    if metadata.private_digest or redacted == entry:
        return metadata
    return replace(
        metadata,
        options=redacted.pop("options"),
        invoked_as=redacted,
        swept=redactor.redact_value(metadata.swept),
        private_digest=UNKNOWN_DIGEST,
    )
