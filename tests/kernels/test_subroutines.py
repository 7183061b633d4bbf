"""Subroutines and intrinsics, each called from a kernel that the test defines."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fimbench.kernels.bits import count_trailing_zeros, popcount
from fimbench.kernels.decorators import kernel
from fimbench.kernels.shell_sort import shell_sort
from fimbench.kernels.simd import LANES, compare_greater, compare_less, get_int32_pointer, load

INT32 = st.integers(-3, 3) | st.integers(-(2**31), 2**31 - 1)


@kernel
def count_bits(word):
    return popcount(word), count_trailing_zeros(word)


@kernel
def compare(values, bound):
    return compare_greater(load(values, 0), bound), compare_less(load(values, 0), bound)


@kernel
def sort(keys, descending):
    shell_sort(get_int32_pointer(keys, 0), len(keys), descending)


@given(st.integers(1, 2**64 - 1))
def test_bit_counts_match_python(word):
    assert count_bits(np.uint64(word)) == (word.bit_count(), (word & -word).bit_length() - 1)


@given(st.lists(INT32, min_size=LANES, max_size=LANES), INT32)
def test_a_comparison_gives_one_bit_for_each_lane(values, bound):
    higher = sum((value > bound) << lane for lane, value in enumerate(values))
    lower = sum((value < bound) << lane for lane, value in enumerate(values))
    assert compare(np.array(values, np.int32), bound) == (higher, lower)


@given(st.integers(0, 300), st.booleans())
def test_shell_sort(length, descending):
    keys = np.random.default_rng(length).integers(-50, 50, length, np.int32)
    expected = sorted(keys, reverse=descending)
    sort(keys, descending)
    assert keys.tolist() == expected
