"""Occurrence deliver, as in LCM: the representation for sparse data.

All rows are in one stream, each terminated by `END`. A row lists the positions of its items in
the node, in descending order. `index[i]` is where the occurrences of item `i` end within `index`.
An occurrence is the stream offset after the item. If there are excluded items, it is that of its
row instead, and the order within a row does not matter.

    offset    0  1  2  3    4  5  6
    stream    2  1  0  END  1  0  END
    index     5  7  8 | 3  6 | 2  5 | 1      the ends, then the occurrences of 0, 1 and 2

1. Copy the rows of the branch item from its occurrences (`_gather_rows`).
2. Count their items, and list the frequent ones (`scan_counts` or `_visit_counts`).
3. Choose the child's representation, and convert the rows to it (`build_child`).
4. For lists, record the occurrences of all items in one pass (`deliver_occurrences`).

Each pass covers a whole stream, because a branch at each row's end costs more than a short row.
"""

from fimbench.kernels import simd
from fimbench.kernels.bits import LOW_HALF, count_trailing_zeros
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import LANES, Pointer, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.representations import (
    BITSETS,
    LISTS,
    MASKS,
    WORD_BITS,
    choose_representation,
    count_words,
)
from fimbench.miners.hybrid.row_masks import finalize_masks, get_plane
from fimbench.miners.hybrid.search_nodes import (
    ALL,
    CLOSED,
    Node,
    SearchContext,
    classify_items,
    inherit_entries,
    scan_counts,
)
from fimbench.miners.shared.item_ranking import count_items_unrolled

END, DROPPED = -1, -2

_PREFETCH_DISTANCE = LANES
_PASSES_PER_CHILD = 4
_COUNTS_PER_VISIT = 4  # Scanning this many counts takes as long as visiting one.


@inline_subroutine
def estimate_row_words(search: SearchContext, n_rows: int, max_size: int) -> int:
    """Return an upper bound on the arena words that `build_child` uses."""
    return 3 * min(max_size, n_rows * (search.settings.max_row_length + 1)) + 4 * LANES


@subroutine
def branch_on_lists(
    search: SearchContext, memory: Pointer, node: Node, child: Node, depth: int
) -> tuple[bool, int]:
    """Build the child of candidate `node.next`. Return whether to emit its path, and the work."""
    settings, index = search.settings, get_int32_pointer(memory, node.index)
    occurrences = get_int32_pointer(index, index[node.next] - child.support)
    if settings.target != ALL and _has_equivalent_excluded_item(memory, node, occurrences):
        return False, child.support
    rows = get_int32_pointer(search.arena, node.top)
    size = _gather_rows(get_int32_pointer(memory, node.rows), occurrences, child.support, rows)
    count_items_unrolled(search.counts, rows, size)
    search.counts[END] = search.counts[node.next] = 0
    n_items = node.next if settings.target == ALL else node.n_items
    if n_items < _COUNTS_PER_VISIT * size:
        n_frequent = scan_counts(search, n_items)
    else:
        n_frequent = _visit_counts(search, rows, size)
    if not classify_items(search, memory, node, child, n_frequent):
        return False, size
    if child.next:
        child.rows, child.size = node.top, size
        build_child(search, get_uint64_pointer(memory, node.entries), child, depth + 1)
    return bool(settings.target <= CLOSED or child.n_items == 0), _PASSES_PER_CHILD * size


@inline_subroutine
def _has_equivalent_excluded_item(memory: Pointer, node: Node, occurrences: Pointer) -> bool:
    """Whether the next item is excluded and has the same rows, as is common in a long row."""
    if node.next + 1 == node.n_items:
        return False
    support = memory[node.entries + node.next] >> 32
    if memory[node.entries + node.next + 1] >> 32 != support:
        return False
    for position in range(support):
        if occurrences[position] != occurrences[support + position]:
            return False
    return True


@inline_subroutine
def _gather_rows(stream: Pointer, occurrences: Pointer, n_rows: int, rows: Pointer) -> int:
    """Copy from each occurrence to the end of its row. The next copy overwrites the excess."""
    size = 0
    for row in range(n_rows):
        upcoming = occurrences[row + _PREFETCH_DISTANCE]  # Prefetching any offset is safe.
        simd.prefetch(stream, upcoming)
        simd.prefetch(stream, upcoming + LANES - 1)
        source = get_int32_pointer(stream, occurrences[row])
        while True:
            items = simd.load(source, 0)
            simd.store(rows, size, items)
            ends = simd.compare_less(items, 0)
            if ends:
                break
            source, size = get_int32_pointer(source, LANES), size + LANES
        size += count_trailing_zeros(ends) + 1
    pad_rows(rows, size)
    return size


@inline_subroutine
def pad_rows(rows: Pointer, size: int) -> None:
    """Append sixteen `END`s, because unrolled passes read past the last row."""
    simd.store(rows, size, simd.broadcast_masked(simd.ALL_LANES, END))


@inline_subroutine
def _visit_counts(search: SearchContext, rows: Pointer, size: int) -> int:
    """Like `scan_counts`, but read only the counts of the items in `rows`, in row order."""
    counts, n_frequent = search.counts, 0
    for offset in range(size):
        item = rows[offset]
        count, counts[item] = counts[item], 0
        search.frequent_keys[n_frequent] = count << 32 | item
        n_frequent += count >= search.settings.min_count
    return n_frequent


