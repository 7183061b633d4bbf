"""Delete a batch of rows from a tree atomically: all of them or, if one is missing, none.

1. Locate the node at which each row ends, and decrement its `end_count`.
2. If a row is missing, roll back those decrements. Nothing else has changed yet.
3. Decrement the counts from each end node up to the root, and free the nodes that become empty.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fimbench.errors import InputError
from fimbench.kernels.array_types import Int32s, UInt32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import kernel
from fimbench.miners.shared.ilist import IList, sort_path
from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths
from fimbench.miners.shared.tree_nodes import (
    ROOT,
    WORK_PER_CALL,
    NodeArrays,
    find_child,
    subtract_path,
)
from fimbench.miners.trees.updates.node_swaps import NodeLinks, subtract_linked_path


class MissingRowError(InputError):
    def __init__(self, row: int) -> None:
        super().__init__(
            f"Row {row + 1:,} of the batch is not in the tree, or not as often as the batch "
            "has it. Nothing was deleted."
        )


def delete_rows(tree: PrefixTree, paths: WeightedPaths) -> None:
    """Delete `paths` from a tree whose paths follow its I-list."""
    locate_and_remove_rows(tree, paths, None, _locate_rows, tree.ilist)


def locate_and_remove_rows(
    tree: PrefixTree,
    paths: WeightedPaths,
    links: NodeLinks | None,
    locate_rows: Callable[..., int],
    *arguments: Any,
) -> None:
    """Steps 1 to 3, with the kernel `locate_rows` for step 1. Updates `links` unless it is None."""
    end_nodes = np.empty(paths.n_paths, np.uint32)
    n_located = n_removed = 0
    while n_located < paths.n_paths:
        next_row = locate_rows(tree.nodes, paths, n_located, end_nodes, *arguments)
        if next_row == n_located:
            np.add.at(tree.nodes.end_count, end_nodes[:n_located], 1)
            raise MissingRowError(n_located)
        n_located = next_row
    while n_removed < paths.n_paths:
        n_removed = _remove_rows(tree.nodes, tree.counts, paths, n_removed, end_nodes, links)


@kernel
def _locate_rows(
    nodes: NodeArrays, paths: WeightedPaths, row: int, end_nodes: UInt32s, ilist: IList
) -> int:
    """Step 1. Returns the next `row`, and stops at one that is not in the tree."""
    pause_threshold = paths.offsets[row] + WORK_PER_CALL
    while row < len(end_nodes) and paths.offsets[row] < pause_threshold:
        node, row_start, row_stop = ROOT, paths.offsets[row], paths.offsets[row + 1]
        for index in range(sort_path(ilist, paths.items, row_start, row_stop, from_tree=False)):
            node = find_child(nodes, node, ilist.path[np.uint64(index)])
            if not node:
                return row
        if nodes.end_count[node] == 0:
            return row
        nodes.end_count[node] -= 1
        end_nodes[row] = node
        row += 1
    return row


@kernel
def _remove_rows(
    nodes: NodeArrays,
    counts: Int32s,
    paths: WeightedPaths,
    row: int,
    end_nodes: UInt32s,
    links: NodeLinks | None,
) -> int:
    """Step 3. Returns the index of the first row that was not removed."""
    pause_threshold = paths.offsets[row] + WORK_PER_CALL
    while row < len(end_nodes) and paths.offsets[row] < pause_threshold:
        for index in range(paths.offsets[row], paths.offsets[row + 1]):
            counts[paths.items[np.uint64(index)]] -= 1
        nodes.count[ROOT] -= 1
        if links is None:
            subtract_path(nodes, end_nodes[row], ROOT, as_int64(1))
        else:
            subtract_linked_path(nodes, links, end_nodes[row], ROOT, as_int64(1))
        row += 1
    return row
