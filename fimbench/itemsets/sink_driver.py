"""Run a kernel and drain its sink: convert the families to blocks, or count them by formula.

To list a family (`_write_entries`):

1. Its last four free items, or the optional items of its variants, become *optional*.
2. Each subset of the other free items, in lexicographic order, gives one entry of a block.

    family     base 1, free 2 3 4 5 6 7
    entries    1 [4 5 6 7]    1 2 [4 5 6 7]    1 2 3 [4 5 6 7]    1 3 [4 5 6 7]

A family with `n_free` free items has `comb(n_free, k)` itemsets of length `n_base + k`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import comb
from typing import Any, Protocol

import numpy as np

from fimbench.errors import TooManyItemsetsError
from fimbench.itemsets.blocks import Block, Entries, Part
from fimbench.itemsets.flat_itemsets import Counts
from fimbench.itemsets.sink import (
    BUDGET,
    CHOICES_BY_ITEM,
    HEADER_SIZE,
    HISTOGRAM_SIDE,
    MAX_OPTIONAL_ITEMS,
    RECORDS_SIZE,
    Sink,
)
from fimbench.kernels import simd
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.bits import popcount
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import LANES, Pointer, copy_ints, get_int32_pointer
from fimbench.kernels.thread_pool import ThreadPool

MAX_LISTED_ITEMSETS = 1 << 40  # Writing this many would take days and terabytes.
MAX_COUNTED_LENGTH = 4096  # The count of the subsets of a longer itemset has over 1,200 digits.

_WORK_BETWEEN_PAUSES = 30_000_000
_RECORD_SLOTS = 1 << 16
_BLOCK_ITEMS = 1 << 16  # At this size, a block and its text fit in the CPU cache.
_SHARED_BLOCK_SCALE = 4  # Blocks that pass between threads are larger by this factor.

# Slots of the writer's cursor, and the writer's return statuses.
_RECORD, _SUBSET_SIZE, _ENTRIES, _ENTRY_ITEMS, _COUNTS, _ITEMSETS, _ITEMS = range(7)
_DRAINED, _BLOCK_FULL, _LARGE_FAMILY = range(3)


@lru_cache
def _compute_binomials(n_items: int, max_size: int) -> list[int]:
    return [comb(n_items, subset_size) for subset_size in range(max_size + 1)]


def count_subsets(n_items: int, max_size: int) -> int:
    """The number of subsets of at most `max_size` items. Above 2**64 it is only a lower bound."""
    return sum(_compute_binomials(n_items, min(n_items, max_size, 64)))


def check_family(n_free: int, max_size: int, counting: bool) -> None:
    """Raise if the subsets of up to `max_size` of `n_free` items are too many to list or count."""
    if min(n_free, max_size) > MAX_COUNTED_LENGTH:
        operation, hint = "count or list", "Mine"
    elif not counting and count_subsets(n_free, max_size) > MAX_LISTED_ITEMSETS:
        operation, hint = "list", "Count them instead, mine"
    else:
        return
    raise TooManyItemsetsError(
        f"Too many itemsets to {operation}: every subset of {n_free:,} items is frequent. "
        f"{hint} closed or maximal itemsets, set a max_length, or raise the support."
    )


class SinkQuery(Protocol):
    """The fields of a query that configure a sink."""

    @property
    def output(self) -> str: ...

    @property
    def max_length(self) -> int | None: ...


class SinkDriver:
    """One sink and the Python side of its protocol. Each thread needs a separate driver.

    The kernel's item `i` is the database's item `item_of[i]`, or `i` itself if `item_of` is empty.
    The kernel emits at most `burst_size` families between two calls of `should_pause`, each with
    at most `max_family_length` items.
    """

    def __init__(
        self,
        query: SinkQuery,
        item_of: Int32s,
        burst_size: int = 1,
        max_family_length: int | None = None,
    ) -> None:
        max_family_length = len(item_of) if max_family_length is None else max_family_length
        self.sink = Sink(
            records=np.empty(
                _RECORD_SLOTS + burst_size * (HEADER_SIZE + max_family_length) + 3 * LANES, np.int32
            ),
            state=np.zeros(2, np.int64),
            length_counts=np.zeros(HISTOGRAM_SIDE**2 if query.output == "count" else 0, np.int64),
            pause_size=_RECORD_SLOTS,
            max_length=min(query.max_length or max_family_length, max_family_length),
            counting=query.output == "count",
        )
        self._item_of, self._max_family_length = item_of, max_family_length
        self._work_budget = 1 + _WORK_BETWEEN_PAUSES // 64  # The first pauses come sooner.
        self._long_families: Counter[tuple[int, int]] = Counter()
        self._cursor = np.zeros(7, np.int64)
        self._subset = np.empty(max_family_length + 1, np.int32)
        self._pool: ThreadPool | None = None
        self._block: Entries | None = None
        # A family with at least this many free items must pass `check_family` first.
        self._min_unchecked_free = MAX_LISTED_ITEMSETS.bit_length()

    def set_pool(self, pool: ThreadPool) -> None:
        """Attach `pool` to later blocks, so that its threads expand them."""
        self._pool = pool

    def run_kernel(self, resume: Callable[..., bool], *arguments: Any) -> Iterator[Part]:
        """Call `resume(*arguments, sink)` until it has finished, yielding blocks as they fill."""
        while True:
            self.sink.state[:] = 0, self._work_budget
            finished = resume(*arguments, self.sink)
            if self.sink.counting:
                self._count_records()
            else:
                yield from self._write_records()
            if finished:
                return
            if self.sink.state[BUDGET] <= 0:
                self._work_budget = min(2 * self._work_budget, _WORK_BETWEEN_PAUSES)
            if self.sink.counting or self.sink.state[BUDGET] <= 0:
                yield Counts({})  # Lets the caller cancel the search.

    def flush(self) -> Iterator[Part]:
        """Yield the itemsets written so far, without waiting for their block to fill."""
        n_entries, size, n_counts, n_itemsets, n_items = self._cursor[_ENTRIES:].tolist()
        if self._block and n_entries:
            (items, counts, *by_entry), self._block = self._block, None
            self._cursor[_ENTRIES:] = 0
            filled = Entries(
                items[:size], counts[:n_counts], *(array[:n_entries] for array in by_entry)
            )
            yield Block(filled, n_itemsets, n_items, self._pool)

    def close(self) -> Iterator[Part]:
        """Yield the counts, or the last block."""
        yield from [self._compute_counts()] if self.sink.counting else self.flush()

    def _count_records(self) -> None:
        offset = 0
        while offset < self.sink.state[RECORDS_SIZE]:
            _, n_base, n_free = self.sink.records[offset : offset + HEADER_SIZE].tolist()
            check_family(n_free, self.sink.max_length - n_base, counting=True)
            self._long_families[n_base, n_free] += 1
            offset += HEADER_SIZE + n_base + n_free

    def _compute_counts(self) -> Counts:
        families = self._long_families.copy()
        slots = np.flatnonzero(self.sink.length_counts)
        for slot, n_families in zip(slots.tolist(), self.sink.length_counts[slots].tolist()):
            families[divmod(slot, HISTOGRAM_SIDE)] = n_families
        by_length: defaultdict[int, int] = defaultdict(int)
        for (n_base, n_free), n_families in families.items():
            max_size = min(n_free, self.sink.max_length - n_base)
            for length, n_subsets in enumerate(_compute_binomials(n_free, max_size), n_base):
                by_length[length] += n_families * n_subsets
        return Counts({length: n_families for length, n_families in by_length.items() if length})

    def _write_records(self) -> Iterator[Part]:
        self._cursor[_RECORD] = 0
        while self._cursor[_RECORD] < self.sink.state[RECORDS_SIZE]:
            self._block = self._block or self._allocate_block()
            status = _write_entries(
                self.sink,
                self._item_of,
                self._min_unchecked_free,
                self._cursor,
                self._subset,
                self._block,
            )
            if status == _LARGE_FAMILY:
                offset = self._cursor[_RECORD]
                _, n_base, n_free = self.sink.records[offset : offset + HEADER_SIZE].tolist()
                check_family(n_free, self.sink.max_length - n_base, counting=False)
                self._min_unchecked_free = n_free + 1
            elif status == _BLOCK_FULL:
                yield from self.flush()

    def _allocate_block(self) -> Entries:
        size = _BLOCK_ITEMS * (_SHARED_BLOCK_SCALE if self._pool else 1)
        items = np.empty(size + self._max_family_length + LANES, np.int32)
        counts = np.empty(size // 2 + LANES, np.int32)
        return Entries(items, counts, *np.empty((3, 1 + size // 8), np.int32))


@kernel
def _write_entries(
    sink: Sink,
    item_of: Int32s,
    min_unchecked_free: int,
    cursor: Int64s,
    subset: Int32s,
    block: Entries,
) -> int:
    """Convert records to entries until `block` is full, and return a status.

    Invariant: the next entry is the base of the record at `cursor[_RECORD]` with its free items at
    the positions `subset[:subset_size]`.
    """
    item_ids, subset_size = get_int32_pointer(item_of, 0), cursor[_SUBSET_SIZE]
    while cursor[_RECORD] < sink.state[RECORDS_SIZE]:
        record = get_int32_pointer(sink.records, cursor[_RECORD])
        count, n_base, n_free = record[0], record[1], record[2]
        free = get_int32_pointer(record, HEADER_SIZE + n_base)
        if count < 0:
            n_enumerated, choices = n_free, -count
            n_optional = 1 + (choices >= 1 << 2) + (choices >= 1 << 4) + (choices >= 1 << 8)
            counts, trailer_size = (
                simd.load(free, n_free + MAX_OPTIONAL_ITEMS),
                MAX_OPTIONAL_ITEMS + LANES,
            )
        else:
            is_unrestricted = n_base > 0 and n_base + n_free <= sink.max_length
            n_optional = min(n_free, MAX_OPTIONAL_ITEMS) if is_unrestricted else 0
            n_enumerated, choices = n_free - n_optional, (1 << (1 << n_optional)) - 1
            counts, trailer_size = simd.broadcast_masked(simd.ALL_LANES, count), 0
        length = n_base + subset_size + n_optional
        if n_free >= min_unchecked_free or _is_full(block, cursor, length):
            cursor[_SUBSET_SIZE] = subset_size
            return _LARGE_FAMILY if n_free >= min_unchecked_free else _BLOCK_FULL
        items = get_int32_pointer(block.items, cursor[_ENTRY_ITEMS])
        copy_ints(get_int32_pointer(record, HEADER_SIZE), items, n_base if n_enumerated else length)
        if n_enumerated:
            for index in range(subset_size):
                items[n_base + index] = free[subset[index]]
            for index in range(n_optional):
                items[n_base + subset_size + index] = free[n_enumerated + index]
            subset_size = _advance_subset(
                get_int32_pointer(subset, 0), subset_size, n_enumerated, length < sink.max_length
            )
        for index in range(length if len(item_of) else 0):
            items[index] = item_ids[items[index]]
        if length:
            simd.store(block.counts, cursor[_COUNTS], counts)
            _add_entry(block, cursor, length, n_optional, choices)
        if subset_size == 0:
            cursor[_RECORD] += HEADER_SIZE + n_base + n_free + trailer_size
    cursor[_SUBSET_SIZE] = 0
    return _DRAINED


@inline_subroutine
def _is_full(block: Entries, cursor: Int64s, length: int) -> bool:
    return bool(
        cursor[_ENTRY_ITEMS] + length + LANES > len(block.items)
        or cursor[_COUNTS] + LANES > len(block.counts)
        or cursor[_ENTRIES] == len(block.lengths)
    )


@inline_subroutine
def _add_entry(block: Entries, cursor: Int64s, length: int, n_optional: int, choices: int) -> None:
    entry, n_itemsets = np.uint64(cursor[_ENTRIES]), popcount(choices)
    block.lengths[entry], block.n_optional[entry] = length, n_optional
    block.choices[entry] = choices
    cursor[_ENTRIES] += 1
    cursor[_ENTRY_ITEMS] += length
    cursor[_COUNTS] += 1 << n_optional
    cursor[_ITEMSETS] += n_itemsets
    n_chosen = popcount(np.uint64(choices) * np.uint64(0x0001_0001_0001_0001) & CHOICES_BY_ITEM)
    cursor[_ITEMS] += n_itemsets * (length - n_optional) + n_chosen


@inline_subroutine
def _advance_subset(subset: Pointer, subset_size: int, n_free: int, can_extend: bool) -> int:
    """Advance to the next subset in lexicographic order. Return its size, or 0 at the end."""
    next_position = subset[subset_size - 1] + 1 if subset_size else 0
    if next_position == n_free or not can_extend:
        while subset_size and subset[subset_size - 1] + 1 == n_free:
            subset_size -= 1
        if subset_size == 0:
            return 0
        subset_size -= 1
        next_position = subset[subset_size] + 1
    subset[subset_size] = next_position
    return subset_size + 1
