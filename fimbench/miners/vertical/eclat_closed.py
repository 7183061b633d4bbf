"""Closed and maximal itemsets on Eclat's bitsets, by LCM's prefix-preserving closure extension.

A class retains its visited members. In the current member's branch, the earlier members are
*candidates*, which may be added. The later ones are *excluded*: every closed itemset that contains
one of them has been emitted.

    members   begin ... candidates ... candidate_end ... excluded ... end

1. Join the current member with all the others, candidate and excluded.
2. If an excluded item is in all of its rows, prune the branch: nothing in it is closed.
3. Otherwise, its closure is the member plus the candidates that are in all of its rows.
4. The closure is maximal if no other extension, candidate or excluded, is frequent.

With the rows abc, abc, bc and a, the closure of c adds the candidate b and gives bc:3. The branch
of b is pruned, since the excluded c is in all of its rows. No result is stored or compared.

An excluded item that is in few of the first item's rows gets no bitset, since a million of those
would not fit in memory. These *rare* extensions are counted in the rows on demand.
"""

from typing import NamedTuple

import numpy as np

from fimbench.itemsets.sink import Sink, charge_work, emit, should_pause
from fimbench.kernels.array_types import Bools, Int64s, UInt64s
from fimbench.kernels.bits import count_trailing_zeros, popcount
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.miners.shared.member_stack import (
    CANDIDATES,
    DEPTH,
    NO_CAPACITY,
    NODES,
    MemberStack,
    set_member,
)
from fimbench.miners.shared.ranked_rows import (
    count_cooccurrences,
    increment_rank,
    select_frequent_ranks,
)
from fimbench.miners.vertical.depth_first import push_extensions
from fimbench.miners.vertical.eclat_bitsets import BitsetWorkspace, fill_bitsets, intersect_bitsets


class ClosureWorkspace(NamedTuple):
    workspace: BitsetWorkspace
    maximal: bool
    bits: UInt64s  # Scratch space for one bitset.
    max_rare_count: Int64s  # One slot: the highest count of a rare extension of the first item.
    has_equivalent: Bools  # By rank: whether a visited item has exactly the same rows.


@subroutine
def _push_root_extensions(
    stack: MemberStack, closure: ClosureWorkspace, first_rank: int, top: int, sink: Sink
) -> int:
    """Push the candidate and excluded extensions of `first_rank`, and return their end index."""
    counter, count = closure.workspace.counter, stack.members[first_rank].count
    n_distinct = count_cooccurrences(
        closure.workspace.database, first_rank, len(counter.counts), counter, sink
    )
    counter.counts[first_rank] = 0
    width, max_rare_count = (count + 63) >> 6, 0
    for index in range(n_distinct):
        rank = counter.ranks[index]
        if rank > first_rank and stack.min_count <= counter.counts[rank] < width:
            max_rare_count = max(max_rare_count, counter.counts[rank])
            counter.counts[rank] = 0
    closure.max_rare_count[0] = max_rare_count
    end = push_extensions(
        stack, top, counter, select_frequent_ranks(counter, n_distinct, stack.min_count), width
    )
    if end > top:
        fill_bitsets(stack, closure.workspace, first_rank, top, end)
    return end


@subroutine
def _find_max_excluded_count(
    closure: ClosureWorkspace, first_rank: int, bits: UInt64s, start: int, width: int
) -> int:
    """Return the highest count of a rank above `first_rank` in the rows of `bits[start:]`."""
    database, counter = closure.workspace.database, closure.workspace.counter
    n_distinct = max_count = 0
    for word in range(width):
        remaining_bits = bits[start + word]
        while remaining_bits:
            row = database.columns.values[
                database.columns.offsets[first_rank]
                + 64 * word
                + count_trailing_zeros(remaining_bits)
            ]
            remaining_bits &= remaining_bits - np.uint64(1)
            for position in range(database.rows.offsets[row], database.rows.offsets[row + 1]):
                if database.rows.values[position] > first_rank:
                    n_distinct = increment_rank(
                        counter, n_distinct, database.rows.values[position], database.weights[row]
                    )
    for index in range(n_distinct):
        max_count = max(max_count, counter.counts[counter.ranks[index]])
        counter.counts[counter.ranks[index]] = 0
    return max_count


@inline_subroutine
def _count_intersection(
    stack: MemberStack, bits: UInt64s, member_index: int, in_place: bool
) -> int:
    """Count the rows in `bits` that contain the member. With `in_place`, clear the other bits."""
    start, count = stack.members[member_index].start, 0
    for word in range(stack.members[member_index].stop - start):
        intersection = bits[np.uint64(word)] & stack.pool[np.uint64(start + word)]
        count += popcount(intersection)
        if in_place:
            bits[np.uint64(word)] = intersection
    return count


