"""The level-wise search that Apriori, AprioriTid and TreeProjection share.

1. Count the items. The frequent ones are the first level.
2. Emit the level, and stop if it is too small to produce a longer itemset.
3. Make one pass to find the next level, and repeat from step 2.

An itemset lists its ranks in descending order, so from its rarest item to its most frequent. Its
*parent* is all but its last item, and itemsets with the same parent are *siblings*. A level is
sorted by parent and then by last rank, so the levels together form a lexicographic tree:

    level 1   a   b   c         level 2   ba  ca  cb        level 3   cba
                                parent    1   2   2                   2
                                sibling   0   0   1                   1
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink, emit, should_pause
from fimbench.itemsets.sink_driver import SinkDriver
from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Bools, Int32s, Int64s, lengths_to_offsets
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import ItemRanking
from fimbench.miners.shared.search_limits import SEARCH_LIMIT, check_search_size
from fimbench.model.query import Query

# An itemset is the join of its parent with an earlier sibling of that parent, which ends in
# `rank`. Both are indexes into the level before.
ITEMSET = np.dtype([(name, "i4") for name in ("parent", "sibling", "rank", "count")])
Level = NDArray[Any]

# Slots of `AppendBuffer.state`.
CURSOR, SIZE, REQUIRED_SIZE = range(3)

_MAX_INITIAL_CAPACITY = 1 << 25


class AppendBuffer(NamedTuple):
    """An array that a kernel appends to, with the kernel's cursor in its input."""

    values: NDArray[Any]
    state: Int64s

    def grow_to_fit(self) -> AppendBuffer:
        return AppendBuffer(
            ensure_capacity(self.values, self.state[REQUIRED_SIZE], limit=SEARCH_LIMIT), self.state
        )


@inline_subroutine
def can_append(buffer: AppendBuffer, max_size: int) -> bool:
    """Return whether `max_size` more values fit, and record the required size.

    On False the kernel must return True, and is called again with a larger buffer.
    """
    buffer.state[REQUIRED_SIZE] = buffer.state[SIZE] + max_size
    return bool(buffer.state[REQUIRED_SIZE] <= len(buffer.values))


@inline_subroutine
def append_itemset(output: AppendBuffer, parent: int, sibling: int, rank: int, count: int) -> None:
    itemset = output.values[np.uint64(output.state[SIZE])]
    itemset.parent, itemset.sibling, itemset.rank, itemset.count = parent, sibling, rank, count
    output.state[SIZE] += 1


def create_buffer(values: NDArray[Any]) -> AppendBuffer:
    return AppendBuffer(values, np.zeros(3, np.int64))


def run_to_completion(resume: Callable[..., bool], *arguments: Any) -> None:
    """Run a kernel that emits no itemsets. It takes a sink only to pause for Ctrl-C."""
    driver = SinkDriver(Query(1, output="count"), np.empty(0, np.int32))
    for _ in driver.run_kernel(resume, *arguments):
        pass


def fill_buffer(values: NDArray[Any], resume: Callable[..., bool], *arguments: Any) -> AppendBuffer:
    """Run `resume(*arguments, buffer, sink)` to completion, growing the buffer on demand."""
    buffer = create_buffer(values)
    while True:
        run_to_completion(resume, *arguments, buffer)
        if buffer.state[REQUIRED_SIZE] <= len(buffer.values):
            return buffer
        buffer = buffer.grow_to_fit()


def fill_level(max_size: int, resume: Callable[..., bool], *arguments: Any) -> Level:
    """Return the itemsets that `resume` appends, of which there are at most `max_size`.

    Preallocating avoids copies, and the pages take no memory until they are written.
    """
    output = fill_buffer(
        np.empty(min(max_size, _MAX_INITIAL_CAPACITY), ITEMSET), resume, *arguments
    )
    return output.values[: output.state[SIZE]]


def compute_child_offsets(level: Level, n_parents: int) -> Int64s:
    """Return `offsets` such that parent `p` has the children `level[offsets[p]:offsets[p + 1]]`."""
    return lengths_to_offsets(np.bincount(level["parent"], minlength=n_parents))


def select_itemsets(level: Level, keep_mask: Bools) -> Level:
    return level.take(np.flatnonzero(keep_mask))


@kernel
def _emit_level(level: Level, ranks: Int32s, cursor: Int64s, sink: Sink) -> bool:
    while cursor[0] < len(level) and not should_pause(sink):
        emit(sink, ranks[cursor[0]], ranks.shape[1], level[cursor[0]].count)
        cursor[0] += 1
    return bool(cursor[0] == len(level))


class Passes(NamedTuple):
    """The result of the first pass, and an iterator that runs the remaining passes."""

    ranking: ItemRanking
    known_frequent_length: int  # A lower bound on the longest frequent itemset's length.
    later_levels: Iterator[Level]  # From the pairs on. Not advanced after an empty level.


def build_singleton_level(ranking: ItemRanking) -> Level:
    singletons = np.zeros(len(ranking.item_of), ITEMSET)
    singletons["rank"], singletons["count"] = np.arange(len(singletons)), ranking.count_of
    return singletons


def expand_itemsets(level: Level, parents: Int32s) -> Int32s:
    """Return a matrix with the ranks of each itemset. `parents` is that of the previous level."""
    SEARCH_LIMIT.check(4 * (parents.shape[1] + 1) * len(level))
    return np.column_stack([parents.take(level["parent"], axis=0), level["rank"]])


@dataclass(frozen=True)
class LevelwiseMiner(BuiltIn):
    @abstractmethod
    def start_passes(self, db: Transactions, min_count: int, trace: Trace) -> Passes: ...

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        ranking, known_frequent_length, later_levels = self.start_passes(db, query.min_count, trace)
        _check_feasible(known_frequent_length, query)
        driver = SinkDriver(query, ranking.item_of)
        trace.work.update(candidates=0, passes=0)
        ranks = np.empty((1, 0), np.int32)
        for length, level in enumerate(chain([build_singleton_level(ranking)], later_levels), 1):
            trace.work["passes"] = length
            with trace.phase("report"):
                ranks = expand_itemsets(level, ranks)
                yield from driver.run_kernel(_emit_level, level, ranks, np.zeros(1, np.int64))
            if len(level) <= length or length == query.max_length:
                break
        yield from driver.close()


def _check_feasible(length: int, query: Query) -> None:
    """Fail early if the subsets of a frequent itemset of `length` items exceed the limits."""
    check_search_size(length, query)
    max_level_size = comb(length, min(length // 2, query.max_length or length))
    SEARCH_LIMIT.check(max_level_size * ITEMSET.itemsize)
