"""The parts in which a result is streamed: blocks of itemsets, or their counts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.thread_pool import ThreadPool


class Entries(NamedTuple):
    """Each entry stands for up to sixteen itemsets that differ in a few *optional* items.

    Entry `i` has `lengths[i]` items, of which the last `n_optional[i]` are optional. A *choice* has
    one bit for each of those. The entry has one count for each choice, and one bit in `choices[i]`
    for each choice that gives an itemset. The items 7 8 9, of which two are optional:

        choice     0    1    2    3
        itemset    7    7 8  7 9  7 8 9
        counts     50   41   38   0
        choices    1    1    1    0
    """

    items: Int32s
    counts: Int32s
    lengths: Int32s
    n_optional: Int32s
    choices: Int32s


class Block(NamedTuple):
    entries: Entries
    n_itemsets: int
    n_items: int  # The sum of the lengths of those itemsets.
    pool: ThreadPool | None = None  # The threads of the search, which also expand its blocks.

    @classmethod
    def from_itemsets(cls, items: Int32s, lengths: Int32s, counts: Int32s) -> Self:
        """Make a block with one itemset in each entry."""
        entries = Entries(items, counts, lengths, np.zeros_like(lengths), np.ones_like(lengths))
        return cls(entries, len(counts), len(items))


Part = Block | Counts

_ITEMSETS_PER_BLOCK = 1 << 14


def split_into_parts(result: FlatItemsets | Counts, counting: bool = False) -> Iterator[Part]:
    """Split a stored result into blocks that share its arrays, or yield its counts."""
    if isinstance(result, Counts) or counting:
        yield result if isinstance(result, Counts) else result.count_by_length()
        return
    for first, last in pairwise([*range(0, len(result), _ITEMSETS_PER_BLOCK), len(result)]):
        offsets = result.offsets[first : last + 1]
        items, lengths = result.items[offsets[0] : offsets[-1]], np.diff(offsets).astype(np.int32)
        yield Block.from_itemsets(items, lengths, result.counts[first:last])


def iter_blocks(parts: Iterable[Part]) -> Iterator[Block]:
    return (part for part in parts if isinstance(part, Block))


def sum_counts(parts: Iterable[Part]) -> Counts:
    by_length: Counter[int] = Counter()
    for part in parts:
        if isinstance(part, Counts):
            by_length.update(part.by_length)
    return Counts(dict(sorted(by_length.items())))
