"""Choose the representation of a conditional database from its shape.

1. `LEAVES` if no item can be extended, so that only the item counts are needed.
2. `MASKS` if a row fits in a few words, and the rows are dense or the items fit in one table.
3. `BITSETS` or `LISTS`, whichever counts all item pairs at the lower estimated cost.
"""

from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.hybrid.search_nodes import ALL, CLOSED, MAXIMAL, SearchSettings

LISTS, BITSETS, MASKS, LEAVES, AUTO = range(5)

WORD_BITS = 64

_SMALL_TABLE_ITEMS = 8  # A table of this many items is faster than the shortest bitsets.
_SHORT_BITSET_WORDS = 2
_MAX_PLANES = 8
_MAX_MASK_SPARSITY = 12  # One-word masks need a density of 1/12, and wider masks more.
_LIST_CELL_COST = 4.0


@inline_subroutine
def has_only_leaves(settings: SearchSettings, depth: int, n_candidates: int) -> bool:
    """Whether the node's item counts suffice, so that it needs no rows."""
    return settings.target == ALL and (n_candidates <= 1 or depth + 1 >= settings.max_length)


@inline_subroutine
def count_words(n_rows: int) -> int:
    return (n_rows + WORD_BITS - 1) >> 6


@kernel
def choose_representation(
    settings: SearchSettings, depth: int, n_rows: int, n_items: int, n_cells: int
) -> int:
    """Return the cheapest representation for rows with `n_cells` item occurrences in total."""
    if has_only_leaves(settings, depth, n_items):
        return LEAVES
    n_words, n_planes = count_words(n_rows), count_words(n_items)
    max_planes = min(_MAX_PLANES, 1 + n_cells // n_rows)
    # `maximal_masks` needs every maximal itemset, so it starts at the root and has no max_length.
    is_whole_search = depth == 0 and settings.max_length == settings.max_row_length
    fits_masks = n_planes <= max_planes and (settings.target != MAXIMAL or is_whole_search)
    if settings.representation == MASKS and fits_masks:
        return MASKS
    if settings.representation != AUTO:
        return BITSETS if settings.representation == BITSETS else LISTS
    has_short_bitsets = n_words <= _SHORT_BITSET_WORDS and settings.target != CLOSED
    if fits_masks and (not has_short_bitsets or n_items <= _SMALL_TABLE_ITEMS):
        is_dense = n_items * n_rows * (n_planes + 1) <= 2 * _MAX_MASK_SPARSITY * n_cells
        if is_dense or n_items <= settings.table_items:
            return MASKS
    # The cost of counting all item pairs in each representation.
    bitset_cost = float(n_items) * n_items * (n_words + 2)
    list_cost = _LIST_CELL_COST * n_cells * (n_cells / n_rows + 8)
    return BITSETS if bitset_cost < list_cost and n_items * n_words <= n_cells else LISTS
