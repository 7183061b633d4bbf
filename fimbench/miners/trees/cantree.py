"""CanTree: items in a canonical order, that of their labels, so the tree is never restructured.

1. Scan the rows once, and insert each with all its items, sorted by label.
2. Insert and delete later rows in the same way. Counts change, but no node moves.
3. Mine with FP-growth, which follows only the node-links of frequent items.

The rows cb, ac and cab give this tree, in any order:

    a:2 -+- b:1 --- c:1
         +- c:1
    b:1 --- c:1
"""

from bisect import bisect
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fimbench.data.transactions import Labels, Transactions, get_label_sort_key, rank_labels
from fimbench.kernels.array_types import Int32s
from fimbench.miners.shared.item_ranking import count_items
from fimbench.miners.shared.techniques import PATTERN_GROWTH
from fimbench.miners.trees.tree_session import SessionMiner, TreeSession, TreeSnapshot

_BISECTIONS_PER_SORT = 16  # One bisection costs about as much as sorting this many items.


class CanTreeSession(TreeSession):
    def register_items(self, rows: Transactions) -> None:
        """Insert new items by label. One with count 0 is new, as its label may have changed."""
        self.tree.append_new_items(rows.n_items)
        is_present, ilist_items = self.tree.counts > 0, self.tree.ilist.item_of
        is_new = (count_items(rows) > 0) & ~is_present[: rows.n_items]
        if is_new.any():
            is_present[: rows.n_items] |= is_new
            old_items = ilist_items[self.tree.counts[ilist_items] > 0]
            new_items = np.flatnonzero(is_new).astype(np.int32)
            unused_items = np.flatnonzero(~is_present).astype(np.int32)
            self.tree.set_order(
                np.concatenate([_merge_by_label(old_items, new_items, rows.labels), unused_items])
            )

    def restore(self, snapshot: TreeSnapshot, labels: Labels) -> None:
        order = _sort_by_label(np.arange(len(labels), dtype=np.int32), labels)
        super().restore(snapshot._replace(order=order), labels)


def _sort_by_label(items: Int32s, labels: Labels) -> Int32s:
    sorted_items = np.empty_like(items)
    sorted_items[rank_labels(labels[items])] = items
    return sorted_items


def _merge_by_label(old_items: Int32s, new_items: Int32s, labels: Labels) -> Int32s:
    """Return all items sorted by label. `old_items` must already be in that order."""
    if len(new_items) * _BISECTIONS_PER_SORT > len(old_items):
        return _sort_by_label(np.concatenate([old_items, new_items]), labels)
    new_items = _sort_by_label(new_items, labels)
    if labels.dtype != object:
        return np.insert(
            old_items, np.searchsorted(labels[old_items], labels[new_items]), new_items
        )
    old_labels = labels[old_items]
    insertion_indices = [
        bisect(old_labels, get_label_sort_key(label), key=get_label_sort_key)
        for label in labels[new_items]
    ]
    return np.insert(old_items, insertion_indices, new_items)


@dataclass(frozen=True)
class CanTree(SessionMiner):
    """One scan into a tree of all items in the order of their labels, never restructured."""

    source: ClassVar[str] = "Leung, Khan, Li and Hoque, 2007"

    def techniques(self) -> list[str]:
        return [*PATTERN_GROWTH]

    def open_session(self) -> CanTreeSession:
        return CanTreeSession()
