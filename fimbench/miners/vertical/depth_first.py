"""The depth-first search that Eclat, dEclat and PrePost share.

1. Select the last unvisited member of the current equivalence class.
2. Join it with each earlier member. The frequent joins are the class of which it is the prefix.
3. If the miner prunes perfect extensions, move them from that class to `perfect_items`.
4. Emit the member, and search its class in the same way.

Invariant: every member after the current one has been searched, so the new class overwrites them.
If all sets of the items a, b, c and d are frequent, the stack holds this when it reaches dcba:

    a  b  c  d | da  db  dc | dca  dcb | dcba
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, charge_work, emit_family, should_pause
from fimbench.itemsets.sink_driver import MAX_LISTED_ITEMSETS, SinkDriver
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import ItemRanking
from fimbench.miners.shared.member_stack import (
    CANDIDATES,
    DEPTH,
    DEPTH_EXCEEDED,
    NO_CAPACITY,
    NODES,
    PRUNE_ALWAYS,
    PRUNE_SINGLE_PATH,
    MemberStack,
    has_capacity,
    set_member,
)
from fimbench.miners.shared.ranked_rows import RankCounter
from fimbench.miners.shared.search_limits import check_search_size
from fimbench.model.query import Query

_MAX_DEPTH = MAX_LISTED_ITEMSETS.bit_length()


@subroutine
def push_extensions(
    stack: MemberStack, top: int, counter: RankCounter, n_extensions: int, size: int
) -> int:
    """Push the extensions in `counter` at `top`, each with `size` slots of the pool.

    Returns the new top, or NO_CAPACITY. The counter is zeroed in both cases.
    """
    start = stack.members[top - 1].stop
    has_space = has_capacity(stack, top + n_extensions, start + n_extensions * size)
    for index in range(n_extensions):
        rank = counter.ranks[index]
        if has_space:
            set_member(stack, top + index, rank, counter.counts[rank], start, start + size)
        counter.counts[rank] = 0
        start += size
    return top + n_extensions if has_space else NO_CAPACITY


@inline_subroutine
def _prune_perfect_extensions(
    stack: MemberStack, begin: int, end: int, count: int, n_perfect: int
) -> tuple[int, int]:
    """Step 3. Returns the new `end` of the class and the new `n_perfect`."""
    write_index = begin
    for index in range(begin, end):
        member = stack.members[np.uint64(index)]
        if member.count == count:
            stack.perfect_items[np.uint64(n_perfect)] = member.rank
            n_perfect += 1
        else:
            set_member(stack, write_index, member.rank, member.count, member.start, member.stop)
            write_index += 1
    return write_index, n_perfect


@inline_subroutine
def search_depth_first(
    stack: MemberStack,
    workspace: Any,
    sink: Sink,
    build_pair_class: Callable[[MemberStack, Any, int, Sink], int],
    join_members: Callable[[MemberStack, Any, int, int], int],
) -> bool:
    """Visit every member of every class.

    Returns False to pause, and True if the search is complete or the stack must grow.

    `build_pair_class(stack, workspace, first_rank, sink)` writes the class of a single item, and
    `join_members(stack, workspace, begin, current)` that of a longer itemset. Both return the end
    of the class, or NO_CAPACITY.
    """
    state, depth = stack.state, stack.state[DEPTH]
    while depth >= 0 and not should_pause(sink):
        frame = stack.frames[np.uint64(depth)]
        begin, current, n_perfect = frame.begin, frame.cursor - 1, frame.n_perfect
        if current < begin:
            depth -= 1
            continue
        member = stack.members[np.uint64(current)]
        end = current + 1
        if current > begin and depth + 1 < sink.max_length:
            if depth == 0:
                end = build_pair_class(stack, workspace, current, sink)
            else:
                end = join_members(stack, workspace, begin, current)
                state[CANDIDATES] += 0 if end == NO_CAPACITY else current - begin
                charge_work(sink, member.stop - stack.members[np.uint64(begin)].start)
            state[DEPTH_EXCEEDED] = depth >= _MAX_DEPTH and stack.pruning != PRUNE_ALWAYS
            if end == NO_CAPACITY or state[DEPTH_EXCEEDED]:
                state[DEPTH] = depth
                return True
            on_single_path = stack.pruning == PRUNE_SINGLE_PATH and member.stop - member.start == 1
            if stack.pruning == PRUNE_ALWAYS or on_single_path:
                end, n_perfect = _prune_perfect_extensions(
                    stack, current + 1, end, member.count, n_perfect
                )
        stack.itemset[np.uint64(depth)] = member.rank
        emit_family(sink, stack.itemset, depth + 1, stack.perfect_items, n_perfect, member.count)
        state[NODES] += 1
        charge_work(sink, 8)
        frame.cursor = current
        if end > current + 1:
            depth += 1
            frame = stack.frames[np.uint64(depth)]
            frame.begin, frame.cursor, frame.n_perfect = current + 1, end, n_perfect
    state[DEPTH] = depth
    return bool(depth < 0)


def run_stack_search(
    resume: Callable[..., bool],
    stack: MemberStack,
    workspace: Any,
    ranking: ItemRanking,
    query: Query,
    trace: Trace,
) -> Iterator[Part]:
    """Run the kernel `resume(stack, workspace, sink)` to completion, growing the stack."""
    driver, state = SinkDriver(query, ranking.item_of), stack.state
    with trace.phase("mine"):
        while state[DEPTH] >= 0:
            stack = stack.grow_to_fit()
            yield from driver.run_kernel(resume, stack, workspace)
            if state[DEPTH_EXCEEDED]:
                check_search_size(int(state[DEPTH]) + 1, query)
        yield from driver.close()
    trace.work.update(candidates=int(state[CANDIDATES]), nodes=int(state[NODES]))
