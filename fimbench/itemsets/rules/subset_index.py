"""Index all frequent itemsets as a lattice, in which a subset is found without hashing.

The lattice is built one length at a time:

1. Find each itemset's parent, which is the itemset without its last item (`_find_parents`).
2. Sort the level by parent and last item, so that siblings are contiguous.
3. Link each itemset to its subsets: its parent, and each subset of the parent extended by the
   last item (`_link_level`).

    index      0     1     2     3     4     5     6
    items      a     b     c     a b   a c   b c   a b c
    subsets    ROOT  ROOT  ROOT  1 0   2 0   2 1   5 4 3
"""

from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import rank_labels
from fimbench.errors import InputError
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.itemsets.memory_budget import MemoryBudget
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.lane_sort import sort_rows

ROOT = -1  # The empty set.
MAX_ITEMSET_LENGTH = 31  # A longer itemset has more subsets than 32 bits can number.

_ABSENT = -2
_BYTES_PER_ITEM, _BYTES_PER_ITEMSET = 12, 72
_INCOMPLETE_MESSAGE = (
    "Rules need every frequent itemset once, with all its subsets. "
    "These are closed or maximal itemsets, or the miner is at fault."
)


class SubsetIndex(NamedTuple):
    """Itemsets by length and then by their sorted items, so that siblings are neighbours.

    The itemsets that extend `i` by a larger item are `first_child[i + 1]:first_child[i + 2]`.
    `subsets[offsets[i] + p]` is itemset `i` less its item at position `p`.
    """

    offsets: Int64s
    items: Int32s
    counts: Int32s
    last_item: Int32s
    first_child: Int64s
    subsets: Int32s


def build_index(
    itemsets: FlatItemsets, budget: MemoryBudget
) -> tuple[SubsetIndex, FlatItemsets, Int64s]:
    """Return the lattice, the itemsets in its order, and each item's original number.

    Items are renumbered by label, so the order does not depend on the miner.
    """
    n_bytes = _BYTES_PER_ITEM * len(itemsets.items) + _BYTES_PER_ITEMSET * len(itemsets)
    subject, hint = f"Finding the rules of {len(itemsets):,} itemsets", "Raise the support."
    budget.check(n_bytes if len(itemsets) < 2**MAX_ITEMSET_LENGTH else 2**63, subject, hint)
    lengths = np.diff(itemsets.offsets)
    if lengths.max(initial=0) > MAX_ITEMSET_LENGTH or itemsets.counts.min(initial=1) < 1:
        raise InputError(_INCOMPLETE_MESSAGE)
    original_items, items = _renumber_by_label(itemsets)
    labels = itemsets.labels[original_items]
    sort_rows(itemsets.offsets, items)
    by_length = np.argsort(lengths.astype(np.int8), kind="stable")
    lattice = SubsetIndex(
        offsets=lengths_to_offsets(lengths[by_length]),
        items=np.empty_like(items),
        counts=np.empty(len(itemsets), np.int32),
        last_item=np.empty(len(itemsets), np.int32),
        first_child=np.zeros(len(itemsets) + 2, np.int64),
        subsets=np.empty_like(items),
    )
    # Level by level: the itemsets `first:stop` are children of those from `first_parent` on.
    first_parent, first = ROOT, 0
    for stop in np.cumsum(np.bincount(lengths)[1:]).tolist():
        members = by_length[first:stop]
        parents = np.empty(len(members), np.int64)
        _find_parents(lattice, itemsets.offsets, items, members, parents)
        last_items = items[itemsets.offsets[members + 1] - 1]
        keys = parents * len(labels) + last_items
        order = np.argsort(keys)
        if parents.min(initial=0) == _ABSENT or not np.diff(keys[order]).all():
            raise InputError(_INCOMPLETE_MESSAGE)
        members, parents = members[order], parents[order]
        n_children = np.bincount(parents - first_parent, minlength=first - first_parent)
        lattice.first_child[first_parent + 1 : first + 2] = first + lengths_to_offsets(n_children)
        lattice.counts[first:stop] = itemsets.counts[members]
        if not _link_level(lattice, first, parents, last_items[order]):
            raise InputError(_INCOMPLETE_MESSAGE)
        first_parent, first = first, stop
    sorted_itemsets = FlatItemsets(
        lattice.offsets, lattice.items, lattice.counts, labels, itemsets.n_rows
    )
    return lattice, sorted_itemsets, original_items


def _renumber_by_label(itemsets: FlatItemsets) -> tuple[Int64s, Int32s]:
    """The items that occur, sorted by label, and `itemsets.items` as positions among them."""
    occurs = np.zeros(len(itemsets.labels), np.bool_)
    occurs[itemsets.items] = True
    labels = itemsets.labels[occurs]
    ranks = np.empty(len(occurs), np.int32)
    ranks[occurs] = rank_labels(labels)
    return np.flatnonzero(occurs)[np.argsort(ranks[occurs])], ranks[itemsets.items]


@inline_subroutine
def find_child(lattice: SubsetIndex, parent: int, item: int) -> int:
    """The itemset that is `parent` and one larger item, by binary search."""
    low, high = lattice.first_child[parent + 1], lattice.first_child[parent + 2]
    while low < high:
        middle = (low + high) >> 1
        if lattice.last_item[middle] == item:
            return as_int64(middle)
        if lattice.last_item[middle] < item:
            low = middle + 1
        else:
            high = middle
    return _ABSENT


@kernel
def _find_parents(
    lattice: SubsetIndex, offsets: Int64s, items: Int32s, members: Int64s, parents: Int64s
) -> None:
    """An itemset's parent is all of it but its largest item."""
    for index, member in enumerate(members):
        parents[index] = ROOT
        for position in range(offsets[member], offsets[member + 1] - 1):
            if parents[index] != _ABSENT:
                parents[index] = find_child(lattice, parents[index], items[position])


@kernel
def _link_level(lattice: SubsetIndex, first: int, parents: Int64s, last_items: Int32s) -> bool:
    """Write the items and subset links of one level. Return False if a subset is missing."""
    for index, parent in enumerate(parents):
        itemset, item = first + index, last_items[index]
        start, last = lattice.offsets[itemset], lattice.offsets[itemset + 1] - 1
        for position in range(last - start):
            inherited = lattice.offsets[parent] + position
            lattice.items[start + position] = lattice.items[inherited]
            subset = find_child(lattice, lattice.subsets[inherited], item)
            if subset == _ABSENT or lattice.items[inherited] == item:
                return False
            lattice.subsets[start + position] = subset
        lattice.items[last] = lattice.last_item[itemset] = item
        lattice.subsets[last] = parent
    return True
