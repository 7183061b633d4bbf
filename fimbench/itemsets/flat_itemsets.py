"""Mining results: the itemsets in flat arrays, or only their counts by length."""

import gc
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat
from sys import getsizeof
from typing import Any, Self

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa

from fimbench.data.notebook_table import PREVIEW_ROWS, format_html_table
from fimbench.data.transactions import Labels, Transactions, rank_labels
from fimbench.itemsets.memory_budget import ByteSize, MemoryBudget
from fimbench.kernels.array_types import Int32s, Int64s, UInt64s, lengths_to_offsets
from fimbench.kernels.bits import hash_word
from fimbench.kernels.decorators import kernel
from fimbench.kernels.lane_sort import sort_rows
from fimbench.model.text import format_count

UNKNOWN_LENGTH = 0  # The key in `Counts.by_length` when a miner reports only a total.
_ITERATION_BATCH = 1 << 14
_FRAME_ROW_BYTES = 24  # Three columns of 8 bytes.


@dataclass(frozen=True)
class Counts:
    """The number of itemsets of each length, as exact integers.

    Attributes
    ----------
    by_length : dict of int to int
        Maps a length to its number of itemsets. The key is 0 if the miner reports only a total.
    total : int
        The number of itemsets of all lengths.
    """

    by_length: dict[int, int]

    @property
    def total(self) -> int:
        return sum(self.by_length.values())


