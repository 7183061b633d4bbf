"""TreeProjection, breadth first: itemsets of length k are counted at the nodes of length k - 2.

The frequent itemsets form a lexicographic tree. After the pairs, each pass adds one level to it:

1. Prune the branches that can no longer grow.
2. Project the transactions down the tree. At a node two levels above the new one, cut each
   transaction down to the node's frequent extensions.
3. For each pair of those, add to a cell of the node's triangular matrix.
4. The cells that reach `min_count` are the new level.

The node d in the rows abcd, abd, acd, abc and abc, at a `min_count` of 2:

    projected       matrix    a  b        new level
    abc                    b  2           dba:2
    ab                     c  2  1        dca:2
    ac
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.sink import Sink
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.itemset_tree import (
    ItemsetTree,
    build_itemset_tree,
    run_pass,
    start_tree_passes,
    traverse_itemset_tree,
)
from fimbench.miners.levelwise.levels import (
    CURSOR,
    ITEMSET,
    SIZE,
    AppendBuffer,
    Level,
    LevelwiseMiner,
    Passes,
    append_itemset,
    can_append,
    create_buffer,
    select_itemsets,
)
from fimbench.miners.shared.member_stack import NO_CAPACITY, MemberStack
from fimbench.miners.shared.nlists import TreeScanner, prefetch_path
from fimbench.miners.shared.ppc_tree import PPCTree
from fimbench.miners.shared.techniques import MERGED_ROWS, PER_ITEM_PAIR_COUNTING


class MatrixWorkspace(NamedTuple):
    index_of: Int32s  # By leaf: its index in its level.
    matrix: AppendBuffer  # Extensions i > j have the cell i * (i - 1) / 2 + j.
    output: AppendBuffer


@inline_subroutine
def _project_transaction(scanner: TreeScanner, code: Any, min_rank: int) -> int:
    """Step 2: write a transaction's extensions to `counter.ranks`, descending; return how many."""
    nodes, length = scanner.nodes, 0
    node = nodes[np.uint32(nodes[np.uint32(code.pre)].parent)]
    while node.rank >= min_rank:
        slot = scanner.slot_of[np.uint32(node.rank)]
        scanner.counter.ranks[np.uint64(length)] = slot - 1
        length += slot > 0
        node = nodes[np.uint32(node.parent)]
    return length


@inline_subroutine
def _add_pairs(matrix: Int32s, projected: Int32s, length: int, count: int) -> None:
    """Step 3: add `count` to the cell of each pair in `projected[:length]`."""
    for index in range(length - 1):
        matrix_row = np.int64(projected[np.uint64(index)])
        line_offset = matrix_row * (matrix_row - 1) >> 1
        for other_index in range(index + 1, length):
            matrix[np.uint64(line_offset + projected[np.uint64(other_index)])] += count


@inline_subroutine
def _append_frequent_cells(
    tree: ItemsetTree, workspace: MatrixWorkspace, first_leaf: int, stop: int, min_count: int
) -> None:
    """Step 4. Itemsets are appended in the order of a level: by parent, then by rank."""
    cell, first_sibling = 0, workspace.index_of[first_leaf - tree.first_leaf]
    for matrix_row in range(1, stop - first_leaf):
        for matrix_column in range(matrix_row):
            count = workspace.matrix.values[np.uint64(cell + matrix_column)]
            if count >= min_count:
                rank = tree.rank[np.uint64(first_leaf + matrix_column)]
                append_itemset(
                    workspace.output,
                    first_sibling + matrix_row,
                    first_sibling + matrix_column,
                    rank,
                    count,
                )
        cell += matrix_row


@inline_subroutine
def _count_matrix(
    stack: MemberStack,
    scanner: TreeScanner,
    tree: ItemsetTree,
    workspace: MatrixWorkspace,
    node: int,
    current: int,
) -> int:
    """Steps 2 to 4 at one node. Returns the step count, or NO_CAPACITY with nothing changed."""
    first_leaf, stop = tree.children[node], tree.children[node + 1]
    steps = n_cells = (stop - first_leaf) * (stop - first_leaf - 1) >> 1
    if not (can_append(workspace.matrix, n_cells) and can_append(workspace.output, n_cells)):
        return NO_CAPACITY
    for cell in range(n_cells):
        workspace.matrix.values[np.uint64(cell)] = 0
    for leaf in range(first_leaf, stop):
        scanner.slot_of[tree.rank[leaf]] = leaf - first_leaf + 1
    member = stack.members[current]
    for index in range(member.start, member.stop):
        prefetch_path(scanner.nodes, stack.pool, min(index + 4, member.stop - 1))
        code = stack.pool[np.uint64(index)]
        length = _project_transaction(scanner, code, tree.rank[first_leaf])
        _add_pairs(workspace.matrix.values, scanner.counter.ranks, length, code.count)
        steps += 1 + (length * length >> 2)
    for leaf in range(first_leaf, stop):
        scanner.slot_of[tree.rank[leaf]] = 0
    _append_frequent_cells(tree, workspace, first_leaf, stop, stack.min_count)
    workspace.matrix.state[CURSOR] += n_cells
    return int(steps)


@kernel
def _count_level(
    stack: MemberStack,
    scanner: TreeScanner,
    tree: ItemsetTree,
    index_of: Int32s,
    matrix: AppendBuffer,
    output: AppendBuffer,
    sink: Sink,
) -> bool:
    return traverse_itemset_tree(
        stack, scanner, tree, MatrixWorkspace(index_of, matrix, output), sink, _count_matrix
    )


def _mine_later_levels(
    tree: PPCTree, stack: MemberStack, singletons: Level, pairs: Level, trace: Trace
) -> Iterator[Level]:
    levels, scanner = [singletons, pairs], tree.create_scanner()
    while True:
        with trace.phase("generate"):
            parents = levels[-1]["parent"]
            active_mask = np.bincount(parents)[parents] > 1
            lexicographic_tree = build_itemset_tree(
                levels[:-1], select_itemsets(levels[-1], active_mask)
            )
            index_of = np.flatnonzero(active_mask).astype(np.int32)
        with trace.phase("count"):
            buffers = [create_buffer(np.empty(0, dtype)) for dtype in (np.int32, ITEMSET)]
            stack = run_pass(_count_level, stack, buffers, scanner, lexicographic_tree, index_of)
            matrix, output = buffers
            levels.append(output.values[: output.state[SIZE]].copy())
        trace.work["candidates"] += int(matrix.state[CURSOR])
        yield levels[-1]


@dataclass(frozen=True)
class TreeProjection(LevelwiseMiner):
    source: ClassVar[str] = "Agarwal, Aggarwal and Prasad, 2001"

    def techniques(self) -> list[str]:
        return [
            MERGED_ROWS,
            "projection of all transactions together by climbing that tree",
            PER_ITEM_PAIR_COUNTING,
        ]

    def start_passes(self, db: Transactions, min_count: int, trace: Trace) -> Passes:
        return start_tree_passes(db, min_count, trace, _mine_later_levels)
