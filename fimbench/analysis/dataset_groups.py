"""Which data sets of a run are independent samples for a rank test."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

from fimbench.storage.records import Manifest

_GENERATOR = "quest"  # The only generator. It also made the catalog's synthetic data sets.
_QUEST_NAME = re.compile(r"T[\d.]+I[\d.]+D\d+[KM]?(\[.*\])?")


def get_dataset_group(manifest: Manifest, name: str) -> Hashable:
    """Return a key that is equal for data sets that count as one.

    All generated data sets share one key, as do the same rows under another name or order.
    """
    metadata = manifest.datasets[name]
    catalog_name = find_spec_entry(manifest, name).get("use") or name
    if is_generated(manifest, name) or any(map(_QUEST_NAME.fullmatch, [name, catalog_name])):
        return _GENERATOR
    return metadata.rows, metadata.items, metadata.mean_length, metadata.max_length


def find_spec_entry(manifest: Manifest, name: str) -> dict[str, Any]:
    """Return the entry whose `name` key names the data set, or an empty one."""
    names = name, manifest.datasets[name].family
    return next((entry for entry in iter_spec_entries(manifest) if entry.get("name") in names), {})


def is_generated(manifest: Manifest, name: str) -> bool:
    """Whether a `generate` entry made the data set. Without `name`, it gets a Quest name."""
    if entry := find_spec_entry(manifest, name):
        return "generate" in entry
    has_generator = any("generate" in entry for entry in iter_spec_entries(manifest))
    metadata = manifest.datasets[name]
    return bool(
        metadata.swept or metadata.sample or (has_generator and _QUEST_NAME.fullmatch(name))
    )


def iter_spec_entries(manifest: Manifest, section: str = "datasets") -> Iterator[dict[str, Any]]:
    """Yield the mappings under `section` in the spec of each batch."""
    for batch in manifest.batches:
        entries = batch.spec.get(section, [])
        entries = entries if isinstance(entries, list) else [entries]
        yield from (entry for entry in entries if isinstance(entry, dict))
