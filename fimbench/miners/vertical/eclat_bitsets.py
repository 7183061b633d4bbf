"""Eclat's kernels. A member's bitset has one bit for each row that contains its first item.

1. `_build_pair_class` finds the frequent pairs of the first item, and fills their bitsets.
2. `_join_members` intersects one member's bitset with those of the earlier members.

    pool      dummy | ca | cb | cba         each of ceil(count(c) / 64) words, except the dummy

So a rare first item has short bitsets, however many rows there are. Its extensions are at least as
frequent as it is, so their bitsets together have no more bits than the database has items.
"""

from typing import NamedTuple

import numpy as np

from fimbench.itemsets.sink import Sink
from fimbench.kernels.array_types import Int64s
from fimbench.kernels.bits import popcount
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.miners.shared.member_stack import NO_CAPACITY, MemberStack, has_capacity, set_member
from fimbench.miners.shared.ranked_rows import (
    RankCounter,
    RankedDatabase,
    count_frequent_pairs,
    fetch_row,
)
from fimbench.miners.vertical.depth_first import push_extensions, search_depth_first


class BitsetWorkspace(NamedTuple):
    database: RankedDatabase
    counter: RankCounter
    # By rank: the start of its bitset. A rank without a member has 0, which is a dummy bitset at
    # the start of the pool, so that `fill_bitsets` needs no branch.
    start_of: Int64s


@subroutine
def fill_bitsets(
    stack: MemberStack, workspace: BitsetWorkspace, first_rank: int, begin: int, end: int
) -> None:
    """Fill the bitsets of the members from `begin` to `end`, which must ascend by rank."""
    rows, columns, pool = workspace.database.rows, workspace.database.columns, stack.pool
    for index in range(begin, end):
        workspace.start_of[stack.members[index].rank] = stack.members[index].start
    for word in range(stack.members[begin].start, stack.members[end - 1].stop):
        pool[np.uint64(word)] = 0
    last_rank, column_start = stack.members[end - 1].rank, columns.offsets[first_rank]
    for bit in range(columns.offsets[first_rank + 1] - column_start):
        row = fetch_row(workspace.database, column_start + bit)
        word, mask = bit >> 6, np.uint64(1) << np.uint64(bit & 63)
        for index in range(rows.offsets[row], rows.offsets[row + 1]):
            rank = rows.values[np.uint64(index)]
            if rank > last_rank:
                break
            pool[np.uint64(workspace.start_of[np.uint32(rank)] + word)] |= mask
    for index in range(begin, end):
        workspace.start_of[stack.members[index].rank] = 0


@inline_subroutine
def intersect_bitsets(stack: MemberStack, current: int, begin: int, end: int, top: int) -> int:
    """Intersect `current` with the members from `begin` to `end`; push the frequent results.

    Returns the new `top`, or NO_CAPACITY.
    """
    pool, member = stack.pool, stack.members[np.uint64(current)]
    member_start, width = member.start, member.stop - member.start
    write_index = stack.members[np.uint64(top - 1)].stop
    if not has_capacity(stack, top + end - begin, write_index + (end - begin) * width):
        return NO_CAPACITY
    for index in range(begin, end):
        sibling = stack.members[np.uint64(index)]
        sibling_start, count = sibling.start, 0
        for word in range(width):
            intersection = (
                pool[np.uint64(member_start + word)] & pool[np.uint64(sibling_start + word)]
            )
            pool[np.uint64(write_index + word)] = intersection
            count += popcount(intersection)
        set_member(stack, top, sibling.rank, count, write_index, write_index + width)
        if count >= stack.min_count:
            top += 1
            write_index += width
    return top


@inline_subroutine
def _build_pair_class(
    stack: MemberStack, workspace: BitsetWorkspace, first_rank: int, sink: Sink
) -> int:
    n_extensions = count_frequent_pairs(
        workspace.database, first_rank, workspace.counter, stack.min_count, sink
    )
    width = (stack.members[first_rank].count + 63) >> 6
    end = push_extensions(stack, first_rank + 1, workspace.counter, n_extensions, width)
    if end != NO_CAPACITY and n_extensions > 1:
        fill_bitsets(stack, workspace, first_rank, first_rank + 1, end)
    return end


@inline_subroutine
def _join_members(stack: MemberStack, workspace: BitsetWorkspace, begin: int, current: int) -> int:
    return intersect_bitsets(stack, current, begin, current, current + 1)


@kernel
def search_frequent(stack: MemberStack, workspace: BitsetWorkspace, sink: Sink) -> bool:
    return search_depth_first(stack, workspace, sink, _build_pair_class, _join_members)
