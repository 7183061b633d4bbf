"""Mine the leading items of a node of masks all at once, in a table with a cell for each subset.

1. Add each mask's weight to its cell (`_fill_table`).
2. Add each cell to all its subsets (`_apply_zeta_transform`). A cell now holds a support.
3. Flag the frequent cells (`_mark_frequent`).
4. For closed itemsets, repeat 1 and 2 with OR in place of addition, which gives the items that
   are missing from some row of a subset. It is closed if all other items are (`_unmark_unclosed`).
   For maximal itemsets, see `maximal_masks`.
5. Emit or count the flagged cells (`_emit_line`, `_count_by_length`).

    cell       {}  a  b  ab
    weights     1  0  2  3
    supports    6  3  5  3

The transform has no data-dependent branches, so a cell costs far less than a search node. A *line*
is the sixteen cells that differ in the first four items, and `cell_flags[line]` has their flags.
"""

import numpy as np

from fimbench.itemsets.sink import (
    HISTOGRAM_SIDE,
    MAX_OPTIONAL_ITEMS,
    Sink,
    append_variants,
    charge_work,
    emit_family,
    should_pause,
)
from fimbench.kernels import simd
from fimbench.kernels.bits import LOW_HALF, count_trailing_zeros, popcount
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.kernels.simd import LANES, Lanes, Pointer, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.maximal_masks import MaximalMaskStore, keep_maximal
from fimbench.miners.hybrid.row_masks import get_plane
from fimbench.miners.hybrid.search_nodes import CLOSED, MAXIMAL, Node, SearchContext, prepare_family

MAX_TABLE_ITEMS = 15  # With more, the fields below would overflow.

_FIELD_BITS = 12
_CELLS = np.arange(LANES, dtype=np.int32)
# For each cell of a line, the bits of the cells that are its subsets.
_SUBSETS = np.array(
    [sum(1 << subset for subset in range(LANES) if subset & ~cell == 0) for cell in range(LANES)]
)
# For each choice among eight cells, how many have no item, one item and so on, in packed fields.
_BY_LENGTH = np.array(
    [
        sum(1 << _FIELD_BITS * cell.bit_count() for cell in range(8) if cells >> cell & 1)
        for cells in range(256)
    ]
)
_WEIGHTS = -1  # As `first_item`: the table sums weights, not the bits of 32 missing items.


@subroutine
def mine_table(
    search: SearchContext,
    store: MaximalMaskStore,
    memory: Pointer,
    node: Node,
    depth: int,
    sink: Sink,
) -> None:
    """Emit the path with each flagged subset. After a pause, resume at line `node.cursor`."""
    n_lines = 1 << max(node.n_table_items - MAX_OPTIONAL_ITEMS, 0)
    if node.cursor == 0:
        _mark_frequent(search, memory, node, n_lines)
        if search.settings.target == CLOSED:
            _unmark_unclosed(search, memory, node, n_lines)
        elif search.settings.target == MAXIMAL:
            keep_maximal(
                store, search, get_uint64_pointer(memory, node.entries), node, depth, n_lines
            )
        charge_work(sink, 4 * node.size + 16 * n_lines)
    n_fixed, n_free = prepare_family(search, node, depth)
    if (
        sink.counting
        and max(n_fixed + node.n_table_items + MAX_OPTIONAL_ITEMS, n_free) < HISTOGRAM_SIDE
    ):
        _count_by_length(
            search,
            n_lines,
            get_uint64_pointer(sink.length_counts, n_fixed * HISTOGRAM_SIDE + n_free),
        )
        node.cursor = n_lines
    while node.cursor < n_lines:
        _emit_line(
            search, get_uint64_pointer(memory, node.entries), node.cursor, n_fixed, n_free, sink
        )
        node.cursor += 1
        if should_pause(sink):
            break
    if node.cursor == n_lines:
        node.next = 0


@inline_subroutine
def _mark_frequent(search: SearchContext, memory: Pointer, node: Node, n_lines: int) -> None:
    table, bound = search.table, search.settings.min_count - 1
    _fill_table(table, memory, node, n_lines, _WEIGHTS)
    _apply_zeta_transform(table, n_lines, _WEIGHTS)
    for line in range(n_lines):
        search.cell_flags[line] = simd.compare_greater(simd.load(table, line * LANES), bound)
    search.cell_flags[0] &= ~1  # The path itself has already been emitted.


