"""The CATS tree: all items, in an order that is local to each path, mined by FELINE.

Each row starts at the root:

1. If a child holds one of the row's items, merge into the one with the highest count.
2. If not, but a descendant does, swap the one with the highest count up to be a child, and merge
   into it. That splits the nodes in between.
3. Repeat from there. The items that match nothing start a new branch.

Counts never increase down a path. To mine an item, FELINE collects the descendants of its nodes
as well as their ancestors, and continues with conditional trees.

The tree of abc, abd and ba takes the row ce. No child of the root matches, so c is swapped up:

    a:3 --- b:3 -+- c:1       ->      a:2 --- b:2 --- d:1
                 +- d:1               c:2 -+- a:1 --- b:1
                                           +- e:1
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fimbench.data.transactions import Labels, Transactions
from fimbench.itemsets.blocks import Part
from fimbench.kernels.array_types import Int32s, UInt32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import rank_items
from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths
from fimbench.miners.shared.techniques import PATTERN_GROWTH
from fimbench.miners.shared.tree_nodes import (
    NONE,
    ROOT,
    WORK_PER_CALL,
    Node,
    NodeArrays,
    count_available_nodes,
    find_child,
)
from fimbench.miners.trees.growth.header_table import HeaderTable, TreeArrays, group_by_item
from fimbench.miners.trees.tree_session import SessionMiner, TreeSession, TreeSnapshot, mine_tree
from fimbench.miners.trees.updates.node_swaps import (
    NodeLinks,
    build_node_links,
    find_or_create_child,
    swap_up,
)
from fimbench.miners.trees.updates.row_deletion import locate_and_remove_rows
from fimbench.model.query import Query


class RowWorkspace(NamedTuple):
    """The items of one row that have not been matched yet, as a list and as a set."""

    items: UInt32s
    position_of: Int32s  # by item: its index in `items` plus 1, or 0
    node_stack: UInt32s  # A stack of nodes whose items match.


class CatsSession(TreeSession):
    """A CATS tree. Its paths do not follow the I-list."""

    def __init__(self) -> None:
        super().__init__()
        self._rebuild_links()

    def insert(self, rows: Transactions, trace: Trace) -> None:
        with trace.phase("insert"):
            self._insert_paths(WeightedPaths.from_rows(rows), rows.n_items, preserve_order=False)

    def delete(self, rows: Transactions, trace: Trace) -> None:
        with trace.phase("delete"):
            self._reserve(rows.n_items)
            links = self._links
            locate_and_remove_rows(
                self.tree, WeightedPaths.from_rows(rows), links, _locate_rows, links, self._row
            )

    def search(self, tree: PrefixTree, query: Query, trace: Trace) -> Iterator[Part]:
        return mine_tree(tree, query, trace, _build_feline_header)

    def create_snapshot(self) -> TreeSnapshot:
        return TreeSnapshot(np.zeros(0, np.int32), self.tree.extract_paths())

    def restore(self, snapshot: TreeSnapshot, labels: Labels) -> None:
        self._insert_paths(snapshot.paths, len(labels), preserve_order=True)

    def _insert_paths(self, paths: WeightedPaths, n_items: int, preserve_order: bool) -> None:
        self._reserve(n_items, paths)
        next_row = 0
        while next_row < paths.n_paths:
            self._reserve(n_items)
            arrays = self.tree.nodes, self._links, self._row, self.tree.counts
            next_row = _insert_rows(*arrays, paths, next_row, preserve_order)

    def _reserve(self, n_items: int, batch: WeightedPaths | None = None) -> None:
        tree = self.tree
        previous_sizes = len(tree.counts), len(tree.nodes.parent)
        tree.append_new_items(n_items)
        if batch:
            tree.reserve_batch(batch)
        tree.reserve(len(tree.counts))  # One step creates at most one node per item.
        if previous_sizes != (len(tree.counts), len(tree.nodes.parent)):
            self._rebuild_links()

    def _rebuild_links(self) -> None:
        self._links = build_node_links(self.tree, with_children=True)
        n_items, capacity = len(self.tree.counts), len(self.tree.nodes.parent)
        self._row = RowWorkspace(
            np.empty(n_items, np.uint32), np.zeros(n_items, np.int32), np.empty(capacity, np.uint32)
        )


def _build_feline_header(tree: PrefixTree, min_count: int) -> HeaderTable:
    """Build a header whose pattern bases include the descendants of an item's nodes.

    An item's node-links are the end nodes of all paths through it, weighted by `end_count`.
    """
    ranking, paths, nodes = rank_items(tree.counts, min_count), tree.extract_paths(), tree.nodes
    end_nodes = np.repeat(tree.find_end_nodes(), np.diff(paths.offsets))
    weights = nodes.end_count[end_nodes]
    offsets, cells = group_by_item(paths.items, weights, ranking.item_of, len(tree.counts))
    weighted_tree = TreeArrays(nodes.parent, nodes.item, nodes.end_count)
    return HeaderTable(weighted_tree, ranking.item_of, ranking.count_of, offsets, end_nodes[cells])


@inline_subroutine
def _load_row(row: RowWorkspace, paths: WeightedPaths, row_index: int) -> int:
    """Copy row `row_index` into `row`, and return its length."""
    start = paths.offsets[row_index]
    length = paths.offsets[row_index + 1] - start
    for position in range(length):
        row.items[position] = paths.items[start + position]
        row.position_of[row.items[position]] = position + 1
    return int(length)


@inline_subroutine
def _clear_row(row: RowWorkspace, n_unmatched: int) -> None:
    for position in range(n_unmatched):
        row.position_of[row.items[position]] = 0


@subroutine
def _push_children(
    nodes: NodeArrays, links: NodeLinks, row: RowWorkspace, n_unmatched: int, node: Node, top: int
) -> int:
    """Push the children that match an item, by iterating over the fewer of children and items."""
    if nodes.count[node] <= n_unmatched:
        child = links.by_parent.head[node]
        while child:
            if row.position_of[nodes.item[child]]:
                row.node_stack[top] = child
                top += 1
            child = links.by_parent.next_node[child]
    else:
        for position in range(n_unmatched):
            child = find_child(nodes, node, row.items[position])
            if child:
                row.node_stack[top] = child
                top += 1
    return top


@inline_subroutine
def _search_subtree(
    nodes: NodeArrays, links: NodeLinks, row: RowWorkspace, root: int
) -> tuple[Node, int]:
    """Step 2: return the matching descendant with the highest count, and the work done.

    Counts never increase down a path, so the subtrees of a match or a lower count are skipped.
    """
    best, best_count, work = NONE, 0, 0
    node = links.by_parent.head[root]
    while node:
        work += 1
        if nodes.count[node] > best_count:
            if row.position_of[nodes.item[node]]:
                best, best_count = node, nodes.count[node]
            elif links.by_parent.head[node]:
                node = links.by_parent.head[node]
                continue
        while nodes.parent[node] != root and not links.by_parent.next_node[node]:
            node = nodes.parent[node]
        node = links.by_parent.next_node[node]
    return best, work


@inline_subroutine
def _search_node_links(
    nodes: NodeArrays, links: NodeLinks, row: RowWorkspace, n_unmatched: int, root: Node
) -> tuple[Node, int]:
    """Return a descendant as `_search_subtree` does, by testing the nodes of unmatched items."""
    best, best_count, work = NONE, 0, n_unmatched
    for position in range(n_unmatched):
        node = links.by_item.head[row.items[position]]
        while node:
            work += 1
            if nodes.count[node] > best_count:
                ancestor = nodes.parent[node] if root else ROOT
                while ancestor and ancestor != root and nodes.count[ancestor] <= nodes.count[root]:
                    ancestor = nodes.parent[ancestor]
                    work += 1
                if ancestor == root:
                    best, best_count = node, nodes.count[node]
            node = links.by_item.next_node[node]
    return best, work


@inline_subroutine
def _merge_row(
    nodes: NodeArrays,
    links: NodeLinks,
    row: RowWorkspace,
    counts: Int32s,
    n_unmatched: int,
    work: int,
) -> tuple[Node, int, int]:
    """Steps 1 to 3: follow a row down while its items match, swapping descendants up as needed.

    No row is added to the counts, so this can stop for capacity or a pause, and restart. Returns
    the node reached, the number of unmatched items (-1 if it stopped), and the work done so far.
    """
    node: Node = ROOT
    n_occurrences = 0  # The total count in the tree of the unmatched items.
    for position in range(n_unmatched):
        n_occurrences += counts[row.items[position]]
    while n_occurrences:
        child = NONE
        for position in range(_push_children(nodes, links, row, n_unmatched, node, as_int64(0))):
            if not child or nodes.count[row.node_stack[position]] > nodes.count[child]:
                child = row.node_stack[position]
        if not child:
            if nodes.count[node] <= n_occurrences:
                child, search_work = _search_subtree(nodes, links, row, node)
            else:
                child, search_work = _search_node_links(nodes, links, row, n_unmatched, node)
            work += search_work
            if not child:
                break
            child = swap_up(nodes, links, child, node)
            if count_available_nodes(nodes) < len(counts) or work > WORK_PER_CALL:
                _clear_row(row, n_unmatched)
                return node, -1, work
        node, item = child, nodes.item[child]
        n_unmatched -= 1
        row.items[row.position_of[item] - 1] = row.items[n_unmatched]
        row.position_of[row.items[n_unmatched]] = row.position_of[item]
        row.position_of[item] = 0
        n_occurrences -= counts[item]
    return node, n_unmatched, work


@kernel
def _insert_rows(
    nodes: NodeArrays,
    links: NodeLinks,
    row: RowWorkspace,
    counts: Int32s,
    paths: WeightedPaths,
    row_index: int,
    preserve_order: bool,
) -> int:
    """Merge each row, and add its unmatched items as a branch. Returns the next `row_index`."""
    work = 0
    while row_index < len(paths.offsets) - 1 and work < WORK_PER_CALL:
        if count_available_nodes(nodes) < len(counts):
            break
        node, length = ROOT, _load_row(row, paths, row_index)
        if not preserve_order:
            node, n_unmatched, work = _merge_row(nodes, links, row, counts, length, work)
            if n_unmatched < 0:
                break
        weight = paths.weights[row_index] if len(paths.weights) else 1
        for position in range(paths.offsets[row_index], paths.offsets[row_index + 1]):
            item = paths.items[position]
            counts[item] += weight
            if row.position_of[item]:
                row.position_of[item] = 0
                node = find_or_create_child(nodes, links, node, item)
        nodes.end_count[node] += weight
        nodes.count[ROOT] += weight
        while node:
            nodes.count[node] += weight
            node = nodes.parent[node]
        work += 8 * length + 1
        row_index += 1
    return row_index


@kernel
def _locate_rows(
    nodes: NodeArrays,
    paths: WeightedPaths,
    row_index: int,
    end_nodes: UInt32s,
    links: NodeLinks,
    row: RowWorkspace,
) -> int:
    """Find a path with exactly each row's items, in any order, and decrement its `end_count`."""
    work = 0
    while row_index < len(end_nodes) and work < WORK_PER_CALL:
        length = _load_row(row, paths, row_index)
        node, depth, top = ROOT, 0, 0
        while depth < length or nodes.end_count[node] == 0:
            top = _push_children(nodes, links, row, length, node, top)
            if top == 0:
                _clear_row(row, length)
                return row_index
            top -= 1
            while node != nodes.parent[row.node_stack[top]]:
                node, depth = nodes.parent[node], depth - 1
            node, depth = row.node_stack[top], depth + 1
            work += length
        _clear_row(row, length)
        nodes.end_count[node] -= 1
        end_nodes[row_index] = node
        row_index += 1
    return row_index


@dataclass(frozen=True)
class Cats(SessionMiner):
    """One scan into a tree of all items, where each row reorders the path that it joins."""

    source: ClassVar[str] = "Cheung and Zaïane, 2003"

    def techniques(self) -> list[str]:
        return [
            "node-links to find a matching descendant in a large subtree",
            "ordinary FP-trees in place of FELINE's conditional trees",
            *PATTERN_GROWTH,
        ]

    def open_session(self) -> CatsSession:
        return CatsSession()
