"""The fast path for FIMI files that hold only small non-negative integers, as most do.

Each block of the file passes through these steps, in buffers that all blocks reuse:

1. Check its bytes (`_classify_text`). For anything else, the caller uses the general tokenizer.
2. Copy the four or eight bytes that end at each number's last digit (`_parse_block`).
3. Convert those to integers, several at a time (`_convert_digits`).
4. Test whether each row is ascending (`_find_rows`). If one is not, `_has_repeats` runs at the end.
5. Number the integers by first appearance in a table, and count them (`_encode_values`).
6. Append the items to an array of the narrowest type that fits, since page faults are expensive.

A number ends where its delimiter is, so a block needs only the last eight bytes of the one before.
A second thread can read the next block and take steps 1 to 3. The others are sequential.
"""

from collections.abc import Generator
from contextlib import closing
from itertools import chain, cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import int32, uint8, uint32, uint64

from fimbench.data import size_limits
from fimbench.data.readers.text_blocks import read_decompressed_blocks
from fimbench.data.readers.tokenizer import Tokens
from fimbench.kernels.array_growth import GrowableArray, ensure_capacity, prefault
from fimbench.kernels.array_types import Bytes, Int32s, Int64s
from fimbench.kernels.bits import count_trailing_zeros, popcount, swap_bytes
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.packed_items import PADDING_LENGTH, PackedItems, get_item, get_narrowest_type
from fimbench.kernels.simd import (
    SCANNED_BYTES,
    Pointer,
    find_bytes_above,
    find_bytes_equal,
    get_int32_pointer,
    get_uint64_pointer,
    load_uint64,
)
from fimbench.kernels.thread_pool import prefetch_in_thread

MIN_THREADED_BYTES = 1 << 22  # For a smaller file, a second thread costs more than it saves.

_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES = 1 << 17, 1 << 18
_BLOCKS_PER_FILE = 16  # Larger buffers cost page faults, and smaller ones cost Python calls.
_OVERLAP_BYTES = 8
_BATCH_SIZE, _UNROLL_FACTOR = 1 << 10, 8
_MAX_RESERVED_LENGTH = 1 << 24
# The table has an element for each value, so values must stay below this plus the bytes read.
_BASE_VALUE_LIMIT = 1 << 20
_VALUE_LIMIT = 10**7  # A number of over seven digits gets a value of at least this.
_ROW_FLAG = 1 << 24  # A bit that no value below `_VALUE_LIMIT` has.
_TAB, _LF, _CR, _SPACE, _ZERO = b"\t\n\r 0"


class _Block(NamedTuple):
    values: Int32s  # Its buffer has one more element.
    line_ends: Int64s  # For each line break, the number of values before it.
    value_bound: int  # The largest value plus 1, or -1 if the text is not plain.
    size: int


def read_integer_lines(path: Path, threads: int = 1) -> Tokens | None:
    """Return what `tokenize` would, or None if the file needs the general reader."""
    file_size = path.stat().st_size
    encoder, is_threaded = _Encoder(file_size), threads > 1 and file_size >= MIN_THREADED_BYTES
    blocks = _parse_file(path, file_size, n_buffers=1 + is_threaded)
    with closing(prefetch_in_thread(blocks) if is_threaded else blocks) as parsed:
        return encoder.build_tokens() if all(map(encoder.add_block, parsed)) else None


