"""Closed itemsets from conditional FP-trees, after FPclose (Grahne and Zhu, 2003).

For each item of a tree's header, from the last to the first:

1. Add the item to the suffix. If a recorded itemset has the same rows, skip the branch, since
   every itemset in it is subsumed too.
2. Collect the pattern base. The suffix with the items that are in all of its rows is closed.
3. Record that itemset, and mine the conditional tree of the other frequent items.

With the rows abc, abc, bc and a, the header is a b c. The suffix c absorbs b and gives bc:3, and
under it abc:2. The suffix b then has the rows of bc, and is skipped. The suffix a gives a:3.

As in CHARM, step 1 looks that itemset up by a fingerprint of the rows: a sum that is stored in the
nodes like their counts. A match is then checked item by item.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s, UInt64s
from fimbench.kernels.bits import hash_word
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.shared.tree_nodes import Node
from fimbench.miners.trees.growth import conditional_trees
from fimbench.miners.trees.growth.conditional_trees import STACK_SIZE, GrowthStack, PatternBase
from fimbench.miners.trees.growth.header_table import HeaderTable, TreeArrays
from fimbench.miners.trees.growth.itemset_records import (
    COUNT,
    ITEMS,
    LENGTH,
    RECORDS_LIMIT,
    emit_and_record,
)
from fimbench.model.query import Query

# Slots of `ClosedStore.state`: the used length of `records`, the number of records, and the record
# whose items were last written to `marks`.
_USED_SIZE, _N_RECORDS, _MARKED_RECORD = range(3)


class Fingerprints(NamedTuple):
    initial_tree: UInt64s  # by node
    conditional_trees: UInt64s  # by node
    paths: UInt64s  # by path of the pattern base


class ClosedStore(NamedTuple):
    """The records, with a hash table of them that is at most half full."""

    records: Int32s
    fingerprint: UInt64s  # by slot
    record: Int64s  # by slot: where it starts in `records`, or 0 for an empty slot
    marks: Int64s  # by item: a record that contains it
    state: Int64s


def grow_closed(header: HeaderTable, n_items: int, query: Query) -> Iterator[Part]:
    """Yield the closed itemsets of a tree in which parents precede their children."""
    empty = np.zeros(0, np.uint64)
    fingerprints = Fingerprints(np.zeros(len(header.tree.parent), np.uint64), empty, empty)
    _fingerprint_nodes(header.tree, fingerprints.initial_tree)
    state, marks = np.array([1, 0, 0], np.int64), np.zeros(n_items, np.int64)
    store = ClosedStore(np.empty(1024, np.int32), empty, np.zeros(0, np.int64), marks, state)

    def resume(stack: GrowthStack, base: PatternBase, sink: Sink) -> bool:
        nonlocal fingerprints, store
        capacity = len(base.path)
        fingerprints = Fingerprints(
            fingerprints.initial_tree,
            ensure_capacity(fingerprints.conditional_trees, capacity, exact=True),
            ensure_capacity(fingerprints.paths, capacity, 0, exact=True),
        )
        store = _grow_store(store, len(header.item_of))
        return _grow_closed(stack, base, fingerprints, store, sink)

    return conditional_trees.run_growth(header, n_items, query, resume)


def _grow_store(store: ClosedStore, max_length: int) -> ClosedStore:
    used_size, n_records, _ = store.state.tolist()
    records = ensure_capacity(
        store.records, used_size + ITEMS + max_length, used_size, limit=RECORDS_LIMIT
    )
    store = store._replace(records=records)
    if 2 * n_records < len(store.record):
        return store
    size = max(4 * n_records, 256)
    grown = store._replace(fingerprint=np.empty(size, np.uint64), record=np.zeros(size, np.int64))
    _rehash(store, grown)
    return grown


@kernel
def _fingerprint_nodes(tree: TreeArrays, fingerprints: UInt64s) -> None:
    """Sum a hash over each node's rows. Rows that end at the same node have the same hash."""
    for node in range(len(fingerprints)):
        fingerprints[node] = tree.count[node]
        if node:
            fingerprints[tree.parent[node]] -= np.uint64(tree.count[node])
    for node in range(len(fingerprints)):
        fingerprints[node] *= hash_word(node) | np.uint64(1)
    for node in range(len(fingerprints) - 1, 0, -1):
        fingerprints[tree.parent[node]] += fingerprints[node]


@kernel
def _rehash(old_store: ClosedStore, new_store: ClosedStore) -> None:
    for slot in range(len(old_store.record)):
        if old_store.record[slot]:
            _insert_record(new_store, old_store.fingerprint[slot], old_store.record[slot])


