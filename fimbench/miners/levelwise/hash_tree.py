"""Apriori's hash tree, which finds the candidates that a transaction contains.

A leaf is a short list of candidates. An inner node at depth d is a hash table, and routes each of
its candidates by the hash of that candidate's item d. A node with too many candidates for a leaf
becomes an inner node, unless no item is left to hash.

The paper's *subset* function takes one transaction:

1. At the root, hash each of its items.
2. At an inner node that was reached by hashing an item, hash each of the items after that one.
3. At a leaf, test each candidate against the transaction, and count those that it contains.

With tables of two buckets and leaves of two candidates, the transaction 5 2 1 is routed as follows:

    root -+- even: [4 2 1] [4 3 0]                     not reached: 2 cannot begin a triple
          +- odd -+- even: [5 2 1] [3 2 0]             reached by 5 and 2, and counts 5 2 1
                  +- odd:  [5 3 1]                     not reached: 1 is not followed by an item

Two items may lead to the same node. It is then visited only from the earlier one, which has all the
items of the later one still to come. So no candidate is counted twice for a transaction.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_types import Bools, Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.levelwise.levels import run_to_completion
from fimbench.miners.shared.ranked_rows import RaggedArray
from fimbench.miners.shared.search_limits import SEARCH_LIMIT

# An inner node's buckets are the nodes `first` to `first + width`, and a rank hashes to its
# remainder by `width`, a power of two. A leaf has no width, and `size` candidates from `first` on.
_NODE = np.dtype([(name, "i4") for name in ("first", "width", "size", "last_row")])
# An inner node that is queued for step 2, with the items that end at `stop` in the rows.
_VISIT = np.dtype([(name, "i8") for name in ("node", "depth", "stop")])

_BUILD_BYTES_PER_CANDIDATE = 48  # The working arrays of `build_hash_tree`, for each candidate.
_LEAF_SIZE = 32  # Smaller leaves make dense data slower, and larger ones sparse data.


class HashTree(NamedTuple):
    nodes: NDArray[Any]  # The root is node 0.
    ranks: Int32s  # One row for each candidate, grouped by leaf.
    order: Int64s  # By row of `ranks`: the candidate's index in its level.
    n_ranks: int


class SubsetWorkspace(NamedTuple):
    counts: Int32s  # By row of `HashTree.ranks`.
    in_row: Bools  # By rank. All False between rows.
    visits: NDArray[Any]  # A stack.
    cursor: Int64s  # One slot: the next row.


def build_hash_tree(ranks: Int32s, n_ranks: int) -> HashTree:
    """Build the tree of the candidates in the rows of `ranks`, one depth at a time.

    A table has about as many buckets as its node has candidates, and no more than the ranks need.
    """
    SEARCH_LIMIT.check(ranks.nbytes + _BUILD_BYTES_PER_CANDIDATE * len(ranks))
    node_of = np.zeros(len(ranks), np.int64)
    unassigned = np.arange(len(ranks))  # The candidates that have not reached their leaves.
    widths, start, stop = [], 0, 1  # The nodes of the current depth are `start` to `stop`.
    for depth in range(ranks.shape[1]):
        nodes = node_of[unassigned] - start
        sizes = np.bincount(nodes, minlength=stop - start)
        width = np.zeros(len(sizes), np.int64)
        inner = np.flatnonzero(sizes > (_LEAF_SIZE if depth else 0))
        width[inner] = 2 ** np.ceil(np.log2(np.minimum(sizes[inner], n_ranks)))
        first = stop + lengths_to_offsets(width)
        SEARCH_LIMIT.check(int(first[-1]) * _NODE.itemsize)
        is_inner = width[nodes] > 0
        unassigned, nodes = unassigned[is_inner], nodes[is_inner]
        node_of[unassigned] = first[nodes] + (ranks[unassigned, depth] & (width[nodes] - 1))
        widths.append(width)
        start, stop = stop, int(first[-1])
    width = np.concatenate([*widths, np.zeros(stop - start, np.int64)])
    sizes = np.bincount(node_of, minlength=stop)
    tree = np.empty(stop, _NODE)
    tree["width"], tree["size"], tree["last_row"] = width, sizes, -1
    tree["first"] = np.where(
        width, 1 + lengths_to_offsets(width)[:-1], lengths_to_offsets(sizes)[:-1]
    )
    order = np.argsort(node_of, kind="stable")
    return HashTree(tree, ranks[order], order, n_ranks)


def count_candidates(tree: HashTree, rows: RaggedArray) -> Int32s:
    """Scan the transactions once, and return the counts in the order of the candidates' level."""
    n_candidates, length = tree.ranks.shape
    max_row_length = int(np.diff(rows.offsets).max(initial=0))
    workspace = SubsetWorkspace(
        counts=np.zeros(n_candidates, np.int32),
        in_row=np.zeros(tree.n_ranks, np.bool_),
        visits=np.empty(length * max_row_length + 1, _VISIT),
        cursor=np.array([0 if n_candidates else len(rows.offsets) - 1], np.int64),
    )
    run_to_completion(_scan_rows, rows, tree, workspace)
    counts = np.empty_like(workspace.counts)
    counts[tree.order] = workspace.counts
    return counts


