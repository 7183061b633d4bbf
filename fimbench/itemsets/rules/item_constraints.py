"""Restrict the data and the itemsets to those that rules with required items need."""

from collections.abc import Set
from typing import Any
from unicodedata import normalize

import numpy as np

from fimbench.data.quoted_values import abbreviate
from fimbench.data.transactions import Labels, Transactions
from fimbench.errors import InputError, suggest_close_match
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.kernels.array_types import Bools, Int32s, Int64s, UInt64s
from fimbench.kernels.decorators import kernel

_MAX_SUGGESTION_LABELS = 50_000  # The labels that are searched for a close match.


def find_items(selection: Any, labels: Labels) -> list[int]:
    """Return the item numbers of one or more labels. A string also matches `str(label)`."""
    if selection is None:
        return []
    is_collection = isinstance(selection, list | Set | np.ndarray) or (
        isinstance(selection, tuple) and selection not in labels.tolist()
    )
    return sorted(
        {_find_item(label, labels) for label in (selection if is_collection else [selection])}
    )


def _find_item(label: Any, labels: Labels) -> int:
    if labels.dtype != object and str(label).isdecimal() and len(str(label)) < 19:
        if len(matches := np.flatnonzero(labels == int(label))):
            return int(matches[0])
    elif label in (label_list := labels.tolist()):
        return int(label_list.index(label))
    texts, text = list(map(str, labels.tolist())), normalize("NFC", str(label).strip())
    if text in texts:
        return texts.index(text)
    hint = (
        suggest_close_match(text, texts[:_MAX_SUGGESTION_LABELS]) if labels.dtype == object else ""
    )
    containing = (other for other in texts if text.casefold() in other.casefold().split())
    hint = hint or next((f" Did you mean {abbreviate(other)!r}?" for other in containing), "")
    raise InputError(f"There is no item {abbreviate(text)!r} in the data.{hint}")


def restrict_to_cooccurring_items(
    db: Transactions, required_items: list[int], min_count: int
) -> Transactions:
    """All rows, but only the items that are frequent together with `required_items`."""
    positions = np.flatnonzero(np.isin(db.items, required_items))
    rows, n_matches = np.unique(
        np.searchsorted(db.offsets, positions, "right") - 1, return_counts=True
    )
    is_cooccurring = db.take(rows[n_matches == len(required_items)]).item_counts() >= min_count
    retained = np.flatnonzero(is_cooccurring[db.items])
    return Transactions(np.searchsorted(retained, db.offsets), db.items[retained], db.labels)


def select_related_itemsets(itemsets: FlatItemsets, required_items: list[int]) -> FlatItemsets:
    """The itemsets that contain all `required_items`, and their subsets.

    An itemset is such a subset if it is one of them once the required items are added. The two
    have the same key, which is a hash of their other items.
    """
    weights = np.random.default_rng(0).integers(2**64, size=len(itemsets.labels), dtype=np.uint64)
    # The low bits of a sum count the required items.
    weights <<= np.uint64(6)
    weights[required_items] = 1
    sums = _compute_sums(itemsets, weights)
    is_superset = sums & np.uint64(63) == len(required_items)
    slots = np.zeros(4 << int(np.count_nonzero(is_superset)).bit_length(), np.uint64)
    is_related = np.empty(len(sums), np.bool_)
    _match_keys(sums, is_superset, slots, is_related)
    return itemsets.take(np.flatnonzero(is_related))


@kernel
def _match_keys(sums: UInt64s, is_superset: Bools, slots: UInt64s, is_related: Bools) -> None:
    """Insert the keys of the supersets into a hash table, and then look up every key."""
    mask = np.uint64(len(slots) - 1)
    for is_inserting in (True, False):
        for itemset in range(len(sums)):
            if is_superset[itemset] or not is_inserting:
                key = sums[itemset] | np.uint64(63)  # Never 0, which marks a free slot.
                slot = (key >> np.uint64(6)) & mask
                while slots[slot] and slots[slot] != key:
                    slot = (slot + np.uint64(1)) & mask
                if is_inserting:
                    slots[slot] = key
                is_related[itemset] = slots[slot] == key


def find_supersets(itemsets: FlatItemsets, is_required: Bools) -> Bools:
    """Return which itemsets contain all the items that `is_required` flags."""
    n_matches = _compute_sums(itemsets, is_required.astype(np.uint64))
    return np.equal(n_matches, np.count_nonzero(is_required))


def _compute_sums(itemsets: FlatItemsets, weights: UInt64s) -> UInt64s:
    """Return the sum of the item weights of each itemset, modulo 2**64."""
    sums = np.empty(len(itemsets), np.uint64)
    _sum_weights(itemsets.offsets, itemsets.items, weights, sums)
    return sums


@kernel
def _sum_weights(offsets: Int64s, items: Int32s, weights: UInt64s, sums: UInt64s) -> None:
    for itemset in range(len(sums)):
        total = np.uint64(0)
        for position in range(np.uint64(offsets[itemset]), np.uint64(offsets[itemset + 1])):
            total += weights[np.uint32(items[position])]
        sums[itemset] = total
