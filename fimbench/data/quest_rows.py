"""The steps of IBM's Quest generator: draw patterns, then fill rows with corrupted copies of them.

The program differs from the paper's account of it, and made the well-known files. So these steps
and constants are the program's:

1. Give each item an exponential weight.
2. Give each pattern a size, some items of the pattern before it, and other items by weight. It
   also gets an exponential weight of its own, and a confidence.
3. Give each row a size, and add patterns, picked by weight, until it has that many items. Each
   copy loses items for as long as a uniform draw exceeds the pattern's confidence.
4. A copy that does not fit goes in anyway half of the time. Otherwise the row ends, and that
   pattern is the first of the next row. A row that ends empty is left out.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.random import RandomState  # Unlike Generator, its streams never change.
from numpy.typing import NDArray

from fimbench.data.row_sorting import normalize_coded_rows
from fimbench.data.transactions import Transactions
from fimbench.kernels.array_growth import GrowableArray
from fimbench.kernels.array_types import Bools, Int32s, Int64s, UInt64s, lengths_to_offsets
from fimbench.kernels.bits import SPLITMIX_INCREMENT, hash_word
from fimbench.kernels.decorators import inline_subroutine, kernel

_CORRELATION = 0.25  # The mean share of a pattern that comes from the one before.
_CONFIDENCE_MEAN, _CONFIDENCE_DEVIATION = 0.75, 0.1
# Bounds the draws for a row whose target size is close to the item count.
_MAX_PATTERNS_PER_ITEM = 16
_BATCH_CELLS = 2**20
_NO_PATTERN = -1


class _Patterns(NamedTuple):
    offsets: Int64s
    items: Int32s  # A pattern may hold an item twice.
    cumulative_weights: NDArray[np.float64]  # Ascending, and the last is 1.
    confidence: NDArray[np.float64]  # The probability that corruption stops after each draw.


class _GeneratorState(NamedTuple):
    """The state that persists between batches of rows."""

    random: UInt64s  # One element: the state of SplitMix64.
    deferred_pattern: Int64s  # One element: the pattern that did not fit the previous row.
    in_row: Bools  # By item. All False between rows.
    copy: Int32s  # Working space, as long as the longest pattern.


def generate_rows(
    n_rows: int, row_length: float, pattern_length: float, n_items: int, n_patterns: int, seed: int
) -> Transactions:
    random = RandomState(seed)
    patterns = _draw_patterns(random, n_patterns, pattern_length, n_items)
    max_length = int(np.diff(patterns.offsets).max())
    generator = _GeneratorState(
        random.randint(2**63, size=1, dtype=np.uint64),
        np.array([_NO_PATTERN], np.int64),
        np.zeros(n_items, np.bool_),
        np.empty(max_length, np.int32),
    )
    batch = max(1, int(_BATCH_CELLS / (row_length + max_length)))
    lengths, items = GrowableArray(np.int32), bytearray()
    while remaining := n_rows - lengths.length:
        sizes = np.minimum(_draw_sizes(random, row_length, min(batch, remaining)), n_items)
        out = np.empty(sizes.sum() + max_length * len(sizes), np.int32)
        items += out[: _fill_rows(patterns, generator, sizes, out)].data
        lengths.append(int(np.count_nonzero(sizes)))[:] = sizes[sizes > 0]
    return normalize_coded_rows(
        lengths_to_offsets(lengths.to_array()), np.frombuffer(items, np.int32), np.arange(n_items)
    )


def _draw_sizes(random: RandomState, mean: float, count: int) -> Int64s:
    """Draw `count` sizes from a Poisson distribution shifted by 1, so that none is 0."""
    return 1 + random.poisson(mean - 1, count).astype(np.int64)


def _draw_weights(random: RandomState, count: int) -> NDArray[np.float64]:
    """Return the cumulative sum of exponential weights, normalized to end at 1."""
    cumulative = np.cumsum(random.exponential(1, count))
    cumulative /= cumulative[-1]
    return cumulative


def _draw_patterns(random: RandomState, count: int, mean_length: float, n_items: int) -> _Patterns:
    """Steps 1 and 2."""
    lengths = _draw_sizes(random, mean_length, count)
    offsets = lengths_to_offsets(lengths)
    item_weights = _draw_weights(random, n_items)
    items = np.searchsorted(item_weights, random.random_sample(offsets[-1])).astype(np.int32)
    shares = np.minimum(random.exponential(_CORRELATION, count), 1)
    n_shared = np.rint(shares * lengths).astype(np.int64)
    for (previous_start, start), shared_count in zip(
        pairwise(offsets.tolist()), n_shared[1:].tolist()
    ):
        if shared_count:
            shared = random.permutation(items[previous_start:start])[:shared_count]
            items[start : start + len(shared)] = shared
    confidence = random.normal(_CONFIDENCE_MEAN, _CONFIDENCE_DEVIATION, count)
    return _Patterns(offsets, items, _draw_weights(random, count), confidence)


@inline_subroutine
def _draw_uniform(state: UInt64s) -> float:
    """The next number in [0, 1) of SplitMix64."""
    bits = hash_word(state[0])
    state[0] += uint64(SPLITMIX_INCREMENT)
    return float(bits >> uint64(11)) * 2.0**-53


@inline_subroutine
def _draw_pattern(patterns: _Patterns, generator: _GeneratorState) -> int:
    """Return the deferred pattern, or else draw one by weight with a binary search."""
    pattern: int = generator.deferred_pattern[0]
    generator.deferred_pattern[0] = _NO_PATTERN
    if pattern == _NO_PATTERN:
        draw = _draw_uniform(generator.random)
        pattern = int(np.searchsorted(patterns.cumulative_weights, draw, side="right"))
    return pattern


@inline_subroutine
def _corrupt_pattern(patterns: _Patterns, pattern: int, generator: _GeneratorState) -> int:
    """Write a corrupted copy of `pattern` to `generator.copy`, and return its length."""
    start = patterns.offsets[pattern]
    length: int = patterns.offsets[pattern + 1] - start
    for position in range(length):
        generator.copy[position] = patterns.items[start + position]
    while length and _draw_uniform(generator.random) > patterns.confidence[pattern]:
        generator.copy[int(_draw_uniform(generator.random) * length)] = generator.copy[length - 1]
        length -= 1
    return length


@kernel
def _fill_rows(patterns: _Patterns, generator: _GeneratorState, sizes: Int64s, out: Int32s) -> int:
    """Steps 3 and 4. Overwrite `sizes` with the actual row lengths, and return their sum."""
    end = 0
    for row in range(len(sizes)):
        start, target_end = end, end + sizes[row]
        for _ in range(min(len(patterns.confidence), _MAX_PATTERNS_PER_ITEM * sizes[row])):
            pattern = _draw_pattern(patterns, generator)
            length = _corrupt_pattern(patterns, pattern, generator)
            if end + length > target_end and _draw_uniform(generator.random) < 0.5:
                generator.deferred_pattern[0] = pattern
                break
            for position in range(length):
                item = out[end] = generator.copy[position]
                end += not generator.in_row[item]
                generator.in_row[item] = True
            if end >= target_end:
                break
        for position in range(start, end):
            generator.in_row[out[position]] = False
        sizes[row] = end - start
    return end
