"""Dictionary-encode words or integers by first appearance, in a hash table with linear probing.

An integer, or a word of up to seven bytes, is used as its 64-bit key, so no text is compared.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Bytes, Int32s, Int64s
from fimbench.kernels.bits import SPLITMIX_INCREMENT, hash_word, popcount
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.kernels.simd import get_int32_pointer, get_uint64_pointer, load_uint64

_INITIAL_SLOTS, _CACHED_SLOTS = 1 << 12, 1 << 18
_FREE = -1  # The key of an empty slot.
_HASHED = 1 << 62  # No short word has this bit.
_BYTE_BROADCAST = 0x0101_0101_0101_0101
_SPACE, _ZERO = b" 0"
_MAX_DIGITS = 18  # More might not fit an int64.


class _HashTable(NamedTuple):
    slots: Int64s  # Interleaved keys and items. The length is a power of two.
    size: Int64s  # One element: the item count.
    first_positions: Int64s  # By item, within the call that added it. The length is the capacity.
    values: Int64s  # By item: the integer value of its word, or -1.
    starts: Int64s  # Its word is text[starts[i] : starts[i + 1] - 1]. A blank follows.
    text: Bytes


class _Words(NamedTuple):
    text: Bytes
    starts: Int32s
    max_delimiter: int


_NO_WORDS = _Words(np.frombuffer(b"", np.uint8), np.empty(0, np.int32), 0)


class DictionaryEncoder:
    """Encodes either words or integers. `add_*` returns the first positions of new values."""

    def __init__(self) -> None:
        none, one = np.empty(0, np.int64), np.zeros(1, np.int64)
        self._table = _HashTable(none, one, none, none, one.copy(), np.empty(0, np.uint8))

    def __len__(self) -> int:
        return int(self._table.size[0])

    def add_integers(self, values: Int64s, items: Int32s) -> Int64s:
        """Write the codes of `values`, which must be non-negative, to `items`."""
        return self._add_keys(values, items, _NO_WORDS)

    def add_words(self, text: Bytes, starts: Int32s, max_delimiter: int, items: Int32s) -> Int64s:
        """A word ends at a byte <= `max_delimiter`. `text` must end in 8 bytes of padding."""
        used = int(self._table.starts[len(self)])
        self._table = self._table._replace(
            text=ensure_capacity(self._table.text, used + len(text), used)
        )
        words, keys = _Words(text, starts, max_delimiter), np.empty(len(items), np.int64)
        _write_keys(words, keys)
        return self._add_keys(keys, items, words)

    def get_values(self) -> Int64s:
        """Return each word's integer value, or -1 if it does not round-trip, as with `007`."""
        return self._table.values[: len(self)].copy()

    def get_words(self) -> list[str]:
        """Return the distinct words, none of which may contain a space."""
        return self._table.text[: self._table.starts[len(self)]].tobytes().decode().split(" ")[:-1]

    def _add_keys(self, keys: Int64s, items: Int32s, words: _Words) -> Int64s:
        n_known, position = len(self), 0
        while position < len(items):
            if len(self) == len(self._table.first_positions):
                self._grow()
            position = _encode_keys(self._table, keys, items, position, words)
        return self._table.first_positions[n_known : len(self)]

    def _grow(self) -> None:
        """Rehash. The load factor is 1/4 up to `_CACHED_SLOTS`, for fewer collisions, then 2/3."""
        old, n_slots = self._table, len(self._table.slots) // 2
        n_slots = max(_INITIAL_SLOTS, n_slots * (4 if n_slots < _CACHED_SLOTS else 2))
        n_items = n_slots // 4 if n_slots <= _CACHED_SLOTS else 2 * n_slots // 3
        self._table = old._replace(
            slots=np.full(2 * n_slots, _FREE, np.int64),
            first_positions=ensure_capacity(old.first_positions, n_items, exact=True),
            values=ensure_capacity(old.values, n_items, exact=True),
            starts=ensure_capacity(old.starts, n_items + 1, exact=True),
        )
        _rehash(old.slots, self._table.slots)


@inline_subroutine
def _hash_to_slot(key: int, slots: Int64s) -> int:
    n_bits = popcount(len(slots) - 1) - 1
    return 2 * as_int64(uint64(key) * uint64(SPLITMIX_INCREMENT) >> uint64(64 - n_bits))


@inline_subroutine
def _probe(key: int, slots: Int64s, slot: int) -> int:
    """Return the first slot at or after `slot` that holds `key` or is free."""
    keys = get_uint64_pointer(slots, 0)
    while keys[slot] != key and keys[slot] != _FREE:
        slot = slot + 2 & len(slots) - 1
    return slot


