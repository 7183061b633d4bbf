"""Split lines of blank-separated words into rows of item numbers, by first appearance."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from fimbench.data.item_numbers import DictionaryEncoder
from fimbench.data.transactions import Labels, to_label_array
from fimbench.kernels.array_growth import GrowableArray, ensure_capacity
from fimbench.kernels.array_types import Bytes, Int32s, Int64s
from fimbench.kernels.bits import SET_BIT_BATCH_SIZE, popcount, write_set_bits
from fimbench.kernels.decorators import kernel
from fimbench.kernels.simd import (
    SCANNED_BYTES,
    find_bytes_above,
    find_bytes_equal,
    get_int32_pointer,
    get_uint64_pointer,
)

_NEWLINE, _SPACE = b"\n "
_PADDING = b" " * SCANNED_BYTES


class Tokens(NamedTuple):
    offsets: Int64s
    items: NDArray[Any]  # In file order, with any repeats. The integer type may be narrow.
    labels: Labels
    n_blank_lines: int
    counts: Int32s | None = None  # By item, if it is known that no row repeats an item.


def tokenize(blocks: Iterable[bytes]) -> Tokens:
    encoder, blank_line_count = DictionaryEncoder(), 0
    starts, ends = np.empty(0, np.int32), np.empty(0, np.int64)
    items, offsets = GrowableArray(np.int32), GrowableArray(np.int64)
    offsets.append(1)[0] = 0
    for block in blocks:
        text = np.frombuffer(block + _PADDING, np.uint8)
        max_words = len(block) // 2 + SET_BIT_BATCH_SIZE
        starts, ends = ensure_capacity(starts, max_words, 0), ensure_capacity(ends, max_words, 0)
        word_count, row_count, line_count = _find_words(text, starts, ends)
        np.add(ends[:row_count], items.length, out=offsets.append(row_count))
        encoder.add_words(text, starts, _SPACE, items.append(word_count))
        blank_line_count += line_count - row_count
    values = encoder.get_values()
    labels = values if (values >= 0).all() else to_label_array(encoder.get_words())
    return Tokens(offsets.to_array(), items.to_array(), labels, blank_line_count)


@kernel
def _find_words(text: Bytes, starts: Int32s, ends: Int64s) -> tuple[int, int, int]:
    """Write each word's start and each row's end. Return the word, row and line counts.

    The text is scanned as bit masks of 64 bytes each.
    """
    n_words = n_rows = n_lines = row_start = 0
    end_pointer, in_word = get_uint64_pointer(ends, 0), uint64(0)
    for first in range(0, len(text) - SCANNED_BYTES, SCANNED_BYTES):
        word_bits, newline_bits = (
            find_bytes_above(text, first, _SPACE),
            find_bytes_equal(text, first, _NEWLINE),
        )
        word_start_bits, in_word = (
            word_bits & ~(word_bits << uint64(1) | in_word),
            word_bits >> uint64(63),
        )
        while newline_bits:
            end_pointer[n_rows] = end = n_words + popcount(
                word_start_bits & (newline_bits ^ newline_bits - uint64(1))
            )
            n_rows, n_lines, row_start = n_rows + (end > row_start), n_lines + 1, end
            newline_bits &= newline_bits - uint64(1)
        write_set_bits(word_start_bits, first, get_int32_pointer(starts, n_words))
        n_words += popcount(word_start_bits)
    return n_words, n_rows, n_lines
