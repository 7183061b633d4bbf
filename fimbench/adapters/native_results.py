"""Convert a miner's native result to arrays. Malformed results raise; wrong ones are preserved."""

import reprlib
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.kernels.array_types import lengths_to_offsets

_MAX_COUNT = np.iinfo(np.int32).max
_BATCH_SIZE = 1 << 14


def from_arrays(
    lengths: NDArray[Any],
    items: NDArray[Any],
    counts: NDArray[Any],
    db: Transactions,
    first_item: int = 0,
) -> FlatItemsets:
    """The empty set is dropped. Repeated items, repeated itemsets and wrong counts are kept."""
    last_item = first_item + db.n_items - 1
    if len(items) and (items.min() < first_item or items.max() > last_item):
        unknown_item = items[(items < first_item) | (items > last_item)][0]
        raise MinerError(
            f"The miner reported item {unknown_item}, but the items that it was given "
            f"are numbered from {first_item} to {last_item}."
        )
    if not lengths.all():
        counts, lengths = counts[lengths > 0], lengths[lengths > 0]
    is_invalid = (counts < 0) | (counts > _MAX_COUNT) | (counts != np.floor(counts))
    if is_invalid.any():
        raise MinerError(
            f"The miner reported the count {counts[is_invalid][0]:g}. "
            "A count is the whole number of rows that hold the itemset."
        )
    return FlatItemsets(
        lengths_to_offsets(lengths.astype(np.int64, copy=False)),
        (items - first_item if first_item else items).astype(np.int32, copy=False),
        counts.astype(np.int32, copy=False),
        db.labels,
        db.n_rows,
    )


def is_flat(result: object) -> bool:
    """Return whether `result` is `FlatItemsets` or the arrays (offsets, items, counts)."""
    if isinstance(result, tuple):
        return len(result) == 3 and all(isinstance(column, np.ndarray) for column in result)
    return isinstance(result, FlatItemsets)


def from_flat(result: Any, db: Transactions) -> FlatItemsets:
    if isinstance(result, FlatItemsets):  # Its labels are the numbers that the miner was given.
        result = result.offsets, result.labels[result.items], result.counts
    offsets, items, counts = result
    are_integer_vectors = all(array.ndim == 1 and array.dtype.kind in "iu" for array in result)
    if are_integer_vectors and len(offsets) == len(counts) + 1:
        lengths = np.diff(offsets.astype(np.int64))
        if offsets[0] == 0 and offsets[-1] == len(items) and lengths.min(initial=0) >= 0:
            return from_arrays(lengths, np.ascontiguousarray(items), counts.copy(), db)
    raise MinerError(
        "Expected three arrays of integers (offsets, items, counts), in which itemset i is"
        " items[offsets[i]:offsets[i + 1]]. The offsets run from 0 to len(items)."
    )


def from_columns(
    itemsets: Collection[Any], counts: Any, db: Transactions, first_item: int = 0
) -> FlatItemsets:
    """From the itemsets, each a collection of item numbers, and their counts in the same order."""
    lengths = np.fromiter(map(len, itemsets), np.int64, len(itemsets))
    # `array` rejects text and fractions, which NumPy would convert silently. Unsigned is faster.
    items = np.asarray(array("I", chain.from_iterable(itemsets)))
    return from_arrays(lengths, items, np.asarray(array("d", counts)), db, first_item)


def from_python(result: Collection[Any], db: Transactions, first_item: int = 0) -> FlatItemsets:
    """From (items, count) pairs, or a mapping from items to count."""
    try:
        if isinstance(result, Mapping):
            return from_columns(result.keys(), result.values(), db, first_item)
        return from_columns(
            [items for items, _ in result], [count for _, count in result], db, first_item
        )
    except TypeError, ValueError, OverflowError:
        pairs = result.items() if isinstance(result, Mapping) else result
        raise make_pair_error(
            next((pair for pair in pairs if not _is_pair(pair)), result)
        ) from None


def copy_pairs(pairs: Iterable[Any]) -> list[Any]:
    """Copy each itemset when it is yielded, because a generator may reuse its list."""
    copies = []
    for pair in pairs:
        try:
            items, count = pair
            copies.append((tuple(items), count))
        except TypeError, ValueError:
            raise make_pair_error(pair) from None
    return copies


def iter_pair_batches(result: Any) -> Iterator[list[Any]]:
    """Copy the pairs of an iterable or a mapping in batches, since they may exceed memory."""
    if not isinstance(result, Iterable):
        raise make_pair_error(result)
    pairs = iter(result.items() if isinstance(result, Mapping) else result)
    return iter(lambda: copy_pairs(islice(pairs, _BATCH_SIZE)), [])


def make_pair_error(value: object) -> MinerError:
    return MinerError(
        f"The miner gave {reprlib.repr(value)}. Expected (items, count) pairs "
        "such as ((0, 2), 5), with the item numbers that it was given."
    )


def _is_pair(pair: Any) -> bool:
    try:
        items, count = pair
        array("I", iter(items))
        array("d", [count, len(items)])
    except TypeError, ValueError, OverflowError:
        return False
    return True
