"""Convert the JSON of earlier formats to the current one, before it is validated.

Files are never rewritten, so an extended run has lines of several formats. From format 3, each line
states its own. Only this module may parse the messages of a record.
"""

import re
from typing import Any

from fimbench.storage.records import FORMAT_VERSION, Manifest
from fimbench.system.quantities import parse_byte_size, parse_duration

type JsonObject = dict[str, Any]

_FORMAT_2_METRICS = "seconds", "cpu_seconds", "waited_seconds", "peak_bytes", "process_seconds"
_SKIP_ORIGINS = {"an earlier round was ": "earlier_round", "an easier case was ": "easier_case"}
_TIME_LIMIT = re.compile(r"over the (?:limit of (\S+) s\b|time limit)")
_MEMORY_LIMIT = re.compile(r"over the limit of ([\d,]+) MiB")
_PIP_REQUIREMENT = re.compile(r"is not installed: pip install (\S+)$")
_MISSING_MINER = re.compile(
    r"is not installed|is installed, not|is not executable|is not on the PATH"
    r"|^there is no (?:program|file)|has no module|^SPMF_JAR"
)


def migrate_manifest(manifest: JsonObject) -> JsonObject:
    if manifest["format"] < 2:
        manifest = _migrate_manifest_to_2(manifest)
    if manifest["format"] < 3:
        manifest = manifest | {"cases": [_migrate_case_to_3(case) for case in manifest["cases"]]}
    if (published := manifest.get("published")) and "claim" in published:
        claims = [published["claim"]] if published["claim"] else []
        manifest = manifest | {"published": published | {"claims": claims}}
    return manifest | {"format": FORMAT_VERSION}


def migrate_trial(trial: JsonObject, manifest: Manifest) -> JsonObject:
    if trial.get("time_limit_seconds") is None:
        trial = trial | _read_spec_limits(manifest, trial.get("batch", 0))
    return migrate_record(trial)


def migrate_record(record: JsonObject) -> JsonObject:
    """Migrate the fields that trials and checks have in common."""
    if "format" in record:
        return record
    if record["status"] == "ok":
        return record | {"steps": [_migrate_result_to_3(step) for step in record["steps"]]}
    return record | {"stop": _parse_stop(record)}


def _migrate_manifest_to_2(manifest: JsonObject) -> JsonObject:
    """Format 1 had one batch and no scope. The other new fields have correct defaults."""
    algorithms, environment = manifest["algorithms"], manifest["environment"]
    # A run of programs alone measured all of them from file to file.
    has_only_programs = all(algorithm["scope"] == "process" for algorithm in algorithms.values())
    scope = "file" if has_only_programs else "call"
    batch = {key: manifest[key] for key in ("started", "spec", "environment")}
    return manifest | {
        "cases": [case | {"scope": scope} for case in manifest["cases"]],
        "algorithms": {
            name: _migrate_algorithm_to_2(name, algorithm, environment)
            for name, algorithm in algorithms.items()
        },
        "batches": [batch | {"cases": list(range(len(manifest["cases"])))}],
    }


def _migrate_algorithm_to_2(
    name: str, algorithm: JsonObject, environment: JsonObject
) -> JsonObject:
    packages = [f"{package} {version}" for package, version in environment["packages"].items()]
    is_program = algorithm["scope"] == "process"
    software = packages[:1] if is_program else [*packages, environment["python"]]
    name_suffix = name.removeprefix(algorithm["family"])
    swept = {key: value for key, value in algorithm["options"].items() if f"{key}=" in name_suffix}
    return algorithm | {"software": ", ".join(software), "swept": swept}


def _migrate_case_to_3(case: JsonObject) -> JsonObject:
    """Formats 1 and 2 stored the fields of `MiningTask` in the case itself."""
    task = {key: case[key] for key in ("target", "output", "max_length")}
    return {key: value for key, value in case.items() if key not in task} | {"task": task}


def _read_spec_limits(manifest: Manifest, batch: int) -> JsonObject:
    """A trial of format 1 ran under the limits of its batch's spec, even if the run grew later."""
    limits = manifest.batches[batch].spec.get("limits", {})
    fields = {"time_limit_seconds": parse_duration(limits.get("time", manifest.time_limit_seconds))}
    if "memory" in limits:
        fields["memory_limit_bytes"] = parse_byte_size(limits["memory"])
    return fields


def _migrate_result_to_3(result: JsonObject) -> JsonObject:
    """Formats 1 and 2 had a field for each metric, and a program's reported time in `work`."""
    work = dict(result["work"])
    metrics = {name: result.get(name) for name in _FORMAT_2_METRICS}
    metrics["own_seconds"] = work.pop("own_seconds", None)
    measured = {name: value for name, value in metrics.items() if value is not None}
    return result | {"metrics": measured, "work": work}


def _parse_stop(record: JsonObject) -> JsonObject:
    """Recover the typed reason from the message that formats 1 and 2 stored in `detail`."""
    status, message = record["status"], record.get("detail", "")
    if status == "error":
        return {"reason": "error"}
    if status != "skipped":
        return _parse_limit(record, is_timeout=status == "timeout")
    for prefix, origin in _SKIP_ORIGINS.items():
        if message.startswith(prefix):
            is_timeout = bool(_TIME_LIMIT.search(message))
            return _parse_limit(record, is_timeout) | {"skipped_after": origin}
    if message == "no miner gave an answer":
        return {"reason": "nothing_to_check"}
    if _MISSING_MINER.search(message):
        requirement = _PIP_REQUIREMENT.search(message)
        return {"reason": "missing_miner", "requirement": requirement and requirement[1]}
    return {"reason": "unsupported_query"}


def _parse_limit(record: JsonObject, is_timeout: bool) -> JsonObject:
    """A check stored no limits, so its limit comes from the message."""
    message = record.get("detail", "")
    limit = record.get("time_limit_seconds" if is_timeout else "memory_limit_bytes")
    stated = (_TIME_LIMIT if is_timeout else _MEMORY_LIMIT).search(message)
    if limit is None and stated and stated[1]:
        limit = float(stated[1].replace(",", "")) * (1 if is_timeout else 2**20)
    return {
        "reason": "time_limit" if is_timeout else "memory_limit",
        "limit": limit,
        "phase": "untimed" if "far over the" in message else "timed",
    }
