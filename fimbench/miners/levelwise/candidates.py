"""Candidate generation for Apriori and AprioriTid: the paper's apriori-gen.

1. Link each frequent itemset to its subsets in the previous level.
2. Join it with each earlier sibling.
3. Prune a join unless the sibling's last item also extends each of those subsets.

    itemset   subsets       earlier sibling   join    requires
    dcb       cb db dc      dca               dcba    cba dba
"""

from typing import NamedTuple

import numpy as np

from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.levels import (
    CURSOR,
    AppendBuffer,
    Level,
    append_itemset,
    can_append,
    compute_child_offsets,
    fill_level,
    run_to_completion,
)
from fimbench.miners.shared.search_limits import SEARCH_LIMIT


class LinkedLevel(NamedTuple):
    """A level of frequent itemsets, linked to the level before so that pruning needs no search."""

    level: Level
    children: Int64s  # By itemset of the level before.
    subsets: Int32s  # `subsets[x, i]` is itemset `x` without its item `i`, in the level before.


class CandidateGenerator:
    """Generates the candidates of each length from the frequent itemsets of the previous one."""

    def __init__(self, singletons: Level, trace: Trace) -> None:
        self._n_ranks, self._trace = len(singletons), trace
        subsets = np.zeros((len(singletons), 1), np.int32)
        self._linked = LinkedLevel(singletons, compute_child_offsets(singletons, 1), subsets)

    def generate(self, level: Level) -> Level:
        """Return the joins of `level` that have only frequent subsets, each with a count of 0.

        Successive calls must pass successive levels, starting with the pairs.
        """
        self._linked = _link_level(self._linked, level)
        n_siblings = np.diff(self._linked.children)
        n_joins = int((n_siblings * (n_siblings - 1)).sum()) // 2
        joined, child_of = np.empty(self._n_ranks, np.int32), np.full(self._n_ranks, -1)
        candidates = fill_level(n_joins, _join_and_prune, self._linked, joined, child_of)
        self._trace.work["candidates"] += len(candidates)
        return candidates


def _link_level(previous: LinkedLevel, level: Level) -> LinkedLevel:
    length = previous.subsets.shape[1] + 1
    SEARCH_LIMIT.check(4 * length * len(level))
    subsets = np.empty((len(level), length), np.int32)
    run_to_completion(_link_subsets, previous, level, subsets, np.zeros(1, np.int64))
    return LinkedLevel(level, compute_child_offsets(level, len(previous.level)), subsets)


@inline_subroutine
def _find_child(linked: LinkedLevel, parent: int, rank: int) -> int:
    """Binary search for a child that is known to exist."""
    low = linked.children[np.uint32(parent)]
    size = linked.children[np.uint32(parent + 1)] - low
    while size > 1:
        half = size >> 1
        low += half * (linked.level[np.uint64(low + half)].rank <= rank)
        size -= half
    return int(low)


@kernel
def _link_subsets(
    linked: LinkedLevel, level: Level, subsets: Int32s, cursor: Int64s, sink: Sink
) -> bool:
    """Step 1. An itemset minus an item of its parent is a child of that parent minus the item."""
    last = subsets.shape[1] - 1
    while cursor[0] < len(level) and not should_pause(sink):
        itemset = np.uint64(cursor[0])
        parent, rank = np.uint32(level[itemset].parent), level[itemset].rank
        for index in range(last - 1):
            subsets[itemset, index] = _find_child(linked, linked.subsets[parent, index], rank)
        subsets[itemset, last - 1], subsets[itemset, last] = level[itemset].sibling, parent
        charge_work(sink, 8 * last)
        cursor[0] += 1
    return bool(cursor[0] == len(level))


@inline_subroutine
def _prune_joins(
    linked: LinkedLevel, subset: int, joined: Int32s, n_joined: int, child_of: Int64s
) -> int:
    """Step 3: retain the siblings in `joined` whose last item extends `subset` frequently.

    `child_of[rank]` is an itemset of the previous level that the rank is known to extend. Returns
    the new `n_joined`.
    """
    level, children = linked.level, linked.children
    for child in range(children[np.uint32(subset)], children[np.uint32(subset + 1)]):
        child_of[np.uint32(level[np.uint64(child)].rank)] = subset
    n_selected = 0
    for index in range(n_joined):
        sibling = joined[np.uint64(index)]
        joined[np.uint64(n_selected)] = sibling
        n_selected += child_of[np.uint32(level[np.uint32(sibling)].rank)] == subset
    return n_selected


@kernel
def _join_and_prune(
    linked: LinkedLevel, joined: Int32s, child_of: Int64s, output: AppendBuffer, sink: Sink
) -> bool:
    """Steps 2 and 3. Candidates are appended in the order of a level: by parent, then by rank."""
    level, subsets = linked.level, linked.subsets
    while output.state[CURSOR] < len(level) and not should_pause(sink):
        itemset = output.state[CURSOR]
        first_sibling = linked.children[level[itemset].parent]
        n_joined = itemset - first_sibling

        if not can_append(output, n_joined):
            return True
        charge_work(sink, (n_joined + 8) * subsets.shape[1])
        for index in range(n_joined):
            joined[np.uint64(index)] = first_sibling + index
        # Without either of its last two items, a join is one of the two siblings.
        for index in range(subsets.shape[1] - 1):
            if n_joined:
                n_joined = _prune_joins(linked, subsets[itemset, index], joined, n_joined, child_of)
        for index in range(n_joined):
            sibling = joined[np.uint64(index)]
            append_itemset(output, itemset, sibling, level[np.uint32(sibling)].rank, 0)
        output.state[CURSOR] += 1
    return bool(output.state[CURSOR] == len(level))
