"""Maximal itemsets from conditional FP-trees, after FPmax* (Grahne and Zhu, 2003).

For each item of a tree's header, from the last to the first:

1. Add the item to the suffix, and collect its pattern base.
2. If a recorded itemset contains the suffix and all frequent items of the base, skip the branch.
3. Build the conditional tree. If it is a single path, the suffix with all of it is maximal.
4. If not, mine it in the same way.

With the rows abc, abd, ac, abc and bd at a `min_count` of 2, the suffixes d and c have single paths
and give bd and abc. The suffixes b and a are skipped, since abc contains both ab and a.

For step 2, FPmax* keeps a tree of results beside each conditional tree. Here each header entry has
a list of them: the recorded itemsets that contain the suffix and the entry's item.

    first_cell[entry] -> cell -> next_cell[cell] -> ... -> 0      record[cell] indexes `records`
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.bits import LOW_HALF, hash_word
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.shared.item_ranking import compute_ranks
from fimbench.miners.shared.tree_nodes import Node
from fimbench.miners.trees.growth import conditional_trees
from fimbench.miners.trees.growth.conditional_trees import STACK_SIZE, GrowthStack, PatternBase
from fimbench.miners.trees.growth.header_table import HeaderTable
from fimbench.miners.trees.growth.itemset_records import (
    COUNT,
    ITEMS,
    LENGTH,
    RECORDS_LIMIT,
    emit_and_record,
)
from fimbench.model.query import Query

# Slots of `MaximalStore.state`: the used length of `records`, the first cell never used, the head
# of the free list, the cells that the top entry may require, and the number of headers pushed.
_USED_SIZE, _N_CELLS, _FREE_LIST_HEAD, _REQUIRED_CELLS, _N_PUSHES = range(5)
_CACHE_SIZE = 4096


class MaximalStore(NamedTuple):
    """The maximal itemsets emitted so far, and each entry's list of them. Cell 0 ends a list."""

    records: Int32s
    record: Int64s  # by cell: where its itemset starts in `records`
    next_cell: Int64s  # by cell
    first_cell: Int64s  # by entry
    previous_entry: Int32s  # by entry: the next entry down the stack with its item, or -1
    top_entry: Int32s  # by item: the highest entry with it, or -1
    projection_cache: Int64s  # A cache of (push, bitset of items, count).
    matching_entries: Int32s  # Scratch space, as long as the longest itemset.
    state: Int64s


def grow_maximal(header: HeaderTable, n_items: int, query: Query) -> Iterator[Part]:
    """Yield the maximal itemsets of a tree."""
    n_frequent = len(header.item_of)
    store = MaximalStore(
        records=np.empty(1024, np.int32),
        record=np.empty(1024, np.int64),
        next_cell=np.empty(1024, np.int64),
        first_cell=np.zeros(n_frequent, np.int64),
        previous_entry=np.full(n_frequent, -1, np.int32),
        top_entry=compute_ranks(header.item_of, n_items),
        projection_cache=np.zeros((_CACHE_SIZE, 3), np.int64),
        matching_entries=np.empty(n_frequent + 1, np.int32),
        state=np.array([0, 1, 0, 0, 0], np.int64),
    )

    def resume(stack: GrowthStack, base: PatternBase, sink: Sink) -> bool:
        nonlocal store
        store = _grow_store(store, len(stack.entries))
        return _grow_maximal(stack, base, store, sink)

    return conditional_trees.run_growth(header, n_items, query, resume)


def _grow_store(store: MaximalStore, n_entries: int) -> MaximalStore:
    used_size, n_cells, _, required_cells, _ = store.state.tolist()
    return store._replace(
        records=ensure_capacity(
            store.records,
            used_size + ITEMS + len(store.matching_entries),
            used_size,
            limit=RECORDS_LIMIT,
        ),
        record=ensure_capacity(store.record, n_cells + required_cells, n_cells),
        next_cell=ensure_capacity(store.next_cell, n_cells + required_cells, n_cells),
        first_cell=ensure_capacity(store.first_cell, n_entries, exact=True, zeroed=True),
        previous_entry=ensure_capacity(store.previous_entry, n_entries, exact=True),
    )


@kernel
def _grow_maximal(stack: GrowthStack, base: PatternBase, store: MaximalStore, sink: Sink) -> bool:
    """Steps 1 to 4. Returns False, with the current entry unchanged, if an array must grow."""
    while stack.state[STACK_SIZE] and not should_pause(sink):
        stack_size = stack.state[STACK_SIZE] - 1
        entry, supersets = stack.entries[stack_size], store.first_cell[stack_size]
        item, depth, count = entry["item"], as_int64(entry["depth"]), as_int64(entry["count"])
        stack.suffix[depth] = item
        root = conditional_trees.get_conditional_root(entry)
        is_subsumed, superset_length = _scan_supersets(store, supersets, count)
        if not _has_capacity(store, superset_length + stack_size + len(store.matching_entries)):
            break
        n_cells = n_frequent = n_perfect = 0
        if not is_subsumed:
            n_cells, n_items = conditional_trees.collect_pattern_base(stack, entry, base)
            if n_cells < 0:
                break
            n_frequent, n_perfect = conditional_trees.rank_base_items(stack, base, entry, n_items)
            is_subsumed = _has_covering_superset(store, supersets, base, n_frequent)
        charge_work(sink, 4 * (n_cells + superset_length) + 32)
        store.top_entry[item], store.first_cell[stack_size] = store.previous_entry[stack_size], 0
        stack.state[STACK_SIZE] = stack_size
        if not is_subsumed:
            conditional_trees.build_conditional_tree(
                stack, base, n_frequent, root, stack_size, depth + 1, n_perfect
            )
            if _is_single_path(stack, n_frequent, root):
                for rank in range(n_frequent):
                    stack.perfect_items[n_perfect + rank] = stack.entries[stack_size + rank]["item"]
                    count = as_int64(stack.entries[stack_size + rank]["count"])
                _emit_maximal(stack, store, depth + 1, n_perfect + n_frequent, count, sink)
            else:
                _push_header(stack, store, supersets, n_frequent)
        _free_cells(store, supersets)
    return bool(stack.state[STACK_SIZE] == 0)


