"""Describe the differences between two stored specs that affect what is measured.

Stored specs are redacted, so this can miss a difference in an algorithm: `find_change` decides.
"""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from fimbench.system.redaction import has_mask

# These keys affect how a run is reported, and never what is measured.
_REPORT_KEYS = ("name", "description", "baseline", "published", "report")
_ENTRY_KINDS = {"algorithms": "the miner", "datasets": "the data set"}
_MAX_VALUE_LENGTH = 60


def list_spec_changes(old_spec: Mapping[str, Any], new_spec: Mapping[str, Any]) -> list[str]:
    changes: list[str] = []
    for key in {**old_spec, **new_spec}:
        old, new = old_spec.get(key), new_spec.get(key)
        if key in _ENTRY_KINDS and old != new:
            entry_changes = list(_diff_entries(_ENTRY_KINDS[key], old or [], new or []))
            changes += entry_changes or [f"the {key} are in another order"]
        elif key not in _REPORT_KEYS:
            changes += _diff_values(key, "", old, new)
    return changes


def get_entry_name(entry: Mapping[str, Any]) -> str:
    names = [entry[key] for key in ("name", "use", "path", "python") if key in entry]
    return str([*names, *entry.get("command", []), "that is generated"][0])


def _diff_entries(kind: str, old_entries: list[Any], new_entries: list[Any]) -> Iterator[str]:
    old, new = (
        {get_entry_name(entry): entry for entry in entries}
        for entries in (old_entries, new_entries)
    )
    for name in old | new:
        if name not in old or name not in new:
            yield f"{kind} {name} was {'added' if name in new else 'removed'}"
        else:
            yield from _diff_values("", f" of {name}", old[name], new[name])


def _diff_values(key: str, suffix: str, old: Any, new: Any) -> Iterator[str]:
    """`key` is a dotted path, and `suffix` names its entry, as in " of eclat"."""
    if old == new or key == "cite":
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from _diff_values(
                f"{key}.{name}".lstrip("."), suffix, old.get(name), new.get(name)
            )
    elif not key.startswith("command") and (list_changes := _diff_lists(key + suffix, old, new)):
        yield from list_changes
    elif key.startswith("env.") and has_mask(old) and has_mask(new):
        yield f"the digest of {key}{suffix} differs"
    else:
        old_text, new_text = (
            shlex.join(value)
            if key.startswith("command") and isinstance(value, list)
            else _format_value(value)
            for value in (old, new)
        )
        yield f"{key}{suffix} was {old_text}, and is {new_text}"


def _diff_lists(key: str, old: Any, new: Any) -> list[str]:
    """Describe added and removed elements, if both values are lists and one has several."""
    if not (isinstance(old, list) and isinstance(new, list)) or max(len(old), len(new)) < 2:
        return []
    changes = {
        "added to": [value for value in new if value not in old],
        "removed from": [value for value in old if value not in new],
    }
    return [
        f"{_format_value(values)} was {verb} {key}" for verb, values in changes.items() if values
    ]


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    if value is None:
        return "not set"
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}…"
