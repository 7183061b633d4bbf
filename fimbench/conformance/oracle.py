"""The definition of each field of `MiningTask`, by exhaustive search in plain Python."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import combinations

from fimbench.model.query import Query


def _iter_frequent[Item: Hashable](
    prefix: frozenset[Item], candidates: list[tuple[Item, int]], min_count: int
) -> Iterator[tuple[frozenset[Item], int]]:
    """Each candidate is an item, and a bitset of the rows that contain it and `prefix`."""
    frequent = [(item, tids) for item, tids in candidates if tids.bit_count() >= min_count]
    for index, (item, tids) in enumerate(frequent):
        yield prefix | {item}, tids.bit_count()
        extensions = [(other, tids & other_tids) for other, other_tids in frequent[:index]]
        yield from _iter_frequent(prefix | {item}, extensions, min_count)


def mine_by_brute_force[Item: Hashable](
    rows: Iterable[Iterable[Item]], query: Query
) -> dict[frozenset[Item], int]:
    """Count every extension of every frequent itemset, and then apply the task's definition."""
    tids_by_item: dict[Item, int] = defaultdict(int)
    for tid, row in enumerate(rows):
        for item in row:
            tids_by_item[item] |= 1 << tid
    frequent = dict(_iter_frequent(frozenset(), list(tids_by_item.items()), query.min_count))
    subsumed = {
        itemset - {item}
        for itemset, count in frequent.items()
        for item in itemset
        if query.target == "maximal"
        or (query.target == "closed" and frequent.get(itemset - {item}) == count)
    }
    selected = {
        itemset: count
        for itemset, count in frequent.items()
        if itemset not in subsumed and len(itemset) <= (query.max_length or len(itemset))
    }
    min_count = min(sorted(selected.values(), reverse=True)[: query.top], default=0)
    return {itemset: count for itemset, count in selected.items() if count >= min_count}


def derive_rules_by_brute_force[Item: Hashable](
    counts: Mapping[frozenset[Item], int], query: Query
) -> Iterator[tuple[frozenset[Item], frozenset[Item], int, float]]:
    """Try every split of every itemset. Yield (antecedent, consequent, count, confidence)."""
    for union, count in counts.items():
        max_length = min(len(union) - 1, query.max_consequent_length or len(union))
        for length in range(1, max_length + 1):
            for consequent in map(frozenset, combinations(union, length)):
                confidence = count / counts[union - consequent]
                if confidence >= (query.confidence or 0):
                    yield union - consequent, consequent, count, confidence
