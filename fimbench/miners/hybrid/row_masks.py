"""Weighted bit masks: the representation for dense data.

Bit `i` of a mask is the node's item `i`, and its weight is the number of rows that it replaces.
The first words of all masks are contiguous in one *plane*, then the second words, and so on.

    c b a   weight                        b a   weight
    1 1 1     1      after branch c,      1 1     3
    0 1 1     2      merged on b and a    0 0     1
    1 0 0     1

1. Every few branches, merge the masks that agree on the remaining items (`merge_equal_masks`).
   This compresses the rows as shared prefixes do in an FP-tree.
2. Copy the masks that have the branch item's bit (`_select_rows`).
3. Sum their weights by bit (`_count_bits`).
4. Move the bits of the frequent items to their positions in the child (`_renumber`).

Invariant: a merged mask has an excluded item only if all its rows contain it. That suffices to
test whether an itemset is closed, but not whether it is maximal (see `maximal_masks`).
"""

from fimbench.kernels import simd
from fimbench.kernels.bits import LOW_HALF
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import LANES, Pointer, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.representations import (
    LEAVES,
    MASKS,
    WORD_BITS,
    count_words,
    has_only_leaves,
)
from fimbench.miners.hybrid.search_nodes import (
    Node,
    SearchContext,
    classify_items,
    inherit_entries,
    scan_counts,
)

_MERGE_HASH_BITS = 15
_ITEMS_BETWEEN_MERGES = 7
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)


@inline_subroutine
def estimate_mask_words(node: Node) -> int:
    """Return an upper bound on the arena words of any child of `node`."""
    return int(node.n_items + (2 * count_words(node.n_items) + 1) * node.size + 4)


@inline_subroutine
def get_plane(memory: Pointer, node: Node, bit: int) -> Pointer:
    return get_uint64_pointer(memory, node.rows + (bit >> 6) * node.stride)


@kernel
def count_merge_slots(n_masks: int) -> int:
    n_slots = 64
    while n_slots < 4 * n_masks and n_slots < 1 << _MERGE_HASH_BITS:
        n_slots <<= 1
    return n_slots


@subroutine
def merge_equal_masks(search: SearchContext, memory: Pointer, node: Node) -> None:
    """Merge the masks that agree in their first `node.merged_width` bits, which is at most 64.

    `merge_slots` stores one mask index for each hash. A collision only misses a merge, and a stale
    entry fails the comparison, so the table needs no probing or clearing.
    """
    masks, weights = get_uint64_pointer(memory, node.rows), get_int32_pointer(memory, node.index)
    n_planes = count_words(node.n_items) if search.has_excluded_items else 1
    stride, n_slots = node.stride, count_merge_slots(node.size)
    n_masks, compared_bits = 0, (2 << node.merged_width - 1) - 1
    for row in range(node.size):
        mask, weight = masks[row], weights[row]
        slot = ((mask & compared_bits) * _HASH_MULTIPLIER >> 64 - _MERGE_HASH_BITS) & n_slots - 1
        masks[n_masks], weights[n_masks] = mask, 0
        earlier = min(search.merge_slots[slot], n_masks)
        target = n_masks + (earlier - n_masks & -((masks[earlier] ^ mask) & compared_bits == 0))
        masks[target] &= mask
        for plane in range(1, n_planes):
            masks[plane * stride + n_masks] = mask = masks[plane * stride + row]
            masks[plane * stride + target] &= mask
        weights[target] += weight
        search.merge_slots[slot] = target
        n_masks += target == n_masks
    node.size = n_masks


@inline_subroutine
def finalize_masks(search: SearchContext, node: Node) -> None:
    """Finish a node in the arena whose masks and weights are written."""
    node.merged_width, node.cursor = node.next, 0
    node.n_table_items = min(node.next, search.settings.table_items)
    node.top = node.index + (node.size + 1 >> 1)
    if node.n_table_items < node.next <= WORD_BITS:
        merge_equal_masks(search, search.arena, node)


