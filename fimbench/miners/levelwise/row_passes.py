"""The first two passes of Apriori and AprioriTid, which read the transactions one by one.

Every pair of frequent items is a candidate, so the pairs need no joining and no hash tree. Each has
a cell in a triangular table, where the ranks i > j are at `i * (i - 1) / 2 + j`:

         0  1  2
    1    0
    2    1  2
    3    3  4  5
"""

from collections.abc import Callable, Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.sink import Sink, charge_work, should_pause
from fimbench.kernels.array_types import Bools, Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.decorators import kernel
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.levels import (
    ITEMSET,
    Level,
    Passes,
    build_singleton_level,
    run_to_completion,
)
from fimbench.miners.shared.item_ranking import count_items, rank_items
from fimbench.miners.shared.ranked_rows import RaggedArray, RankedDatabase, recode_rows
from fimbench.miners.shared.search_limits import SEARCH_LIMIT

# Rows up to `_MAX_SAFE_LENGTH` items are not probed for a long frequent itemset. One of
# `_MAX_PROBED_LENGTH` items is already long enough to exceed the search limits.
_MAX_SAFE_LENGTH, _MAX_PROBED_LENGTH = 24, 64
_BYTES_PER_PAIR = 9  # A count, a flag and an index. It also keeps the cells' numbers in 32 bits.


class PairCounts(NamedTuple):
    level: Level  # The frequent ones.
    frequent_mask: Bools  # By cell.
    cells: RaggedArray  # The cells of each row. Empty unless `record_cells` is set.


def start_row_passes(
    db: Transactions,
    min_count: int,
    trace: Trace,
    mine_later_levels: Callable[[RaggedArray, Level, int, Trace], Iterator[Level]],
) -> Passes:
    """Count the items, and defer the other passes to `mine_later_levels`."""
    with trace.phase("recode"):
        ranking = rank_items(count_items(db), min_count)
        database = recode_rows(db, ranking)
        known_frequent_length = _find_frequent_length(database, min_count)
    levels = mine_later_levels(database.rows, build_singleton_level(ranking), min_count, trace)
    return Passes(ranking, known_frequent_length, levels)


def _find_frequent_length(database: RankedDatabase, min_count: int) -> int:
    """Return the length of one frequent itemset, selected greedily from the longest row."""
    rows, columns = database.rows, database.columns
    lengths = np.diff(rows.offsets)
    if lengths.max(initial=0) <= _MAX_SAFE_LENGTH:
        return 0
    row_mask, length = np.ones(len(lengths), np.bool_), 0
    start = rows.offsets[lengths.argmax()]
    for rank in rows.values[start : start + min(lengths.max(), _MAX_PROBED_LENGTH)]:
        column = columns.values[columns.offsets[rank] : columns.offsets[rank + 1]]
        intersection = column[row_mask[column]]
        if len(intersection) >= min_count:
            row_mask[:] = False
            row_mask[intersection] = True
            length += 1
    return length


def count_pairs(rows: RaggedArray, n_ranks: int, min_count: int, record_cells: bool) -> PairCounts:
    SEARCH_LIMIT.check(_BYTES_PER_PAIR * comb(n_ranks, 2))
    lengths = np.diff(rows.offsets if record_cells else rows.offsets[:1])
    offsets = lengths_to_offsets(lengths * (lengths - 1) // 2)
    SEARCH_LIMIT.check(4 * int(offsets[-1]))
    cells = RaggedArray(offsets, np.empty(offsets[-1], np.int32))
    counts = np.zeros(comb(n_ranks, 2), np.int32)
    run_to_completion(_count_pairs, rows, counts, cells, np.zeros(1, np.int64))
    frequent_mask = counts >= min_count
    frequent_cells = np.flatnonzero(frequent_mask)
    line_offsets = lengths_to_offsets(np.arange(n_ranks, dtype=np.int64))
    SEARCH_LIMIT.check(len(frequent_cells) * ITEMSET.itemsize)
    level = np.empty(len(frequent_cells), ITEMSET)
    level["parent"] = np.searchsorted(line_offsets, frequent_cells, side="right") - 1
    level["rank"] = level["sibling"] = frequent_cells - line_offsets[level["parent"]]
    level["count"] = counts[frequent_cells]
    return PairCounts(level, frequent_mask, cells)


@kernel
def _count_pairs(
    rows: RaggedArray, counts: Int32s, cells: RaggedArray, cursor: Int64s, sink: Sink
) -> bool:
    """Add each row's pairs to `counts`, and record their cells unless `cells` is empty."""
    while cursor[0] < len(rows.offsets) - 1 and not should_pause(sink):
        start, stop = rows.offsets[cursor[0]], rows.offsets[cursor[0] + 1]
        write_index = cells.offsets[cursor[0]] if len(cells.values) else 0
        for index in range(start + 1, stop):
            rank = np.int64(rows.values[np.uint64(index)])
            line_offset = rank * (rank - 1) >> 1
            for other_index in range(start, index):
                cell = line_offset + rows.values[np.uint64(other_index)]
                counts[np.uint64(cell)] += 1
                if len(cells.values):
                    cells.values[np.uint64(write_index)] = cell
                    write_index += 1
        charge_work(sink, (stop - start) * (stop - start) + 1)
        cursor[0] += 1
    return bool(cursor[0] == len(rows.offsets) - 1)
