"""The depth-first search over nodes of any representation, and one thread's memory for it.

`nodes[: depth + 1]` is the explicit stack. Each iteration of `_search` looks at its last node:

1. If the node has no candidate left, or a maximal itemset contains them all, pop it.
2. If its remaining candidates fit in a subset table, mine them all at once.
3. If the arena may be too small for a child, return so that Python can grow it.
4. Build the child of the next candidate, emit its itemset, and push it if it has candidates.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, charge_work, emit_family, should_pause
from fimbench.itemsets.sink_driver import SinkDriver
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int64s
from fimbench.kernels.bits import LOW_HALF
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import LANES, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.maximal_masks import (
    NO_ITEMSETS,
    MaximalMaskStore,
    is_full,
    is_subsumed,
    record_path,
    select_supersets,
)
from fimbench.miners.hybrid.occurrence_lists import (
    DROPPED,
    END,
    branch_on_lists,
    estimate_row_words,
)
from fimbench.miners.hybrid.representations import BITSETS, LEAVES, LISTS, MASKS, WORD_BITS
from fimbench.miners.hybrid.root_node import RootNode
from fimbench.miners.hybrid.row_masks import branch_on_masks, count_merge_slots, estimate_mask_words
from fimbench.miners.hybrid.search_nodes import (
    ALL,
    MAXIMAL,
    NODE_DTYPE,
    Node,
    SearchContext,
    SearchSettings,
    prepare_family,
)
from fimbench.miners.hybrid.subset_table import mine_table
from fimbench.miners.hybrid.tid_bitsets import branch_on_bitsets, estimate_bitset_words
from fimbench.model.query import Query

INITIAL_ARENA_WORDS = 1 << 15

# Slots of the worker's state.
_DEPTH, _REQUIRED_WORDS, _ROOT_PENDING, _TABLES = range(4)
_NODES = 4  # The first of the node counters, one for each representation.


class SearchWorker:
    """Searches the subtrees of the root's candidates, least frequent first, into its sink."""

    def __init__(self, root: RootNode, settings: SearchSettings, query: Query) -> None:
        self._root, self._query = root, query
        n_items, n_free = int(root.node["n_items"]), len(root.free)
        max_length = min(settings.max_row_length, n_items + n_free)
        self.n_table_items = int(root.node["n_table_items"])
        item_capacity = n_items + WORD_BITS + 1
        self._state = np.zeros(_NODES + LEAVES + 1, np.int64)
        self._nodes: Any = np.zeros(max_length + 2, NODE_DTYPE)
        stores_itemsets = settings.target == MAXIMAL and root.node["representation"] == MASKS
        self._store = NO_ITEMSETS
        if stores_itemsets:
            entries = root.memory[:n_items]
            self._store = MaximalMaskStore.from_root(entries, root.free, settings.table_items)
        self._arrays = SearchContext(
            settings,
            has_excluded_items=settings.target != ALL and not stores_itemsets,
            arena=np.empty(INITIAL_ARENA_WORDS, np.int64),
            path=np.empty(max_length + LANES, np.int32),
            free=np.empty(max_length + WORD_BITS + LANES, np.int32),
            frequent_keys=np.empty(item_capacity, np.int64),
            child_keys=np.empty(item_capacity, np.int64),
            counts=np.zeros(item_capacity, np.int32),
            position_of=np.full(item_capacity, DROPPED, np.int32),
            bit_of=np.zeros(item_capacity, np.int64),
            merge_slots=np.full(count_merge_slots(int(root.node["support"])), 0, np.int32),
            table=np.empty(3 * LANES + (2 << settings.table_items), np.int32),
            cell_flags=np.empty(1 << settings.table_items, np.int32),
        )
        self._nodes[0] = root.node
        self._arrays.position_of[0] = END
        self._arrays.free[:n_free] = root.free
        self._state[_ROOT_PENDING] = n_items == 0 or settings.target != MAXIMAL
        self.driver = SinkDriver(
            query, np.empty(0, np.int32), burst_size=LANES, max_family_length=max_length
        )

    def search(self) -> Iterator[Part]:
        return self.driver.run_kernel(self._resume)

    def release_candidates(self) -> int:
        """Stop before the root's remaining candidates, and return their number."""
        root = self._nodes[0]
        if root["next"] <= self.n_table_items or self._store.n_words:  # Neither can be shared.
            return 0
        root["stop"] = root["next"]
        return int(root["next"])

    def clone(self) -> SearchWorker:
        """Make a worker on the current root. Merging modifies masks, so those are copied."""
        node, memory = self._nodes[0], self._root.memory
        worker_memory = memory.copy() if node["representation"] == MASKS else memory
        worker = SearchWorker(
            RootNode(node, worker_memory, self._root.free), self._arrays.settings, self._query
        )
        worker._state[_ROOT_PENDING] = False
        return worker

    def assign_candidates(self, first: int, stop: int) -> None:
        """Limit the next search to the root's candidates from `first - 1` down to `stop`."""
        self._nodes[0]["next"], self._nodes[0]["stop"] = first, stop

    def get_work_counts(self) -> dict[str, int]:
        state = self._state.tolist()
        lists, bitsets, masks, leaves = state[_NODES:]
        return {
            "nodes": lists + bitsets + masks + leaves,
            "list_projections": lists,
            "bitset_projections": bitsets,
            "mask_projections": masks,
            "tables": state[_TABLES],
        }

    def _resume(self, sink: Sink) -> bool:
        if self._state[_REQUIRED_WORDS] > len(self._arrays.arena):
            used = self._nodes[self._state[_DEPTH]]["top"]
            arena = ensure_capacity(self._arrays.arena, self._state[_REQUIRED_WORDS], used)
            self._arrays = self._arrays._replace(arena=arena)
        if self._store.n_words:
            self._store = self._store.reserve()
        return _search(self._arrays, self._store, self._state, self._nodes, self._root.memory, sink)


