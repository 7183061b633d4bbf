"""Sorting inside a kernel, which cannot call NumPy's sort because that allocates."""

from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.simd import Pointer


@inline_subroutine
def shell_sort(keys: Pointer, n_keys: int, descending: bool) -> None:
    """Sort `keys` in place: insertion sort for up to 16 keys, and Shell sort for more."""
    gap = 1
    while gap * 16 < n_keys:
        gap = 3 * gap + 1
    while gap:
        for position in range(gap, n_keys):
            key, hole = keys[position], position
            while hole >= gap and (keys[hole - gap] < key) == descending:
                keys[hole] = keys[hole - gap]
                hole -= gap
            keys[hole] = key
        gap //= 3
