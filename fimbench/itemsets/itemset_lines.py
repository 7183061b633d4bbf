"""Format itemsets as FIMI lines, `1 2 3 (100)`, with the items sorted by label.

1. Sort the items of each entry of a block by label (`_sort_entries`).
2. Join the entry's labels once, and end a *segment* after each optional item (`_join_labels`).
3. Compute where each segment starts in the line of each itemset (`_compute_offsets`).
4. For each itemset, copy every segment. If the itemset lacks a segment's optional item, the next
   copy overwrites that label (`_write_variants`).

    joined      1 2 3 4 5        3 and 5 are optional
    segments    [1 2 3][4 5]
    output      1 2 4 5 (100)    the itemset without 3
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import int32

from fimbench.data.transactions import Labels, rank_labels
from fimbench.errors import InputError
from fimbench.itemsets.blocks import Block, Entries, Part, iter_blocks
from fimbench.itemsets.sink import CHOICES_BY_ITEM, MAX_OPTIONAL_ITEMS
from fimbench.kernels import simd
from fimbench.kernels.array_types import Bytes, Int32s, Int64s
from fimbench.kernels.bits import count_trailing_zeros
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.lane_sort import sort_into
from fimbench.kernels.simd import (
    COPIED_BYTES,
    LANES,
    Pointer,
    copy_bytes,
    get_byte_pointer,
    get_int32_pointer,
    get_uint64_pointer,
)
from fimbench.kernels.thread_pool import OrderedFutureQueue

_UNQUOTED_LABEL = re.compile(r'[^\s"()]+')
# Joiners, direction marks and the tag characters of flag emoji.
_FORMAT_CHARACTERS = re.compile("[\u200c-\u200f\u061c\U000e0020-\U000e007f]")
_CHUNK_BYTES = 1 << 18
_COUNT_CACHE_SLOTS, _SLOT_BYTES = 1 << 10, COPIED_BYTES + 8  # The text, its count and its width.
_TAG_BITS = 3
_N_SEGMENTS = MAX_OPTIONAL_ITEMS + 1
# Tables: the line's width by choice, and for each segment its start in the joined labels, the width
# and tag of the optional label before it, and its offset by choice. The count is one more segment.
_LINE_WIDTHS, _STARTS, _WIDTHS, _TAGS, _OFFSETS = range(0, 5 * LANES, LANES)
_MAX_LABELS = 1 << 31 - _TAG_BITS
_MIN_COUNT_BYTES, _MAX_COUNT_BYTES = len("(0)\n"), len(f"({2**31})\n")
_POWERS_OF_TEN = tuple(10**exponent for exponent in range(1, 10))  # Those below 2**31.
_MAX_INTEGER_BYTES = len(f"{2**63} ")
_ZERO, _OPEN, _CLOSE, _NEWLINE, _SPACE = b"0()\n "


def format_labels(labels: list[Any], unquoted: re.Pattern[str] = _UNQUOTED_LABEL) -> list[str]:
    """Convert labels to text. Ambiguous labels and control characters become JSON strings."""
    non_string_texts = {str(label) for label in labels if not isinstance(label, str)}
    texts = []
    for label in labels:
        text = str(label)
        is_ambiguous = isinstance(label, str) and text in non_string_texts
        is_printable = text.isprintable() or all(map(_is_printable, text))
        if is_ambiguous or not is_printable or not unquoted.fullmatch(text):
            text = json.dumps(text, ensure_ascii=False)
            if not is_printable:
                text = "".join(
                    char if _is_printable(char) else _escape_character(char) for char in text
                )
        texts.append(text)
    return texts


def _escape_character(character: str) -> str:
    return json.dumps(character)[1:-1].replace("\x7f", r"\u007f")


def _is_printable(character: str) -> bool:
    """Also accept unassigned code points, which may be emoji newer than Python's tables."""
    is_unassigned = unicodedata.category(character) == "Cn"
    return character.isprintable() or is_unassigned or bool(_FORMAT_CHARACTERS.match(character))