@kernel
def _search(
    arrays: SearchContext,
    store: MaximalMaskStore,
    state: Int64s,
    nodes: Any,
    root: Int64s,
    sink: Sink,
) -> bool:
    """Branch on the next candidate of the deepest node, until the root's task is done."""
    search, settings, depth = _to_pointers(arrays), arrays.settings, state[_DEPTH]
    if state[_ROOT_PENDING]:
        state[_ROOT_PENDING] = 0
        _emit_node(search, nodes[0], depth, sink)
    while not should_pause(sink):
        node, child = nodes[depth], nodes[depth + 1]
        memory = search.arena if depth else get_uint64_pointer(root, 0)
        if node.next == node.stop:
            if depth == 0:
                state[_DEPTH] = 0
                return True
            depth -= 1
            continue
        entries = get_uint64_pointer(memory, node.entries)
        entry = entries[node.next - 1]
        if store.n_words and node.cursor == 0:
            if is_full(store):
                break
            charge_work(sink, store.size[0] - node.first_superset)
            child.first_superset = select_supersets(store, node, entry & LOW_HALF)
            if is_subsumed(store, child.first_superset, entries, node.next):
                node.next = 0
                continue
        if node.representation == MASKS and node.next <= node.n_table_items:
            state[_TABLES] += node.cursor == 0
            mine_table(search, store, memory, node, depth, sink)
            continue
        n_required = _estimate_child_words(search, node, entry >> 32)
        if node.top + n_required > len(arrays.arena):
            state[_REQUIRED_WORDS] = node.top + n_required
            break
        node.next -= 1
        search.path[depth] = entry & LOW_HALF
        child.support, child.n_free = entry >> 32, node.n_free
        child.n_items = child.next = 0
        is_root_leaf = settings.target == ALL and node.next == 0 and depth == 0
        representation = LEAVES if is_root_leaf else node.representation
        state[_NODES + representation] += 1
        should_emit, n_operations = True, n_required
        if representation == LISTS:
            should_emit, n_operations = branch_on_lists(search, memory, node, child, depth)
        elif representation == BITSETS:
            should_emit = branch_on_bitsets(search, memory, node, child, depth)
        elif representation == MASKS:
            should_emit = branch_on_masks(search, memory, node, child, depth)
        charge_work(sink, n_operations + 16)
        if store.n_words:
            should_emit = record_path(store, search, child, depth + 1)
        if should_emit:
            _emit_node(search, child, depth + 1, sink)
        length = depth + 1 + (0 if settings.target == ALL else child.n_free)
        if child.next and length < settings.max_length:
            depth += 1
    state[_DEPTH] = depth
    return False


@inline_subroutine
def _to_pointers(arrays: SearchContext) -> SearchContext:
    """Arrays by item start at index -1, for `END`. The table starts on a cache line."""
    return SearchContext(
        arrays.settings,
        arrays.has_excluded_items,
        get_uint64_pointer(arrays.arena, 0),
        get_int32_pointer(arrays.path, 0),
        get_int32_pointer(arrays.free, 0),
        get_uint64_pointer(arrays.frequent_keys, 0),
        get_uint64_pointer(arrays.child_keys, 0),
        get_int32_pointer(arrays.counts, 1),
        get_int32_pointer(arrays.position_of, 1),
        get_uint64_pointer(arrays.bit_of, 1),
        get_int32_pointer(arrays.merge_slots, 0),
        get_int32_pointer(arrays.table, -int(np.int64(arrays.table.ctypes.data >> 2)) & LANES - 1),
        get_int32_pointer(arrays.cell_flags, 0),
    )


@inline_subroutine
def _estimate_child_words(search: SearchContext, node: Node, support: int) -> int:
    if node.representation == LISTS:
        return estimate_row_words(search, support, node.size)
    if node.representation == BITSETS:
        return estimate_bitset_words(search, node, support)
    return estimate_mask_words(node) if node.representation == MASKS else 0


@inline_subroutine
def _emit_node(search: SearchContext, node: Node, depth: int, sink: Sink) -> None:
    n_fixed, n_free = prepare_family(search, node, depth)
    emit_family(sink, search.path, n_fixed, search.free, n_free, node.support)
