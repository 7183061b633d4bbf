"""dEclat: a member lists the rows that hold its prefix but not its last item.

With t for the rows that hold an itemset (its tid list), and d for that *diffset*:

1. Take an item X, rarest first. Each of its frequent pairs has d(XY) = t(X) - t(Y).
2. Join two members of a class with the prefix P: d(PXY) = d(PY) - d(PX).
3. count(PXY) = count(PX) - |d(PXY)|. The frequent joins are the class of PX.
4. Search that class in the same way, depth first.

The class of c in the rows abc, abc, ac, bc, ab and ab, numbered from 0:

    t(c)                      0 1 2 3     count 4
    d(ca)                           3     count 4 - 1 = 3
    d(cb)                         2       count 4 - 1 = 3
    d(cba) = d(ca) - d(cb)          3     count 3 - 1 = 2

Equal rows are merged, with a weight. Pairs on sparse data have shorter tid lists than
diffsets. There the search switches at triples, where d(PXY) = t(PX) - t(PY).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink
from fimbench.kernels.array_types import Bools, Int32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.shared.member_stack import (
    NO_CAPACITY,
    MemberStack,
    create_stack,
    has_capacity,
    set_member,
)
from fimbench.miners.shared.ppc_tree import build_ppc_tree
from fimbench.miners.shared.ranked_rows import (
    RankCounter,
    RankedDatabase,
    count_frequent_pairs,
    create_counter,
    fetch_row,
    transpose,
)
from fimbench.miners.shared.techniques import MERGED_ROWS, PER_ITEM_PAIR_COUNTING
from fimbench.miners.vertical.depth_first import (
    push_extensions,
    run_stack_search,
    search_depth_first,
)
from fimbench.model.query import Query


class DiffsetWorkspace(NamedTuple):
    """A tid is a row's index in the column of the itemset's first item."""

    database: RankedDatabase
    counter: RankCounter
    slot_of: Int32s  # By rank: its member's index, or 0.
    weights: Int32s
    marked: Bools  # All False between steps.
    tid_class_begin: Int32s  # One slot: where the class that holds tid lists begins, or 0.


@inline_subroutine
def _set_marks(
    stack: MemberStack, workspace: DiffsetWorkspace, member_index: int, marked: bool
) -> None:
    member = stack.members[np.uint64(member_index)]
    for position in range(member.start, member.stop):
        workspace.marked[np.uint32(stack.pool[np.uint64(position)])] = marked


@subroutine
def _fill_tid_lists(
    stack: MemberStack, workspace: DiffsetWorkspace, first_rank: int, end: int
) -> int:
    """Write t(XY) for the members from `first_rank + 1` to `end`; return the total length."""
    rows, columns, members = workspace.database.rows, workspace.database.columns, stack.members
    for member_index in range(first_rank + 1, end):
        workspace.slot_of[members[member_index].rank] = member_index
        members[member_index].stop = members[member_index].start
    total_length, column_start = 0, columns.offsets[first_rank]
    for tid in range(columns.offsets[first_rank + 1] - column_start):
        row = fetch_row(workspace.database, column_start + tid)
        workspace.weights[tid] = workspace.database.weights[row]
        for position in range(rows.offsets[row], rows.offsets[row + 1]):
            rank = rows.values[np.uint64(position)]
            if rank >= first_rank:
                break
            slot = workspace.slot_of[np.uint32(rank)]
            if slot:
                member = members[np.uint32(slot)]
                stack.pool[np.uint64(member.stop)] = tid
                member.stop += 1
                total_length += 1
    for member_index in range(first_rank + 1, end):
        workspace.slot_of[members[member_index].rank] = 0
    return total_length


@subroutine
def _convert_to_diffset(
    stack: MemberStack, workspace: DiffsetWorkspace, member_index: int, n_tids: int
) -> None:
    """Replace a pair's tid list t(XY) by its diffset t(X) - t(XY)."""
    _set_marks(stack, workspace, member_index, True)
    member = stack.members[member_index]
    member.stop = member.start
    for tid in range(n_tids):
        stack.pool[member.stop] = tid
        member.stop += not workspace.marked[tid]
        workspace.marked[tid] = False


