"""Normalize parsed rows into `Transactions`: each row sorted and deduplicated."""

import re
from collections.abc import Sequence

import numpy as np
from numpy import uint64

from fimbench.data import size_limits
from fimbench.data.transactions import Labels, Transactions, to_label_array
from fimbench.errors import InputError
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import kernel
from fimbench.kernels.lane_sort import sort_rows
from fimbench.kernels.simd import get_int32_pointer, get_uint64_pointer

_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")


def parse_text_labels(names: Sequence[str]) -> Labels:
    """Return integer labels if all `names` round-trip as integers, and strings otherwise."""
    if all(map(_PLAIN_INTEGER.fullmatch, names)):
        return np.array([int(name) for name in names], np.int64)
    return to_label_array(names)


def normalize_coded_rows(offsets: Int64s, codes: Int32s, labels: Labels) -> Transactions:
    """As `normalize_rows`, where `labels[code]` come in any order and some may be unused."""
    item_of_code = np.full(len(labels), -1, np.int32)
    code_of_item = np.empty(len(labels), np.int32)
    n_items = _number_by_first_appearance(codes, item_of_code, code_of_item)
    used = labels[code_of_item[:n_items]]
    return normalize_rows(offsets, codes, to_label_array(used) if used.dtype == object else used)


def normalize_rows(offsets: Int64s, items: Int32s, labels: Labels) -> Transactions:
    """Sort and deduplicate each row. `offsets` and `items` are modified in place."""
    if len(offsets) - 1 > size_limits.MAX_ROWS:
        raise InputError(f"It has more rows than the limit of {size_limits.MAX_ROWS:,}.")
    sort_rows(offsets, items)
    return Transactions(offsets, items[: _deduplicate_rows(offsets, items)], labels)


@kernel
def _number_by_first_appearance(codes: Int32s, item_of_code: Int32s, code_of_item: Int32s) -> int:
    n_items = 0
    for position in range(len(codes)):
        code = uint64(codes[position])
        if item_of_code[code] < 0:
            item_of_code[code] = n_items
            code_of_item[n_items] = code
            n_items += 1
        codes[position] = item_of_code[code]
    return n_items


@kernel
def _deduplicate_rows(offsets: Int64s, items: Int32s) -> int:
    """Deduplicate sorted rows in place, and return the number of remaining items.

    A first pass detects the common case of no duplicates, and skips the compaction.
    """
    starts, cells, duplicate_count = get_uint64_pointer(offsets, 0), get_int32_pointer(items, 0), 0
    size = starts[len(offsets) - 1]
    for index in range(1, size):
        duplicate_count += cells[index] == cells[index - 1]
    for row in range(1, len(offsets) - 1 if duplicate_count else 0):
        if 0 < starts[row] < starts[row + 1]:
            duplicate_count -= cells[starts[row]] == cells[starts[row] - 1]
    if not duplicate_count:
        return size
    start = size = 0
    for row in range(1, len(offsets)):
        previous_item = -1
        for index in range(start, starts[row]):
            cells[size] = item = cells[index]
            size, previous_item = size + (item != previous_item), item
        start, starts[row] = starts[row], size
    return size
