"""Passes that project a prefix tree of the transactions down a tree of itemsets.

1. Start at each frequent item, with its N-list.
2. At an inner node, project the N-list onto each child: visit the ancestors of the listed nodes,
   and append each one to the N-list of the child with its rank.
3. At a parent of leaves, call the miner's counting function with the N-list.

All transactions pass through a node together, so one table indexed by rank serves every node, and
transactions with the same remaining items are merged. The tree of the candidates cba and dba:

    node       0  1  2  3 | 4   5  | 6    7
    rank       a  b  c  d | b   b  | a    a
    children   4  4  4  5   6   7    8
"""

from collections.abc import Callable, Iterator
from math import comb
from typing import Any, NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.levels import (
    CURSOR,
    AppendBuffer,
    Level,
    Passes,
    append_itemset,
    build_singleton_level,
    can_append,
    fill_level,
    run_to_completion,
)
from fimbench.miners.shared.member_stack import (
    DEPTH,
    NO_CAPACITY,
    MemberStack,
    create_stack,
    has_capacity,
    set_member,
)
from fimbench.miners.shared.nlists import TreeScanner, count_frequent_ancestors, project_nlist
from fimbench.miners.shared.ppc_tree import PPCTree, build_ppc_tree


def start_tree_passes(
    db: Transactions,
    min_count: int,
    trace: Trace,
    mine_later_levels: Callable[[PPCTree, MemberStack, Level, Level, Trace], Iterator[Level]],
) -> Passes:
    """Build the prefix tree, and count the pairs in it.

    `mine_later_levels(tree, stack, singletons, pairs, trace)` yields the later levels. The stack
    holds each rank's list of tree nodes.
    """
    tree = build_ppc_tree(db, min_count, trace)

    def generate_levels() -> Iterator[Level]:
        singletons = build_singleton_level(tree.ranking)
        with trace.phase("pairs"):
            stack = create_stack(tree.ranking, tree.codes, tree.offsets, min_count)
            pairs = fill_level(comb(len(singletons), 2), _count_pairs, stack, tree.create_scanner())
        yield pairs
        yield from mine_later_levels(tree, stack, singletons, pairs, trace)

    return Passes(tree.ranking, tree.find_max_frequent_depth(min_count), generate_levels())


@kernel
def _count_pairs(
    stack: MemberStack, scanner: TreeScanner, output: AppendBuffer, sink: Sink
) -> bool:
    """Count the triangular table of pairs one row at a time, and append the frequent pairs."""
    counter = scanner.counter
    while output.state[CURSOR] < len(counter.counts) and not should_pause(sink):
        first_rank = output.state[CURSOR]

        if not can_append(output, first_rank):
            return True
        for index in range(count_frequent_ancestors(stack, scanner, first_rank, sink)):
            rank = counter.ranks[index]
            append_itemset(output, first_rank, rank, rank, counter.counts[rank])
            counter.counts[rank] = 0
        output.state[CURSOR] += 1
    return bool(output.state[CURSOR] == len(counter.counts))


class ItemsetTree(NamedTuple):
    """Nodes are numbered level by level. The first ones are all ranks, in order."""

    rank: Int32s
    children: Int64s  # Node `n` has the children `children[n]` to `children[n + 1]`.
    height: int  # The nodes with this many items have the leaves as their children.
    first_leaf: int


def build_itemset_tree(levels: list[Level], leaves: Level) -> ItemsetTree:
    """Build the tree of `leaves` and their ancestors. Their parents are in `levels[-1]`."""
    ranks, n_children, parents = [leaves["rank"]], [], leaves["parent"]
    for level in reversed(levels):
        sizes = np.bincount(parents, minlength=len(level))
        retained = np.arange(len(level)) if level is levels[0] else np.flatnonzero(sizes)
        n_children.append(sizes[retained])
        ranks.append(level["rank"][retained])
        parents = level["parent"][retained]
    children = len(levels[0]) + lengths_to_offsets(np.concatenate(n_children[::-1]))
    return ItemsetTree(np.concatenate(ranks[::-1]), children, len(levels), len(children) - 1)


@inline_subroutine
def _push_children(stack: MemberStack, tree: ItemsetTree, node: int, size: int, top: int) -> int:
    """Push a member for each child, with its node in `count` and capacity for `size` codes."""
    members, n_children = stack.members, tree.children[node + 1] - tree.children[node]
    start = members[np.uint64(top - 1)].stop
    if not has_capacity(stack, top + n_children, start + n_children * size):
        return NO_CAPACITY
    for child in range(tree.children[node], tree.children[node + 1]):
        set_member(stack, top, tree.rank[np.uint64(child)], child, start, start + size)
        top, start = top + 1, start + size
    return top


@inline_subroutine
def traverse_itemset_tree(
    stack: MemberStack,
    scanner: TreeScanner,
    tree: ItemsetTree,
    workspace: Any,
    sink: Sink,
    count_leaves: Callable[[MemberStack, TreeScanner, ItemsetTree, Any, int, int], int],
) -> bool:
    """Steps 1 to 3. Returns False to pause, and True if the pass is complete or must grow.

    `count_leaves(stack, scanner, tree, workspace, node, current)` receives each parent of leaves
    and the member that holds its N-list. It returns the number of steps, or NO_CAPACITY.
    """
    state = stack.state
    while state[DEPTH] >= 0 and not should_pause(sink):
        depth = state[DEPTH]
        frame = stack.frames[np.uint64(depth)]
        current = frame.cursor
        if current == frame.end:
            state[DEPTH] -= 1
            continue
        member = stack.members[np.uint64(current)]
        node, size = as_int64(member.count) if depth else current, member.stop - member.start
        if size and tree.children[node] < tree.children[node + 1]:
            if depth + 1 == tree.height:
                steps = count_leaves(stack, scanner, tree, workspace, node, current)
                if steps == NO_CAPACITY:
                    return True
            else:
                end = _push_children(stack, tree, node, size, frame.end)
                if end == NO_CAPACITY:
                    return True
                steps = project_nlist(stack, scanner, current, frame.end, end)
                child_frame = stack.frames[np.uint64(depth + 1)]
                child_frame.cursor, child_frame.end = frame.end, end
                state[DEPTH] += 1
            charge_work(sink, 4 * steps + 16)
        frame.cursor += 1
    return bool(state[DEPTH] < 0)


def run_pass(
    resume: Callable[..., bool], stack: MemberStack, buffers: list[AppendBuffer], *arguments: Any
) -> MemberStack:
    """Run `resume(stack, *arguments, *buffers, sink)` to completion, and return the grown stack."""
    stack.state[DEPTH] = stack.frames["cursor"][0] = 0
    while stack.state[DEPTH] >= 0:
        stack = stack.grow_to_fit()
        buffers[:] = map(AppendBuffer.grow_to_fit, buffers)
        run_to_completion(resume, stack, *arguments, *buffers)
    return stack
