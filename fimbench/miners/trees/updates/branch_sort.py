"""The Branch Sorting Method (Tanbeer, Ahmed, Jeong and Lee, 2008), which restructures a tree.

1. Sort the I-list into its new order. Items that it omits will be dropped.
2. Advance to the next path, branch by branch. Rows that end at an inner node are a separate path.
3. If the path is in the new order, leave it unchanged.
4. Otherwise, remove it from the tree with its count, and free the nodes that become empty.
5. Sort it, without the dropped items.
6. Reinsert it with its count.

The rows abc, abd, ab and ad, sorted from the order a b c d into b c a d:

    a:4 -+- b:3 -+- c:1              b:3 -+- c:1 --- a:1
         |       +- d:1      ->           +- a:2 --- d:1
         +- d:1                      a:1 --- d:1

Consecutive paths usually share a prefix, which is not read, sorted or looked up again. For this the
traversal maintains two paths: `source_path` leads to the current node in the old order, and
`target_path` is the path that was last reinserted. Five variables relate them:

    depth          the length of `source_path`
    sorted_depth   the length of its prefix that is in the new order
    shared_depth   the length of its prefix that is unchanged since the last reinsertion
    min_rank       the lowest new rank among the items popped from or pushed onto it since then
    target_depth   the length of `target_path`

So the nodes of `target_path` with a rank below `min_rank` also begin the next sorted path, and are
*reused*. The items to sort are its other items within `shared_depth`, and those of `source_path`
beyond it. At step 3 of each path above, with the ranks b=0, c=1, a=2 and d=3:

    source  depth  sorted_depth  shared_depth  min_rank  target  reused  to sort
    a b c     3         1             0           0                      a b c
    a b d     3         1             2           1      b c a   b       a d
    a b       2         1             2           3      b a d   b a
    a d       2         2             1           0      b a             (already sorted)

Count updates are deferred until a node is popped from its path. Invariant: a node's true count is
`count`, plus the `pending_count` at or below it on `target_path`, minus, if the sort is in place,
the `pending_count` at or below it on `source_path`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.kernels.array_types import Int32s, UInt32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import prefetch
from fimbench.miners.shared.ilist import IList, sort_path
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.shared.tree_nodes import (
    N_ALLOCATED,
    ROOT,
    WORK_PER_CALL,
    Node,
    NodeArrays,
    count_available_nodes,
    create_child,
    find_child,
    subtract_path,
)

_NO_RANK = 2**31 - 1  # Above every rank. `rank & _NO_RANK` turns a dropped item's -1 into it.

# The five variables of `_sort_branches`, saved while it pauses.
_CHECKPOINT = np.dtype(
    [(name, "i8") for name in ("depth", "sorted_depth", "shared_depth", "min_rank", "target_depth")]
)


class PathStack(NamedTuple):
    """The nodes of a path by depth, with the root at 0."""

    node: UInt32s
    item: UInt32s
    rank: Int32s
    pending_count: Int32s  # Not yet in the counts of this node and those above it.


class BranchSortState(NamedTuple):
    first_child: UInt32s  # These two arrays hold the tree before the sort, by node.
    next_sibling: UInt32s
    source_path: PathStack  # From the root to the current node. Its pending counts are removals.
    target_path: PathStack  # The path last reinserted. Its pending counts are insertions.
    depth_of: UInt32s  # by item: its last depth in `source_path`
    unsorted: UInt32s  # Scratch space.
    checkpoint: NDArray[Any]  # One record.


def restructure(tree: PrefixTree, item_of: Int32s) -> None:
    """Sort the tree in place into the order `item_of`, dropping the items that it omits."""
    if not np.array_equal(item_of, tree.ilist.item_of):
        tree.set_order(item_of)
        _sort_into(tree, tree)


def restructure_copy(tree: PrefixTree, item_of: Int32s) -> PrefixTree:
    """Return the result of `restructure` as a new tree, leaving `tree` unchanged."""
    target = PrefixTree()
    target.counts = tree.counts.copy()
    target.set_order(item_of)
    target.reserve(min(tree.n_nodes, int(tree.counts[item_of].sum())))
    target.nodes.count[ROOT], target.nodes.end_count[ROOT] = tree.n_rows, tree.nodes.end_count[ROOT]
    _sort_into(tree, target)
    return target


def _sort_into(source: PrefixTree, target: PrefixTree) -> None:
    in_place = source is target
    state = _create_state(source.nodes, len(target.counts), in_place)
    while not _sort_branches(source.nodes, target.nodes, in_place, target.ilist, state):
        target.reserve(int(state.checkpoint["depth"][0]))


def _create_state(source: NodeArrays, n_items: int, in_place: bool) -> BranchSortState:
    source_path, target_path = (
        PathStack(*np.empty((2, n_items + 1), np.uint32), *np.empty((2, n_items + 1), np.int32))
        for _ in range(2)
    )
    source_path.node[0] = target_path.node[0] = ROOT
    source_path.pending_count[0] = target_path.pending_count[0] = 0
    # When sorting into a second tree, no path counts as sorted, since none is there yet.
    source_path.rank[0], target_path.rank[0] = -1 if in_place else _NO_RANK, -1
    n_allocated = source.state[N_ALLOCATED]
    state = BranchSortState(
        first_child=np.zeros(n_allocated, np.uint32),
        next_sibling=np.empty(n_allocated, np.uint32),
        source_path=source_path,
        target_path=target_path,
        depth_of=np.empty(n_items, np.uint32),
        unsorted=np.empty(n_items, np.uint32),
        checkpoint=np.array([(0, 0, 0, _NO_RANK, 0)], _CHECKPOINT),
    )
    _build_child_lists(source.parent, source.count, state.first_child, state.next_sibling)
    return state


@kernel
def _build_child_lists(
    parent: UInt32s, count: Int32s, first_child: UInt32s, next_sibling: UInt32s
) -> None:
    for index in range(len(first_child) - 1, 0, -1):
        node = np.uint32(index)
        if count[node]:
            next_sibling[node] = first_child[parent[node]]
            first_child[parent[node]] = node


@kernel
def _sort_branches(
    source: NodeArrays, target: NodeArrays, in_place: bool, ilist: IList, state: BranchSortState
) -> bool:
    """Steps 2 to 6. Returns False to pause, and then needs `depth` available nodes to resume."""
    source_path, checkpoint = state.source_path, state.checkpoint[0]
    depth, sorted_depth = checkpoint.depth, checkpoint.sorted_depth
    shared_depth = checkpoint.shared_depth
    min_rank, target_depth = checkpoint.min_rank, checkpoint.target_depth
    node, work = (ROOT if depth else state.first_child[ROOT]), 0
    while depth or node:
        while node:  # Step 2: descend to the end of the next path.
            if state.next_sibling[node]:
                _prefetch_node(source, state, state.next_sibling[node])
            item = source.item[node]
            rank = ilist.rank_of[item]
            sorted_depth += (sorted_depth == depth) & (rank > source_path.rank[np.uint64(depth)])
            min_rank = min(min_rank, rank & _NO_RANK)
            depth += 1
            level = np.uint64(depth)
            source_path.node[level], source_path.item[level] = node, item
            source_path.rank[level], source_path.pending_count[level] = rank, 0
            state.depth_of[item] = depth
            node = state.first_child[node]
        if depth > count_available_nodes(target) or work > WORK_PER_CALL:
            checkpoint.depth, checkpoint.sorted_depth = depth, sorted_depth
            checkpoint.shared_depth = shared_depth
            checkpoint.min_rank, checkpoint.target_depth = min_rank, target_depth
            return False
        path_length = depth
        end_node = source_path.node[np.uint64(path_length)]
        weight = (
            as_int64(source.end_count[end_node]) if sorted_depth < path_length else 0
        )  # Step 3.
        node, depth, min_exited_rank = _remove_path(source, in_place, state, path_length, weight)
        if weight:
            target_depth = _reinsert_path(
                target, ilist, state, target_depth, min_rank, shared_depth, path_length, weight
            )
            shared_depth, min_rank = path_length, _NO_RANK
        sorted_depth, shared_depth = min(sorted_depth, depth), min(shared_depth, depth)
        min_rank = min(min_rank, min_exited_rank)
        work += path_length
    _flush_target_path(target, state.target_path, target_depth, as_int64(0))
    return True


@inline_subroutine
def _prefetch_node(nodes: NodeArrays, state: BranchSortState, node: Node) -> None:
    """Prefetch the fields of `node`, since siblings are far apart in memory."""
    prefetch(nodes.item, node)
    prefetch(nodes.end_count, node)
    prefetch(nodes.count, node)
    prefetch(nodes.parent, node)
    prefetch(nodes.direct_child, node)
    prefetch(nodes.next_in_bucket, node)
    prefetch(state.first_child, node)
    prefetch(state.next_sibling, node)


@inline_subroutine
def _remove_path(
    nodes: NodeArrays, in_place: bool, state: BranchSortState, depth: int, weight: int
) -> tuple[Node, int, int]:
    """Step 4: remove `weight` rows from the current path, and pop it to the next branching point.

    Returns the next node to enter or NONE, the depth reached, and the lowest rank popped.
    """
    source_path, min_rank = state.source_path, _NO_RANK
    node = source_path.node[np.uint64(depth)]
    if in_place:
        nodes.end_count[node] -= weight
    while True:
        sibling, parent = state.next_sibling[node], source_path.node[np.uint64(depth - 1)]
        weight += source_path.pending_count[np.uint64(depth)]
        if in_place and weight:
            subtract_path(nodes, node, parent, weight)
        min_rank = min(min_rank, source_path.rank[np.uint64(depth)] & _NO_RANK)
        node, depth = parent, depth - 1
        if sibling or depth == 0 or nodes.end_count[node]:
            source_path.pending_count[np.uint64(depth)] += weight
            return sibling, depth, min_rank


@inline_subroutine
def _flush_target_path(
    nodes: NodeArrays, target_path: PathStack, length: int, min_rank: int
) -> int:
    """Pop the nodes from `min_rank` on, applying their pending counts. Returns the new length."""
    pending_count = 0
    while target_path.rank[np.uint64(length)] >= min_rank:
        pending_count += target_path.pending_count[np.uint64(length)]
        nodes.count[target_path.node[np.uint64(length)]] += pending_count
        length -= 1
    target_path.pending_count[np.uint64(length)] += pending_count
    return length


@inline_subroutine
def _reinsert_path(
    nodes: NodeArrays,
    ilist: IList,
    state: BranchSortState,
    target_depth: int,
    min_rank: int,
    shared_depth: int,
    depth: int,
    weight: int,
) -> int:
    """Steps 5 and 6, from where the path diverges from `target_path`. Returns its length."""
    target_path, n_unsorted = state.target_path, 0
    length = _flush_target_path(nodes, target_path, target_depth, min_rank)
    for index in range(length + 1, target_depth + 1):
        item = state.unsorted[np.uint64(n_unsorted)] = target_path.item[np.uint64(index)]
        n_unsorted += state.depth_of[item] <= shared_depth
    for index in range(shared_depth + 1, depth + 1):
        state.unsorted[np.uint64(n_unsorted)] = state.source_path.item[np.uint64(index)]
        n_unsorted += 1
    target_path.pending_count[np.uint64(length)] += weight
    node, child = target_path.node[np.uint64(length)], np.uint32(1)
    for index in range(sort_path(ilist, state.unsorted, as_int64(0), n_unsorted, from_tree=True)):
        item = ilist.path[np.uint64(index)]
        if child:  # A new node has no children, so the lookup is skipped below it.
            child = find_child(nodes, node, item)
        node = child if child else create_child(nodes, node, item)
        nodes.count[node] += weight
        length += 1
        path_length = np.uint64(length)
        target_path.node[path_length], target_path.item[path_length] = node, item
        target_path.rank[path_length], target_path.pending_count[path_length] = (
            ilist.rank_of[item],
            0,
        )
    nodes.end_count[node] += weight
    return length
