"""Read the database into the root of the search, which all threads share.

1. Split the rows into one partition for each thread, and count the items (`count_partitions`).
2. Choose the representation from the total counts (`build_root`).
3. Each thread writes its partition at offsets that follow from the counts, so none needs a lock.

    lists      | entries | stream of partition 0, padding, partition 1, ... | occurrence index |
    bitsets    | entries | bitset of item 0 | bitset of item 1 | ...
    masks      | entries | plane 0 | plane 1 | ... | weights |
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.kernels.array_growth import FREE_MEMORY, prefault
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.bits import popcount
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.lane_sort import sort_into
from fimbench.kernels.packed_items import PackedItems, get_item
from fimbench.kernels.simd import (
    LANES,
    Pointer,
    compare_greater,
    get_int32_pointer,
    get_uint64_pointer,
    load,
)
from fimbench.kernels.thread_pool import ThreadPool
from fimbench.miners.hybrid.occurrence_lists import END, deliver_occurrences
from fimbench.miners.hybrid.representations import (
    BITSETS,
    LEAVES,
    LISTS,
    MASKS,
    WORD_BITS,
    choose_representation,
)
from fimbench.miners.hybrid.search_nodes import ALL, NODE_DTYPE, Node, SearchSettings
from fimbench.miners.shared.item_ranking import accumulate_counts, compute_ranks

MIN_PARTITION_SIZE = 1 << 18  # Occurrences. A thread for fewer would cost more than it saves.

_BATCH_SIZE = 1 << 10
_COUNTED_CHUNK_SIZE = 1 << 18
_MAX_CELLS = 2**31 - 2**16  # Offsets in a stream are 32-bit integers.


class RowPartition(NamedTuple):
    first_row: int  # A multiple of 64.
    offsets: Int64s
    counts: Int32s  # By item.
    max_row_length: int


class RootNode(NamedTuple):
    node: Node
    memory: Int64s
    free: Int32s  # The items that every row contains.


def count_partitions(db: Transactions, pool: ThreadPool) -> list[RowPartition]:
    def count_partition(first: int, last: int) -> RowPartition:
        offsets, counts = db.offsets[first : last + 1], db.known_counts
        if counts is None or n_partitions > 1:
            counts, cells = np.zeros(db.n_items, np.int32), items[offsets[0] : offsets[-1]]
            for start in range(0, len(cells), _COUNTED_CHUNK_SIZE):
                chunk = cells[start : start + _COUNTED_CHUNK_SIZE]
                accumulate_counts(chunk.astype(np.int32, copy=False), counts)
        return RowPartition(first, offsets, counts, _find_max_row_length(offsets))

    items = db.unordered_items
    n_partitions = min(pool.size, len(items) // max(MIN_PARTITION_SIZE, db.n_items))
    split_offsets = (len(items) * partition // n_partitions for partition in range(1, n_partitions))
    bounds = [
        0,
        *(int(db.offsets.searchsorted(split)) & -WORD_BITS for split in split_offsets),
        db.n_rows,
    ]
    return pool.run([partial(count_partition, *rows) for rows in pairwise(bounds)])


@kernel
def _find_max_row_length(offsets: Int64s) -> int:
    starts, max_length = get_uint64_pointer(offsets, 0), 0
    for row in range(len(offsets) - 1):
        max_length = max(max_length, starts[row + 1] - starts[row])
    return max_length


def build_root(
    db: Transactions,
    partitions: list[RowPartition],
    item_of: Int32s,
    count_of: Int32s,
    settings: SearchSettings,
    pool: ThreadPool,
) -> RootNode:
    """`item_of` and `count_of` are the frequent items by descending count."""
    n_free = int(np.count_nonzero(count_of == db.n_rows))
    count_of, items = count_of[n_free:], item_of[n_free:]
    n_items, n_cells = len(items), int(count_of.sum())
    node: Node = np.zeros(1, NODE_DTYPE)[0]
    representation = (
        choose_representation(settings, 0, db.n_rows, n_items, n_cells) if n_items else LEAVES
    )
    node["support"], node["n_free"] = db.n_rows, n_free
    node["n_items"] = node["next"] = node["rows"] = n_items
    if build := _BUILDERS.get(representation):
        memory = build(db, partitions, items, node, settings, pool)
    else:
        memory = _allocate_words(n_items)
    node["representation"] = representation
    memory[:n_items] = count_of.astype(np.int64) << 32 | items
    return RootNode(node, memory, item_of[:n_free])


def _pack_items(db: Transactions) -> PackedItems:
    return PackedItems.from_array(db.unordered_items)


def _allocate_words(n_words: int) -> Int64s:
    FREE_MEMORY.check(8 * n_words)
    return prefault(np.empty(n_words, np.int64))


def _build_lists(
    db: Transactions,
    partitions: list[RowPartition],
    items: Int32s,
    node: Node,
    settings: SearchSettings,
    pool: ThreadPool,
) -> Int64s:
    """Sorting writes past a row's end, so each partition is padded in the stream and the index."""
    n_items, total_padding = len(items), 2 * LANES * len(partitions)
    counts = np.array([partition.counts[items] for partition in partitions])
    totals = counts.sum(axis=0)
    n_cells = int(totals.sum())
    if n_cells + max(db.n_rows, n_items) > _MAX_CELLS:
        raise InputError(f"hybrid takes at most {_MAX_CELLS:,} rows and frequent items in all.")
    node["size"] = n_cells + db.n_rows + total_padding
    node["index"] = n_items + (node["size"] + 1) // 2
    memory = _allocate_words(node["index"] + (n_items + n_cells + total_padding) // 2 + 1)
    stream, index = (memory[node[field] :].view(np.int32) for field in ("rows", "index"))
    index[:n_items] = ends = n_items + np.cumsum(totals)
    rank_of, from_row_start = compute_ranks(items, db.n_items), settings.target != ALL

    def write_partition(partition_index: int) -> None:
        partition, padding = partitions[partition_index], 2 * LANES * partition_index
        cursors = np.empty(n_items + 1, np.int32)
        cursors[0] = n_items + n_cells + padding
        cursors[1:] = ends - counts[partition_index:].sum(axis=0)
        start = int(counts[:partition_index].sum()) + partition.first_row + padding
        rows = partition.offsets, _pack_items(db), rank_of
        if from_row_start:
            stop = _write_unsorted_stream(*rows, stream, start)
        else:
            ranks = np.empty(_BATCH_SIZE + partition.max_row_length + LANES, np.int32)
            stop = _write_stream(*rows, ranks, stream, start)
        _write_index(stream, start, stop, cursors, index, from_row_start)

    pool.run(
        [partial(write_partition, partition_index) for partition_index in range(len(partitions))]
    )
    return memory


@kernel
def _write_stream(
    offsets: Int64s, items: PackedItems, rank_of: Int32s, scratch: Int32s, stream: Int32s, size: int
) -> int:
    """Append the frequent items of each row, least frequent first, and return the stream's size.

    An infrequent item has the rank -1 and sorts last, so only long rows are filtered first.
    """
    rank_by_item, ranks = get_int32_pointer(rank_of, 0), get_int32_pointer(scratch, 0)
    starts = get_uint64_pointer(offsets, 0)
    first = stop = starts[0]  # `ranks` holds these offsets of `items`.
    for row in range(len(offsets) - 1):
        start, length = starts[row], starts[row + 1] - starts[row]
        if start + length > stop:
            first, stop = start, min(start + length + _BATCH_SIZE, starts[len(offsets) - 1])
            for offset in range(first, stop):
                ranks[offset - first] = rank_by_item[get_item(items, offset)]
        row_ranks, output = get_int32_pointer(ranks, start - first), get_int32_pointer(stream, size)
        if length > LANES:
            length = n_frequent = _drop_infrequent(row_ranks, length)
        else:
            n_frequent = popcount(compare_greater(load(row_ranks, 0), -1) & (1 << length) - 1)
        sort_into(row_ranks, length, output, descending=True)
        output[n_frequent] = END
        size += n_frequent + (n_frequent > 0)
    return size


@inline_subroutine
def _drop_infrequent(ranks: Pointer, length: int) -> int:
    n_frequent = 0
    for position in range(length):
        ranks[n_frequent] = rank = ranks[position]
        n_frequent += rank >= 0
    return n_frequent


@kernel
def _write_unsorted_stream(
    offsets: Int64s, items: PackedItems, rank_of: Int32s, stream: Int32s, size: int
) -> int:
    """As `_write_stream`, for a search that reads whole rows and so needs no order within them."""
    rank_by_item, cells = get_int32_pointer(rank_of, 0), get_int32_pointer(stream, 0)
    starts = get_uint64_pointer(offsets, 0)
    for row in range(len(offsets) - 1):
        row_start = size
        for offset in range(starts[row], starts[row + 1]):
            cells[size] = rank = rank_by_item[get_item(items, offset)]
            size += rank >= 0
        cells[size] = END
        size += size > row_start
    return size


@kernel
def _write_index(
    stream: Int32s, start: int, stop: int, cursors: Int32s, index: Int32s, from_row_start: bool
) -> None:
    cursor_of = get_int32_pointer(cursors, 1)  # `END` has the first.
    deliver_occurrences(
        get_int32_pointer(stream, 0),
        start,
        stop,
        cursor_of,
        get_int32_pointer(index, 0),
        from_row_start,
    )


def _build_bitsets(
    db: Transactions,
    partitions: list[RowPartition],
    items: Int32s,
    node: Node,
    settings: SearchSettings,
    pool: ThreadPool,
) -> Int64s:
    n_items, n_words = len(items), -(-db.n_rows // WORD_BITS)
    node["size"] = n_words
    memory = _allocate_words(n_items * (1 + n_words))

    def write_partition(partition: RowPartition) -> None:
        item_words = np.zeros(db.n_items, np.int64)
        bitsets = memory[n_items + partition.first_row // WORD_BITS :]
        _write_bitsets(partition.offsets, _pack_items(db), items, item_words, bitsets, n_words)

    pool.run([partial(write_partition, partition) for partition in partitions])
    return memory


@kernel
def _write_bitsets(
    offsets: Int64s,
    items: PackedItems,
    item_of: Int32s,
    item_words: Int64s,
    bitsets: Int64s,
    n_words: int,
) -> None:
    """Collect one word for every item from each 64 rows, and keep those of the frequent ones."""
    n_rows = len(offsets) - 1
    words = get_uint64_pointer(item_words, 0)
    for word in range(n_rows + 63 >> 6):
        for row in range(64 * word, min(64 * word + 64, n_rows)):
            for offset in range(offsets[row], offsets[row + 1]):
                words[get_item(items, offset)] |= 1 << (row & 63)
        for rank in range(len(item_of)):
            bitsets[rank * n_words + word] = words[item_of[rank]]
            words[item_of[rank]] = 0


def _build_masks(
    db: Transactions,
    partitions: list[RowPartition],
    items: Int32s,
    node: Node,
    settings: SearchSettings,
    pool: ThreadPool,
) -> Int64s:
    n_items, n_planes = len(items), -(-len(items) // WORD_BITS)
    node["size"] = node["stride"] = db.n_rows
    node["index"] = n_items + n_planes * db.n_rows
    node["merged_width"] = 2 * n_items + WORD_BITS
    node["n_table_items"] = min(n_items, settings.table_items)
    memory = _allocate_words(node["index"] + db.n_rows // 2 + 1)
    weights = memory[node["index"] :].view(np.int32)

    def write_partition(partition: RowPartition) -> None:
        weights[partition.first_row : partition.first_row + len(partition.offsets)] = 1
        for plane in range(n_planes):
            bit_of = np.zeros(db.n_items, np.int64)
            plane_items = items[plane * WORD_BITS : (plane + 1) * WORD_BITS]
            bit_of[plane_items] = 1 << np.arange(len(plane_items))
            masks = memory[n_items + plane * db.n_rows + partition.first_row :]
            _write_plane(partition.offsets, _pack_items(db), bit_of, masks)

    pool.run([partial(write_partition, partition) for partition in partitions])
    return memory


@kernel
def _write_plane(offsets: Int64s, items: PackedItems, bit_of: Int64s, plane: Int64s) -> None:
    bits = get_uint64_pointer(bit_of, 0)
    for row in range(len(offsets) - 1):
        mask = 0
        for offset in range(offsets[row], offsets[row + 1]):
            mask |= bits[get_item(items, offset)]
        plane[row] = mask


_BUILDERS = {LISTS: _build_lists, BITSETS: _build_bitsets, MASKS: _build_masks}
