"""The I-list, which is the item order of a tree, and the sorting of a path into that order.

item_of   2 0 3        by rank
rank_of   1 -1 0 2     by item, so the row 0 1 2 3 becomes the path 2 0 3
"""

from typing import Any, NamedTuple

import numpy as np

from fimbench.kernels.array_types import Int32s, UInt32s, UInt64s
from fimbench.kernels.bits import count_trailing_zeros
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine
from fimbench.miners.shared.item_ranking import compute_ranks


class IList(NamedTuple):
    item_of: Int32s  # by rank
    rank_of: Int32s  # by item; -1 for an item that the tree omits
    path: UInt32s  # The output of `sort_path`. The other arrays are its scratch space.
    ranks: UInt32s
    bitmap: UInt64s


def create_ilist(item_of: Int32s, n_items: int) -> IList:
    rank_of = compute_ranks(item_of, n_items)
    path, ranks = np.empty(n_items, np.uint32), np.empty(n_items, np.uint32)
    return IList(item_of, rank_of, path, ranks, np.zeros(len(item_of) // 64 + 1, np.uint64))


@inline_subroutine
def sort_path(ilist: IList, items: UInt32s, start: int, stop: int, from_tree: bool) -> int:
    """Write the listed items of `items[start:stop]` to `ilist.path` by rank; return how many.

    The shortcut for sorted input applies only if `from_tree` is true. Loading, which is not timed,
    sorts each row by first appearance, and a tree with that order must not gain from it.
    """
    if len(ilist.item_of) <= 128:
        return _sort_in_two_words(ilist, items, start, stop)
    length, max_rank, is_sorted = 0, -1, from_tree
    for index in range(start, stop):
        item = items[np.uint64(index)]
        rank = ilist.rank_of[item]
        ilist.path[np.uint64(length)] = item
        ilist.ranks[np.uint64(length)] = rank
        length += rank >= 0
        is_sorted &= (rank > max_rank) | (rank < 0)
        max_rank = max(max_rank, rank)
    if not is_sorted:
        if length * length > 8 * (max_rank // 64) + 32:
            _sort_by_bitmap(ilist, length, max_rank // 64 + 1)
        else:
            _sort_by_counting(ilist, length)
    return length


@inline_subroutine
def _sort_by_counting(ilist: IList, length: int) -> None:
    """Write each item at the index that equals the number of smaller ranks, without branching."""
    for index in range(length):
        rank, output_index = ilist.ranks[np.uint64(index)], np.uint32(0)
        for other_index in range(length):
            output_index = np.uint32(
                output_index + np.uint32(ilist.ranks[np.uint64(other_index)] < rank)
            )
        ilist.path[output_index] = ilist.item_of[rank]


@inline_subroutine
def _sort_by_bitmap(ilist: IList, length: int, n_words: int) -> None:
    """Set a bit for each rank, then extract the bits in order. Leaves the bitmap zeroed."""
    for index in range(length):
        rank = np.uint64(ilist.ranks[np.uint64(index)])
        ilist.bitmap[rank >> np.uint64(6)] |= np.uint64(1) << (rank & np.uint64(63))
    output_index = 0
    for word_index in range(n_words):
        output_index = _append_word_items(
            ilist, ilist.bitmap[np.uint64(word_index)], 64 * word_index, output_index
        )
        ilist.bitmap[np.uint64(word_index)] = 0


@inline_subroutine
def _sort_in_two_words(ilist: IList, items: UInt32s, start: int, stop: int) -> int:
    """As `_sort_by_bitmap`, for an I-list so short that the bitmap stays in registers."""
    low = high = np.uint64(0)
    for index in range(start, stop):
        rank = np.uint64(ilist.rank_of[items[np.uint64(index)]])
        word, shift = rank >> np.uint64(6), rank & np.uint64(63)
        low |= np.uint64(word == np.uint64(0)) << shift
        high |= np.uint64(word == np.uint64(1)) << shift
    return _append_word_items(
        ilist, high, as_int64(64), _append_word_items(ilist, low, as_int64(0), as_int64(0))
    )


@inline_subroutine
def _append_word_items(ilist: IList, word: Any, first_rank: int, output_index: int) -> int:
    """Append the item of each set bit to `ilist.path`, and return the new `output_index`."""
    while word:
        ilist.path[np.uint64(output_index)] = ilist.item_of[
            np.uint64(first_rank + count_trailing_zeros(word))
        ]
        output_index += 1
        word &= word - np.uint64(1)
    return output_index
