"""The output buffer of every built-in kernel.

A kernel emits *families*: some base items, joined with any subset of some free items, all with one
count. A single itemset is a family without free items. Perfect extensions and single paths give
large families, which `sink_driver` counts by formula or expands.

A family may have up to sixteen *variants*. Each adds a subset of four optional items to the base
and has a separate count. Bit `s` of `choices` is set if subset `s` is a variant.

    family           count     n_base  n_free  base...  free...
    with variants    -choices  n_base  n_free  base...  free...  4 optional items  16 counts

1. Before each unit of search, the kernel calls `should_pause`.
2. If that is true, it saves its position in its arrays and returns False.
3. The driver empties the sink and calls the kernel again, until it returns True.
"""

from typing import NamedTuple

import numpy as np

from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.simd import LANES, Pointer, get_int32_pointer, load, store

# Slots of `Sink.state`.
RECORDS_SIZE = 0
BUDGET = 1

HEADER_SIZE = 3
MAX_OPTIONAL_ITEMS = 4
# For each optional item, sixteen bits: the choices that include it.
CHOICES_BY_ITEM = np.uint64(0xFF00_F0F0_CCCC_AAAA)
HISTOGRAM_SIDE = 64


class Sink(NamedTuple):
    records: Int32s
    state: Int64s
    length_counts: Int64s  # Families by `n_base * HISTOGRAM_SIDE + n_free`, when only counting.
    pause_size: int  # Beyond this size, `records` has capacity for only one burst of families.
    max_length: int
    counting: bool


@inline_subroutine
def charge_work(sink: Sink, operations: int) -> None:
    """Charge roughly this many inner-loop steps, so that a long search pauses for Ctrl-C."""
    sink.state[BUDGET] -= operations


@inline_subroutine
def should_pause(sink: Sink) -> bool:
    return bool(sink.state[RECORDS_SIZE] >= sink.pause_size or sink.state[BUDGET] <= 0)


@inline_subroutine
def emit_family(
    sink: Sink, base: Int32s, n_base: int, free: Int32s, n_free: int, count: int
) -> None:
    """Emit `base[:n_base]` with each subset of `free[:n_free]`, for lengths 1 to `max_length`."""
    if n_base > sink.max_length:
        return
    if sink.counting and n_base < HISTOGRAM_SIDE and n_free < HISTOGRAM_SIDE:
        sink.length_counts[np.uint64(n_base * HISTOGRAM_SIDE + n_free)] += 1
        return
    records, offset = sink.records, sink.state[RECORDS_SIZE]
    records[np.uint64(offset)] = count
    records[np.uint64(offset + 1)] = n_base
    records[np.uint64(offset + 2)] = n_free
    offset += HEADER_SIZE
    for index in range(n_base):
        records[np.uint64(offset + index)] = base[np.uint64(index)]
    offset += n_base
    for index in range(n_free):
        records[np.uint64(offset + index)] = free[np.uint64(index)]
    sink.state[RECORDS_SIZE] = offset + n_free


@inline_subroutine
def emit(sink: Sink, items: Int32s, length: int, count: int) -> None:
    """Emit the single itemset `items[:length]`."""
    emit_family(sink, items, length, items, 0, count)


@inline_subroutine
def append_variants(sink: Sink, items: Pointer, counts: Pointer) -> None:
    """Add variants to the last family, which was emitted with `-choices` as its count.

    The sink must not be counting, and each itemset must have 1 to `max_length` items. An optional
    item that is in no variant may have any value.
    """
    record = get_int32_pointer(sink.records, sink.state[RECORDS_SIZE])
    for index in range(MAX_OPTIONAL_ITEMS):
        record[index] = items[index]
    store(record, MAX_OPTIONAL_ITEMS, load(counts, 0))
    sink.state[RECORDS_SIZE] += MAX_OPTIONAL_ITEMS + LANES