@dataclass(frozen=True, eq=False, repr=False)
class FlatItemsets:
    """Itemset `i` is `items[offsets[i]:offsets[i + 1]]`, and `counts[i]` rows contain it.

    The arrays hold the database's item numbers, in unspecified order.
    """

    offsets: Int64s
    items: Int32s
    counts: Int32s
    labels: Labels
    n_rows: int
    target: str = "all"
    min_length: int = 1  # Shorter itemsets were omitted.

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[Iterable[int], int]], db: Transactions) -> Self:
        """From (item numbers, count) pairs. The empty set is dropped; repeats are kept."""
        items: list[int] = []
        offsets, counts = [0], []
        for itemset, count in pairs:
            items.extend(itemset)
            if len(items) > offsets[-1]:
                offsets.append(len(items))
                counts.append(count)
        arrays = np.array(offsets, np.int64), np.array(items, np.int32), np.array(counts, np.int32)
        return cls(*arrays, db.labels, db.n_rows)

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"<Itemsets: {len(self):,} from {self.n_rows:,} rows>"

    def _repr_html_(self) -> str:
        # Limit the number of tied itemsets that are sorted; any of them may be displayed.
        n_candidates = min(len(self), _ITERATION_BATCH)
        candidates = np.argpartition(self.counts, -n_candidates)[len(self) - n_candidates :]
        head = select_top_k(self.take(candidates), PREVIEW_ROWS)
        rows = ((items, count, count / self.n_rows) for items, count in islice(head, PREVIEW_ROWS))
        caption = f"{format_count(len(self), 'itemset')} from {format_count(self.n_rows, 'row')}."
        suffix = f" The {PREVIEW_ROWS} most frequent:" if len(self) > PREVIEW_ROWS else ""
        return format_html_table(caption + suffix, ("itemset", "count", "support"), rows)

    def __iter__(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        """Each itemset as a sorted tuple of labels, with its count."""
        return chain.from_iterable(self._iter_batches())

    def _iter_batches(self) -> Iterator[Iterable[tuple[tuple[Hashable, ...], int]]]:
        ranks = rank_labels(self.labels)
        sorted_labels = np.empty(len(ranks), object)
        sorted_labels[ranks] = self.labels
        for first in range(0, len(self), _ITERATION_BATCH):
            bounds = self.offsets[first : first + _ITERATION_BATCH + 1]
            ranked = ranks.take(self.items[bounds[0] : bounds[-1]])
            bounds = bounds - bounds[0]
            sort_rows(bounds, ranked)
            flat_labels: tuple[Any, ...] = tuple(sorted_labels.take(ranked).tolist())
            itemsets = [flat_labels[start:stop] for start, stop in pairwise(bounds.tolist())]
            yield zip(itemsets, self.counts[first : first + _ITERATION_BATCH].tolist())

    def take(self, positions: Int64s) -> Self:
        """Select the itemsets at `positions`, in that order.

        Parameters
        ----------
        positions : array of int
            The indices of the itemsets to select.

        Returns
        -------
        Itemsets
            A copy of the selected itemsets.
        """
        selected = Transactions(self.offsets, self.items, self.labels).take(positions)
        return replace(
            self, offsets=selected.offsets, items=selected.items, counts=self.counts[positions]
        )

    def count_by_length(self) -> Counts:
        by_length = np.bincount(np.diff(self.offsets)).tolist()
        return Counts({length: n for length, n in enumerate(by_length) if n})

    def compute_hashes(self) -> UInt64s:
        """Hash each itemset with its count, independently of the order of its items."""
        hashes = np.empty(len(self), np.uint64)
        _hash_itemsets(self.offsets, self.items, self.counts, hashes)
        return hashes

    def digest(self) -> str:
        """Return the sum of a 64-bit hash of each itemset with its count, in hexadecimal.

        The order of the itemsets does not change it, but a duplicate itemset or item does.
        """
        return f"{int(self.compute_hashes().sum(dtype=np.uint64)):016x}"

    def to_frame(self, memory_budget: ByteSize | None = None) -> pd.DataFrame:
        """Columns `support`, `itemsets` (frozensets) and `count`, as mlxtend expects them.

        Parameters
        ----------
        memory_budget : int or str, optional
            Bytes, or a size such as "4GiB". The default is half of the available memory.

        Returns
        -------
        pandas.DataFrame
            One row for each itemset.

        Raises
        ------
        TooManyItemsetsError
            If the frame would exceed `memory_budget`.
        """
        by_length = self.count_by_length().by_length.items()
        n_bytes = sum(n * (_FRAME_ROW_BYTES + getsizeof(frozenset(range(k)))) for k, n in by_length)
        MemoryBudget.from_size(memory_budget).check(
            n_bytes, f"A DataFrame of {len(self):,} itemsets"
        )
        with _disable_gc():
            itemsets = np.fromiter(self._iter_frozensets(), object, len(self))
            columns = {
                "support": self.counts / max(self.n_rows, 1),
                "itemsets": itemsets,
                "count": self.counts.astype(np.int64),
            }
            return pd.DataFrame(columns, copy=False)

    def _iter_frozensets(self) -> Iterator[frozenset[Hashable]]:
        """Each set takes its labels from one stream, so no tuple is sorted or built for it."""
        labels, starts = self.labels.astype(object), range(0, len(self.items), _ITERATION_BATCH)
        batches = (
            labels.take(self.items[start : start + _ITERATION_BATCH]).tolist() for start in starts
        )
        stream = chain.from_iterable(batches)
        return map(frozenset, map(islice, repeat(stream), np.diff(self.offsets).tolist()))

    def to_arrow(self) -> pa.Table:
        """The columns of `to_frame`. The lists share their memory with these itemsets.

        Returns
        -------
        pyarrow.Table
            One row for each itemset.
        """
        support = self.counts / max(self.n_rows, 1)
        return pa.table(
            {"support": support, "itemsets": self.to_arrow_lists(), "count": self.counts}
        )

    def to_arrow_lists(self) -> pa.Array:
        """Item numbers that index the labels. Unless all are integers, the labels become text."""
        is_numeric = self.labels.dtype != object
        labels = pa.array(
            self.labels if is_numeric else map(str, self.labels),
            None if is_numeric else pa.string(),
        )
        items = pa.DictionaryArray.from_arrays(self.items, labels, safe=False)
        return pa.LargeListArray.from_arrays(self.offsets, items)


def select_top_k(itemsets: FlatItemsets, top: int) -> FlatItemsets:
    """Return the `top` itemsets and ties with the last, sorted by count, length and labels."""
    min_count = np.partition(itemsets.counts, -top)[-top] if top < len(itemsets) else 0
    itemsets = itemsets.take(np.flatnonzero(itemsets.counts >= min_count))
    ranked, lengths = rank_labels(itemsets.labels)[itemsets.items], np.diff(itemsets.offsets)
    sort_rows(itemsets.offsets, ranked)
    order = np.argsort(lengths, kind="stable")
    bounds = lengths_to_offsets(np.bincount(lengths)).tolist()
    for length, (start, stop) in enumerate(pairwise(bounds)):
        if start < stop:
            members = order[start:stop]
            columns = ranked[itemsets.offsets[members] + np.arange(length)[::-1, None]]
            members[:] = members[np.lexsort(columns)]
    return itemsets.take(order[np.argsort(-itemsets.counts[order], kind="stable")])


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Disable the garbage collector, which would repeatedly scan the new sets for cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@kernel
def _hash_itemsets(offsets: Int64s, items: Int32s, counts: Int32s, hashes: UInt64s) -> None:
    for itemset in range(len(counts)):
        total = np.uint64(0)
        for position in range(offsets[itemset], offsets[itemset + 1]):
            total += hash_word(items[position])
        hashes[itemset] = hash_word(hash_word(total) + np.uint64(counts[itemset]))
