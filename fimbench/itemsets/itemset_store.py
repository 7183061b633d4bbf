"""Expand a stream of blocks into flat arrays, without holding any itemset in memory twice."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.itemsets.blocks import Entries, Part, iter_blocks
from fimbench.itemsets.memory_budget import MemoryBudget
from fimbench.itemsets.sink import MAX_OPTIONAL_ITEMS
from fimbench.kernels.array_growth import GrowableArray, prefault
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.bits import count_trailing_zeros
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import kernel
from fimbench.kernels.simd import LANES, copy_ints, get_int32_pointer, get_uint64_pointer
from fimbench.kernels.thread_pool import OrderedFutureQueue

_BYTES_PER_ITEMSET = 12  # Its offset and its count, besides 4 bytes an item.


class ItemsetArrays(NamedTuple):
    """The arrays of `FlatItemsets`."""

    offsets: Int64s
    items: Int32s
    counts: Int32s


def store_itemsets(parts: Iterable[Part], budget: MemoryBudget | None = None) -> ItemsetArrays:
    """Store the itemsets of `parts`. Raise `TooManyItemsetsError` once they exceed `budget`."""
    offsets = GrowableArray(np.int64)
    items, counts = GrowableArray(np.int32), GrowableArray(np.int32)
    offsets.append(1)[0] = 0
    queue: OrderedFutureQueue[None] = OrderedFutureQueue()
    for block in iter_blocks(parts):
        if budget:
            check_storage(budget, counts.length + block.n_itemsets, items.length + block.n_items)
        requests = (offsets, block.n_itemsets), (items, block.n_items), (counts, block.n_itemsets)
        if not all(array.has_capacity(n_elements) for array, n_elements in requests):
            list(queue.drain())  # Growing would invalidate the outputs of pending tasks.
        base_offset = items.length
        outputs = [array.append_unmapped(n_elements) for array, n_elements in requests]
        queue.submit(partial(_expand_block, block.entries, base_offset, outputs), block.pool)
    list(queue.drain())
    return ItemsetArrays(offsets.to_array(), items.to_array(), counts.to_array())


def check_storage(budget: MemoryBudget, n_itemsets: int, n_items: int) -> None:
    n_bytes = _BYTES_PER_ITEMSET * n_itemsets + 4 * n_items
    budget.check(n_bytes, f"There are at least {n_itemsets:,} itemsets, and storing them")


def _expand_block(entries: Entries, base_offset: int, outputs: list[NDArray[Any]]) -> None:
    _expand_entries(entries, base_offset, *map(prefault, outputs))


@kernel
def _expand_entries(
    entries: Entries, base_offset: int, ends: Int64s, items: Int32s, counts: Int32s
) -> None:
    """Write the itemsets of `entries`, which fill `items`. `base_offset` is added to `ends`.

    Vector copies overrun an itemset's end. The last itemsets are copied by element instead,
    because another thread may be writing the next block.
    """
    end_of, count_of = get_uint64_pointer(ends, 0), get_int32_pointer(counts, 0)
    entry_counts = get_int32_pointer(entries.counts, 0)
    input_offset = end = itemset = 0
    for entry, length in enumerate(entries.lengths):
        n_optional, choices = entries.n_optional[entry], as_int64(entries.choices[entry])
        source, n_fixed = get_int32_pointer(entries.items, input_offset), length - n_optional
        input_offset += length
        has_padding = input_offset + LANES <= len(entries.items) and end + LANES * (
            length + 1
        ) <= len(items)
        while choices:
            choice, choices = count_trailing_zeros(choices), choices & choices - 1
            output, size = get_int32_pointer(items, end), n_fixed
            if has_padding:
                copy_ints(source, output, n_fixed)
                for bit in range(MAX_OPTIONAL_ITEMS):
                    output[size] = source[n_fixed + bit]
                    size += choice >> bit & 1
            else:
                size = 0
                for position in range(length):
                    if position < n_fixed or choice >> position - n_fixed & 1:
                        output[size], size = source[position], size + 1
            end += size
            end_of[itemset], count_of[itemset] = base_offset + end, entry_counts[choice]
            itemset += 1
        entry_counts = get_int32_pointer(entry_counts, 1 << n_optional)
