"""Eclat on bitsets: the representation for few rows, and for dense closed and maximal mining.

Item `i` of a node has the words `i * size` to `(i + 1) * size`, with one bit for each row.

    a  1 1 1 0                     a  1 0 0 0
    b  1 1 1 0     branch on c     b  1 0 0 0
    c  1 0 0 1

1. Prune the branch if an excluded item is in all its rows (`_is_subsumed`).
2. Count the intersection of its bitset with each preceding item's (`_find_frequent`).
3. For maximal itemsets, test the path with all its candidates at once (`_try_lookahead`).
4. Store the intersections as the child's bitsets or, if that is cheaper, decode them into rows
   and choose the representation again (`_read_rows`).
"""

import numpy as np

from fimbench.kernels.bits import LOW_HALF, count_trailing_zeros, popcount
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import Pointer, get_int32_pointer, get_uint64_pointer
from fimbench.miners.hybrid.occurrence_lists import (
    END,
    build_child,
    estimate_row_words,
    pad_rows,
    sort_by_source,
)
from fimbench.miners.hybrid.representations import BITSETS, LEAVES, has_only_leaves
from fimbench.miners.hybrid.search_nodes import (
    ALL,
    CLOSED,
    MAXIMAL,
    Node,
    SearchContext,
    classify_items,
    inherit_entries,
)

# Decoding one item of a row costs as much as intersecting this many words. A maximal search
# descends further from each bitset, so it decodes at a quarter of this ratio.
_ROW_COST = 16
# In a deep search for closed itemsets, the tables of masks are faster than bitsets.
_MIN_DEEP_CANDIDATES, _MAX_DEEP_ITEMS = 8, 128


@inline_subroutine
def estimate_bitset_words(search: SearchContext, node: Node, support: int) -> int:
    """Return an upper bound on the arena words of a child with this `support`."""
    n_required = int(node.n_items * (node.size + 1))
    if _should_decode(search, node, support, node.next, 0):
        return n_required + estimate_row_words(search, support, support * (node.n_items + 1))
    return n_required


@inline_subroutine
def _should_decode(
    search: SearchContext, node: Node, support: int, n_candidates: int, n_items: int
) -> bool:
    """Whether decoding a child's rows costs less than searching on with these bitsets."""
    is_deep = n_candidates >= _MIN_DEEP_CANDIDATES and n_items <= _MAX_DEEP_ITEMS
    if search.settings.target == CLOSED and is_deep:
        return True
    row_cost = _ROW_COST // 4 if search.settings.target == MAXIMAL else _ROW_COST
    return bool(node.size > 1 and row_cost * support < n_candidates * node.size)


@subroutine
def branch_on_bitsets(
    search: SearchContext, memory: Pointer, node: Node, child: Node, depth: int
) -> bool:
    """Build the child of candidate `node.next`, and return whether to emit its path."""
    settings, n_words = search.settings, node.size
    bitsets = get_uint64_pointer(memory, node.rows)
    branch_tids = get_uint64_pointer(bitsets, node.next * n_words)
    if settings.target != ALL and _is_subsumed(bitsets, node, branch_tids):
        return False
    n_frequent = _find_frequent(search, bitsets, node, 0, node.next, search.frequent_keys)
    classify_items(search, memory, node, child, n_frequent)
    shell_sort(search.child_keys, child.next, descending=True)
    if settings.target == MAXIMAL and _try_lookahead(search, memory, node, child):
        child.next = 0
        return not _has_frequent_excluded_item(search, bitsets, node)
    if child.next == 0:
        return True
    if settings.target != ALL:
        excluded = get_uint64_pointer(search.child_keys, child.next)
        child.n_items += _find_frequent(
            search, bitsets, node, node.next + 1, node.n_items, excluded
        )
    if _should_decode(search, node, child.support, child.next, child.n_items):
        child.rows, child.size = node.top, _read_rows(search, bitsets, node, child.n_items)
        build_child(search, get_uint64_pointer(memory, node.entries), child, depth + 1)
        return settings.target != MAXIMAL
    child.entries, child.size = node.top, n_words
    child.rows = child.top = child.entries + child.n_items
    inherit_entries(search, child, get_uint64_pointer(memory, node.entries))
    child.representation = LEAVES if has_only_leaves(settings, depth + 1, child.next) else BITSETS
    if child.representation == BITSETS:
        child.top += child.n_items * n_words
        child_bitsets = get_uint64_pointer(search.arena, child.rows)
        for position in range(child.n_items):
            source = get_uint64_pointer(bitsets, (search.child_keys[position] & LOW_HALF) * n_words)
            _intersect(
                branch_tids, source, get_uint64_pointer(child_bitsets, position * n_words), n_words
            )
    return settings.target != MAXIMAL


