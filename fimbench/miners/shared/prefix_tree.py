"""The prefix tree of all miners that build one. To insert a row:

1. Select its items that are in the I-list, and sort them into that order.
2. Follow them down from the root, and create the nodes that are missing.
3. Add the row's weight to `count` of each node on the path, and to `end_count` of the last.

`tree_nodes` describes the arrays.
"""

from typing import NamedTuple

import numpy as np

from fimbench.data.row_sorting import normalize_rows
from fimbench.data.size_limits import MAX_ROWS
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s, UInt32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import kernel
from fimbench.miners.shared.ilist import IList, create_ilist, sort_path
from fimbench.miners.shared.item_ranking import count_items, sort_items_by_count
from fimbench.miners.shared.tree_nodes import (
    N_ALLOCATED,
    N_LIVE,
    PEAK_LIVE,
    ROOT,
    WORK_PER_CALL,
    NodeArrays,
    add_path,
    count_available_nodes,
    create_root,
    grow_nodes,
)

MAX_NODES = 2**31 - 1

_MAX_INITIAL_CAPACITY = 1 << 20  # In nodes. Beyond it, the arrays grow on demand.


class WeightedPaths(NamedTuple):
    """Rows in the layout of the kernels. Row `r` represents `weights[r]` equal transactions."""

    offsets: Int64s
    items: UInt32s
    weights: Int32s  # Empty if every row has weight 1.

    @classmethod
    def from_rows(cls, rows: Transactions) -> WeightedPaths:
        return cls(rows.offsets, rows.items.view(np.uint32), np.empty(0, np.int32))

    @property
    def n_paths(self) -> int:
        return len(self.offsets) - 1

    def sort_items(self) -> WeightedPaths:
        """Return a copy with each path sorted by item number and without duplicate items."""
        placeholder_labels = np.empty(int(self.items.max(initial=0)) + 1, np.int64)
        rows = normalize_rows(self.offsets.copy(), self.items.astype(np.int32), placeholder_labels)
        return WeightedPaths.from_rows(rows)._replace(weights=self.weights)


