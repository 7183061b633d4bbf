"""AFPIM: an FP-tree of the pre-frequent items, kept in order by swapping adjacent nodes.

1. Build the FP-tree of the *pre-frequent* items, which reach a threshold below `min_count`.
2. Insert and delete rows in the tree's present order, and count all their items.
3. If an omitted item has become frequent, rescan the rows and build the tree again.
4. If not, bubble sort the I-list by the new counts. For each exchange of two items, swap every
   parent and child that hold them: split the parent if its count is larger, swap the two, and
   merge equal siblings. Then drop the items that are no longer pre-frequent.
5. Mine with FP-growth.

The tree of abc, ab and ac receives the rows b and b, and then b must precede a:

    a:3 -+- b:2 --- c:1       ->      b:4 --- a:2 --- c:1
         +- c:1                       a:1 --- c:1
    b:2
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import ClassVar

import numpy as np

from fimbench.data.transactions import Labels, Transactions
from fimbench.itemsets.blocks import Part
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.decorators import kernel
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import rank_items, sort_items_by_count
from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths, build_fp_tree
from fimbench.miners.shared.techniques import PATTERN_GROWTH
from fimbench.miners.shared.tree_nodes import WORK_PER_CALL, NodeArrays, count_available_nodes
from fimbench.miners.trees.tree_session import SessionMiner, TreeSession, TreeSnapshot, mine_tree
from fimbench.miners.trees.updates.branch_sort import restructure
from fimbench.miners.trees.updates.node_swaps import NodeLinks, build_node_links, swap_up
from fimbench.miners.trees.updates.row_deletion import MissingRowError, delete_rows
from fimbench.model.query import Query, compute_min_count, parse_share

_ITEM_BYTES = 4


class AfpimSession(TreeSession):
    """The I-list is empty until the first query, since the threshold is unknown before it."""

    def __init__(self, pre_frequent: Fraction) -> None:
        super().__init__()
        self._pre_frequent = pre_frequent
        self._rows: Counter[bytes] = Counter()
        self.n_builds = 0

    @property
    def rescans(self) -> int:
        return max(self.n_builds - 1, 0)

    def register_items(self, rows: Transactions) -> None:
        if rows.n_items > len(self.tree.counts):
            self.tree.set_order(self.tree.ilist.item_of, rows.n_items)

    def insert(self, rows: Transactions, trace: Trace) -> None:
        super().insert(rows, trace)
        with trace.phase("insert"):
            self._rows.update(_encode_rows(WeightedPaths.from_rows(rows)))

    def delete(self, rows: Transactions, trace: Trace) -> None:
        with trace.phase("delete"):
            paths = WeightedPaths.from_rows(rows)
            remaining: dict[bytes, int] = {}
            for row, key in enumerate(_encode_rows(paths)):
                remaining[key] = remaining.get(key, self._rows[key]) - 1
                if remaining[key] < 0:
                    raise MissingRowError(row)
            delete_rows(self.tree, paths)
            for key, weight in remaining.items():
                if weight:
                    self._rows[key] = weight
                else:
                    self._rows.pop(key)

    def prepare_tree(self, min_count: int, trace: Trace) -> PrefixTree:
        tree = self.tree
        pre_frequent_items = sort_items_by_count(
            self.tree.counts, compute_min_count(self._pre_frequent, min_count)
        )
        is_listed = tree.ilist.rank_of >= 0
        if (self.tree.counts[~is_listed] >= min_count).any():
            with trace.phase("insert"):
                self.tree = PrefixTree.from_paths(
                    self._decode_rows(), pre_frequent_items, len(self.tree.counts), self.tree.counts
                )
            self.n_builds += 1
        else:
            with trace.phase("restructure"):
                _adjust_tree(tree, rank_items(self.tree.counts, 0).rank_of)
                # Drops the items that are no longer pre-frequent.
                restructure(tree, pre_frequent_items[is_listed[pre_frequent_items]])
        return self.tree

    def search(self, tree: PrefixTree, query: Query, trace: Trace) -> Iterator[Part]:
        trace.work["rescans"] = self.rescans
        return mine_tree(tree, query, trace)

    def create_snapshot(self) -> TreeSnapshot:
        return TreeSnapshot(self.tree.ilist.item_of, self._decode_rows(), self.n_builds)

    def restore(self, snapshot: TreeSnapshot, labels: Labels) -> None:
        self.tree = PrefixTree.from_paths(snapshot.paths, snapshot.order, len(labels))
        self.n_builds = snapshot.counter
        for key, weight in zip(
            _encode_rows(snapshot.paths.sort_items()), snapshot.paths.weights.tolist()
        ):
            self._rows[key] += weight

    def _decode_rows(self) -> WeightedPaths:
        n_rows = len(self._rows)
        lengths = np.fromiter(map(len, self._rows), np.int64, n_rows) // _ITEM_BYTES
        items = np.frombuffer(bytearray().join(self._rows), np.uint32)
        return WeightedPaths(
            lengths_to_offsets(lengths), items, np.fromiter(self._rows.values(), np.int32, n_rows)
        )


def _encode_rows(rows: WeightedPaths) -> list[bytes]:
    """Return each row's items as bytes, for use as a dictionary key."""
    item_bytes = rows.items.tobytes()
    return [
        item_bytes[start:stop] for start, stop in pairwise((rows.offsets * _ITEM_BYTES).tolist())
    ]