@subroutine
def build_child(search: SearchContext, entries: Pointer, child: Node, depth: int) -> None:
    """Convert the gathered rows to the cheapest representation, and set the child's offsets."""
    child_keys, rows, n_cells = search.child_keys, get_int32_pointer(search.arena, child.rows), 0
    for position in range(child.n_items):
        n_cells += child_keys[position] >> 32
    child.representation = choose_representation(
        search.settings, depth, child.support, child.n_items, n_cells
    )
    if child.representation == LISTS:
        sort_by_source(child_keys, child.n_items)
    else:
        shell_sort(child_keys, child.next, descending=True)
    if child.representation in (LISTS, BITSETS):
        child.size = _renumber(search, child.n_items, rows, child.size)
    child.entries = child.rows + (child.size + 1 >> 1)
    child.top = child.entries + child.n_items
    inherit_entries(search, child, entries)
    if child.representation == LISTS:
        _write_lists(search, child, rows)
    elif child.representation == BITSETS:
        _write_bitsets(search, child, rows)
    elif child.representation == MASKS:
        _write_masks(search, child, rows)


@inline_subroutine
def sort_by_source(child_keys: Pointer, n_items: int) -> None:
    """Sort the items by their positions in the parent, so that the rows stay sorted."""
    for position in range(n_items):
        child_keys[position] = child_keys[position] << 32 | child_keys[position] >> 32
    shell_sort(child_keys, n_items, descending=False)
    for position in range(n_items):
        child_keys[position] = child_keys[position] << 32 | child_keys[position] >> 32


@inline_subroutine
def _renumber(search: SearchContext, n_items: int, rows: Pointer, size: int) -> int:
    """Map items to their positions in the child, drop the others, and return the new size.

    Reading four items before the first write keeps the reads from waiting for the writes.
    """
    position_of, new_size = search.position_of, 0
    for position in range(n_items):
        position_of[search.child_keys[position] & LOW_HALF] = position
    for offset in range(0, size, 4):
        for item in (
            position_of[rows[offset]],
            position_of[rows[offset + 1]],
            position_of[rows[offset + 2]],
            position_of[rows[offset + 3]],
        ):
            rows[new_size] = item
            new_size += item != DROPPED
    for position in range(n_items):
        position_of[search.child_keys[position] & LOW_HALF] = DROPPED
    return new_size - (-size & 3)  # Less the `END`s past the last row.


@inline_subroutine
def _write_lists(search: SearchContext, child: Node, rows: Pointer) -> None:
    child.index = child.top + 1  # After the cursor of `END`.
    index, end = get_int32_pointer(search.arena, child.index), child.n_items
    for position in range(child.n_items):
        index[position] = end
        end += search.child_keys[position] >> 32
    index[END] = end
    child.top = child.index + (end + 1 >> 1)
    deliver_occurrences(rows, 0, child.size, index, index, search.settings.target != ALL)


@inline_subroutine
def deliver_occurrences(
    stream: Pointer, start: int, stop: int, cursors: Pointer, index: Pointer, from_row_start: bool
) -> None:
    """Append each item's occurrences at its cursor. `END` has a dummy slot, to avoid a branch."""
    row, dummy_cursor = start, cursors[END]
    for offset in range(start, stop):
        item = stream[offset]
        cursor = cursors[item]
        cursors[item] = dummy_cursor if item == END else cursor + 1
        index[cursor] = row if from_row_start else offset + 1
        row = offset + 1 if item == END else row


@inline_subroutine
def _write_bitsets(search: SearchContext, child: Node, rows: Pointer) -> None:
    """Set each row's bit. `END` has a dummy bitset before the others, to avoid a branch."""
    size, n_words = child.size, count_words(child.support)
    child.rows, child.size = child.top + n_words, n_words
    child.top = child.rows + child.n_items * n_words
    bitsets = get_uint64_pointer(search.arena, child.rows)
    for word in range(child.n_items * n_words):
        bitsets[word] = 0
    row = 0
    for offset in range(size):
        item = rows[offset]
        bitsets[item * n_words + (row >> 6)] |= 1 << (row & 63)
        row += item == END


@inline_subroutine
def _write_masks(search: SearchContext, child: Node, rows: Pointer) -> None:
    """XOR each item's bit into a running word, so a mask is the XOR of the word at two `END`s.

    If masks have one word, empty rows are dropped.
    """
    size, n_planes, bit_of = child.size, count_words(child.n_items), search.bit_of
    child.rows, child.stride = child.top, child.support
    child.index = child.rows + n_planes * child.stride
    weights = get_int32_pointer(search.arena, child.index)
    for first in range(0, child.n_items, WORD_BITS):
        sources = get_uint64_pointer(search.child_keys, first)
        n_bits = min(child.n_items - first, WORD_BITS)
        for bit in range(n_bits):
            bit_of[sources[bit] & LOW_HALF] = 1 << bit
        masks = get_plane(search.arena, child, first)
        row = running_xor = 0
        for offset in range(0, size, 4):
            for item in (rows[offset], rows[offset + 1], rows[offset + 2], rows[offset + 3]):
                masks[row] = running_xor = running_xor ^ bit_of[item]
                row += item < 0
        n_masks = previous_xor = 0
        for row in range(child.support):
            running_xor = masks[row]
            masks[n_masks] = running_xor ^ previous_xor
            n_masks += (running_xor != previous_xor) | (n_planes > 1)
            previous_xor = running_xor
        child.size = n_masks
        for bit in range(n_bits):
            bit_of[sources[bit] & LOW_HALF] = 0
    for row in range(child.size):
        weights[row] = 1
    finalize_masks(search, child)
