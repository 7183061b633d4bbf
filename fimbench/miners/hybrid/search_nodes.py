"""The search stack, and the steps that all representations share.

Invariant: the node at depth `d` has the rows that contain `path[:d]`, projected onto the items
that are frequent in them. Its perfect extensions are `free[:n_free]` and are never branched on.

    arena      | entries  rows  index | entries  rows  index | unused
               depth 1                depth 2                top
    entries    | candidates | excluded items |

The child of a *candidate* may add only the preceding candidates. For closed and maximal itemsets,
a node also has *excluded* items, which belong to other branches and serve only to detect supersets.

To build a child, each representation takes the same steps:

1. Count the node's items in the rows of the candidate, and list the frequent ones (`scan_counts`).
2. Classify them as perfect extensions, candidates or excluded items (`classify_items`).
3. Write the child's entries (`inherit_entries`), and then its rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fimbench.kernels import simd
from fimbench.kernels.bits import LOW_HALF, count_trailing_zeros
from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.simd import LANES, Pointer, get_uint64_pointer

ALL, CLOSED, MAXIMAL = range(3)


Node = Any  # A record of `NODE_DTYPE`. Offsets are in 64-bit words from the start of its memory.
NODE_DTYPE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "representation",
            "support",  # The number of rows that contain the path.
            "n_free",
            "n_items",
            "next",  # Candidates from `next - 1` down to `stop` are still to be branched on.
            "stop",
            "entries",  # The offset of its items, each as `count << 32 | item`.
            "rows",  # The offset of its lists, bitsets or masks.
            "index",  # The offset of the occurrences in the lists, or of the mask weights.
            "top",  # The first offset in the arena that its children may use.
            "size",  # The integers in all lists, the words in one bitset, or the number of masks.
            "stride",  # Masks: the distance from one word of a mask to its next.
            "merged_width",  # Masks: how many bits were compared in the last merge.
            "n_table_items",  # Masks: how many leading items are mined in one table.
            "cursor",  # Masks: how many lines of that table have been emitted.
            "first_superset",  # Maximal masks: the offset of the itemsets that contain the path.
        )
    ]
)


class SearchSettings(NamedTuple):
    min_count: int
    target: int
    max_length: int
    representation: int  # The representation to force wherever it is possible, or `AUTO`.
    table_items: int
    max_row_length: int


class SearchContext(NamedTuple):
    """One thread's memory. Python holds it as arrays, and the kernel views those as pointers."""

    settings: SearchSettings
    has_excluded_items: bool
    arena: Any  # Words. A stack of the nodes below the root.
    path: Any  # The sink takes these two pointers in place of arrays.
    free: Any
    # Words, each as `count << 32 | source`, where the source is a position in the parent.
    frequent_keys: Pointer  # The items that are frequent in the rows of the child being built.
    child_keys: Pointer  # The subset that becomes the child's items.
    counts: Pointer  # By source, and all 0 between steps.
    position_of: Pointer  # By source, and all `DROPPED` between steps.
    bit_of: Pointer  # Words, by source, and all 0 between steps.
    merge_slots: Pointer  # The hash table that finds equal masks.
    table: Any  # The cells of `subset_table`.
    cell_flags: Pointer  # By table line: one bit for each cell to emit.


@inline_subroutine
def scan_counts(search: SearchContext, n_items: int) -> int:
    """Move the frequent items to `frequent_keys`, zero `counts`, and return their number."""
    counts, n_frequent = search.counts, 0
    for first in range(0, n_items, LANES):
        frequent = simd.compare_greater(simd.load(counts, first), search.settings.min_count - 1)
        while frequent:
            item = first + count_trailing_zeros(frequent)
            frequent &= frequent - 1
            search.frequent_keys[n_frequent] = counts[item] << 32 | item
            n_frequent += 1
        simd.store(counts, first, simd.broadcast_masked(0, 0))
    return n_frequent


@inline_subroutine
def classify_items(
    search: SearchContext, memory: Pointer, node: Node, child: Node, n_frequent: int
) -> bool:
    """Partition `frequent_keys` into perfect extensions, candidates and excluded items.

    Return False if an excluded item is in all its rows, since no itemset in its subtree is closed.
    """
    entries, branch, support = get_uint64_pointer(memory, node.entries), node.next, child.support
    n_free, n_selected = node.n_free, 0
    for position in range(n_frequent):
        key = search.frequent_keys[position]
        source, is_perfect = key & LOW_HALF, key >> 32 == support
        search.free[n_free], search.child_keys[n_selected] = entries[source] & LOW_HALF, key
        n_free += (source < branch) & is_perfect
        n_selected += (source < branch) & (not is_perfect)
    child.n_free, child.next, is_subsumed = n_free, n_selected, False
    for position in range(n_frequent if search.has_excluded_items else 0):
        search.child_keys[n_selected] = key = search.frequent_keys[position]
        is_excluded = key & LOW_HALF > branch
        is_subsumed |= is_excluded & (key >> 32 == support)
        n_selected += is_excluded
    child.n_items = n_selected
    if is_subsumed:
        child.next = 0
    return not is_subsumed


@inline_subroutine
def inherit_entries(search: SearchContext, child: Node, entries: Pointer) -> None:
    """Write the child's entries from `child_keys`, whose sources index the parent's `entries`."""
    child_entries = get_uint64_pointer(search.arena, child.entries)
    for position in range(child.n_items):
        key = search.child_keys[position]
        child_entries[position] = key & ~LOW_HALF | entries[key & LOW_HALF] & LOW_HALF


@inline_subroutine
def prepare_family(search: SearchContext, node: Node, depth: int) -> tuple[int, int]:
    """Return how many items of `path` and of `free` the node's family has.

    Perfect extensions are free items of a frequent itemset. A closed or maximal itemset contains
    all of them, so they are appended to `path`.
    """
    if search.settings.target == ALL:
        return depth, node.n_free
    for position in range(node.n_free):
        search.path[depth + position] = search.free[position]
    return depth + node.n_free, 0
