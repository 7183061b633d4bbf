"""Saved trees: a ZIP archive of one JSON header and four raw little-endian arrays.

    tree.json  format, version, algorithm, options, labels and counter
    order      The I-list, as item numbers. Empty for cats
    offsets    Path p is items[offsets[p]:offsets[p + 1]]
    items      The distinct paths, each from the root down. For afpim, the distinct rows
    copies     The number of rows that end on each path

`labels[n]` names item n, with a list for a tuple. The label of an item in no path is ignored.
`counter` is cp-tree's rows since its last restructuring, afpim's number of builds, or else 0.

A file holds paths, not nodes. Opening it inserts them again, so no file can describe a broken tree.
"""

import json
import zipfile
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from fimbench.data.size_limits import MAX_ROWS
from fimbench.data.tables.label_rows import to_python_scalar
from fimbench.errors import InputError
from fimbench.miners.shared.prefix_tree import WeightedPaths
from fimbench.miners.trees.tree_session import TreeSnapshot
from fimbench.system.atomic_write import open_atomic

VERSION = 1

_FORMAT = "fimbench-tree"
_HEADER = "tree.json"
_ARRAYS = {"order": "<i4", "offsets": "<i8", "items": "<u4", "copies": "<i4"}
# The exceptions that `zipfile` and `json` raise on corrupt input.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    ValueError,
    KeyError,
    EOFError,
    RuntimeError,
    OSError,
    OverflowError,
)


class SavedTree(NamedTuple):
    algorithm: str
    options: dict[str, Any]
    labels: list[Hashable]
    snapshot: TreeSnapshot


class _FileHeader(BaseModel):
    model_config = ConfigDict(strict=True)

    format: Literal["fimbench-tree"]
    algorithm: str
    options: dict[str, Any]
    counter: NonNegativeInt
    labels: list[Any]


def write_tree(path: Path, saved: SavedTree) -> None:
    """Write atomically: `path` holds either its old content or the complete new tree."""
    order, paths, counter = saved.snapshot
    header = {
        "format": _FORMAT,
        "version": VERSION,
        "algorithm": saved.algorithm,
        "options": saved.options,
        "counter": counter,
        "labels": [_encode_label(label) for label in saved.labels],
    }
    try:
        with open_atomic(path, durable=True) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
            for (name, dtype), array in zip(_ARRAYS.items(), (order, *paths)):
                archive.writestr(zipfile.ZipInfo(name), np.asarray(array, dtype).tobytes())
    except OSError as error:
        raise InputError(f"Cannot save the tree to {path}: {error.strerror}.") from None


def read_tree(path: Path) -> SavedTree:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot open the tree {path}: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            fields = json.loads(_read_member(archive, _HEADER))
            version = fields.get("version") if isinstance(fields, dict) else None
            if version == VERSION:
                return _parse_tree(_FileHeader.model_validate(fields), archive)
    except _CORRUPTION_ERRORS as error:
        raise create_corruption_error(path) from error
    if not isinstance(version, int) or version < VERSION:
        raise create_corruption_error(path)
    raise InputError(
        f"{path} has format version {version}, and this fimbench reads up to version {VERSION}. "
        "Upgrade fimbench to open it."
    )


def create_corruption_error(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a saved PatternTree.")


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member and check its CRC. It must be uncompressed, so the file bounds its size."""
    info = archive.getinfo(name)
    is_in_bounds = info.header_offset + info.compress_size <= archive.start_dir
    if info.compress_type != zipfile.ZIP_STORED or not is_in_bounds:
        raise ValueError(f"{name} is not stored as written")
    return archive.read(name)


def _parse_tree(header: _FileHeader, archive: zipfile.ZipFile) -> SavedTree:
    order, offsets, items, weights = (
        np.frombuffer(_read_member(archive, name), dtype).astype(dtype[1:])
        for name, dtype in _ARRAYS.items()
    )
    paths, n_items = WeightedPaths(offsets, items, weights), len(header.labels)
    is_valid = (
        len(offsets) == len(weights) + 1
        and (offsets[0], offsets[-1]) == (0, len(items))
        and (offsets[1:] >= offsets[:-1]).all()
        and (weights > 0).all()
        and weights.sum(dtype=np.int64) <= MAX_ROWS
        and (items < n_items).all()
        and len(paths.sort_items().items) == len(items)
        and ((order >= 0) & (order < n_items)).all()
        and len(np.unique(order)) == len(order)
    )
    if not is_valid:
        raise ValueError("the arrays do not describe paths of distinct items")
    labels = [_decode_label(value) for value in header.labels]
    snapshot = TreeSnapshot(order, paths, header.counter)
    return SavedTree(header.algorithm, header.options, labels, snapshot)


def _encode_label(label: Hashable) -> Any:
    label = to_python_scalar(label)
    if isinstance(label, tuple):
        return [_encode_label(part) for part in label]
    if isinstance(label, str | int | float):
        return label
    raise InputError(f"Cannot save the label {label!r}. Use text, numbers or tuples of them.")


def _decode_label(value: Any) -> Hashable:
    if isinstance(value, dict):
        raise ValueError("a label is not a mapping")
    return tuple(map(_decode_label, value)) if isinstance(value, list) else value
