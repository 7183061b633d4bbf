"""The header table of a prefix tree, which is the input of pattern growth.

item_of   a   b   c            a:3 (node 1) -+- b:2 (node 2) --- c:1 (node 3)
offsets   0   1   2     4                    +- c:1 (node 4)
links     1 | 2 | 3 4
"""

from typing import NamedTuple

import numpy as np

from fimbench.kernels.array_types import Int32s, Int64s, UInt32s
from fimbench.kernels.decorators import kernel
from fimbench.miners.shared.item_ranking import compute_ranks
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.shared.tree_nodes import N_ALLOCATED


class TreeArrays(NamedTuple):
    """Node 0 is the root. A node with count 0 is not in use."""

    parent: UInt32s
    item: UInt32s
    count: Int32s  # type: ignore[assignment]


class HeaderTable(NamedTuple):
    """The frequent items. Rank `r` has the node-links `links[offsets[r]:offsets[r + 1]]`.

    Each row that contains that item is counted in exactly one of those nodes, and its items of
    lower rank are on the path from that node to the root.
    """

    tree: TreeArrays
    item_of: Int32s
    count_of: Int32s
    offsets: Int64s
    links: UInt32s


def build_header_table(tree: PrefixTree, min_count: int) -> HeaderTable:
    """Build the header table of a tree whose paths follow its I-list."""
    ilist_items = tree.ilist.item_of
    item_of = ilist_items[tree.counts[ilist_items] >= min_count]
    n_allocated = tree.nodes.state[N_ALLOCATED]
    tree_arrays = TreeArrays(
        tree.nodes.parent[:n_allocated],
        tree.nodes.item[:n_allocated],
        tree.nodes.count[:n_allocated],
    )
    # The root has no item.
    offsets, links = group_by_item(
        tree_arrays.item[1:], tree_arrays.count[1:], item_of, len(tree.counts)
    )
    links += 1
    return HeaderTable(tree_arrays, item_of, tree.counts[item_of], offsets, links)


def group_by_item(
    items: UInt32s, counts: Int32s, item_of: Int32s, n_items: int
) -> tuple[Int64s, UInt32s]:
    """Group the positions with a nonzero count by their item, in the order of `item_of`.

    Returns the offsets of the groups, and the positions.
    """
    offsets, positions = np.zeros(len(item_of) + 2, np.int64), np.empty(len(items), np.uint32)
    _counting_sort(items, counts, compute_ranks(item_of, n_items), offsets, positions)
    return offsets[:-1], positions[: offsets[-1]]


@kernel
def _counting_sort(
    items: UInt32s, counts: Int32s, group_of: Int32s, offsets: Int64s, positions: UInt32s
) -> None:
    for index in range(len(items)):
        group = group_of[items[index]]
        if group >= 0 and counts[index]:
            offsets[np.uint64(group + 2)] += 1
    for group in range(2, len(offsets)):
        offsets[group] += offsets[group - 1]
    for index in range(len(items)):
        group = group_of[items[index]]
        if group >= 0 and counts[index]:
            positions[np.uint64(offsets[np.uint64(group + 1)])] = index
            offsets[np.uint64(group + 1)] += 1
