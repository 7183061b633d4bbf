"""Encode rows of labels from Python objects."""

from array import array
from collections.abc import Hashable, Iterable, Mapping, Set
from functools import reduce
from itertools import chain
from operator import iadd
from typing import Any

import numpy as np

from fimbench.data.item_numbers import DictionaryEncoder
from fimbench.data.library_errors import translate_errors
from fimbench.data.quoted_values import abbreviate, describe_count
from fimbench.data.reading import Reading
from fimbench.data.row_sorting import normalize_coded_rows, normalize_rows
from fimbench.data.tables.grid import encode_values
from fimbench.data.transactions import Transactions, to_label_array
from fimbench.errors import InputError
from fimbench.kernels.array_growth import GrowableArray
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets

_PLAIN_ROWS = (list, tuple)
_BATCH_ROWS = 1 << 10

type _EncodedRows = tuple[
    Int64s, Int32s, list[Hashable]
]  # Offsets, codes by first appearance, and labels.


def is_iterable(value: object) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def has_plain_rows(rows: list[Any]) -> bool:
    """Whether `to_rows` would leave them as they are."""
    return set(map(type, rows)).issubset(_PLAIN_ROWS)


def to_rows(source: Iterable[Any]) -> list[Any]:
    return [
        row if type(row) in _PLAIN_ROWS else _to_row(row, index) for index, row in enumerate(source)
    ]


def _to_row(row: Any, index: int) -> list[Any]:
    if isinstance(row, str | bytes | Mapping) or not is_iterable(row):
        hint = " To split text, use row.split()." if isinstance(row, str) else ""
        raise InputError(
            f"Row {index + 1} is {abbreviate(repr(row))}, "
            f"and not a list, tuple or set of labels.{hint}"
        )
    if isinstance(row, Set):  # Its iteration order depends on the hash seed.
        return sorted(row, key=None if set(map(type, row)) in ({int}, {str}) else _get_sort_key)
    return row.tolist() if isinstance(row, np.ndarray) and row.dtype.kind != "M" else list(row)


def _get_sort_key(label: Any) -> tuple[int, Any]:
    if isinstance(label, int | np.integer):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, frozenset):
        return 2, sorted(map(_get_sort_key, label))
    return (3, list(map(_get_sort_key, label))) if isinstance(label, tuple) else (4, repr(label))


def read_rows(rows: list[Any], is_ordered: bool = True) -> Transactions:
    """Unordered `rows` must come from `to_rows`."""
    if not is_ordered:
        rows.sort(key=lambda row: list(map(_get_sort_key, row)))
    coded, n_empty = encode_rows(rows)
    normalize = (
        normalize_coded_rows if n_empty else normalize_rows
    )  # Only padding leaves codes unused.
    db = normalize(coded.offsets, coded.items, coded.labels)
    left_out = describe_count(n_empty, "empty string")
    return db.with_reading(Reading("rows of labels", (), left_out, {"format": "baskets"}))


def encode_rows(rows: list[Any]) -> tuple[Transactions, int]:
    """Return the unsorted rows, and the number of empty strings omitted as padding.

    NumPy scalars become Python scalars. A missing value raises InputError.
    """
    offsets, codes, numbers = _encode_plain_labels(rows) or _encode_labels(to_rows(rows))
    is_plain = set(map(type, numbers)) <= {int, str}
    for code, label in enumerate(() if is_plain else numbers):
        if label is None or type(label).__name__ == "NAType" or label != label:
            row = np.searchsorted(offsets, (codes == code).argmax(), side="right")
            raise InputError(
                f"Row {row} holds {label!r}, which is not a label. Leave missing values out, or "
                "pass a DataFrame, in which they are empty cells."
            )
    labels = to_label_array(numbers if is_plain else map(to_python_scalar, numbers))
    texts = enumerate(numbers if labels.dtype == object else ())
    padding = [code for code, label in texts if isinstance(label, str) and not label.strip()]
    empty = np.flatnonzero(np.isin(codes, padding)) if padding else ()
    if len(empty):
        offsets, codes = offsets - np.searchsorted(empty, offsets), np.delete(codes, empty)
    return Transactions(offsets, codes, labels), len(empty)


def _encode_labels(rows: list[Any]) -> _EncodedRows:
    offsets = lengths_to_offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
    with translate_errors("A label must be hashable, such as text or a number", TypeError):
        return offsets, *encode_values(chain.from_iterable(rows))


def _encode_plain_labels(rows: list[Any]) -> _EncodedRows | None:
    """Encode without a dict. Return None unless all labels are strings, or all integers >= 0.

    `_BATCH_ROWS` is small enough for a batch to stay in the CPU cache between passes.
    """
    encoder, codes, lengths = DictionaryEncoder(), GrowableArray(np.int32), array("Q")
    labels: list[Hashable] = []
    for first in range(0, len(rows), _BATCH_ROWS):
        batch = rows[first : first + _BATCH_ROWS]
        if not has_plain_rows(batch):
            return None
        lengths.fromlist(list(map(len, batch)))
        cells: list[Any] = reduce(iadd, batch, [])
        if cells:
            encode = encode_strings if isinstance((labels or cells)[0], str) else _encode_integers
            try:
                firsts = encode(encoder, cells, codes.append(len(cells)))
            except TypeError, ValueError, OverflowError:
                return None
            labels += map(cells.__getitem__, firsts.tolist())
    if not all(kind in (int, str) or issubclass(kind, np.generic) for kind in {*map(type, labels)}):
        return None
    return lengths_to_offsets(np.frombuffer(lengths, np.int64)), codes.to_array(), labels


def _encode_integers(encoder: DictionaryEncoder, cells: list[Any], codes: Int32s) -> Int64s:
    values = np.frombuffer(array("Q", cells), np.int64)  # The quickest of the conversions.
    if values.min() < 0:
        raise OverflowError
    return encoder.add_integers(values, codes)


def encode_strings(encoder: DictionaryEncoder, cells: list[Any], codes: Int32s) -> Int64s:
    text = np.frombuffer(b"\0" + "\0".join(cells).encode() + bytes(8), np.uint8)
    starts = np.flatnonzero(text[:-8] == 0).astype(np.int32)
    if len(starts) != len(cells) or len(text) >= 2**31:
        raise ValueError
    return encoder.add_words(text[1:], starts, 0, codes)


def to_python_scalar(label: Any) -> Any:
    """Convert a NumPy scalar to Python, except dates, some of which would become integers."""
    is_scalar = isinstance(label, np.generic) and label.dtype.kind not in "mM"
    return label.item() if is_scalar else label