@kernel
def _grow_closed(
    stack: GrowthStack,
    base: PatternBase,
    fingerprints: Fingerprints,
    store: ClosedStore,
    sink: Sink,
) -> bool:
    """Steps 1 to 3. Returns False, with the current entry unchanged, if an array must grow."""
    state = store.state
    while stack.state[STACK_SIZE] and not should_pause(sink):
        if state[_USED_SIZE] + ITEMS + len(stack.suffix) > len(store.records):
            break
        if 2 * state[_N_RECORDS] >= len(store.record):
            break
        stack_size = stack.state[STACK_SIZE] - 1
        entry = stack.entries[stack_size]
        depth, count = as_int64(entry["depth"]) + 1, as_int64(entry["count"])
        root = conditional_trees.get_conditional_root(entry)
        n_paths = as_int64(entry["stop"]) - as_int64(entry["start"])
        stack.suffix[depth - 1] = entry["item"]
        fingerprint = _fingerprint_paths(
            stack, entry, min(n_paths, len(fingerprints.paths)), fingerprints
        )
        charge_work(sink, n_paths + 64)
        if n_paths <= len(fingerprints.paths) and _is_subsumed(
            stack, store, fingerprint, depth, count
        ):
            stack.state[STACK_SIZE] = stack_size
            continue
        n_cells, n_items = conditional_trees.collect_pattern_base(stack, entry, base)
        if n_cells < 0:
            break
        charge_work(sink, 4 * n_cells)
        n_frequent, n_perfect = conditional_trees.rank_base_items(stack, base, entry, n_items)
        _insert_record(store, fingerprint, state[_USED_SIZE])
        state[_USED_SIZE] = emit_and_record(
            stack, depth, n_perfect, count, store.records, state[_USED_SIZE], sink
        )
        state[_N_RECORDS] += 1
        if n_frequent:
            conditional_trees.build_conditional_tree(
                stack, base, n_frequent, root, stack_size, depth, n_perfect
            )
            end = stack.entries[stack_size + n_frequent - 1]["stop"]
            _fingerprint_tree(stack.conditional_trees, base, fingerprints, n_paths, root, end)
        stack.state[STACK_SIZE] = stack_size + n_frequent
    return bool(stack.state[STACK_SIZE] == 0)


@inline_subroutine
def _fingerprint_paths(
    stack: GrowthStack, entry: Any, n_paths: int, fingerprints: Fingerprints
) -> np.uint64:
    """Copy the fingerprints of the entry's nodes to `fingerprints.paths`, and return their sum."""
    total = np.uint64(0)
    for path in range(n_paths):
        position = np.uint64(entry["start"] + path)
        node_fingerprint = (
            fingerprints.conditional_trees[position]
            if entry["depth"]
            else fingerprints.initial_tree[stack.links[position]]
        )
        fingerprints.paths[np.uint64(path)] = node_fingerprint
        total += node_fingerprint
    return total


@inline_subroutine
def _fingerprint_tree(
    tree: TreeArrays,
    base: PatternBase,
    fingerprints: Fingerprints,
    n_paths: int,
    root: Node,
    end: Node,
) -> None:
    """Give each node of a new conditional tree the sum of the fingerprints of its paths."""
    for node in range(root, end):
        fingerprints.conditional_trees[np.uint64(node)] = 0
    for path in range(n_paths):
        fingerprints.conditional_trees[base.tail_node[np.uint64(path)]] += fingerprints.paths[
            np.uint64(path)
        ]
    for node in range(as_int64(end) - 1, as_int64(root), -1):
        fingerprints.conditional_trees[tree.parent[np.uint64(node)]] += (
            fingerprints.conditional_trees[np.uint64(node)]
        )


@inline_subroutine
def _get_first_slot(store: ClosedStore, fingerprint: np.uint64) -> int:
    return as_int64(hash_word(fingerprint) % np.uint64(len(store.record)))


@inline_subroutine
def _get_next_slot(store: ClosedStore, slot: int) -> int:
    return (slot or len(store.record)) - 1


@inline_subroutine
def _insert_record(store: ClosedStore, fingerprint: np.uint64, record: int) -> None:
    slot = _get_first_slot(store, fingerprint)
    while store.record[slot]:
        slot = _get_next_slot(store, slot)
    store.fingerprint[slot], store.record[slot] = fingerprint, record


@inline_subroutine
def _is_subsumed(
    stack: GrowthStack, store: ClosedStore, fingerprint: np.uint64, depth: int, count: int
) -> bool:
    """Return whether a record with this `count` contains the first `depth` items of the suffix."""
    slot = _get_first_slot(store, fingerprint)
    while store.record[slot]:
        offset = store.record[slot]
        if store.fingerprint[slot] == fingerprint and store.records[offset + COUNT] == count:
            if store.state[_MARKED_RECORD] != offset:
                store.state[_MARKED_RECORD] = offset
                for index in range(offset + ITEMS, offset + ITEMS + store.records[offset + LENGTH]):
                    store.marks[store.records[index]] = offset
            n_contained = 0
            for index in range(depth):
                n_contained += store.marks[stack.suffix[index]] == offset
            if n_contained == depth:
                return True
        slot = _get_next_slot(store, slot)
    return False