def _parse_file(path: Path, file_size: int, n_buffers: int) -> Generator[_Block]:
    """A block stays valid until `n_buffers` more have been parsed."""
    block_size = min(max(file_size // _BLOCKS_PER_FILE, _MIN_BLOCK_BYTES), _MAX_BLOCK_BYTES)
    text = np.empty(_OVERLAP_BYTES + block_size + 2 * SCANNED_BYTES, np.uint8)
    prefault(text[: _OVERLAP_BYTES + file_size])[:_OVERLAP_BYTES] = _LF
    words = np.empty(_BATCH_SIZE + SCANNED_BYTES, np.int64)
    buffers = cycle(
        (np.empty(block_size // 2 + SCANNED_BYTES, np.int32), np.empty(block_size, np.int64))
        for _ in range(n_buffers)
    )
    target = text[_OVERLAP_BYTES : _OVERLAP_BYTES + block_size].data
    with closing(read_decompressed_blocks(path, target)) as blocks:
        for size in chain(map(len, blocks), [0]):
            if size == 0 and text[_OVERLAP_BYTES - 1] != _LF:
                size, target[0] = 1, _LF
            values, line_ends = next(buffers)
            n_values, n_lines, value_bound = _parse_block(text, size, words, values, line_ends)
            yield _Block(values[:n_values], line_ends[:n_lines], value_bound, size)


class _Encoder:
    def __init__(self, file_size: int) -> None:
        self._tallies = np.zeros(0, np.int64)  # By value: `count << 32 | item`.
        self._labels = np.zeros(0, np.int64)
        self._capacity = min(file_size // 2, _MAX_RESERVED_LENGTH) + 2 * PADDING_LENGTH
        self._items = GrowableArray(np.uint8, self._capacity)
        self._offsets = GrowableArray(np.int64, self._capacity)
        self._offsets.append(1)[0] = 0
        self._order = (0, -1, True)  # See `_find_rows`.
        self._n_items = self._n_lines = self._n_bytes = self._n_bytes_in_line = 0

    def add_block(self, block: _Block) -> bool:
        """Return False if the file needs the general reader."""
        values, line_ends, value_bound, size = block
        self._n_bytes, self._n_lines = self._n_bytes + size, self._n_lines + len(line_ends)
        self._n_bytes_in_line = size if len(line_ends) else self._n_bytes_in_line + size
        if (
            not 0 <= value_bound <= min(_BASE_VALUE_LIMIT + self._n_bytes, _VALUE_LIMIT)
            or self._n_bytes_in_line + _MAX_BLOCK_BYTES > size_limits.MAX_LINE_BYTES
            or self._n_lines >= size_limits.MAX_ROWS
        ):
            return False
        self._tallies = ensure_capacity(self._tallies, value_bound, zeroed=True)
        self._labels = ensure_capacity(self._labels, value_bound, self._n_items)
        n_rows, self._order = _find_rows(values, line_ends, self._items.length, self._order)
        self._n_items = _encode_values(values, self._tallies, self._labels, self._n_items)
        if (item_type := get_narrowest_type(self._n_items)) != self._items.dtype:
            narrow, self._items = self._items.to_array(), GrowableArray(item_type, self._capacity)
            self._items.append(len(narrow))[:] = narrow
        self._items.append(len(values))[:] = values
        self._offsets.append(n_rows)[:] = line_ends[:n_rows]
        return True

    def build_tokens(self) -> Tokens:
        n_tokens, _, is_ascending = self._order
        self._items.append(PADDING_LENGTH)
        offsets, items = self._offsets.to_array(), self._items.to_array()[:n_tokens]
        labels = self._labels[: self._n_items].copy()
        has_repeats = not is_ascending and _has_repeats(
            offsets, PackedItems.from_array(items), np.zeros(self._n_items, np.int32)
        )
        counts = None if has_repeats else (self._tallies[labels] >> 32).astype(np.int32)
        return Tokens(offsets, items, labels, self._n_lines - (len(offsets) - 1), counts)


@kernel
def _parse_block(
    text: Bytes, size: int, words: Int64s, values: Int32s, line_ends: Int64s
) -> tuple[int, int, int]:
    """Write the numbers that end in a block, and how many of them precede each line break.

    Return both counts, and the largest value plus 1, or -1 if the text is not plain.
    """
    is_plain, is_short = _classify_text(text, size)
    if not is_plain:
        return 0, 0, -1
    stop, ends = _OVERLAP_BYTES + size, get_uint64_pointer(line_ends, 0)
    n_values = n_words = n_lines = value_bound = 0
    for first in range(_OVERLAP_BYTES, stop, SCANNED_BYTES):
        in_block = ~uint64(0) >> uint64(max(first + SCANNED_BYTES - stop, 0))
        follows_digit = find_bytes_above(text, first - 1, _SPACE) & in_block
        end_bits = follows_digit & ~find_bytes_above(text, first, _SPACE)
        newline_bits = find_bytes_equal(text, first, _LF) & in_block
        while newline_bits:
            line_bits = newline_bits ^ newline_bits - uint64(1)
            ends[n_lines] = n_values + n_words + popcount(end_bits & line_bits)
            n_lines, newline_bits = n_lines + 1, newline_bits & ~line_bits
        if is_short:
            _copy_words(text, first - 4, end_bits, get_int32_pointer(words, 0), n_words)
        else:
            _copy_words(text, first - 8, end_bits, get_uint64_pointer(words, 0), n_words)
        n_words += popcount(end_bits)
        if n_words >= _BATCH_SIZE or first + SCANNED_BYTES >= stop:
            batch = get_int32_pointer(values, n_values)
            max_value = _convert_digits(get_int32_pointer(words, 0), n_words, batch, is_short)
            n_values, n_words, value_bound = n_values + n_words, 0, max(value_bound, max_value + 1)
    for index in range(_OVERLAP_BYTES):
        text[index] = text[size + index]
    return n_values, n_lines, value_bound


@inline_subroutine
def _classify_text(text: Bytes, size: int) -> tuple[bool, bool]:
    """Return whether the text is plain, and whether all its numbers have at most four digits.

    Plain text has only digits, blanks, LF and CRLF, and no number with a leading zero.
    """
    is_unusual, long_bits = False, uint8(0)
    for index in range(_OVERLAP_BYTES, _OVERLAP_BYTES + size):
        byte, previous = text[uint64(index)], text[uint64(index - 1)]
        is_digit = uint8(byte - _ZERO) < 10
        is_blank = (byte == _SPACE) | (byte == _TAB) | (byte == _LF) | (byte == _CR)
        has_leading_zero = is_digit & (previous == _ZERO) & (text[uint64(index - 2)] <= _SPACE)
        has_bare_cr = (previous == _CR) & (byte != _LF)
        is_unusual |= (not is_digit | is_blank) | has_leading_zero | has_bare_cr
        for distance in (2, 3, 4, 5):
            previous = uint8(previous & text[uint64(index - distance)])
        long_bits = uint8(long_bits | previous)
    return not is_unusual, not long_bits & 0x10  # Of the plain bytes, only digits have this bit.


@inline_subroutine
def _copy_words(text: Bytes, start: int, offset_bits: uint64, words: Pointer, n_words: int) -> None:
    """Append the word at `start` plus each set bit's position. Excess copies avoid a branch."""
    while offset_bits:
        for index in range(_UNROLL_FACTOR):
            word = load_uint64(text, start + count_trailing_zeros(offset_bits))
            words[n_words + index] = as_int64(word)
            offset_bits &= offset_bits - uint64(1)
        n_words += _UNROLL_FACTOR


@inline_subroutine
def _convert_digits(halves: Pointer, n_words: int, values: Pointer, is_short: bool) -> int:
    """Convert the digits at the end of each word of one or two halves. Return the largest value."""
    max_value = int32(0)
    for index in range(n_words):
        low, has_four_digits = _convert_half(halves[index if is_short else 2 * index + 1])
        high, has_eight_digits = (0, False) if is_short else _convert_half(halves[2 * index])
        leading = int32(_VALUE_LIMIT if has_eight_digits else 10_000 * high)
        value = int32(low + leading if has_four_digits else low)
        values[index], max_value = as_int64(value), max(max_value, value)
    return as_int64(max_value)


@inline_subroutine
def _convert_half(half: int) -> tuple[int, bool]:
    """Return the value of the digits at the end of four bytes, and whether all four are digits.

    The casts let LLVM use 32-bit vector lanes.
    """
    reversed_bytes = uint32(swap_bytes(uint32(half)) >> 32)
    blanks = uint32(~reversed_bytes & 0x1010_1010)
    digits = uint32(reversed_bytes & uint32(blanks - 1 & ~blanks) >> 4 & 0x0F0F_0F0F)
    pairs = uint32(digits + 10 * (digits >> 8))
    return as_int64((pairs & 0xFF) + 100 * (pairs >> 16 & 0xFF)), bool(blanks == 0)


@kernel
def _find_rows(
    values: Int32s, line_ends: Int64s, first_token: int, order: tuple[int, int, bool]
) -> tuple[int, tuple[int, int, bool]]:
    """Replace `line_ends` with the end offsets of the non-blank lines, and return their number.

    `order` passes from block to block: the start and the last value of the incomplete row, and
    whether all rows are strictly ascending. A flag on each row's first value makes that one loop.
    """
    cells, ends = get_int32_pointer(values, 0), get_uint64_pointer(line_ends, 0)
    (row_start, last_value, is_ascending), n_rows = order, 0
    for line_end in line_ends:
        ends[n_rows] = row_end = first_token + line_end
        cells[line_end] |= _ROW_FLAG
        n_rows, row_start = n_rows + (row_end > row_start), row_end
    for index in range(1, len(values)):
        is_ascending &= bool(cells[index] > int32(cells[index - 1] & _ROW_FLAG - 1))
    if len(values):
        is_ascending &= cells[0] > last_value
        last_value = cells[len(values) - 1] & _ROW_FLAG - 1
    is_row_complete = row_start == first_token + len(values)
    return n_rows, (row_start, -1 if is_row_complete else last_value, is_ascending)


@kernel
def _encode_values(values: Int32s, tallies: Int64s, labels: Int64s, n_items: int) -> int:
    """Replace `values` with items, and return the number of items so far."""
    cells, tally_by_value = get_int32_pointer(values, 0), get_uint64_pointer(tallies, 0)
    for index in range(len(values)):
        value = cells[index] & _ROW_FLAG - 1
        tally = tally_by_value[value]
        if tally == 0:
            tally, labels[n_items], n_items = n_items, value, n_items + 1
        tally_by_value[value], cells[index] = tally + (1 << 32), tally
    return n_items


@kernel
def _has_repeats(offsets: Int64s, items: PackedItems, last_rows: Int32s) -> bool:
    """Whether a row repeats an item. `last_rows` starts as zeros, one for each item."""
    last_row_of = get_int32_pointer(last_rows, 0)
    for row in range(1, len(offsets)):
        for offset in range(offsets[row - 1], offsets[row]):
            item = get_item(items, offset)
            if last_row_of[item] == row:
                return True
            last_row_of[item] = row
    return False
