"""The first pass of most miners: count the items, and rank the frequent ones."""

from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import Pointer, get_int32_pointer


class ItemRanking(NamedTuple):
    """Frequent items by descending count. Ties go to the item that appeared first."""

    item_of: Int32s  # by rank
    count_of: Int32s  # by rank
    rank_of: Int32s  # by item; -1 for an infrequent one


@inline_subroutine
def count_items_unrolled(counts: Pointer, items: Pointer, size: int) -> None:
    """Increment `counts` for `items[:size]`, with `size` rounded up to a multiple of four.

    Loading four items before the first store keeps the loads from stalling on the stores.
    """
    for index in range(0, size, 4):
        a, b, c, d = items[index], items[index + 1], items[index + 2], items[index + 3]
        counts[a] += 1
        counts[b] += 1
        counts[c] += 1
        counts[d] += 1


@kernel
def accumulate_counts(items: Int32s, counts: Int32s) -> None:
    """Increment `counts[item]` for each element of `items`."""
    unrolled_size = len(items) & -4
    count_items_unrolled(get_int32_pointer(counts, 0), get_int32_pointer(items, 0), unrolled_size)
    for index in range(unrolled_size, len(items)):
        counts[items[index]] += 1


def count_items(db: Transactions) -> Int32s:
    counts = np.zeros(db.n_items, np.int32)
    accumulate_counts(db.items, counts)
    return counts


def sort_items_by_count(counts: Int32s, min_count: int) -> Int32s:
    """Return the items that reach `min_count`, by descending count and then by item number."""
    frequent = np.flatnonzero(counts >= min_count)
    return frequent[np.argsort(-counts[frequent], kind="stable")].astype(np.int32)


def rank_items(counts: Int32s, min_count: int) -> ItemRanking:
    item_of = sort_items_by_count(counts, min_count)
    return ItemRanking(item_of, counts[item_of], compute_ranks(item_of, len(counts)))


def compute_ranks(item_of: Int32s, n_items: int) -> Int32s:
    """Return each item's index in `item_of`, or -1 for an item that is not in it."""
    rank_of = np.full(n_items, -1, np.int32)
    rank_of[item_of] = np.arange(len(item_of), dtype=np.int32)
    return rank_of
