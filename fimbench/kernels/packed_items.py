"""Item numbers of one, two or four bytes, which one compiled kernel reads at any width."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fimbench.kernels.array_types import Bytes
from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.simd import get_int32_pointer

PADDING_LENGTH = 3  # `get_item` loads four bytes, so this many elements must follow a narrow array.


def get_narrowest_type(n_items: int) -> type[np.integer[Any]]:
    return np.uint8 if n_items <= 1 << 8 else np.uint16 if n_items <= 1 << 16 else np.int32


class PackedItems(NamedTuple):
    data: Bytes
    width: int
    mask: int

    @classmethod
    def from_array(cls, items: NDArray[Any]) -> Self:
        return cls(items.view(np.uint8), items.itemsize, (1 << 8 * items.itemsize) - 1)


@inline_subroutine
def get_item(items: PackedItems, index: int) -> int:
    return get_int32_pointer(items.data, index * items.width)[0] & items.mask
