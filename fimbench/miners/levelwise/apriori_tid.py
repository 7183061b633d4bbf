"""AprioriTid: each pass replaces a transaction by an *entry* of the candidates that it contains.

1. Count the items. Then make each transaction's entry: all the pairs of its frequent items. The
   transactions are not read again.
2. Join and prune as Apriori does.
3. A transaction contains a candidate if its entry has both itemsets that were joined to make it.
   Write those candidates as its new entry, and count them. Drop an entry that is empty.
4. Select the frequent candidates, and repeat from step 2.

At a `min_count` of 2, with the rarest item of each itemset first:

    transaction    pairs          triples
    abc            ba ca cb       cba
    abc            ba ca cb       cba
    ab             ba             (dropped)

With the option `prefix_tree`, equal transactions share one entry with a weight, and the first
entries hold only the pairs that the tree has shown to be frequent.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_types import Bools, Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.candidates import CandidateGenerator
from fimbench.miners.levelwise.itemset_tree import start_tree_passes
from fimbench.miners.levelwise.levels import (
    CURSOR,
    SIZE,
    AppendBuffer,
    Level,
    LevelwiseMiner,
    Passes,
    can_append,
    compute_child_offsets,
    fill_buffer,
    select_itemsets,
)
from fimbench.miners.levelwise.row_passes import count_pairs, start_row_passes
from fimbench.miners.shared.member_stack import MemberStack
from fimbench.miners.shared.ppc_tree import PPCTree
from fimbench.miners.shared.ranked_rows import RaggedArray
from fimbench.miners.shared.techniques import (
    MERGED_ROWS,
    PAIR_TABLE,
    PER_ITEM_PAIR_COUNTING,
    RANKED_ROWS,
)


class TidEntries(NamedTuple):
    """For each remaining transaction, the candidates of one length that it contains."""

    lists: RaggedArray
    weights: Int32s  # The number of transactions that each entry represents.


class JoinIndex(NamedTuple):
    """The new candidates, by the frequent itemsets that they join."""

    frequent_index: Int32s  # By previous candidate: its index among the frequent ones, or -1.
    children: Int64s  # By frequent itemset: the candidates of which it is the parent.
    sibling: Int32s  # By candidate: the other itemset of the join.
    counts: Int32s  # By candidate.
    last_entry: Int32s  # By frequent itemset: the last entry that contained it.
    parents: Int32s  # The current entry's frequent itemsets that have children.


@inline_subroutine
def _mark_frequent(entries: TidEntries, entry: int, joins: JoinIndex) -> int:
    """Mark the entry's frequent itemsets, list those that are parents, and return their number."""
    lists, n_parents = entries.lists, 0
    for position in range(lists.offsets[entry], lists.offsets[entry + 1]):
        itemset = joins.frequent_index[np.uint32(lists.values[np.uint64(position)])]
        if itemset >= 0:
            joins.last_entry[np.uint32(itemset)] = entry
            joins.parents[np.uint64(n_parents)] = itemset
            n_parents += joins.children[np.uint32(itemset)] < joins.children[np.uint32(itemset + 1)]
    return n_parents


@kernel
def _rewrite_entries(
    entries: TidEntries, joins: JoinIndex, offsets: Int64s, output: AppendBuffer, sink: Sink
) -> bool:
    """Step 3: count the candidates, and write each entry to `output` up to `offsets[entry + 1]`."""
    while output.state[CURSOR] < len(entries.weights) and not should_pause(sink):
        entry, size = output.state[CURSOR], output.state[SIZE]

        if not can_append(output, len(joins.sibling)):
            return True
        steps = entries.lists.offsets[entry + 1] - entries.lists.offsets[entry]
        for index in range(_mark_frequent(entries, entry, joins)):
            parent = np.int64(np.uint32(joins.parents[np.uint64(index)]))
            first_child, stop = joins.children[parent], joins.children[parent + 1]
            for candidate in range(first_child, stop):
                output.values[np.uint64(size)] = candidate
                size += joins.last_entry[np.uint32(joins.sibling[np.uint64(candidate)])] == entry
            steps += stop - first_child
        weight = entries.weights[entry]
        for position in range(output.state[SIZE], size):
            joins.counts[np.uint32(output.values[np.uint64(position)])] += weight
        charge_work(sink, 4 * steps)
        offsets[entry + 1] = output.state[SIZE] = size
        output.state[CURSOR] += 1
    return bool(output.state[CURSOR] == len(entries.weights))


