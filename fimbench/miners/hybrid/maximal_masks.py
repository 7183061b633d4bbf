"""Maximal itemsets under a root of masks: test each against those found, as MAFIA and FPmax do.

The search branches on the least frequent candidate first, so it finds a superset before any of
its subsets. A node therefore needs no excluded items, and its masks merge as they do for all
itemsets. The search is sequential, because each branch depends on the results of those before it.

Invariant: the itemsets found that contain a node's path are those from `node.first_superset` on.

    masks      | without a | with a, without b | with a and b | unused
               root        node a              node ab        size

1. Before each branch, move the itemsets that contain its item to the end (`select_supersets`).
2. Pop the node if one of those contains all its remaining candidates (`is_subsumed`).
3. A path without candidates is maximal if no itemset contains it (`record_path`).
4. In a table, keep the cells that neither another cell nor an itemset contains (`keep_maximal`).
"""

from typing import NamedTuple, Self

import numpy as np

from fimbench.kernels import simd
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.bits import LOW_HALF, count_trailing_zeros
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.kernels.simd import LANES, Pointer, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.representations import WORD_BITS
from fimbench.miners.hybrid.search_nodes import Node, SearchContext
from fimbench.miners.shared.item_ranking import compute_ranks


class MaximalMaskStore(NamedTuple):
    """Each itemset is a mask of `n_words` words over the root's items. `n_words` is 0 if unused."""

    masks: Int64s  # The mask after the last itemset is scratch space.
    size: Int64s  # One element: the words in use.
    position_of: Int32s  # By item: its position in the root, or -1.
    n_words: int
    reserved_words: int  # One step of the search appends at most this many.

    @classmethod
    def from_root(cls, entries: Int64s, free: Int32s, table_items: int) -> Self:
        items = (entries & LOW_HALF).astype(np.int32)
        max_item = int(max(items.max(initial=0), free.max(initial=0)))
        position_of = compute_ranks(items, max_item + 1)
        n_words = -(-len(items) // WORD_BITS)
        reserved_words = n_words * ((1 << table_items) + 2)
        return cls(
            np.empty(0, np.int64), np.zeros(1, np.int64), position_of, n_words, reserved_words
        )

    def reserve(self) -> Self:
        size = int(self.size[0])
        return self._replace(masks=ensure_capacity(self.masks, size + self.reserved_words, size))


NO_ITEMSETS = MaximalMaskStore(
    np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0, np.int32), 0, 0
)


@inline_subroutine
def is_full(store: MaximalMaskStore) -> bool:
    return bool(store.size[0] + store.reserved_words > len(store.masks))


@inline_subroutine
def _clear_scratch_mask(store: MaximalMaskStore) -> Pointer:
    mask = get_uint64_pointer(store.masks, store.size[0])
    for word in range(store.n_words):
        mask[word] = 0
    return mask


@inline_subroutine
def _add_item(store: MaximalMaskStore, mask: Pointer, item: int) -> None:
    """Items that every row contains have no position, and need none."""
    position = store.position_of[item]
    if position >= 0:
        mask[position >> 6] |= 1 << (position & 63)


