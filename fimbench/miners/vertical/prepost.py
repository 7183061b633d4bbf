"""PrePost and PrePost+: a depth-first search that joins N-lists.

An itemset's N-list has a code for each PPC-tree node of its most frequent item under which the
whole itemset occurs: the node's pre-order and post-order numbers, and how often it occurs there.

1. Build the PPC-tree. The codes of an item's nodes are its N-list.
2. Take an item, rarest first. Visit its nodes' ancestors for its frequent pairs and N-lists.
3. Join two N-lists in one linear merge: keep each upper code that has lower codes beneath it, with
   the sum of their counts. The counts of the result add up to the itemset's.
4. Prune the perfect extensions, and search the others depth first.

The class of c in the rows abc, abd, ac, abc and bd, with each code as (pre, post):count:

    a (1,4):4 -+- b (2,2):3 -+- c (3,0):2         c      (3,0):2  (5,3):1
               |             +- d (4,1):1         ca     (1,4):3
               +- c (5,3):1                       cb     (2,2):2
    b (6,6):1 --- d (7,5):1                       cba    (1,4):2
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.itemsets.sink import Sink
from fimbench.kernels.casts import as_int64
from fimbench.kernels.decorators import inline_subroutine, kernel
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.shared.member_stack import (
    NO_CAPACITY,
    PRUNE_ALWAYS,
    PRUNE_SINGLE_PATH,
    MemberStack,
    create_stack,
    has_capacity,
    set_member,
)
from fimbench.miners.shared.nlists import TreeScanner, count_frequent_ancestors, project_nlist
from fimbench.miners.shared.ppc_tree import build_ppc_tree
from fimbench.miners.shared.techniques import COUNTING_FORMULA, PER_ITEM_PAIR_COUNTING
from fimbench.miners.vertical.depth_first import (
    push_extensions,
    run_stack_search,
    search_depth_first,
)
from fimbench.model.query import Query


@inline_subroutine
def _build_pair_class(stack: MemberStack, scanner: TreeScanner, first_rank: int, sink: Sink) -> int:
    """Step 2: one traversal finds the frequent pairs, and a second one writes their N-lists."""
    member = stack.members[first_rank]
    n_extensions = count_frequent_ancestors(stack, scanner, first_rank, sink)
    end = push_extensions(
        stack, first_rank + 1, scanner.counter, n_extensions, member.stop - member.start
    )
    if end != NO_CAPACITY and n_extensions > 1:
        project_nlist(stack, scanner, first_rank, first_rank + 1, end)
    return end


@inline_subroutine
def _intersect_nlists(
    stack: MemberStack, ancestor_member: int, descendant_member: int, write_index: int
) -> tuple[int, int]:
    """Write each code of `ancestor_member` with the sum of the descendant counts below it.

    Returns the support and the end index of the new N-list. A node is an ancestor of another if it
    precedes it in pre-order and follows it in post-order.
    """
    codes, ancestors = stack.pool, stack.members[np.uint64(ancestor_member)]
    member = stack.members[np.uint64(descendant_member)]
    index, stop, support = member.start, member.stop, as_int64(0)
    for position in range(ancestors.start, ancestors.stop):
        ancestor = codes[np.uint64(position)]
        pre, post, count = ancestor.pre, ancestor.post, as_int64(0)
        while index < stop and codes[np.uint64(index)].post < post:
            count += codes[np.uint64(index)].count * (codes[np.uint64(index)].pre > pre)
            index += 1
        code = codes[np.uint64(write_index)]
        code.pre, code.post, code.count = pre, post, count
        write_index += count > 0
        support += count
        if index == stop:
            break
    return support, write_index


@inline_subroutine
def _join_members(stack: MemberStack, scanner: TreeScanner, begin: int, current: int) -> int:
    """Step 3: join `current` with each member from `begin` on, and push the frequent results."""
    member, top = stack.members[np.uint64(current)], current + 1
    write_index = member.stop
    if not has_capacity(
        stack, top + current - begin, 2 * write_index - stack.members[np.uint64(begin)].start
    ):
        return NO_CAPACITY
    for sibling in range(begin, current):
        support, stop = _intersect_nlists(stack, sibling, current, write_index)
        if support >= stack.min_count:
            set_member(
                stack, top, stack.members[np.uint64(sibling)].rank, support, write_index, stop
            )
            top, write_index = top + 1, stop
    return top


@kernel
def _search_classes(stack: MemberStack, scanner: TreeScanner, sink: Sink) -> bool:
    return search_depth_first(stack, scanner, sink, _build_pair_class, _join_members)


@dataclass(frozen=True)
class PrePost(BuiltIn):
    """Where an N-list has a single code, the extensions lie on one path and need no search."""

    source: ClassVar[str] = "Deng, Wang and Jiang, 2012"
    pruning: ClassVar[int] = PRUNE_SINGLE_PATH

    def techniques(self) -> list[str]:
        return [
            PER_ITEM_PAIR_COUNTING,
            "a climb of the tree in place of joins for the N-lists of pairs",
            COUNTING_FORMULA,
        ]

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        tree = build_ppc_tree(db, query.min_count, trace)
        stack = create_stack(tree.ranking, tree.codes, tree.offsets, query.min_count, self.pruning)
        yield from run_stack_search(
            _search_classes, stack, tree.create_scanner(), tree.ranking, query, trace
        )


@dataclass(frozen=True)
class PrePostPlus(PrePost):
    """Children-parent equivalence: no extension with its parent's support needs a search."""

    source: ClassVar[str] = "Deng and Lv, 2015"
    pruning: ClassVar[int] = PRUNE_ALWAYS
