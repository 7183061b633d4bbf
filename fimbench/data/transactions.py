"""A transaction database as flat arrays."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fimbench.data.notebook_table import PREVIEW_ROWS, format_html_table
from fimbench.data.reading import Reading
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets

Labels = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Transactions:
    """A data set in memory. Iterating gives each row as a list of labels.

    Items are numbered from 0 by first appearance. The arrays must not be modified. Rows that `take`
    selects keep their item numbers and all labels, so an item may occur in no row.

    Attributes
    ----------
    offsets, items : ndarray
        Row `r` has the item numbers `items[offsets[r]:offsets[r + 1]]`, ascending and distinct.
    labels : ndarray
        The label of each item number: int64 if all labels are integers, and otherwise objects.
    reading : Reading or None
        How `load` read the data, and what it omitted.
    n_rows, n_items : int
        The numbers of rows and of labels.
    """

    offsets: Int64s
    items: Int32s
    labels: Labels
    reading: Reading | None = None

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[Hashable]]) -> Transactions:
        numbers: dict[Hashable, int] = {}
        items: list[int] = []
        offsets = [0]
        for row in rows:
            items += sorted({numbers.setdefault(label, len(numbers)) for label in row})
            offsets.append(len(items))
        return cls(np.array(offsets, np.int64), np.array(items, np.int32), to_label_array(numbers))

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_items(self) -> int:
        return len(self.labels)

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @property
    def unordered_items(self) -> NDArray[Any]:
        """`items` for code that accepts any order within a row, and any width of `PackedItems`."""
        return self.items

    @property
    def known_counts(self) -> Int32s | None:
        """How many rows hold each item, if the reader has counted that."""
        return None

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.items.nbytes

    def __len__(self) -> int:
        return self.n_rows

    def __iter__(self) -> Iterator[list[Any]]:
        """Each row as a list of labels."""
        for start, stop in pairwise(self.offsets):
            yield self.labels[self.items[start:stop]].tolist()

    def __repr__(self) -> str:
        return f"<Transactions: {self.n_rows:,} rows, {self.n_items:,} items>"

    def _repr_html_(self) -> str:
        caption = self.reading or f"{self.n_rows:,} rows, {self.n_items:,} items."
        preview_note = f" The first {PREVIEW_ROWS} rows:" if self.n_rows > PREVIEW_ROWS else ""
        rows = enumerate(islice(self, PREVIEW_ROWS), 1)
        return format_html_table(f"{caption}{preview_note}", ("row", "items"), rows)

    def with_reading(self, reading: Reading | None = None, **changes: Any) -> Transactions:
        """Return the same rows with `reading`, or with `changes` applied to the current one."""
        db = copy(self)
        vars(db)["reading"] = replace(reading or self.reading or Reading("given"), **changes)
        return db

    def to_lists(self) -> list[list[int]]:
        """Each row as a list of item numbers. Equal numbers share one Python object."""
        flat = np.arange(self.n_items).astype(object)[self.items].tolist()
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def take(self, rows: Int64s) -> Transactions:
        """Return the rows at the indices `rows`, in that order."""
        offsets, positions = gather_rows(self.offsets, rows)
        return Transactions(offsets, self.items[positions], self.labels)

    def window(self, start: int, stop: int) -> Transactions:
        """Return rows `start` to `stop`, wrapping around after the last row."""
        if stop > self.n_rows:
            return self.take(np.arange(start, stop) % self.n_rows)
        first, last = self.offsets[start], self.offsets[stop]
        offsets = self.offsets[start : stop + 1]
        return Transactions(
            offsets - first if first else offsets, self.items[first:last], self.labels
        )

    def item_counts(self) -> Int64s:
        """How many rows hold each item."""
        if self.known_counts is not None:
            return self.known_counts.astype(np.int64)
        counts = np.zeros(self.n_items, np.int64)
        np.add.at(counts, self.items, 1)  # bincount would first copy the items into 64 bits.
        return counts

    def checksum(self) -> str:
        """SHA-256 of the rows and labels, whatever file format they came from."""
        digest = hashlib.sha256(self.offsets.data)
        digest.update(self.items.data)
        digest.update(repr(self.labels.tolist()).encode())
        return digest.hexdigest()


def gather_rows(offsets: Int64s, rows: Int64s) -> tuple[Int64s, Int64s]:
    """Return the offsets of `rows` alone, and the positions that their elements come from."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    gathered = lengths_to_offsets(lengths)
    return gathered, np.repeat(starts - gathered[:-1], lengths) + np.arange(gathered[-1])


def to_label_array(labels: Iterable[Hashable]) -> Labels:
    """Return `labels` as an int64 array if all fit, and as an object array otherwise."""
    values = list(labels)
    if set(map(type, values)) <= {int}:
        with suppress(OverflowError):
            return np.array(values, np.int64)
    return np.fromiter(values, object, len(values))


def get_label_sort_key(label: object) -> tuple[int, int, str]:
    """Return a key that sorts integers by value, then other labels as text."""
    return (0, label, "") if isinstance(label, int) else (1, 0, str(label))


def rank_labels(labels: Labels) -> Int32s:
    """Return each item's index in the sorted order of `labels`."""
    if labels.dtype == object:
        keys = list(map(get_label_sort_key, labels))
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    else:
        order = np.argsort(labels)
    ranks = np.empty(len(labels), np.int32)
    ranks[order] = np.arange(len(labels), dtype=np.int32)
    return ranks