@inline_subroutine
def _find_frequent(
    search: SearchContext,
    bitsets: Pointer,
    node: Node,
    first: int,
    stop: int,
    frequent_keys: Pointer,
) -> int:
    """List the items from `first` to `stop` that are frequent with candidate `node.next`."""
    n_words, n_frequent = node.size, 0
    branch_tids = get_uint64_pointer(bitsets, node.next * n_words)
    for other in range(first, stop):
        count = _count_common(branch_tids, get_uint64_pointer(bitsets, other * n_words), n_words)
        frequent_keys[n_frequent] = count << 32 | other
        n_frequent += count >= search.settings.min_count
    return n_frequent


@inline_subroutine
def _read_rows(search: SearchContext, bitsets: Pointer, node: Node, n_items: int) -> int:
    """Decode the child's rows into the stream format of `occurrence_lists`. Return its size."""
    child_keys, words = search.child_keys, search.frequent_keys
    rows, size = get_int32_pointer(search.arena, node.top), 0
    sort_by_source(child_keys, n_items)
    for word in range(node.size):
        branch_tids = np.uint64(bitsets[node.next * node.size + word])
        for position in range(n_items if branch_tids else 0):
            words[position] = bitsets[(child_keys[position] & LOW_HALF) * node.size + word]
        while branch_tids:
            row = count_trailing_zeros(branch_tids)
            branch_tids &= branch_tids - np.uint64(1)
            for position in range(n_items - 1, -1, -1):
                rows[size] = child_keys[position] & LOW_HALF
                size += words[position] >> row & 1
            rows[size] = END
            size += 1
    pad_rows(rows, size)
    return size


@inline_subroutine
def _count_common(left: Pointer, right: Pointer, n_words: int) -> int:
    if n_words == 1:
        return popcount(left[0] & right[0])
    count = 0
    for word in range(n_words):
        count += popcount(left[word] & right[word])
    return count


@inline_subroutine
def _intersect(left: Pointer, right: Pointer, output: Pointer, n_words: int) -> None:
    output[0] = left[0] & right[0]
    for word in range(1, n_words):
        output[word] = left[word] & right[word]


@inline_subroutine
def _is_subsumed(bitsets: Pointer, node: Node, branch_tids: Pointer) -> bool:
    """Whether an excluded item is in all the branch's rows, so that no descendant is closed."""
    n_words = node.size
    if n_words == 1:  # Without a branch, four items are tested at once.
        n_supersets = 0
        for other in range(node.next + 1, node.n_items):
            n_supersets += branch_tids[0] & ~bitsets[other] == 0
        return n_supersets > 0
    first = 0
    while branch_tids[first] == 0:
        first += 1
    for other in range(node.next + 1, node.n_items):
        other_tids, word = get_uint64_pointer(bitsets, other * n_words), first
        while word < n_words and branch_tids[word] & ~other_tids[word] == 0:
            word += 1
        if word == n_words:
            return True
    return False


@inline_subroutine
def _try_lookahead(search: SearchContext, memory: Pointer, node: Node, child: Node) -> bool:
    """Test whether the path with all its candidates is frequent, so that no subset is maximal.

    If so, append the candidates to `free`, and leave their common bitset at `arena[node.top]`.
    """
    bitsets, n_words = get_uint64_pointer(memory, node.rows), node.size
    rows = get_uint64_pointer(search.arena, node.top)
    branch_tids = get_uint64_pointer(bitsets, node.next * n_words)
    _intersect(branch_tids, branch_tids, rows, n_words)
    support = child.support
    for position in range(child.n_items - 1, -1, -1):
        source = search.child_keys[position] & LOW_HALF
        support = _count_common(rows, get_uint64_pointer(bitsets, source * n_words), n_words)
        if support < search.settings.min_count:
            return False
        _intersect(rows, get_uint64_pointer(bitsets, source * n_words), rows, n_words)
    # Only now are the candidates known to fit in one row, and so in `free`.
    for position in range(child.n_items):
        source = search.child_keys[position] & LOW_HALF
        search.free[child.n_free + position] = memory[node.entries + source] & LOW_HALF
    child.n_free += child.n_items
    child.support = support
    return True


@inline_subroutine
def _has_frequent_excluded_item(search: SearchContext, bitsets: Pointer, node: Node) -> bool:
    """Whether an excluded item is frequent in the rows that `_try_lookahead` left."""
    rows = get_uint64_pointer(search.arena, node.top)
    for other in range(node.next + 1, node.n_items):
        count = _count_common(rows, get_uint64_pointer(bitsets, other * node.size), node.size)
        if count >= search.settings.min_count:
            return True
    return False
