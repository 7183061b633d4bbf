"""The PPC-tree: the prefix tree of the frequent items, with pre-order and post-order numbers.

1. Build the FP-tree of the rows.
2. Number its nodes in pre-order and in post-order, and store them in pre-order.
3. Group the codes (pre, post):count by rank. Each group is the N-list of one item.

    a (1,2):3 -+- b (2,0):2         codes     (1,2):3 | (2,0):2  (4,3):1 | (3,1):1
               +- c (3,1):1         offsets   0         1                  3        4
    b (4,3):1

PrePost mines it. dEclat, TreeProjection and the two Aprioris with `prefix_tree` use it as their
database, since it merges equal transactions and common prefixes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.data.transactions import Transactions
from fimbench.kernels.array_types import Int32s, Int64s, UInt32s, lengths_to_offsets
from fimbench.kernels.decorators import kernel
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import ItemRanking, rank_items
from fimbench.miners.shared.nlists import TreeScanner
from fimbench.miners.shared.prefix_tree import build_fp_tree
from fimbench.miners.shared.ranked_rows import RaggedArray, create_counter

# A node's index is its pre-order number. The root is node 0, and has rank -1. `pending_count` is
# scratch space of `nlists.visit_ancestors`, and is zero between traversals.
NODE = np.dtype([(name, "i4") for name in ("rank", "parent", "post", "pending_count")])
CODE = np.dtype([(name, "i4") for name in ("pre", "post", "count")])


class PPCTree(NamedTuple):
    ranking: ItemRanking
    nodes: NDArray[Any]
    depths: Int32s  # By node.
    codes: NDArray[Any]  # The N-list of rank `r` is `codes[offsets[r]:offsets[r + 1]]`.
    offsets: Int64s

    def create_scanner(self) -> TreeScanner:
        n_ranks = len(self.ranking.item_of)
        return TreeScanner(self.nodes, create_counter(n_ranks), np.zeros(n_ranks, np.int32))

    def find_max_frequent_depth(self, min_count: int) -> int:
        """Return a lower bound on the length of the longest frequent itemset."""
        frequent = self.codes["pre"][self.codes["count"] >= min_count]
        return int(self.depths[frequent].max(initial=0))

    def extract_distinct_rows(self) -> tuple[RaggedArray, Int32s]:
        """Return each distinct transaction as ascending ranks, and its multiplicity."""
        end_counts = np.zeros(len(self.nodes), np.int32)
        _count_row_ends(self.nodes, self.codes, end_counts)
        end_nodes = np.flatnonzero(end_counts > 0)
        offsets = lengths_to_offsets(self.depths[end_nodes])
        rows = RaggedArray(offsets, np.empty(offsets[-1], np.int32))
        _write_paths(self.nodes, end_nodes, rows)
        return rows, end_counts[end_nodes]


def build_ppc_tree(db: Transactions, min_count: int, trace: Trace) -> PPCTree:
    with trace.phase("insert"):
        prefix_tree = build_fp_tree(db, min_count)
    with trace.phase("encode"):
        ranking, size = rank_items(prefix_tree.counts, min_count), prefix_tree.n_nodes + 1
        source = prefix_tree.nodes
        parent, item, count = source.parent[:size], source.item[:size], source.count[:size]
        del prefix_tree, source
        nodes, depths = np.zeros(size, NODE), np.zeros(size, np.int32)
        n_codes = np.zeros(len(ranking.item_of), np.int64)
        scratch = np.ones(size, np.int32)
        _number_nodes(parent, item, count, ranking.rank_of, scratch, nodes, depths, n_codes)
        codes, offsets = np.empty(size - 1, CODE), lengths_to_offsets(n_codes)
        _write_nlists(nodes, codes, offsets.copy())
    trace.work["tree_nodes"] = size - 1
    return PPCTree(ranking, nodes, depths, codes, offsets)


@kernel
def _number_nodes(
    parent: UInt32s,
    item: UInt32s,
    count: Int32s,
    rank_of: Int32s,
    sizes: Int32s,
    nodes: NDArray[Any],
    depths: Int32s,
    n_codes: Int64s,
) -> None:
    """Copy the tree into `nodes` in pre-order, with each count in `pending_count`.

    A parent comes before its children, so the sizes of the subtrees give both orders without a
    traversal. Once a node is numbered, `parent` holds its number and `sizes` its next child's.
    """
    for source in range(len(parent) - 1, 0, -1):
        sizes[parent[np.uint64(source)]] += sizes[np.uint64(source)]
    nodes[0].rank, nodes[0].post = -1, len(parent) - 1
    parent[0], sizes[0] = 0, 1
    for source in range(1, len(parent)):
        source_parent, size, rank = (parent[source], sizes[source], rank_of[item[source]])
        pre = np.uint32(sizes[source_parent])
        sizes[source_parent] += size
        parent[source], sizes[source] = pre, pre + 1
        depths[pre] = depths[parent[source_parent]] + 1
        node = nodes[pre]
        node.rank, node.parent, node.pending_count = rank, parent[source_parent], count[source]
        node.post = pre + size - 1 - depths[pre]
        n_codes[np.uint32(rank)] += 1


@kernel
def _write_nlists(nodes: NDArray[Any], codes: NDArray[Any], write_offsets: Int64s) -> None:
    """Step 3. Moves each count from `pending_count` into the node's code."""
    for pre in range(1, len(nodes)):
        node = nodes[pre]
        code = codes[np.uint64(write_offsets[np.uint32(node.rank)])]
        write_offsets[np.uint32(node.rank)] += 1
        code.pre, code.post, code.count = pre, node.post, node.pending_count
        node.pending_count = 0


@kernel
def _count_row_ends(nodes: NDArray[Any], codes: NDArray[Any], end_counts: Int32s) -> None:
    """Compute each node's count minus the counts of its children."""
    for code in codes:
        end_counts[code.pre] += code.count
        end_counts[nodes[code.pre].parent] -= code.count


@kernel
def _write_paths(nodes: NDArray[Any], end_nodes: Int64s, rows: RaggedArray) -> None:
    for row in range(len(end_nodes)):
        node = nodes[end_nodes[row]]
        for index in range(rows.offsets[row + 1] - 1, rows.offsets[row] - 1, -1):
            rows.values[np.uint64(index)] = node.rank
            node = nodes[np.uint32(node.parent)]