@kernel
def _rehash(old: Int64s, slots: Int64s) -> None:
    for index in range(0, len(old), 2):
        if old[index] != _FREE:
            slot = _probe(_FREE, slots, _hash_to_slot(old[index], slots))
            slots[slot], slots[slot + 1] = old[index], old[index + 1]


@kernel
def _encode_keys(
    table: _HashTable, keys: Int64s, items: Int32s, position: int, words: _Words
) -> int:
    """Encode `keys` from `position` until the table is full. Return the next position."""
    slots, key_pointer, item_pointer = (
        get_uint64_pointer(table.slots, 0),
        get_uint64_pointer(keys, 0),
        get_int32_pointer(items, 0),
    )
    while position < len(items):
        slot = _hash_to_slot(key_pointer[position], table.slots)
        if slots[slot] != key_pointer[position]:
            slot = _find_or_insert(table, key_pointer[position], words, position)
            if slot < 0:
                break
        item_pointer[position] = slots[slot + 1]
        position += 1
    return position


@kernel
def _write_keys(words: _Words, keys: Int64s) -> None:
    """Compute each word's key. The second loop is separate so that it vectorizes."""
    key_pointer, starts = get_uint64_pointer(keys, 0), get_int32_pointer(words.starts, 0)
    for position in range(len(keys)):
        key_pointer[position] = as_int64(load_uint64(words.text, starts[position]))
    for position in range(len(keys)):
        key_pointer[position] = _mask_from_delimiter(
            uint64(key_pointer[position]), words.max_delimiter
        )


@inline_subroutine
def _mask_from_delimiter(eight_bytes: uint64, max_delimiter: int) -> int:
    """Return the bytes before the first delimiter, or a negative number if there is none.

    In the subtraction, a byte borrows only if it is a delimiter or follows one.
    """
    delimiter_bits = (
        eight_bytes - uint64((max_delimiter + 1) * _BYTE_BROADCAST)
        & ~eight_bytes
        & uint64(128 * _BYTE_BROADCAST)
    )
    before = ~delimiter_bits & delimiter_bits - uint64(1)
    return as_int64(eight_bytes & before >> uint64(7) | before & uint64(1) << uint64(63))


@inline_subroutine
def _find_or_insert(table: _HashTable, key: int, words: _Words, position: int) -> int:
    """Return the slot of `key`, inserting it if absent. Return -1 if the table is full."""
    text, start, length = words.text, words.starts[position] if len(words.text) else 0, 0
    if key < 0:
        key, length = _hash_long_word(text, start, words.max_delimiter)
    slot = _probe(key, table.slots, _hash_to_slot(key, table.slots))
    while (
        length
        and table.slots[slot] == key
        and not _matches_stored_word(table, slot, text, start, length)
    ):
        slot = _probe(key, table.slots, slot + 2 & len(table.slots) - 1)
    if table.slots[slot] == _FREE:
        item = as_int64(table.size[0])
        if item == len(table.first_positions):
            return -1
        table.slots[slot], table.slots[slot + 1] = key, item
        table.first_positions[item], table.size[0] = position, item + 1
        if len(text):
            _store_word(table, item, text, start, words.max_delimiter)
    return slot


@inline_subroutine
def _hash_long_word(text: Bytes, start: int, max_delimiter: int) -> tuple[int, int]:
    """Return a long word's key, and its length rounded down to a multiple of 8."""
    key = length = 0
    while True:
        eight_bytes = load_uint64(text, start + length)
        rest = _mask_from_delimiter(eight_bytes, max_delimiter)
        if rest >= 0:
            return key ^ rest, length
        key, length = (
            as_int64(hash_word(uint64(key) ^ eight_bytes) >> uint64(2)) | _HASHED,
            length + 8,
        )


@inline_subroutine
def _matches_stored_word(
    table: _HashTable, slot: int, text: Bytes, start: int, length: int
) -> bool:
    """Compare the first `length` bytes. If they match, equal keys imply equal remainders."""
    item = table.slots[slot + 1]
    stored_start = table.starts[item]
    if table.starts[item + 1] - 1 - stored_start & -8 != length:
        return False
    for index in range(0, length, 8):
        if load_uint64(table.text, stored_start + index) != load_uint64(text, start + index):
            return False
    return True


@inline_subroutine
def _store_word(table: _HashTable, item: int, text: Bytes, start: int, max_delimiter: int) -> None:
    stored_start, length, value = table.starts[item], 0, 0
    while text[start + length] > max_delimiter:
        table.text[stored_start + length] = byte = as_int64(text[start + length])
        is_digit = _ZERO <= byte < _ZERO + 10 and length < _MAX_DIGITS
        value = 10 * value + byte - _ZERO if is_digit and (value > 0 or length == 0) else -1
        length += 1
    table.text[stored_start + length] = _SPACE
    table.starts[item + 1], table.values[item] = stored_start + length + 1, value
