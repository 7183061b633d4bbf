"""Parsed rows that are sorted only if a miner needs them sorted."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fimbench.data.row_sorting import normalize_rows
from fimbench.data.transactions import Labels, Transactions
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.lane_sort import sort_rows


class UnsortedTransactions(Transactions):
    """Rows without repeats. The first use of `items` widens and sorts `unordered_items`.

    It serves one mining job. `load` never returns it, so a miner that is timed on loaded data
    neither pays for the sorting nor gains the counts.
    """

    def __init__(self, offsets: Int64s, items: NDArray[Any], labels: Labels, counts: Int32s):
        vars(self).update(offsets=offsets, _items=items, labels=labels, _counts=counts)

    @property
    def unordered_items(self) -> NDArray[Any]:
        items: NDArray[Any] = vars(self)["_items"]
        return items

    @property
    def known_counts(self) -> Int32s:
        counts: Int32s = vars(self)["_counts"]
        return counts

    @cached_property
    def items(self) -> Int32s:
        items = vars(self)["_items"] = self.unordered_items.astype(np.int32, copy=False)
        sort_rows(self.offsets, items)
        return items

    def take(self, rows: Int64s) -> Transactions:
        """Sort only the selected rows."""
        subset = Transactions(self.offsets, self.unordered_items, self.labels).take(rows)
        return normalize_rows(subset.offsets, subset.items.astype(np.int32), self.labels)