def format_lines(parts: Iterable[Part], labels: Labels) -> Iterator[memoryview]:
    """Yield the UTF-8 text of the blocks in `parts`, in chunks of complete lines."""
    label_table = _LabelTable.from_labels(labels)
    queue: OrderedFutureQueue[list[memoryview]] = OrderedFutureQueue()
    for block in iter_blocks(parts):
        if block.pool:
            finished = queue.submit(partial(list, _format_block(block, label_table)), block.pool)
            yield from chain.from_iterable(finished)
        else:
            yield from chain(*queue.drain(), _format_block(block, label_table))
    yield from chain.from_iterable(queue.drain())


class _LabelTable(NamedTuple):
    """The encoded labels in sorted order, each followed by a space."""

    rank_of: Int32s  # By item.
    starts: Int64s  # By rank.
    text: Bytes

    @classmethod
    def from_labels(cls, labels: Labels) -> Self:
        if len(labels) > _MAX_LABELS:
            raise InputError(f"Itemsets of over {_MAX_LABELS:,} distinct items cannot be written.")
        ranks, sorted_labels = rank_labels(labels), np.empty_like(labels)
        sorted_labels[ranks] = labels
        if labels.dtype == np.int64 and labels.min(initial=0) >= 0:
            starts = np.zeros(len(labels) + 1, np.int64)
            text = np.empty(_MAX_INTEGER_BYTES * len(labels) + COPIED_BYTES, np.uint8)
            _write_integers(sorted_labels, starts, text)
            return cls(ranks, starts, text)
        texts = format_labels(sorted_labels.tolist())
        # No formatted label contains a newline, so newlines can delimit them.
        lines = "\n".join([*texts, " " * COPIED_BYTES])
        text = np.frombuffer(bytearray(lines, "utf-8"), np.uint8)
        ends = np.flatnonzero(text == _NEWLINE)
        text[ends] = _SPACE
        return cls(ranks, np.concatenate(([0], ends + 1)), text)


@kernel
def _write_integers(values: Int64s, starts: Int64s, text: Bytes) -> None:
    for index, value in enumerate(values):
        end = starts[index] + _write_digits(get_byte_pointer(text, 0), starts[index], value)
        text[end], starts[index + 1] = _SPACE, end + 1


@inline_subroutine
def _write_digits(text: Pointer, offset: int, value: int) -> int:
    """Write a non-negative `value` in decimal, and return its width."""
    n_digits, remainder, ten = 1, np.uint64(value), np.uint64(10)
    while remainder >= ten:
        n_digits, remainder = n_digits + 1, remainder // ten
    remainder = np.uint64(value)
    for digit in range(offset + n_digits - 1, offset - 1, -1):
        text[digit], remainder = _ZERO + as_int64(remainder % ten), remainder // ten
    return n_digits


class _Scratch(NamedTuple):
    cursor: Int64s  # The indices of the next entry, its first item and its first count.
    joined: Bytes  # All the labels of one entry.
    segments: Int32s  # The tables that start at `_LINE_WIDTHS` and the following offsets.
    count_cache: Bytes  # A direct-mapped cache of formatted counts.


def _format_block(block: Block, label_table: _LabelTable) -> Iterator[memoryview]:
    entries = block.entries
    unsorted, keys = np.empty((2, len(entries.items) + LANES), np.int32)
    max_line_bytes = _sort_entries(entries, label_table, unsorted, keys)
    scratch = _Scratch(
        cursor=np.zeros(3, np.int64),
        joined=np.empty(max_line_bytes + COPIED_BYTES, np.uint8),
        segments=np.zeros(_OFFSETS + (_N_SEGMENTS + 1) * LANES, np.int32),
        count_cache=np.zeros(_COUNT_CACHE_SLOTS * _SLOT_BYTES, np.uint8),
    )
    while scratch.cursor[0] < len(entries.lengths):
        output = np.empty(_CHUNK_BYTES + LANES * max_line_bytes + COPIED_BYTES, np.uint8)
        yield output[: _write_lines(entries, keys, label_table, scratch, output)].data
        del output  # The next chunk can then reuse its pages, which are mapped and in the cache.