@inline_subroutine
def _count_leaf(tree: HashTree, leaf: Any, workspace: SubsetWorkspace) -> None:
    """Step 3: increment the count of each candidate whose ranks are all `in_row`."""
    for candidate in range(leaf.first, leaf.first + leaf.size):
        row_index, contained = np.uint64(candidate), True
        for index in range(tree.ranks.shape[1]):
            contained &= workspace.in_row[np.uint32(tree.ranks[row_index, np.uint64(index)])]
        workspace.counts[row_index] += contained


@inline_subroutine
def _count_subsets(rows: RaggedArray, row: int, tree: HashTree, workspace: SubsetWorkspace) -> int:
    """Steps 1 and 2. A row ascends, so it is read from its end. Returns the number of steps."""
    nodes, visits, length = tree.nodes, workspace.visits, tree.ranks.shape[1]
    start, stack_size, steps = rows.offsets[row], 1, 0
    visits[0].node, visits[0].depth, visits[0].stop = 0, 0, rows.offsets[row + 1]
    while stack_size:
        stack_size -= 1
        visit = visits[np.uint64(stack_size)]
        inner, depth, stop = nodes[np.uint64(visit.node)], visit.depth + 1, visit.stop
        first, mask = as_int64(inner.first), inner.width - 1
        # The final items are skipped: too few follow them to complete a candidate.
        for position in range(stop - 1, start + length - depth - 1, -1):
            bucket = first + (rows.values[np.uint64(position)] & mask)
            child = nodes[np.uint64(bucket)]
            if (child.width | child.size) and child.last_row != row:
                child.last_row = row
                if child.width:
                    visit = visits[np.uint64(stack_size)]
                    visit.node, visit.depth, visit.stop = bucket, depth, position
                    stack_size += 1
                else:
                    _count_leaf(tree, child, workspace)
                    steps += child.size * length
        steps += stop - start
    return steps


@kernel
def _scan_rows(rows: RaggedArray, tree: HashTree, workspace: SubsetWorkspace, sink: Sink) -> bool:
    while workspace.cursor[0] < len(rows.offsets) - 1 and not should_pause(sink):
        row = workspace.cursor[0]
        ranks = rows.values[rows.offsets[row] : rows.offsets[row + 1]]
        if len(ranks) >= tree.ranks.shape[1]:
            for rank in ranks:
                workspace.in_row[np.uint32(rank)] = True
            charge_work(sink, _count_subsets(rows, row, tree, workspace))
            for rank in ranks:
                workspace.in_row[np.uint32(rank)] = False
        workspace.cursor[0] += 1
    return bool(workspace.cursor[0] == len(rows.offsets) - 1)