@subroutine
def select_supersets(store: MaximalMaskStore, node: Node, item: int) -> int:
    """Move the node's itemsets that contain `item` to the end, and return the first's offset."""
    masks, position = get_uint64_pointer(store.masks, 0), store.position_of[item]
    n_words, split = store.n_words, int(store.size[0])
    for last in range(split - n_words, node.first_superset - 1, -WORD_BITS * n_words):
        n_masks = min((last - node.first_superset) // n_words + 1, WORD_BITS)
        words = get_uint64_pointer(masks, last + (position >> 6))
        selected = _gather_bit_column(words, -n_words, n_masks, position & 63)
        while selected:
            offset, split = last - n_words * count_trailing_zeros(selected), split - n_words
            selected &= selected - 1
            _swap(masks, split, offset)
            for word in range(1, n_words):
                _swap(masks, split + word, offset + word)
    return split


@inline_subroutine
def _gather_bit_column(words: Pointer, stride: int, n_words: int, bit: int) -> int:
    """Return the word whose bit `i` is that `bit` of `words[i * stride]`, for up to 64 words."""
    column = 0
    for index in range(n_words):
        column |= (words[index * stride] >> bit & 1) << index
    return column


@inline_subroutine
def _swap(words: Pointer, left: int, right: int) -> None:
    words[left], words[right] = words[right], words[left]


@subroutine
def is_subsumed(store: MaximalMaskStore, first: int, entries: Pointer, n_candidates: int) -> bool:
    """Whether an itemset from the offset `first` on contains the first `n_candidates` entries."""
    masks, candidates = get_uint64_pointer(store.masks, 0), _clear_scratch_mask(store)
    for position in range(n_candidates):
        _add_item(store, candidates, entries[position] & LOW_HALF)
    offset = store.size[0]
    while offset > first:
        offset, word = offset - store.n_words, 0
        while not candidates[word] & ~masks[offset + word]:
            word += 1
            if word == store.n_words:
                return True
    return False


@inline_subroutine
def _write_path(store: MaximalMaskStore, search: SearchContext, node: Node, depth: int) -> Pointer:
    mask = _clear_scratch_mask(store)
    for position in range(depth):
        _add_item(store, mask, search.path[position])
    for position in range(node.n_free):
        _add_item(store, mask, search.free[position])
    return mask


@subroutine
def record_path(store: MaximalMaskStore, search: SearchContext, node: Node, depth: int) -> bool:
    """Append the node's path if it is maximal, and return whether it is."""
    if node.next or node.first_superset < store.size[0]:
        return False
    _write_path(store, search, node, depth)
    store.size[0] += store.n_words
    return True


@subroutine
def keep_maximal(
    store: MaximalMaskStore,
    search: SearchContext,
    entries: Pointer,
    node: Node,
    depth: int,
    n_lines: int,
) -> None:
    """Reduce the flags of a table's frequent cells to the maximal ones, and append those."""
    flags = search.cell_flags
    for line in range(n_lines):
        cells = flags[line]
        if cells:
            # Each shift moves the cells with one of a line's four items onto those without it.
            subsumed = cells >> 1 & 0x5555 | cells >> 2 & 0x3333 | cells >> 4 & 0x0F0F | cells >> 8
            absent_items = n_lines - 1 & ~line
            while absent_items and cells & ~subsumed:
                subsumed |= flags[line | absent_items & -absent_items]
                absent_items &= absent_items - 1
            flags[line] = cells & ~subsumed
    _unmark_stored(store, search, entries, node)
    # Each new mask starts as a copy of the path, which stays in the scratch mask after it.
    mask = _write_path(store, search, node, depth)
    for line in range(n_lines):
        cells = flags[line]
        while cells:
            items, cells = line * LANES + count_trailing_zeros(cells), cells & cells - 1
            for word in range(store.n_words):
                mask[store.n_words + word] = mask[word]
            while items:
                _add_item(store, mask, entries[count_trailing_zeros(items)] & LOW_HALF)
                items &= items - 1
            mask = get_uint64_pointer(mask, store.n_words)
            store.size[0] += store.n_words


@inline_subroutine
def _unmark_stored(
    store: MaximalMaskStore, search: SearchContext, entries: Pointer, node: Node
) -> None:
    """Clear the cell of each of the node's itemsets. Its subsets are already cleared."""
    # For each half of a word, the bit that each of the table's items takes from it.
    sources, masks = get_int32_pointer(search.frequent_keys, 0), get_uint64_pointer(store.masks, 0)
    for half in range(2 * store.n_words):
        simd.store(sources, half * LANES, simd.broadcast_masked(0, 0))
    for lane in range(node.n_table_items):
        position = store.position_of[entries[lane] & LOW_HALF]
        sources[(position >> 5) * LANES + lane] = 1 << (position & 31)
    for offset in range(node.first_superset, store.size[0], store.n_words):
        cell = 0
        for word in range(store.n_words):
            low, high = (
                simd.load(sources, 2 * word * LANES),
                simd.load(sources, (2 * word + 1) * LANES),
            )
            cell |= simd.gather_bits(masks[offset + word], low, high)
        search.cell_flags[cell >> 4] &= ~(1 << (cell & LANES - 1))
