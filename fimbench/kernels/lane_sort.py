"""Sort 32-bit integers with Batcher's bitonic network, sixteen lanes at a time.

No branch depends on the values, so short rows cause no mispredictions.

1. Sort each vector of sixteen values, which gives sorted runs.
2. Compare and exchange each run with its reversed neighbour. No value of the first run then
   exceeds a value of the second.
3. Sort both runs by compare-exchanges at halving gaps, and repeat from 2 with runs twice as long.

    two runs    1 4 6 7 | 2 3 5 8
    step 2      1 4 3 2 | 7 6 5 8
    step 3      1 2 3 4   5 6 7 8
"""

import numpy as np

from fimbench.kernels import simd
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import LANES, Pointer, get_int32_pointer, get_uint64_pointer

_INT32_MAX = 2**31 - 1
_BATCH_SIZE = 1 << 11


def sort_rows(offsets: Int64s, values: Int32s) -> None:
    """Sort each `values[offsets[r] : offsets[r + 1]]` in place. NumPy sorts the very long ones."""
    scratch, row = np.empty(2 * (_BATCH_SIZE + LANES), np.int32), 0
    while (row := _sort_short_rows(offsets, values, row, scratch)) < len(offsets) - 1:
        values[offsets[row] : offsets[row + 1]].sort()
        row += 1


@kernel
def _sort_short_rows(offsets: Int64s, values: Int32s, row: int, scratch: Int32s) -> int:
    """Sort rows from `row` on in `scratch`. Return the first one longer than `_BATCH_SIZE`."""
    starts, batch_input = get_uint64_pointer(offsets, 0), get_int32_pointer(scratch, 0)
    batch_output = get_int32_pointer(batch_input, _BATCH_SIZE + LANES)
    while row < len(offsets) - 1 and starts[row + 1] - starts[row] <= _BATCH_SIZE:
        first = starts[row]
        batch = get_int32_pointer(values, first)
        for index in range(min(_BATCH_SIZE, len(values) - first)):
            batch_input[index] = batch[index]
        while row < len(offsets) - 1 and starts[row + 1] - first <= _BATCH_SIZE:
            index, length = starts[row] - first, starts[row + 1] - starts[row]
            sort_into(
                get_int32_pointer(batch_input, index),
                length,
                get_int32_pointer(batch_output, index),
                descending=False,
            )
            row += 1
        for index in range(starts[row] - first):
            batch[index] = batch_output[index]
    return row


@inline_subroutine
def sort_into(values: Pointer, n_values: int, output: Pointer, descending: bool) -> None:
    """Sort `values` into `output`. Up to sixteen extra elements are read and written."""
    padding = ~_INT32_MAX if descending else _INT32_MAX
    for index in range(0, n_values, LANES):
        lanes = simd.pad_lanes(simd.load(values, index), n_values - index, padding)
        simd.store(output, index, simd.sort_lanes(lanes, descending))
    run_length = LANES
    while run_length < n_values:
        _compare_exchange(output, n_values, 2 * run_length - LANES, True, descending)
        gap = run_length >> 1
        while gap >= LANES:
            _compare_exchange(output, n_values, gap, False, descending)
            gap >>= 1
        for index in range(0, n_values, LANES):
            simd.store(output, index, simd.merge_lanes(simd.load(output, index), descending))
        run_length *= 2


@inline_subroutine
def _compare_exchange(
    values: Pointer, n_values: int, xor_mask: int, should_reverse: bool, descending: bool
) -> None:
    """Order the vector at each `index` with the vector at `index ^ xor_mask`."""
    for index in range(0, n_values, LANES):
        partner = index ^ xor_mask
        if index < partner < n_values:
            left, right = (
                simd.load(values, index),
                simd.reverse_lanes(simd.load(values, partner), should_reverse),
            )
            second = simd.select_first(left, right, not descending)
            simd.store(values, index, simd.select_first(left, right, descending))
            simd.store(values, partner, simd.reverse_lanes(second, should_reverse))
