"""Find the min_count at which a database has k itemsets, for `top`.

The count of the k-th most frequent itemset lies in `[low, high)`. Each probe mines at a min_count
in that range with a given search, and stops once it has far more than k itemsets. No probe
therefore costs much more than the final result.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from math import isqrt
from typing import cast

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.errors import TooManyItemsetsError
from fimbench.itemsets.blocks import Entries, Part, iter_blocks
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.bits import popcount
from fimbench.kernels.decorators import kernel
from fimbench.miners.contract import Trace
from fimbench.model.query import Query

_MAX_EXTRA_ITEMSETS = 1 << 16  # A probe stops after k plus this many itemsets.

type Search = Callable[[Transactions, Query, Trace], Iterator[Part]]


def find_top_k_min_count(
    search: Search, db: Transactions, query: Query, k: int, min_length: int = 1
) -> int:
    """Return the count of the k-th most frequent itemset, or `query.min_count` if it is higher."""
    if min_length > db.lengths.max(initial=0):
        return db.n_rows + 1
    item_counts = np.sort(db.item_counts())[::-1]
    low, high = query.min_count, int(item_counts[min_length - 1]) + 1
    # Single items are often most of the result, so the k-th item's count is the first estimate.
    min_count = int(item_counts[min(k, len(item_counts)) - 1])
    while high - low > 1:
        min_count = min(max(min_count, low), high - 1)
        probe_query = replace(query, min_count=min_count, output="itemsets", top=None)
        parts = cast(Generator[Part], search(db, probe_query, Trace()))
        counts, is_complete = _run_probe(parts, min_length, k + _MAX_EXTRA_ITEMSETS)
        if len(counts) >= k:
            min_count = int(np.partition(counts, -k)[-k])
            if is_complete:
                return min_count
        low, high = (low, min_count) if is_complete else (min_count, high)
        min_count = max(isqrt(low * high), low + 1, high // 2)
    return low


def _run_probe(parts: Generator[Part], min_length: int, max_itemsets: int) -> tuple[Int32s, bool]:
    """Return the counts of the first itemsets, and whether the search ran to completion."""
    count_arrays, n_itemsets = [np.empty(0, np.int32)], 0
    with closing(parts), suppress(TooManyItemsetsError):
        for block in iter_blocks(parts):
            counts = np.empty(block.n_itemsets, np.int32)
            count_arrays.append(counts[: _write_counts(block.entries, min_length, counts)])
            n_itemsets += len(count_arrays[-1])
            if n_itemsets > max_itemsets:
                break
        else:
            return np.concatenate(count_arrays), True
    return np.concatenate(count_arrays), False


@kernel
def _write_counts(entries: Entries, min_length: int, counts: Int32s) -> int:
    """Write the counts of the itemsets with at least `min_length` items; return their number."""
    n_written = count_offset = 0
    for entry, length in enumerate(entries.lengths):
        n_optional = entries.n_optional[entry]
        for choice in range(1 << n_optional):
            is_itemset = entries.choices[entry] >> choice & 1
            if is_itemset and length - n_optional + popcount(choice) >= min_length:
                counts[n_written] = entries.counts[count_offset + choice]
                n_written += 1
        count_offset += 1 << n_optional
    return n_written
