"""Grow arrays geometrically, and raise a clear error before memory runs out.

A kernel cannot allocate. It returns when an array is full, and its Python caller grows the array
with `ensure_capacity` and calls it again. `GrowableArray` serves callers that only append.
Both rely on demand paging: capacity uses no physical memory until it is written.
"""

import ctypes
import mmap
import sys
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.errors import TooManyItemsetsError
from fimbench.system.free_memory import get_available_memory

_HEAP_BLOCK_BYTES = range(1 << 16, 1 << 25)  # malloc always maps larger blocks as new pages.
_MIN_CHECKED_BYTES = 1 << 26
_SMALL_ARRAY_BYTES, _RESERVED_BYTES = 1 << 16, 1 << 28
_HUGE_PAGE_BYTES = 1 << 21
_COPY_CHUNK_LENGTH = 1 << 20
_MIN_PREFAULT_BYTES = 1 << 13
_MADV_POPULATE_WRITE = 23  # Linux 5.14 and later. Older kernels return an error, which is harmless.
_C_LIBRARY = ctypes.CDLL(None) if sys.platform == "linux" else None


class InsufficientMemoryError(TooManyItemsetsError, MemoryError):
    """The working data would not fit in memory."""


class ArrayLimit(NamedTuple):
    """Limits one allocation to `share` of the available memory and to `max_bytes`."""

    share: float = 1.0
    max_bytes: float = inf
    hint: str = "Use less data or, when mining, raise the support or set a max_length."

    def check(self, n_bytes: int) -> None:
        if n_bytes <= _MIN_CHECKED_BYTES:
            return
        if n_bytes > min(self.share * get_available_memory(), self.max_bytes):
            raise InsufficientMemoryError(
                f"This needs too much working memory: {n_bytes / 2**30:,.1f} GiB more. {self.hint}"
            )


FREE_MEMORY = ArrayLimit()


def ensure_capacity(
    array: NDArray[Any],
    min_length: int,
    copy_length: int | None = None,
    *,
    exact: bool = False,
    zeroed: bool = False,
    limit: ArrayLimit = FREE_MEMORY,
) -> NDArray[Any]:
    """Return `array` if it has `min_length` elements, or else a longer copy.

    The copy has `2 * min_length` elements, or `min_length` if `exact`. It starts with
    `array[:copy_length]`, and its other elements are uninitialized unless `zeroed`.
    """
    if min_length <= len(array):
        return array
    capacity, prefix = int(min_length) * (1 if exact else 2), array[:copy_length]
    limit.check(capacity * array.itemsize)
    grown = allocate_zeros(capacity, array.dtype) if zeroed else np.empty(capacity, array.dtype)
    raw = np.uint8 if array.dtype.names else array.dtype  # NumPy copies records field by field.
    grown[: len(prefix)].view(raw)[:] = prefix.view(raw)
    return grown


def allocate_zeros(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Map zero pages. `np.zeros` writes to reused heap blocks, which makes peak memory vary."""
    n_bytes = length * dtype.itemsize
    if n_bytes not in _HEAP_BLOCK_BYTES or dtype.hasobject:
        return np.zeros(length, dtype)
    return np.frombuffer(mmap.mmap(-1, n_bytes, access=mmap.ACCESS_COPY), dtype)


def prefault(array: NDArray[Any]) -> NDArray[Any]:
    """Map the pages of an array that is about to be filled. One call is cheaper than the faults."""
    if _C_LIBRARY and array.nbytes >= _MIN_PREFAULT_BYTES:
        address = ctypes.addressof(ctypes.c_char.from_buffer(array))  # Faster than `array.ctypes`.
        start = address & -mmap.PAGESIZE
        length = ctypes.c_size_t(address - start + array.nbytes)
        _C_LIBRARY.madvise(ctypes.c_void_p(start), length, _MADV_POPULATE_WRITE)
    return array


class GrowableArray:
    """An append-only array whose `length` elements are never resident twice.

    It owns its buffer, so unlike `ensure_capacity` it can free the old one while copying it.
    """

    def __init__(self, dtype: type[np.generic], capacity: int = 0) -> None:
        self.dtype = dtype
        self._buffer: NDArray[Any] = np.empty(capacity, dtype)
        self._start = self.length = 0

    def has_capacity(self, n_elements: int) -> bool:
        return self._start + self.length + n_elements <= len(self._buffer)

    def append(self, n_elements: int) -> NDArray[Any]:
        """Return `n_elements` new, uninitialized elements. Growing invalidates earlier views."""
        return prefault(self.append_unmapped(n_elements))

    def append_unmapped(self, n_elements: int) -> NDArray[Any]:
        """As `append`, for elements that another thread will `prefault` and fill."""
        if not self.has_capacity(n_elements):
            self._grow(self.length + n_elements)
        first = self._start + self.length
        self.length += n_elements
        return self._buffer[first : first + n_elements]

    def to_array(self) -> NDArray[Any]:
        self._buffer.resize(self._start + self.length, refcheck=False)
        return self._buffer[self._start :]

    def _grow(self, min_length: int) -> None:
        """Copy in chunks from the end, and truncate the old buffer after each chunk."""
        old, old_start = self._buffer, self._start
        self._buffer, self._start = _reserve_buffer(min_length, self.length, old.dtype)
        for first in reversed(range(0, self.length, _COPY_CHUNK_LENGTH)):
            chunk = slice(first, min(first + _COPY_CHUNK_LENGTH, self.length))
            self._buffer[self._start :][chunk] = old[old_start:][chunk]
            old.resize(old_start + first, refcheck=False)


def _reserve_buffer(min_length: int, length: int, dtype: np.dtype[Any]) -> tuple[NDArray[Any], int]:
    """Return a buffer and its start index. Large ones start on a huge page, to save page faults."""
    if length * dtype.itemsize <= _SMALL_ARRAY_BYTES:
        return np.empty(4 * min_length if length else min_length, dtype), 0
    try:
        buffer = np.empty(max(4 * min_length, _RESERVED_BYTES // dtype.itemsize), dtype)
    except MemoryError:  # Some systems also limit virtual memory.
        return np.empty(min_length + min_length // 4, dtype), 0
    return buffer, -buffer.ctypes.data % _HUGE_PAGE_BYTES // dtype.itemsize