@subroutine
def _count_head_union_tail(
    stack: MemberStack, closure: ClosureWorkspace, begin: int, candidate_end: int, end: int
) -> int:
    """Return the count of the itemset plus all its candidates: 0 if infrequent, -1 if not maximal.

    This is the look-ahead. If the union is frequent, no other itemset of the branch is maximal.
    """
    width, count = stack.members[begin].stop - stack.members[begin].start, 0
    for word in range(width):
        closure.bits[word] = ~np.uint64(0)
    for member_index in range(begin, end):
        intersection_count = _count_intersection(
            stack, closure.bits, member_index, member_index < candidate_end
        )
        if member_index < candidate_end:
            count = intersection_count
            if count < stack.min_count:
                return 0
        elif intersection_count >= stack.min_count:
            return -1
    if closure.max_rare_count[0] and (
        _find_max_excluded_count(closure, stack.itemset[0], closure.bits, as_int64(0), width)
        >= stack.min_count
    ):
        return -1
    return count


@subroutine
def _extend_to_closure(
    stack: MemberStack, begin: int, end: int, n_candidates: int, count: int, itemset_length: int
) -> int:
    """Steps 2 and 3. Returns the number of candidates moved to `stack.itemset`, or -1 to prune."""
    members, write_index = stack.members, begin
    for member_index in range(begin, end):
        member = members[member_index]
        if member.count < count:
            set_member(stack, write_index, member.rank, member.count, member.start, member.stop)
            write_index += 1
        elif member_index < begin + n_candidates:
            stack.itemset[itemset_length + member_index - write_index] = member.rank
        else:
            return -1
    return end - write_index


@subroutine
def _has_rare_extension(
    stack: MemberStack, closure: ClosureWorkspace, current: int, depth: int, count: int
) -> bool:
    """Return whether a rare extension is in at least `count` rows of the member `current`."""
    if closure.max_rare_count[0] < count:
        return False
    start, stop = stack.members[current].start, stack.members[current].stop
    if depth == 0:
        return True
    return (
        _find_max_excluded_count(closure, stack.itemset[0], stack.pool, start, stop - start)
        >= count
    )


@inline_subroutine
def _emit_closure(
    stack: MemberStack,
    closure: ClosureWorkspace,
    depth: int,
    candidate_end: int,
    end: int,
    sink: Sink,
) -> bool:
    """Steps 2 to 4, once the member's class is pushed. Returns whether to search that class."""
    frame, child_frame = stack.frames[depth], stack.frames[depth + 1]
    current, begin, itemset_length = frame.cursor, frame.end, frame.itemset_length + 1
    count = as_int64(stack.members[current].count)
    n_absorbed = _extend_to_closure(stack, begin, end, candidate_end - begin, count, itemset_length)
    if n_absorbed < 0 or _has_rare_extension(stack, closure, current, depth, count):
        return False
    if depth == 0:
        for index in range(itemset_length, itemset_length + n_absorbed):
            closure.has_equivalent[stack.itemset[index]] |= (
                stack.members[stack.itemset[index]].count == count
            )
    itemset_length, candidate_end = itemset_length + n_absorbed, candidate_end - n_absorbed
    end -= n_absorbed
    child_frame.begin, child_frame.cursor = begin, candidate_end
    child_frame.end, child_frame.itemset_length = end, itemset_length
    if not closure.maximal:
        emit(sink, stack.itemset, itemset_length, count)
    elif end == begin:
        if not _has_rare_extension(stack, closure, current, depth, stack.min_count):
            emit(sink, stack.itemset, itemset_length, count)
    elif candidate_end > begin:
        count = _count_head_union_tail(stack, closure, begin, candidate_end, end)
        if count > 0:
            for index in range(begin, candidate_end):
                stack.itemset[itemset_length + index - begin] = stack.members[index].rank
            emit(sink, stack.itemset, itemset_length + candidate_end - begin, count)
        if count:
            return False
    return bool(candidate_end > begin and itemset_length < sink.max_length)


@kernel
def search_closed(stack: MemberStack, closure: ClosureWorkspace, sink: Sink) -> bool:
    """Search as `search_depth_first` does, but push each class after the whole parent class."""
    state = stack.state
    while state[DEPTH] >= 0 and not should_pause(sink):
        depth = state[DEPTH]
        frame = stack.frames[depth]
        current, top = frame.cursor - 1, frame.end
        if current < frame.begin:
            state[DEPTH] -= 1
            continue
        if depth == 0 and closure.has_equivalent[current]:
            frame.cursor = current
            continue
        if depth == 0:
            candidate_end, end = top, _push_root_extensions(stack, closure, current, top, sink)
            while candidate_end < end and stack.members[candidate_end].rank < current:
                candidate_end += 1
        else:
            candidate_end = end = intersect_bitsets(stack, current, frame.begin, current, top)
            if candidate_end != NO_CAPACITY:
                end = intersect_bitsets(stack, current, current + 1, top, candidate_end)
        if end == NO_CAPACITY:
            return True
        state[NODES] += 1
        state[CANDIDATES] += top - frame.begin - 1 if depth else 0
        charge_work(sink, stack.members[top - 1].stop - stack.members[frame.begin].start + 32)
        frame.cursor = current
        stack.itemset[frame.itemset_length] = stack.members[current].rank
        if _emit_closure(stack, closure, depth, candidate_end, end, sink):
            state[DEPTH] += 1
    return bool(state[DEPTH] < 0)
