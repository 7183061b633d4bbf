"""The integer casts in kernels, and why they are there. Each costs one instruction at most.

`array[np.uint64(index)]`
    Numba lets a negative index count from the end, and so tests the sign of every signed index.
    An unsigned index needs no test. Hot loops therefore cast theirs, and other code does not.
    A `simd.Pointer` never tests the sign, so it needs no cast.

`array[np.uint32(item)]`
    The same, for an index that was read from an array of 32-bit integers. To do arithmetic on such
    an index, `np.int64(np.uint32(row))` makes it signed again, while LLVM still knows its range.

`word - np.uint64(1)`
    Numba gives unsigned and signed 64-bit integers no common integer type: a variable that is
    assigned both becomes a float. So the constants beside an unsigned word are unsigned too.

`as_int64(count)`, `as_int64(0)`
    A subroutine is compiled once for each combination of argument types. Each width of integer is a
    type, and so is each literal, so widening an argument avoids another specialization. It also
    makes arithmetic on a `np.uint32` signed.

`int(...)`, `bool(...)`
    These tell mypy the type of a value that was read from an array.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

as_int64 = cast(Callable[[Any], int], np.int64)  # To mypy, the result is a plain `int`.