@inline_subroutine
def _unmark_unclosed(search: SearchContext, memory: Pointer, node: Node, n_lines: int) -> None:
    """Clear the flags of cells that are not closed, testing 32 items in each pass."""
    missing = get_int32_pointer(search.table, n_lines * LANES)
    for first in range(0, node.n_items, 32):
        _fill_table(missing, memory, node, n_lines, first)
        _apply_zeta_transform(missing, n_lines, first)
        subset_bits = simd.broadcast_masked(0, 0) if first else simd.load(_CELLS, 0)
        increment = simd.broadcast_masked(simd.ALL_LANES, 0 if first else LANES)
        for line in range(n_lines):
            search.cell_flags[line] &= simd.compare_equal(
                simd.bitwise_or(simd.load(missing, line * LANES), subset_bits), -1
            )
            subset_bits = simd.add(subset_bits, increment)


@inline_subroutine
def _combine(left: Lanes, right: Lanes, first_item: int) -> Lanes:
    return simd.add(left, right) if first_item == _WEIGHTS else simd.bitwise_or(left, right)


@inline_subroutine
def _fill_table(table: Pointer, memory: Pointer, node: Node, n_lines: int, first_item: int) -> None:
    """Add each mask's value to its cell and to that cell's subsets within the same line."""
    for line in range(n_lines):
        simd.store(table, line * LANES, simd.broadcast_masked(0, 0))
    masks, weights = get_uint64_pointer(memory, node.rows), get_int32_pointer(memory, node.index)
    plane, subsets = get_plane(memory, node, first_item), get_uint64_pointer(_SUBSETS, 0)
    table_bits = (1 << node.n_table_items) - 1
    for row in range(node.size):
        cell = masks[row] & table_bits
        line = cell & -LANES
        value = weights[row] if first_item == _WEIGHTS else ~plane[row] >> (first_item & 32)
        values = simd.broadcast_masked(subsets[cell - line], value)
        simd.store(table, line, _combine(simd.load(table, line), values, first_item))


@inline_subroutine
def _apply_zeta_transform(table: Pointer, n_lines: int, first_item: int) -> None:
    """The zeta transform across lines, two items in each pass."""
    n_cells, stride = n_lines * LANES, LANES
    while 4 * stride <= n_cells:
        for quarter in range(0, n_cells >> 2, LANES):
            offset = quarter + 3 * (quarter & -stride)
            both = simd.load(table, offset + 3 * stride)
            first = _combine(simd.load(table, offset + stride), both, first_item)
            second = simd.load(table, offset + 2 * stride)
            simd.store(
                table,
                offset,
                _combine(_combine(simd.load(table, offset), second, first_item), first, first_item),
            )
            simd.store(table, offset + stride, first)
            simd.store(table, offset + 2 * stride, _combine(second, both, first_item))
        stride *= 4
    if stride < n_cells:
        for offset in range(0, stride, LANES):
            simd.store(
                table,
                offset,
                _combine(simd.load(table, offset), simd.load(table, offset + stride), first_item),
            )


@inline_subroutine
def _count_by_length(search: SearchContext, n_lines: int, histogram: Pointer) -> None:
    """Count the flagged cells by length. The driver omits those that are too long."""
    sums, by_length = search.child_keys, get_uint64_pointer(_BY_LENGTH, 0)
    max_length = popcount(n_lines - 1)
    for length in range(max_length + 1):
        sums[length] = 0
    for line in range(n_lines):
        cells = search.cell_flags[line]
        sums[popcount(line)] += by_length[cells & 255] + (by_length[cells >> 8] << _FIELD_BITS)
    for length in range(max_length + 1):
        for n_line_items in range(MAX_OPTIONAL_ITEMS + 1):
            histogram[(length + n_line_items) * HISTOGRAM_SIDE] += (
                sums[length] >> _FIELD_BITS * n_line_items & (1 << _FIELD_BITS) - 1
            )


@inline_subroutine
def _emit_line(
    search: SearchContext, entries: Pointer, line: int, n_fixed: int, n_free: int, sink: Sink
) -> None:
    cells, counts = search.cell_flags[line], get_int32_pointer(search.table, line * LANES)
    if not cells:
        return
    prefix_length = _extend_path(search.path, n_fixed, entries, line * LANES)
    is_listed = not sink.counting and prefix_length + MAX_OPTIONAL_ITEMS + n_free <= sink.max_length
    if is_listed and popcount(cells) > 1 << min(n_free, MAX_OPTIONAL_ITEMS):
        emit_family(sink, search.path, prefix_length, search.free, n_free, -cells)
        _extend_path(search.path, prefix_length, entries, LANES - 1)
        append_variants(sink, get_int32_pointer(search.path, prefix_length), counts)
        return
    while cells:
        cell = count_trailing_zeros(cells)
        cells &= cells - 1
        length = _extend_path(search.path, prefix_length, entries, cell)
        emit_family(sink, search.path, length, search.free, n_free, counts[cell])


@inline_subroutine
def _extend_path(path: Pointer, length: int, entries: Pointer, bits: int) -> int:
    while bits:
        path[length] = entries[count_trailing_zeros(bits)] & LOW_HALF
        length += 1
        bits &= bits - 1
    return length
