"""The database restricted to its frequent items, by row and by item, and the counting of pairs.

Items are identified by rank, so 0 is the most frequent. The rows ab, abc and ac are stored as:

    rows      0 1 | 0 1 2 | 0 2         columns   0 1 2 | 0 1 | 1 2

To find the frequent pairs of one item:

1. `count_cooccurrences` counts the other ranks in the rows of that item's column.
2. `select_frequent_ranks` selects the ranks that reach `min_count`.

This needs one counter per item, where a table of all pairs would need their square.
"""

from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.sink import Sink, charge_work
from fimbench.kernels.array_types import Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel, subroutine
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import get_int32_pointer, prefetch
from fimbench.miners.shared.item_ranking import ItemRanking

_PREFETCH_DISTANCE = 8


class RaggedArray(NamedTuple):
    """List `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Int64s
    values: Int32s


class RankedDatabase(NamedTuple):
    rows: RaggedArray  # The ranks in each row, ascending.
    columns: RaggedArray  # The rows that contain each rank, ascending.
    weights: Int32s  # The number of transactions that each row represents.


class RankCounter(NamedTuple):
    """A sparse counter: `ranks` lists the nonzero `counts`, which are all zero between uses."""

    counts: Int32s
    ranks: Int32s


def create_counter(n_ranks: int) -> RankCounter:
    return RankCounter(np.zeros(n_ranks, np.int32), np.empty(n_ranks + 1, np.int32))


@kernel
def _scatter_values(
    lists: RaggedArray, target_of: Int32s, write_offsets: Int64s, output: Int32s, sizes: Int32s
) -> None:
    for source in range(len(sizes)):
        size = 0
        for index in range(lists.offsets[source], lists.offsets[source + 1]):
            target = target_of[np.uint32(lists.values[np.uint64(index)])]
            if target >= 0:
                output[np.uint64(write_offsets[np.uint32(target)])] = source
                write_offsets[np.uint32(target)] += 1
                size += 1
        sizes[source] = size


def transpose(
    lists: RaggedArray, sizes: Int32s | Int64s, target_of: Int32s | None = None
) -> tuple[RaggedArray, Int32s]:
    """Return, for each value, the ascending indices of the lists that contain it.

    `sizes` are the lengths of the output lists. `target_of` maps the values first, and drops those
    that it maps to -1. The second result is the number of values retained from each input list.
    """
    if target_of is None:
        target_of = np.arange(len(sizes), dtype=np.int32)
    offsets = lengths_to_offsets(sizes)
    values = np.empty(offsets[-1], np.int32)
    source_sizes = np.empty(len(lists.offsets) - 1, np.int32)
    _scatter_values(lists, target_of, offsets.copy(), values, source_sizes)
    return RaggedArray(offsets, values), source_sizes


def recode_rows(db: Transactions, ranking: ItemRanking) -> RankedDatabase:
    """Replace items by ranks. Transposing twice sorts every row by rank in linear time."""
    columns, lengths = transpose(
        RaggedArray(db.offsets, db.items), ranking.count_of, ranking.rank_of
    )
    rows, _ = transpose(columns, lengths)
    return RankedDatabase(rows, columns, np.ones(db.n_rows, np.int32))


@inline_subroutine
def increment_rank(counter: RankCounter, n_distinct: int, rank: int, weight: int) -> int:
    """Add `weight` to the count of `rank`, and return the new length of `counter.ranks`."""
    previous_count = counter.counts[np.uint32(rank)]
    counter.counts[np.uint32(rank)] = previous_count + weight
    counter.ranks[np.uint64(n_distinct)] = rank
    return n_distinct + int(previous_count == 0)


@subroutine
def select_frequent_ranks(counter: RankCounter, n_distinct: int, min_count: int) -> int:
    """Reduce `counter.ranks` to the frequent ranks, ascending, and return their number.

    Zeroes the counts of the other ranks. The caller must zero those of the frequent ones.
    """
    n_selected = 0
    for index in range(n_distinct):
        rank = np.uint32(counter.ranks[index])
        is_frequent = counter.counts[rank] >= min_count
        counter.counts[rank] *= is_frequent
        counter.ranks[np.uint64(n_selected)] = rank
        n_selected += is_frequent
    shell_sort(get_int32_pointer(counter.ranks, 0), n_selected, descending=False)
    return n_selected


@inline_subroutine
def fetch_row(database: RankedDatabase, position: int) -> int:
    """Return the row at `position` of the columns, and prefetch the rows that follow it."""
    rows, row_indices = database.rows, database.columns.values
    last_position = len(row_indices) - 1
    prefetch(
        rows.offsets, row_indices[np.uint64(min(position + 2 * _PREFETCH_DISTANCE, last_position))]
    )
    upcoming_row = np.uint32(
        row_indices[np.uint64(min(position + _PREFETCH_DISTANCE, last_position))]
    )
    prefetch(rows.values, rows.offsets[upcoming_row])
    prefetch(database.weights, upcoming_row)
    return as_int64(np.uint32(row_indices[np.uint64(position)]))


@subroutine
def count_cooccurrences(
    database: RankedDatabase, first_rank: int, rank_limit: int, counter: RankCounter, sink: Sink
) -> int:
    """Count the ranks below `rank_limit` in the rows of `first_rank`; return how many occur."""
    rows, columns = database.rows, database.columns
    n_distinct = steps = 0
    for position in range(columns.offsets[first_rank], columns.offsets[first_rank + 1]):
        row = fetch_row(database, position)
        start, stop, weight = rows.offsets[row], rows.offsets[row + 1], database.weights[row]
        steps += stop - start
        for index in range(start, stop):
            rank = rows.values[np.uint64(index)]
            if rank >= rank_limit:
                break
            n_distinct = increment_rank(counter, n_distinct, rank, weight)
    charge_work(sink, steps)
    return n_distinct


@subroutine
def count_frequent_pairs(
    database: RankedDatabase, first_rank: int, counter: RankCounter, min_count: int, sink: Sink
) -> int:
    """Write the frequent extensions of `first_rank` to `counter`; return their number."""
    n_distinct = count_cooccurrences(database, first_rank, first_rank, counter, sink)
    return select_frequent_ranks(counter, n_distinct, min_count)