class PrefixTree:
    """Each row is a path from the root through its listed items, in the order of the I-list.

    `counts` covers every item, listed or not.
    """

    def __init__(self) -> None:
        self.nodes = create_root()
        self.counts: Int32s = np.zeros(0, np.int32)
        self.ilist = create_ilist(np.zeros(0, np.int32), 0)

    @classmethod
    def from_paths(
        cls, paths: WeightedPaths, item_of: Int32s, n_items: int, counts: Int32s | None = None
    ) -> PrefixTree:
        """Build the tree of `paths` in the order `item_of`. Counts items if `counts` is None."""
        tree = cls()
        tree.set_order(item_of, n_items)
        tree.reserve_batch(paths)
        if counts is None:
            tree.insert(paths)
        else:
            tree.counts = counts[:0]  # An empty array disables counting in `_insert_rows`.
            tree.insert(paths)
            tree.counts = counts
        return tree

    @property
    def n_rows(self) -> int:
        return int(self.nodes.count[ROOT])

    @property
    def n_nodes(self) -> int:
        return int(self.nodes.state[N_LIVE])

    @property
    def peak_nodes(self) -> int:
        return int(self.nodes.state[PEAK_LIVE])

    def set_order(self, item_of: Int32s, n_items: int = 0) -> None:
        """Replace the I-list without moving a node. `n_items` may exceed the previous number."""
        self.counts = ensure_capacity(self.counts, n_items, exact=True, zeroed=True)
        self.ilist = create_ilist(item_of, len(self.counts))

    def append_new_items(self, n_items: int) -> None:
        """Append to the I-list the items from `len(self.counts)` to `n_items`."""
        if n_items > len(self.counts):
            new_items = np.arange(len(self.counts), n_items, dtype=np.int32)
            self.set_order(np.concatenate([self.ilist.item_of, new_items]), n_items)

    def reserve(self, n_nodes: int) -> bool:
        """Ensure capacity for `n_nodes` more nodes. Returns whether the arrays were reallocated."""
        required, capacity = self.n_nodes + n_nodes + 1, len(self.nodes.parent)
        if required > MAX_NODES:
            raise InputError(f"A tree holds at most {MAX_NODES:,} nodes.")
        if required > capacity:
            self.nodes = grow_nodes(self.nodes, max(required + required // 2, 2 * capacity))
        return required > capacity

    def check_row_limit(self, n_rows: int) -> None:
        if self.n_rows + n_rows > MAX_ROWS:
            raise InputError(f"A tree holds at most {MAX_ROWS:,} rows.")

    def reserve_batch(self, paths: WeightedPaths) -> None:
        """Check the row limit, and preallocate nodes for `paths` up to `_MAX_INITIAL_CAPACITY`."""
        self.check_row_limit(paths.n_paths)
        self.reserve(min(len(paths.items), _MAX_INITIAL_CAPACITY))

    def insert(self, paths: WeightedPaths, start: int = 0, stop: int | None = None) -> None:
        stop = paths.n_paths if stop is None else stop
        while start < stop:
            self.reserve(int(paths.offsets[start + 1] - paths.offsets[start]))
            start = _insert_rows(self.nodes, self.ilist, self.counts, paths, start, stop)

    def find_end_nodes(self) -> UInt32s:
        """Return the nodes at which rows end: one for each distinct path."""
        return np.flatnonzero(self.nodes.end_count[: self.nodes.state[N_ALLOCATED]] > 0).astype(
            np.uint32
        )

    def extract_paths(self) -> WeightedPaths:
        """Return the distinct paths, each from the root down, in the order of `find_end_nodes`."""
        end_nodes = self.find_end_nodes()
        offsets = np.zeros(len(end_nodes) + 1, np.int64)
        _read_paths(self.nodes, end_nodes, offsets, np.empty(0, np.uint32))
        items = np.empty(offsets[-1], np.uint32)
        _read_paths(self.nodes, end_nodes, offsets, items)
        return WeightedPaths(offsets, items, self.nodes.end_count[end_nodes])


def build_fp_tree(db: Transactions, min_count: int) -> PrefixTree:
    """Two scans: one counts the items, and one inserts the frequent ones by descending count.

    Its nodes are the first `n_nodes + 1` of the arrays, and a parent comes before its children.
    """
    counts = count_items(db)
    return PrefixTree.from_paths(
        WeightedPaths.from_rows(db), sort_items_by_count(counts, min_count), db.n_items, counts
    )


@kernel
def _insert_rows(
    nodes: NodeArrays, ilist: IList, counts: Int32s, paths: WeightedPaths, row: int, stop: int
) -> int:
    """Insert rows from `row` on, and return the index of the first that was not inserted.

    Updates `counts` unless it is empty. Stops early if the next row might exceed the capacity.
    """
    pause_threshold = paths.offsets[row] + row + WORK_PER_CALL
    while row < stop and paths.offsets[row] + row < pause_threshold:
        row_start, row_stop = paths.offsets[row], paths.offsets[row + 1]
        if row_stop - row_start > count_available_nodes(nodes):
            break
        weight = as_int64(paths.weights[row]) if len(paths.weights) else 1
        for index in range(row_start, row_stop if len(counts) else row_start):
            counts[paths.items[np.uint64(index)]] += weight
        length = sort_path(ilist, paths.items, row_start, row_stop, from_tree=False)
        add_path(nodes, ilist.path, length, weight)
        row += 1
    return row


@kernel
def _read_paths(nodes: NodeArrays, end_nodes: UInt32s, offsets: Int64s, items: UInt32s) -> None:
    """Fill `offsets` if `items` is empty. A second call, with `items` allocated, fills `items`."""
    for path in range(len(end_nodes)):
        node, length = end_nodes[path], 0
        while node:
            length += 1
            if len(items):
                items[offsets[path + 1] - length] = nodes.item[node]
            node = nodes.parent[node]
        offsets[path + 1] = offsets[path] + length
