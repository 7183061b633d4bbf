"""One numbering of labels for all batches of a tree, which reuses the numbers that are released."""

import re
from collections.abc import Hashable
from itertools import repeat

import numpy as np

from fimbench.data.row_sorting import normalize_rows
from fimbench.data.transactions import Labels, Transactions, to_label_array
from fimbench.errors import InputError
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s
from fimbench.miners.shared.item_ranking import count_items
from fimbench.miners.trees.updates.row_deletion import MissingRowError


class LabelNumbering:
    """`labels` is overallocated, so that it rarely grows. An unused number has the label 0."""

    def __init__(self, labels: Labels, used_items: Int32s) -> None:
        self.labels = labels
        self._numbers: dict[Hashable, int] = dict(
            zip(labels[used_items].tolist(), used_items.tolist())
        )
        # A stack, with the lowest number on top.
        self._free_numbers: list[int] = np.setdiff1d(np.arange(len(labels)), used_items)[
            ::-1
        ].tolist()
        # The tree's number for each item of the last batch. It is a cache, since the next batch
        # may come from the same database.
        self._cached_numbers: Int32s = np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self._numbers)

    def renumber(self, rows: Transactions, allow_new: bool) -> tuple[Transactions, Int32s]:
        """Return the rows in this numbering, and their distinct items.

        An unknown label is added if `allow_new` is true, and raises `MissingRowError` otherwise.
        """
        batch_items = np.flatnonzero(count_items(rows) > 0)
        if len(self._cached_numbers) != rows.n_items:
            self._cached_numbers = np.full(rows.n_items, -1, np.int32)
        labels = rows.labels[batch_items]
        tree_items = self._look_up_numbers(labels, self._cached_numbers[batch_items])
        new_indices = np.flatnonzero(tree_items < 0)
        if len(new_indices) and not allow_new:
            position = np.argmax(np.isin(rows.items, batch_items[new_indices]))
            raise MissingRowError(int(np.searchsorted(rows.offsets, position, "right")) - 1)
        if len(new_indices):
            tree_items[new_indices] = self._assign_numbers(labels[new_indices])
        self._cached_numbers[batch_items] = tree_items
        items = self._cached_numbers.take(rows.items)
        if (tree_items[1:] > tree_items[:-1]).all():
            return Transactions(rows.offsets, items, self.labels), tree_items
        return normalize_rows(rows.offsets.copy(), items, self.labels), tree_items

    def check_label_types(self, labels: Labels) -> None:
        """Raise if `labels` has 7 where the tree has "7", or the reverse.

        A file's labels are integers only if all of them are, so batches can differ in type.
        """
        if object not in (labels.dtype, self.labels.dtype):
            return
        batch_labels = set(labels.tolist())
        for label in batch_labels.difference(self._numbers):
            is_digits = isinstance(label, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", label)
            alternate_label = (
                int(label) if is_digits else str(label) if type(label) is int else None
            )
            if alternate_label in self._numbers and alternate_label not in batch_labels:
                raise InputError(
                    f"These rows have the label {label!r}, and the tree has {alternate_label!r}."
                    " To make one item of them, give every batch as text:"
                    " [list(map(str, row)) for row in db]."
                )

    def release(self, items: Int32s) -> None:
        for label in self.labels[items].tolist():
            del self._numbers[label]
        self.labels[items] = 0
        self._free_numbers += items.tolist()

    def _look_up_numbers(self, labels: Labels, cached_numbers: Int32s) -> Int32s:
        """Return each label's number, or -1. Only stale `cached_numbers` are looked up again."""
        is_valid = cached_numbers >= 0
        cached_labels = self.labels[cached_numbers[is_valid]]
        is_valid[is_valid] = (cached_labels == labels[is_valid]) & (cached_labels != 0)
        cached_numbers[~is_valid] = list(
            map(self._numbers.get, labels[~is_valid].tolist(), repeat(-1))
        )
        return cached_numbers

    def _assign_numbers(self, labels: Labels) -> list[int]:
        size = len(self.labels)
        if len(labels) > len(self._free_numbers):
            required = len(self) + len(labels)
            self.labels = ensure_capacity(
                self.labels, required + required // 4, exact=True, zeroed=True
            )
            self._free_numbers[:0] = range(len(self.labels) - 1, size - 1, -1)
        if self.labels.dtype != object:
            labels = to_label_array(labels.tolist())
            self.labels = self.labels.astype(labels.dtype, copy=False)
        numbers = self._free_numbers[: -len(labels) - 1 : -1]
        del self._free_numbers[-len(labels) :]
        self.labels[numbers] = labels
        self._numbers.update(zip(labels.tolist(), numbers))
        return numbers