@kernel
def _sort_entries(
    entries: Entries, label_table: _LabelTable, unsorted: Int32s, keys: Int32s
) -> int:
    """Sort the keys of each entry, and return an upper bound on the bytes in one line.

    A key is `rank << _TAG_BITS | tag`. The tag numbers the optional items from 1, and is else 0.
    """
    items, rank_of = get_int32_pointer(entries.items, 0), get_int32_pointer(label_table.rank_of, 0)
    unsorted_keys = get_int32_pointer(unsorted, 0)
    starts = get_uint64_pointer(label_table.starts, 0)
    start = max_line_bytes = 0
    for entry, length in enumerate(entries.lengths):
        last_fixed, n_bytes = start + length - entries.n_optional[entry] - 1, _MAX_COUNT_BYTES
        for offset in range(start, start + length):
            rank = rank_of[items[offset]]
            unsorted_keys[offset] = rank << _TAG_BITS | max(offset - last_fixed, 0)
            n_bytes += starts[rank + 1] - starts[rank]
        start, max_line_bytes = start + length, max(max_line_bytes, n_bytes)
    start = 0
    for length in entries.lengths:
        sort_into(
            get_int32_pointer(unsorted, start),
            length,
            get_int32_pointer(keys, start),
            descending=False,
        )
        start += length
    return max_line_bytes


@kernel
def _write_lines(
    entries: Entries, keys: Int32s, label_table: _LabelTable, scratch: _Scratch, output: Bytes
) -> int:
    """Write entries until `output` has `_CHUNK_BYTES` bytes, and return the bytes written."""
    cursor, text, cache = (
        scratch.cursor,
        get_byte_pointer(output, 0),
        get_byte_pointer(scratch.count_cache, 0),
    )
    labels, starts = (
        get_byte_pointer(label_table.text, 0),
        get_uint64_pointer(label_table.starts, 0),
    )
    joined, segments = get_byte_pointer(scratch.joined, 0), get_int32_pointer(scratch.segments, 0)
    entry, offset, first_count, size = cursor[0], cursor[1], cursor[2], 0
    while entry < len(entries.lengths) and size < _CHUNK_BYTES:
        length, n_optional = entries.lengths[entry], entries.n_optional[entry]
        counts, choices = get_int32_pointer(entries.counts, first_count), entries.choices[entry]
        entry_keys, line = get_int32_pointer(keys, offset), get_byte_pointer(text, size)
        if n_optional == 0:
            n_bytes = _join_labels(entry_keys, length, labels, starts, line, segments, False)
            size += n_bytes + _write_count(line, n_bytes, counts[0], cache)
        else:
            n_bytes = _join_labels(entry_keys, length, labels, starts, joined, segments, True)
            max_width = _compute_offsets(segments, n_optional, n_bytes)
            _compute_line_widths(segments, choices, counts)
            if max_width <= COPIED_BYTES:
                size += _write_variants(joined, segments, choices, counts, cache, line, True)
            else:
                size += _write_variants(joined, segments, choices, counts, cache, line, False)
        entry, offset, first_count = entry + 1, offset + length, first_count + (1 << n_optional)
    cursor[0], cursor[1], cursor[2] = entry, offset, first_count
    return size


@inline_subroutine
def _join_labels(
    keys: Pointer,
    length: int,
    labels: Pointer,
    starts: Pointer,
    joined: Pointer,
    segments: Pointer,
    has_optional: bool,
) -> int:
    """Write the labels, and for each optional one its end offset, width and tag."""
    size, segment = 0, 1
    for position in range(length):
        rank, tag = keys[position] >> _TAG_BITS, keys[position] & (1 << _TAG_BITS) - 1
        start, stop = starts[rank], starts[rank + 1]
        _copy_range(labels, start, stop, joined, size)
        size += stop - start
        if has_optional:
            segments[_STARTS + segment] = size
            segments[_WIDTHS + segment], segments[_TAGS + segment] = stop - start, tag
            segment += tag > 0
    return size