@inline_subroutine
def _scan_supersets(store: MaximalStore, cell: int, count: int) -> tuple[bool, int]:
    """Return whether a superset has this `count`, and so the same rows, and their total length."""
    n_items = 0
    while cell:
        if store.records[store.record[cell] + COUNT] == count:
            return True, 0
        n_items += store.records[store.record[cell] + LENGTH]
        cell = store.next_cell[cell]
    return False, n_items


@inline_subroutine
def _has_capacity(store: MaximalStore, n_cells: int) -> bool:
    store.state[_REQUIRED_CELLS] = n_cells
    required_size = store.state[_USED_SIZE] + ITEMS + len(store.matching_entries)
    return bool(
        required_size <= len(store.records) and store.state[_N_CELLS] + n_cells <= len(store.record)
    )


@inline_subroutine
def _has_covering_superset(
    store: MaximalStore, cell: int, base: PatternBase, n_frequent: int
) -> bool:
    """Step 2: return whether a superset contains every frequent item of `base`.

    If so, `base.first_cell` is zeroed, since no conditional tree will consume it.
    """
    while cell:
        offset, n_shared = store.record[cell], 0
        for index in range(offset + ITEMS, offset + ITEMS + store.records[offset + LENGTH]):
            n_shared += base.first_cell[np.uint32(store.records[np.uint64(index)])] != 0
        if n_shared == n_frequent:
            for rank in range(n_frequent):
                base.first_cell[base.keys[rank] & LOW_HALF] = 0
            return True
        cell = store.next_cell[cell]
    return False


@inline_subroutine
def _is_single_path(stack: GrowthStack, n_frequent: int, root: Node) -> bool:
    for node in range(root, root + n_frequent):
        if stack.last_child[node] != node + 1:
            return False
    return True


@inline_subroutine
def _add_cell(store: MaximalStore, entry: int, record: int) -> None:
    cell = store.state[_FREE_LIST_HEAD]
    if cell:
        store.state[_FREE_LIST_HEAD] = store.next_cell[cell]
    else:
        cell = store.state[_N_CELLS]
        store.state[_N_CELLS] += 1
    store.record[cell], store.next_cell[cell] = record, store.first_cell[entry]
    store.first_cell[entry] = cell


@inline_subroutine
def _free_cells(store: MaximalStore, cell: int) -> None:
    while cell:
        next_cell = store.next_cell[cell]
        store.next_cell[cell] = store.state[_FREE_LIST_HEAD]
        store.state[_FREE_LIST_HEAD] = cell
        cell = next_cell


@inline_subroutine
def _emit_maximal(
    stack: GrowthStack, store: MaximalStore, depth: int, n_perfect: int, count: int, sink: Sink
) -> None:
    """Emit the suffix with its extensions, and add it to the list of each entry it contains."""
    offset = store.state[_USED_SIZE]
    store.state[_USED_SIZE] = emit_and_record(
        stack, depth, n_perfect, count, store.records, offset, sink
    )
    for index in range(offset + ITEMS, store.state[_USED_SIZE]):
        item = store.records[index]
        entry = store.top_entry[item]
        while entry >= 0:
            _add_cell(store, entry, offset)
            entry = store.previous_entry[entry]


@inline_subroutine
def _push_header(stack: GrowthStack, store: MaximalStore, cell: int, n_frequent: int) -> None:
    """Push a new tree's header, and add each superset of the suffix to the entries it contains."""
    stack_size = stack.state[STACK_SIZE]
    stack.state[STACK_SIZE] += n_frequent
    for slot in range(stack_size, stack_size + n_frequent):
        item = stack.entries[slot]["item"]
        store.previous_entry[slot], store.top_entry[item] = store.top_entry[item], slot
    store.state[_N_PUSHES] += 1
    while cell:
        offset, n_matching, item_mask = store.record[cell], 0, 0
        for index in range(offset + ITEMS, offset + ITEMS + store.records[offset + LENGTH]):
            entry_index = store.top_entry[np.uint32(store.records[np.uint64(index)])]
            store.matching_entries[np.uint64(n_matching)] = entry_index
            n_matching += entry_index >= stack_size
            item_mask |= as_int64(entry_index >= stack_size) << ((entry_index - stack_size) & 63)
        if n_frequent > 64 or not _is_dominated(store, item_mask, store.records[offset + COUNT]):
            for index in range(n_matching):
                _add_cell(store, as_int64(store.matching_entries[index]), offset)
        cell = store.next_cell[cell]


@inline_subroutine
def _is_dominated(store: MaximalStore, item_mask: int, count: int) -> bool:
    """Return whether this push has added a superset with this `item_mask` and no lower `count`.

    Such a superset subsumes all that this one does. FPmax*'s tree would merge the two.
    """
    cached = store.projection_cache[hash_word(item_mask) % np.uint64(_CACHE_SIZE)]
    if cached[0] == store.state[_N_PUSHES] and cached[1] == item_mask and cached[2] >= count:
        return True
    cached[0], cached[1], cached[2] = store.state[_N_PUSHES], item_mask, count
    return False
