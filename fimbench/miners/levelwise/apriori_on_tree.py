"""Apriori's counting with the option `prefix_tree`, which is not the paper's.

1. Store the candidates as the leaves of an `ItemsetTree`.
2. Project the transactions down that tree, as N-lists of their prefix tree.
3. At each parent of leaves, one traversal of the N-list's ancestors counts all of those leaves.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fimbench.itemsets.sink import Sink
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.candidates import CandidateGenerator
from fimbench.miners.levelwise.itemset_tree import (
    ItemsetTree,
    build_itemset_tree,
    run_pass,
    traverse_itemset_tree,
)
from fimbench.miners.levelwise.levels import Level, select_itemsets
from fimbench.miners.shared.member_stack import MemberStack
from fimbench.miners.shared.nlists import TreeScanner, visit_ancestors
from fimbench.miners.shared.ppc_tree import PPCTree


@inline_subroutine
def _add_to_leaf(context: Any, total: int, pre: int, node: Any, count: int) -> int:
    slot_of, counts = context
    counts[np.uint32(slot_of[np.uint32(node.rank)])] += count
    return total


@inline_subroutine
def _count_candidates(
    stack: MemberStack,
    scanner: TreeScanner,
    tree: ItemsetTree,
    counts: Int32s,
    node: int,
    current: int,
) -> int:
    """Step 3. `counts` is by node. A rank without a leaf is added to node 0, which is unused."""
    first_leaf, stop = tree.children[node], tree.children[node + 1]
    for leaf in range(first_leaf, stop):
        scanner.slot_of[np.uint32(tree.rank[np.uint64(leaf)])] = leaf
    member, context = stack.members[np.uint64(current)], (scanner.slot_of, counts)
    _, steps = visit_ancestors(
        scanner.nodes, stack.pool, member, tree.rank[first_leaf], _add_to_leaf, context
    )
    for leaf in range(first_leaf, stop):
        scanner.slot_of[np.uint32(tree.rank[np.uint64(leaf)])] = 0
    return steps


@kernel
def _count_level(
    stack: MemberStack, scanner: TreeScanner, tree: ItemsetTree, counts: Int32s, sink: Sink
) -> bool:
    return traverse_itemset_tree(stack, scanner, tree, counts, sink, _count_candidates)


def mine_levels_on_tree(
    tree: PPCTree, stack: MemberStack, singletons: Level, pairs: Level, trace: Trace
) -> Iterator[Level]:
    levels, generator = [singletons, pairs], CandidateGenerator(singletons, trace)
    scanner = tree.create_scanner()
    while True:
        with trace.phase("generate"):
            candidates = generator.generate(levels[-1])
            candidate_tree = build_itemset_tree(levels, candidates)

        with trace.phase("count"):
            counts = np.zeros(len(candidate_tree.rank), np.int32)
            stack = run_pass(_count_level, stack, [], scanner, candidate_tree, counts)
            candidates["count"] = counts = counts[candidate_tree.first_leaf :]
            levels.append(select_itemsets(candidates, counts >= stack.min_count))
        yield levels[-1]