@subroutine
def branch_on_masks(
    search: SearchContext, memory: Pointer, node: Node, child: Node, depth: int
) -> bool:
    """Build the child of candidate `node.next`, and return whether to emit its path."""
    if node.next < WORD_BITS and node.next + _ITEMS_BETWEEN_MERGES < node.merged_width:
        node.merged_width = node.next + 1
        merge_equal_masks(search, memory, node)
    n_bits = node.n_items if search.has_excluded_items else node.next
    child.entries, child.stride = node.top, node.size
    child.rows = child.entries + node.n_items
    child.index = child.rows + count_words(n_bits) * node.size
    selected = get_uint64_pointer(search.arena, child.index + node.size)
    weights = get_int32_pointer(search.arena, child.index)
    for first in range(0, n_bits, WORD_BITS):
        plane = get_uint64_pointer(selected, (first >> 6) * node.size)
        child.size = _select_rows(memory, node, first, plane, weights)
        sums = get_int32_pointer(search.counts, first)
        _count_bits(plane, weights, child.size, min(n_bits - first, WORD_BITS), sums)
    if not search.has_excluded_items:  # Discard the counts of items after the branch item.
        simd.store(search.counts, n_bits, simd.broadcast_masked(0, 0))
    if not classify_items(search, memory, node, child, scan_counts(search, n_bits)):
        return False
    if child.next:
        shell_sort(search.child_keys, child.next, descending=True)
        inherit_entries(search, child, get_uint64_pointer(memory, node.entries))
        child.top = child.rows
        child.representation = (
            LEAVES if has_only_leaves(search.settings, depth + 1, child.next) else MASKS
        )
        if child.representation == MASKS:
            _renumber(search, child, selected, count_words(n_bits))
            finalize_masks(search, child)
    return True


@inline_subroutine
def _select_rows(
    memory: Pointer, node: Node, bit: int, output: Pointer, output_weights: Pointer
) -> int:
    """From the plane of `bit`, copy the masks that contain candidate `node.next`."""
    plane, weights = get_plane(memory, node, bit), get_int32_pointer(memory, node.index)
    branch_plane, shift = get_plane(memory, node, node.next), node.next & WORD_BITS - 1
    n_masks = 0
    for row in range(node.size):
        has_item = branch_plane[row] >> shift & 1
        output[n_masks], output_weights[n_masks] = plane[row], weights[row]
        n_masks += has_item
    return n_masks


@inline_subroutine
def _count_bits(masks: Pointer, weights: Pointer, n_masks: int, n_bits: int, sums: Pointer) -> None:
    """The weight of the masks that have each bit, sixteen bits at a time."""
    for first in range(0, n_bits, LANES):
        total = simd.broadcast_masked(0, 0)
        for row in range(n_masks):
            total = simd.add(total, simd.broadcast_masked(masks[row] >> first, weights[row]))
        simd.store(sums, first, total)


@inline_subroutine
def _renumber(search: SearchContext, child: Node, selected: Pointer, n_planes: int) -> None:
    """Move each selected item's bit to its position in the child, sixteen bits at a time."""
    # For each half of a word, the bit that each lane takes from it.
    sources = get_int32_pointer(search.frequent_keys, 0)
    for first in range(0, child.n_items, LANES):
        for half in range(2 * n_planes):
            simd.store(sources, half * LANES, simd.broadcast_masked(0, 0))
        for lane in range(min(LANES, child.n_items - first)):
            source = search.child_keys[first + lane] & LOW_HALF
            sources[(source >> 5) * LANES + lane] = 1 << (source & 31)
        masks, shift = get_plane(search.arena, child, first), first & WORD_BITS - 1
        for plane in range(n_planes):
            low = simd.load(sources, 2 * plane * LANES)
            high = simd.load(sources, (2 * plane + 1) * LANES)
            words = get_uint64_pointer(selected, plane * child.stride)
            for row in range(child.size):
                new_bits = simd.gather_bits(words[row], low, high) << shift
                masks[row] = masks[row] | new_bits if shift or plane else new_bits
