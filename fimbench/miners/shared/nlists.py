"""N-lists, and the traversal from the nodes of an N-list to their ancestors.

An N-list represents a set of transactions, each the path from a listed node to the root.
Its codes are in ascending pre-order, and all of its nodes have the same rank.

1. `count_frequent_ancestors` sums the counts of the ancestors by rank, to find the frequent pairs.
2. `project_nlist` visits the ancestors again, and writes an N-list for each extension.

    a (pre 1) -+- b (2) --- c (3):2         c     3:2  4:1
               +- c (4):1                   ca    1:3          cb    2:2
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fimbench.itemsets.sink import Sink, charge_work
from fimbench.kernels.array_types import Int32s
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, subroutine
from fimbench.kernels.simd import prefetch
from fimbench.miners.shared.member_stack import MemberStack
from fimbench.miners.shared.ranked_rows import RankCounter, increment_rank, select_frequent_ranks


class TreeScanner(NamedTuple):
    nodes: NDArray[Any]  # The PPC-tree.
    counter: RankCounter
    slot_of: Int32s  # By rank: the output slot of a traversal. All zero between traversals.


@inline_subroutine
def prefetch_path(nodes: NDArray[Any], codes: NDArray[Any], index: int) -> None:
    """Prefetch the path of `codes[index]`. A node's nearest ancestors precede it in memory."""
    pre = as_int64(codes[np.uint64(index)].pre)
    prefetch(nodes, pre)
    prefetch(nodes, pre - 4)
    prefetch(nodes, pre - 8)


@inline_subroutine
def visit_ancestors(
    nodes: NDArray[Any],
    codes: NDArray[Any],
    member: Any,
    min_rank: int,
    visit: Callable[[Any, int, int, Any, int], int],
    context: Any,
) -> tuple[int, int]:
    """Visit each ancestor of the member's nodes once, if its rank is at least `min_rank`.

    Calls `total = visit(context, total, pre_order, node, count)`, where `count` is the sum over the
    codes below that ancestor. Returns `total` and the number of steps.

    Codes are processed from last to first. A traversal stops at the first ancestor that it shares
    with the previous code, and adds its count to that node's `pending_count`. Every `pending_count`
    is zero again on return.
    """
    total = steps = as_int64(0)
    start = member.start
    for index in range(member.stop - 1, start - 1, -1):
        prefetch_path(nodes, codes, max(index - 6, start))
        code = codes[np.uint64(index)]
        previous_pre = codes[np.uint64(index - 1)].pre if index > start else 0
        ancestor, count = nodes[np.uint32(code.pre)].parent, as_int64(code.count)
        node = nodes[np.uint32(ancestor)]
        while node.rank >= min_rank:
            if ancestor < previous_pre:
                node.pending_count += count
                break
            count += node.pending_count
            node.pending_count = 0
            total = visit(context, total, ancestor, node, count)
            steps += 1
            ancestor = node.parent
            node = nodes[np.uint32(ancestor)]
    return total, steps + member.stop - start


@inline_subroutine
def _count_ancestor(counter: RankCounter, n_distinct: int, pre: int, node: Any, count: int) -> int:
    return increment_rank(counter, n_distinct, node.rank, count)


@subroutine
def count_frequent_ancestors(
    stack: MemberStack, scanner: TreeScanner, first_rank: int, sink: Sink
) -> int:
    """Write the frequent extensions of `first_rank` to `scanner.counter`; return their number."""
    n_distinct, steps = visit_ancestors(
        scanner.nodes, stack.pool, stack.members[first_rank], 0, _count_ancestor, scanner.counter
    )
    charge_work(sink, 4 * steps)
    return select_frequent_ranks(scanner.counter, n_distinct, stack.min_count)


@inline_subroutine
def _prepend_code(context: Any, total: int, pre: int, node: Any, count: int) -> int:
    slot_of, members, codes = context
    slot = slot_of[np.uint32(node.rank)]
    if slot:
        member = members[np.uint32(slot)]
        member.start -= 1
        code = codes[np.uint64(member.start)]
        code.pre, code.post, code.count = pre, node.post, count
    return total


@inline_subroutine
def project_nlist(
    stack: MemberStack, scanner: TreeScanner, current: int, begin: int, end: int
) -> int:
    """Write the N-lists of the members from `begin` to `end`, which extend the member `current`.

    The members must ascend by rank. Each slice of the pool is filled from its end, so that its
    codes ascend in pre-order. Returns the number of steps.
    """
    members, slot_of = stack.members, scanner.slot_of
    for index in range(begin, end):
        member = members[np.uint64(index)]
        member.start = member.stop
        slot_of[np.uint32(member.rank)] = index
    context = slot_of, members, stack.pool
    min_rank = members[begin].rank
    _, steps = visit_ancestors(
        scanner.nodes, stack.pool, members[current], min_rank, _prepend_code, context
    )
    for index in range(begin, end):
        slot_of[np.uint32(members[np.uint64(index)].rank)] = 0
    return steps
