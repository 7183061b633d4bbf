"""Bit operations on 64-bit words, including instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fimbench.kernels.decorators import inline_subroutine
from fimbench.kernels.simd import Pointer, get_int32_pointer

LOW_HALF = (1 << 32) - 1  # Kernels pack two numbers into one word, as `count << 32 | item`.


def _define_word_intrinsic(build: Callable[[Any, Any], Any]) -> Callable[[Any], int]:
    def infer_signature(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return build(builder, arguments[0])

        return types.int64(types.uint64), generate

    return cast(Callable[[Any], int], intrinsic(infer_signature))


popcount = _define_word_intrinsic(lambda builder, word: builder.ctpop(word))
# The position of the lowest set bit of a word, or 64 if there is none.
count_trailing_zeros = _define_word_intrinsic(
    lambda builder, word: builder.cttz(word, ir.IntType(1)(0))
)
swap_bytes = _define_word_intrinsic(lambda builder, word: builder.bswap(word))

SET_BIT_BATCH_SIZE = 8


@inline_subroutine
def write_set_bits(word: np.uint64, offset: int, output: Pointer) -> None:
    """Write `offset` plus the position of each set bit of `word` to `output`.

    Up to `SET_BIT_BATCH_SIZE` further elements are overwritten, which avoids a mispredicted branch.
    """
    while word:
        for index in range(SET_BIT_BATCH_SIZE):
            output[index] = offset + count_trailing_zeros(word)
            word &= word - np.uint64(1)
        output = get_int32_pointer(output, SET_BIT_BATCH_SIZE)


SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15


@inline_subroutine
def hash_word(value: Any) -> np.uint64:
    """Hash `value` with SplitMix64, in which each input bit flips half of the output bits."""
    bits = np.uint64(value) + np.uint64(SPLITMIX_INCREMENT)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
