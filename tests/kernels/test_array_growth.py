import sys

import numpy as np
import pytest

from fimbench.kernels import array_growth
from fimbench.kernels.array_growth import (
    ArrayLimit,
    GrowableArray,
    InsufficientMemoryError,
    ensure_capacity,
)
from fimbench.measure.memory_counters import read_memory_sizes, release_free_memory

GIB = 1 << 30


def test_an_array_that_is_long_enough_is_not_copied():
    array = np.arange(3)
    assert ensure_capacity(array, 3) is array


@pytest.mark.parametrize("dtype", [np.int32, object, [("a", "i4"), ("b", "i8")]])
def test_growing_doubles_and_keeps_the_contents(dtype):
    array = np.arange(3).astype(dtype)
    grown = ensure_capacity(array, 5)
    assert (len(grown), grown.dtype) == (10, array.dtype)
    assert grown[:3].tolist() == array.tolist()


def test_only_the_used_part_is_copied():
    grown = ensure_capacity(np.array([7, 8, 9]), 5, 2, exact=True, zeroed=True)
    assert grown.tolist() == [7, 8, 0, 0, 0]


def test_an_array_that_cannot_fit_is_refused():
    with pytest.raises(InsufficientMemoryError, match=r"16,777,216\.0 GiB"):
        ensure_capacity(np.arange(3, dtype=np.int64), 1 << 50)


@pytest.mark.parametrize(
    ("limit", "max_bytes"),
    [(ArrayLimit(), 8 * GIB), (ArrayLimit(share=0.5), 4 * GIB), (ArrayLimit(max_bytes=GIB), GIB)],
)
def test_a_limit_is_a_share_of_free_memory_and_a_size(limit, max_bytes, monkeypatch):
    monkeypatch.setattr(array_growth, "get_available_memory", lambda: 8 * GIB)
    limit.check(max_bytes)
    with pytest.raises(InsufficientMemoryError, match="raise the support"):
        limit.check(max_bytes + 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's resident size")
def test_unused_zeros_take_no_memory_also_where_the_heap_was_in_use():
    for size in 16 << 20, 8 << 20:  # The first raises the size that the allocator recycles.
        np.ones(size, np.uint8)
    heap_barrier = np.ones(8 << 20, np.uint8), np.ones(1 << 20, np.uint8)
    heap_barrier = heap_barrier[1]
    release_free_memory()
    before = read_memory_sizes().anonymous
    zeros = ensure_capacity(heap_barrier[:10], 8 << 20, exact=True, zeroed=True)
    assert read_memory_sizes().anonymous - before < 1 << 20
    assert zeros.sum() == 10


def test_growable_array_keeps_its_elements_across_reallocations(monkeypatch):
    monkeypatch.setattr(array_growth, "_RESERVED_BYTES", 1 << 22)
    monkeypatch.setattr(array_growth, "_COPY_CHUNK_LENGTH", 1000)
    array = GrowableArray(np.int32)
    for n_elements in 0, 3, 20, 20_000, 100_000, 1_500_000:
        first = array.length
        array.append(n_elements)[:] = np.arange(first, first + n_elements)
    assert np.array_equal(array.to_array(), np.arange(1_620_023))