def _adjust_tree(tree: PrefixTree, new_rank: Int32s) -> None:
    """Step 4: reorder the tree's items by `new_rank`."""
    order = tree.ilist.item_of.copy()
    if (np.diff(new_rank[order]) > 0).all():
        return
    cursor = np.array([1, 1], np.int64)
    links = build_node_links(tree, with_children=False)
    while not _bubble_sort(tree.nodes, links, order, new_rank, cursor):
        if tree.reserve(1):
            links = build_node_links(tree, with_children=False)
    tree.set_order(order)


@kernel
def _bubble_sort(
    nodes: NodeArrays, links: NodeLinks, order: Int32s, new_rank: Int32s, cursor: Int64s
) -> bool:
    """Exchange adjacent items of the I-list, and swap every parent and child that hold the two.

    Invariant: `order[:cursor[0]]` is sorted except for the item at `cursor[1]`, which is moving
    forward. An interrupted exchange can restart, since the pairs that it swapped no longer match.
    Returns False to pause, or if the tree needs more nodes.
    """
    work = 0
    while cursor[0] < len(order):
        index = cursor[1]
        if index == 0 or new_rank[order[index - 1]] < new_rank[order[index]]:
            cursor[0] += 1
            cursor[1] = cursor[0]
            continue
        demoted_item, promoted_item = order[index - 1], order[index]
        node = links.by_item.head[promoted_item]
        while node:
            parent, next_node = nodes.parent[node], links.by_item.next_node[node]
            if nodes.item[parent] == demoted_item and parent:
                if count_available_nodes(nodes) == 0:
                    return False
                swap_up(nodes, links, node, nodes.parent[parent])
            node = next_node
            work += 1
        order[index - 1], order[index] = promoted_item, demoted_item
        cursor[1] -= 1
        work += 1
        if work > WORK_PER_CALL:
            return False
    return True


@dataclass(frozen=True)
class Afpim(SessionMiner):
    """An FP-tree that also holds nearly frequent items, so that most updates need no rescan."""

    source: ClassVar[str] = "Koh and Shieh, 2004"

    pre_frequent: float | str = field(
        default="50%",
        kw_only=True,
        metadata={"help": "The share of min_count that an item needs to be kept in the tree."},
    )

    def __post_init__(self) -> None:
        self._parse_pre_frequent()

    def techniques(self) -> list[str]:
        tree = "a larger tree" if self._parse_pre_frequent() < 1 else "the same tree"
        return [
            f"plain FP-growth on {tree} when there are no updates",
            "a branch sort to drop the items that are no longer pre-frequent",
            *PATTERN_GROWTH,
        ]

    def open_session(self) -> AfpimSession:
        return AfpimSession(self._parse_pre_frequent())

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        with trace.phase("insert"):
            tree = build_fp_tree(db, compute_min_count(self._parse_pre_frequent(), query.min_count))
        trace.work["rescans"] = 0
        yield from mine_tree(tree, query, trace)

    def _parse_pre_frequent(self) -> Fraction:
        return parse_share(self.pre_frequent, "pre_frequent")