@inline_subroutine
def _build_pair_class(
    stack: MemberStack, workspace: DiffsetWorkspace, first_rank: int, sink: Sink
) -> int:
    """Step 1. The class holds diffsets if their total length is less than that of the tid lists."""
    n_extensions = count_frequent_pairs(
        workspace.database, first_rank, workspace.counter, stack.min_count, sink
    )
    n_tids = (
        workspace.database.columns.offsets[first_rank + 1]
        - workspace.database.columns.offsets[first_rank]
    )
    end = push_extensions(stack, first_rank + 1, workspace.counter, n_extensions, n_tids)
    if end != NO_CAPACITY and n_extensions > 1:
        is_dense = 2 * _fill_tid_lists(stack, workspace, first_rank, end) > n_extensions * n_tids
        workspace.tid_class_begin[0] = 0 if is_dense else first_rank + 1
        if is_dense:
            for member_index in range(first_rank + 1, end):
                _convert_to_diffset(stack, workspace, member_index, n_tids)
    return end


@inline_subroutine
def _subtract_marked(
    stack: MemberStack, workspace: DiffsetWorkspace, member_index: int, write_index: int
) -> tuple[int, int]:
    """Copy a member's unmarked tids to `write_index`; return their weight and their end index."""
    member, weight = stack.members[np.uint64(member_index)], as_int64(0)
    for position in range(member.start, member.stop):
        tid = np.uint32(stack.pool[np.uint64(position)])
        is_unmarked = not workspace.marked[tid]
        stack.pool[np.uint64(write_index)] = tid
        write_index += is_unmarked
        weight += workspace.weights[tid] * is_unmarked
    return weight, write_index


@inline_subroutine
def _sum_marked_weights(stack: MemberStack, workspace: DiffsetWorkspace, member_index: int) -> int:
    member, weight = stack.members[np.uint64(member_index)], 0
    for position in range(member.start, member.stop):
        tid = np.uint32(stack.pool[np.uint64(position)])
        weight += workspace.weights[tid] * workspace.marked[tid]
    return weight


@inline_subroutine
def _join_members(stack: MemberStack, workspace: DiffsetWorkspace, begin: int, current: int) -> int:
    """Steps 2 and 3: join `current` with each member from `begin` on. No tid stays marked."""
    member, top = stack.members[np.uint64(current)], current + 1
    write_index, from_tids = member.stop, begin == workspace.tid_class_begin[0]
    size = write_index - stack.members[np.uint64(begin)].start
    if from_tids:
        size = (current - begin) * (member.stop - member.start)
    if not has_capacity(stack, top + current - begin, write_index + size):
        return NO_CAPACITY
    _set_marks(stack, workspace, current, True)
    for sibling in range(begin, current):
        if not from_tids:
            diffset_weight, stop = _subtract_marked(stack, workspace, sibling, write_index)
        elif _sum_marked_weights(stack, workspace, sibling) >= stack.min_count:
            _set_marks(stack, workspace, current, False)
            _set_marks(stack, workspace, sibling, True)
            diffset_weight, stop = _subtract_marked(stack, workspace, current, write_index)
            _set_marks(stack, workspace, sibling, False)
            _set_marks(stack, workspace, current, True)
        else:
            continue
        if member.count - diffset_weight >= stack.min_count:
            rank = stack.members[np.uint64(sibling)].rank
            set_member(stack, top, rank, member.count - diffset_weight, write_index, stop)
            top, write_index = top + 1, stop
    _set_marks(stack, workspace, current, False)
    return top


@kernel
def _search_classes(stack: MemberStack, workspace: DiffsetWorkspace, sink: Sink) -> bool:
    return search_depth_first(stack, workspace, sink, _build_pair_class, _join_members)


@dataclass(frozen=True)
class DEclat(BuiltIn):
    source: ClassVar[str] = "Zaki and Gouda, 2003"

    def techniques(self) -> list[str]:
        return [
            MERGED_ROWS,
            PER_ITEM_PAIR_COUNTING,
            "a table of marked rows to subtract one list from another",
        ]

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        tree = build_ppc_tree(db, query.min_count, trace)
        with trace.phase("recode"):
            ranking, n_ranks = tree.ranking, len(tree.ranking.item_of)
            rows, weights = tree.extract_distinct_rows()
            del tree
            columns, _ = transpose(rows, np.bincount(rows.values, minlength=n_ranks))
            workspace = DiffsetWorkspace(
                RankedDatabase(rows, columns, weights),
                create_counter(n_ranks),
                slot_of=np.zeros(n_ranks, np.int32),
                weights=np.empty_like(weights),
                marked=np.zeros(len(weights), np.bool_),
                tid_class_begin=np.zeros(1, np.int32),
            )
            offsets = np.zeros(n_ranks + 1, np.int64)
            stack = create_stack(ranking, np.empty(0, np.int32), offsets, query.min_count)
        yield from run_stack_search(_search_classes, stack, workspace, ranking, query, trace)
