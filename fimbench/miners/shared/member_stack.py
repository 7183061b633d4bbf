"""The search stack of the vertical and level-wise miners.

The itemsets that add one item to a common prefix are the *members* of that prefix's equivalence
class. Each member owns a slice of `pool` that lists its occurrences: a bitset, a diffset or an
N-list. A frame delimits the members of one class. The root class is the frequent items, by rank.

    frames    depth 0       depth 1
    members   a  b  c  d  | da  db  dc      each with (rank, count, start, stop)
    pool      pool[start:stop] for each member, in the same order
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.kernels.array_growth import ensure_capacity
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine
from fimbench.miners.shared.item_ranking import ItemRanking
from fimbench.miners.shared.search_limits import SEARCH_LIMIT

MEMBER = np.dtype([("rank", "i4"), ("count", "i4"), ("start", "i8"), ("stop", "i8")])
# The members from `begin` to `cursor` are unvisited. `itemset_length` is used only by the closed
# search, which retains the visited members up to `end`.
FRAME = np.dtype(
    [(name, "i8") for name in ("begin", "cursor", "end", "itemset_length", "n_perfect")]
)

# Slots of `MemberStack.state`.
DEPTH, REQUIRED_MEMBERS, REQUIRED_POOL, DEPTH_EXCEEDED, CANDIDATES, NODES = range(6)
NO_CAPACITY = -1

# Values of `MemberStack.pruning`: when a perfect extension is removed from the search.
PRUNE_NEVER, PRUNE_SINGLE_PATH, PRUNE_ALWAYS = range(3)


class MemberStack(NamedTuple):
    members: NDArray[Any]
    pool: NDArray[Any]
    frames: NDArray[Any]  # One class for each length of prefix.
    itemset: Int32s  # The current itemset.
    perfect_items: Int32s  # The perfect extensions of the current itemset.
    state: Int64s
    min_count: int
    pruning: int

    def grow_to_fit(self) -> MemberStack:
        """Return a stack with the capacity that `has_capacity` last requested."""
        members = ensure_capacity(self.members, self.state[REQUIRED_MEMBERS], limit=SEARCH_LIMIT)
        pool = ensure_capacity(self.pool, self.state[REQUIRED_POOL], limit=SEARCH_LIMIT)
        return self._replace(members=members, pool=pool)


def create_stack(
    ranking: ItemRanking,
    pool: NDArray[Any],
    offsets: Int64s,
    min_count: int,
    pruning: int = PRUNE_NEVER,
) -> MemberStack:
    """Create a stack with the root class. Rank `r` owns `pool[offsets[r]:offsets[r + 1]]`."""
    n_ranks = len(ranking.item_of)
    members = np.empty(n_ranks, MEMBER)
    members["rank"], members["count"] = np.arange(n_ranks), ranking.count_of
    members["start"], members["stop"] = offsets[:-1], offsets[1:]
    frames = np.zeros(n_ranks + 2, FRAME)
    frames["cursor"][0] = frames["end"][0] = n_ranks
    itemset, perfect_items = np.empty((2, n_ranks + 1), np.int32)
    return MemberStack(
        members, pool, frames, itemset, perfect_items, np.zeros(6, np.int64), min_count, pruning
    )


@inline_subroutine
def has_capacity(stack: MemberStack, n_members: int, pool_size: int) -> bool:
    """Return whether the stack has this capacity, and record the request if it does not.

    On False the caller must change nothing and return NO_CAPACITY, so that it can be retried.
    """
    if n_members <= len(stack.members) and pool_size <= len(stack.pool):
        return True
    stack.state[REQUIRED_MEMBERS], stack.state[REQUIRED_POOL] = n_members, pool_size
    return False


@inline_subroutine
def set_member(
    stack: MemberStack, index: int, rank: int, count: int, start: int, stop: int
) -> None:
    member = stack.members[np.uint64(index)]
    member.rank, member.count, member.start, member.stop = rank, count, start, stop