def _count_in_entries(
    entries: TidEntries, frequent_mask: Bools, candidates: Level, scratch: Int32s
) -> tuple[TidEntries, Int32s]:
    """Return the next entries, which overwrite `scratch`, and the counts of the candidates.

    `frequent_mask` selects the frequent itemsets among those that `entries` refers to.
    """
    n_frequent = int(np.count_nonzero(frequent_mask))
    frequent_index = np.full(len(frequent_mask), -1, np.int32)
    frequent_index[frequent_mask] = np.arange(n_frequent)
    joins = JoinIndex(
        frequent_index,
        compute_child_offsets(candidates, n_frequent),
        candidates["sibling"].copy(),
        counts=np.zeros(len(candidates), np.int32),
        last_entry=np.full(n_frequent, -1, np.int32),
        parents=np.empty(n_frequent, np.int32),
    )
    offsets = np.zeros(len(entries.weights) + 1, np.int64)
    output = fill_buffer(scratch, _rewrite_entries, entries, joins, offsets)
    return _drop_empty_entries(RaggedArray(offsets, output.values), entries.weights), joins.counts


def _drop_empty_entries(lists: RaggedArray, weights: Int32s) -> TidEntries:
    nonempty = np.flatnonzero(np.diff(lists.offsets))
    offsets = np.append(lists.offsets[nonempty], lists.offsets[-1])
    return TidEntries(RaggedArray(offsets, lists.values), weights[nonempty])


def _mine_later_levels(
    entries: TidEntries,
    frequent_mask: Bools,
    singletons: Level,
    pairs: Level,
    min_count: int,
    trace: Trace,
) -> Iterator[Level]:
    """Steps 2 to 4, from entries of pairs, of which `frequent_mask` selects those in `pairs`."""
    level, generator, scratch = pairs, CandidateGenerator(singletons, trace), np.empty(0, np.int32)
    trace.work["entries"] = int(entries.lists.offsets[-1])
    while True:
        with trace.phase("generate"):
            candidates = generator.generate(level)
        with trace.phase("count"):
            previous_values = entries.lists.values
            entries, counts = _count_in_entries(entries, frequent_mask, candidates, scratch)
            candidates["count"], frequent_mask = counts, counts >= min_count
            scratch = previous_values
            level = select_itemsets(candidates, frequent_mask)

        trace.work["entries"] += int(entries.lists.offsets[-1])
        yield level


def _mine_levels_on_rows(
    rows: RaggedArray, singletons: Level, min_count: int, trace: Trace
) -> Iterator[Level]:
    with trace.phase("pairs"):
        pairs, frequent_mask, cells = count_pairs(
            rows, len(singletons), min_count, record_cells=True
        )
        entries = _drop_empty_entries(cells, np.ones(len(cells.offsets) - 1, np.int32))
    yield pairs
    levels = _mine_later_levels(entries, frequent_mask, singletons, pairs, min_count, trace)
    del entries, frequent_mask, cells  # The first entries are often the largest.
    yield from levels


def _mine_levels_on_tree(
    tree: PPCTree, stack: MemberStack, singletons: Level, pairs: Level, trace: Trace
) -> Iterator[Level]:
    with trace.phase("count"):
        rows = TidEntries(*tree.extract_distinct_rows())
        singleton_mask = np.ones(len(singletons), np.bool_)
        entries, _ = _count_in_entries(rows, singleton_mask, pairs, np.empty(0, np.int32))
    pair_mask = np.ones(len(pairs), np.bool_)
    return _mine_later_levels(entries, pair_mask, singletons, pairs, stack.min_count, trace)


@dataclass(frozen=True)
class AprioriTid(LevelwiseMiner):
    source: ClassVar[str] = "Agrawal and Srikant, 1994"

    prefix_tree: bool = field(
        default=False,
        kw_only=True,
        metadata={"help": "Merge equal transactions, and count the pairs, in a prefix tree."},
    )

    def techniques(self) -> list[str]:
        if self.prefix_tree:
            return [
                RANKED_ROWS,
                MERGED_ROWS,
                PER_ITEM_PAIR_COUNTING,
                "first entries that hold only the frequent pairs",
            ]
        return [RANKED_ROWS, PAIR_TABLE]

    def start_passes(self, db: Transactions, min_count: int, trace: Trace) -> Passes:
        if self.prefix_tree:
            return start_tree_passes(db, min_count, trace, _mine_levels_on_tree)
        return start_row_passes(db, min_count, trace, _mine_levels_on_rows)