@inline_subroutine
def _compute_offsets(segments: Pointer, n_optional: int, n_bytes: int) -> int:
    """Compute each segment's offset in the lines of all choices. Return the largest width."""
    shifts, max_width = simd.broadcast_masked(0, 0), 0
    for segment in range(1, _N_SEGMENTS + 1):
        is_optional = segment <= n_optional
        start = segments[_STARTS + segment] if is_optional else n_bytes
        segments[_STARTS + segment] = start
        max_width = max(max_width, start - segments[_STARTS + segment - 1])
        choices_with_item = CHOICES_BY_ITEM >> np.uint64(
            LANES * (segments[_TAGS + segment] - 1 & 3)
        )
        width = segments[_WIDTHS + segment] if is_optional else 0
        shifts = simd.add(shifts, simd.broadcast_masked(~as_int64(choices_with_item), -width))
        offsets = simd.add(shifts, simd.broadcast_masked(simd.ALL_LANES, start))
        simd.store(segments, _OFFSETS + segment * LANES, offsets)
    return max_width


@inline_subroutine
def _compute_line_widths(segments: Pointer, choices: int, counts: Pointer) -> None:
    """Add the width of each choice's count to the offset of that count."""
    count_offsets = simd.load(segments, _OFFSETS + _N_SEGMENTS * LANES)
    widths = simd.add(count_offsets, simd.broadcast_masked(simd.ALL_LANES, _MIN_COUNT_BYTES))
    values = simd.load(counts, 0)
    for power in _POWERS_OF_TEN:
        longer = simd.compare_greater(values, power - 1) & choices
        if not longer:
            break
        widths = simd.add(widths, simd.broadcast_masked(longer, 1))
    simd.store(segments, _LINE_WIDTHS, widths)


@inline_subroutine
def _write_variants(
    joined: Pointer,
    segments: Pointer,
    choices: int,
    counts: Pointer,
    count_cache: Pointer,
    text: Pointer,
    is_short: bool,
) -> int:
    """Write a line for each choice, and return their width. If `is_short`, a segment is one copy.

    A line's offsets are loaded before its first store, so that the loads do not wait for stores.
    """
    size = 0
    while choices:
        choice, choices = count_trailing_zeros(choices), choices & choices - 1
        table, line = get_int32_pointer(segments, _OFFSETS + choice), get_byte_pointer(text, size)
        offsets = int32(0), table[LANES], table[2 * LANES], table[3 * LANES], table[4 * LANES]
        count_offset, size = table[_N_SEGMENTS * LANES], size + segments[_LINE_WIDTHS + choice]
        for segment, offset in enumerate(offsets):
            start = segments[_STARTS + segment]
            stop = start if is_short else segments[_STARTS + segment + 1]
            _copy_range(joined, start, stop, line, as_int64(offset))
        _write_count(line, count_offset, counts[choice], count_cache)
    return size


@inline_subroutine
def _copy_range(source: Pointer, start: int, stop: int, output: Pointer, offset: int) -> None:
    """Copy `source[start:stop]` and up to `COPIED_BYTES` more, which the next write overwrites."""
    copy_bytes(output, offset, get_int32_pointer(source, start))
    while start + COPIED_BYTES < stop:
        start, offset = start + COPIED_BYTES, offset + COPIED_BYTES
        copy_bytes(output, offset, get_int32_pointer(source, start))


@inline_subroutine
def _write_count(output: Pointer, offset: int, count: int, count_cache: Pointer) -> int:
    """Write `(count)` and a line break, and return their width."""
    slot = _SLOT_BYTES * (count & _COUNT_CACHE_SLOTS - 1)
    cached = get_int32_pointer(count_cache, slot + COPIED_BYTES)
    if cached[0] != count or not cached[1]:
        n_digits = _write_digits(count_cache, slot + 1, as_int64(count))
        count_cache[slot], count_cache[slot + n_digits + 1] = _OPEN, _CLOSE
        count_cache[slot + n_digits + 2] = _NEWLINE
        cached[0], cached[1] = count, n_digits + 3
    copy_bytes(output, offset, get_int32_pointer(count_cache, slot))
    return cached[1]
