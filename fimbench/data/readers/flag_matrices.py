"""A dense matrix of booleans as transactions."""

import numpy as np

from fimbench.data.transactions import Labels, Transactions, to_label_array
from fimbench.kernels.array_types import Bools, Bytes, Int32s, Int64s
from fimbench.kernels.bits import SET_BIT_BATCH_SIZE, popcount, write_set_bits
from fimbench.kernels.decorators import kernel
from fimbench.kernels.simd import SCANNED_BYTES, find_bytes_above, get_int32_pointer


def read_flag_matrix(flags: Bools, labels: Labels) -> Transactions:
    """`labels` name the columns, which are reordered by their first true cell."""
    row_groups = _pack_row_groups(flags)
    used = np.flatnonzero(row_groups.any(axis=0))
    first_group = (row_groups != 0).argmax(axis=0)[used]
    _, top_bit = np.frexp(row_groups[first_group, used])
    columns = used[np.lexsort((-top_bit, first_group))]
    ordered = np.zeros((len(row_groups), len(columns) + -len(columns) % SCANNED_BYTES), np.uint8)
    ordered[:, : len(columns)] = row_groups[:, columns]
    offsets = np.zeros(len(flags) + 1, np.int64)
    items = np.empty(int(np.bitwise_count(ordered).sum()) + SET_BIT_BATCH_SIZE, np.int32)
    _write_rows(ordered, offsets, items)
    return Transactions(offsets, items[:-SET_BIT_BATCH_SIZE], to_label_array(labels[columns]))


def _pack_row_groups(flags: Bools) -> Bytes:
    """Pack each column of eight rows into a byte, with the first row in the highest bit."""
    if flags.flags.f_contiguous:
        return np.packbits(flags, axis=0)
    row_groups = np.zeros((-(-len(flags) // 8), flags.shape[1]), np.uint8)
    for row in range(8):  # `packbits` is ten times slower along a non-contiguous axis.
        row_groups[: len(flags[row::8])] |= flags[row::8] * np.uint8(128 >> row)
    return row_groups


@kernel
def _write_rows(row_groups: Bytes, offsets: Int64s, items: Int32s) -> None:
    """Read the highest bit of each byte as one row, then shift left for the next row."""
    size = 0
    for row in range(len(offsets) - 1):
        row_group = row_groups[row >> 3]
        for first in range(0, len(row_group), SCANNED_BYTES):
            present = find_bytes_above(row_group, first, 127)
            write_set_bits(present, first, get_int32_pointer(items, size))
            size += popcount(present)
        for column in range(len(row_group)):
            row_group[column] <<= 1
        offsets[row + 1] = size
