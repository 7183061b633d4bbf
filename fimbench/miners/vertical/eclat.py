"""Eclat on bitsets. It is also the reference that the harness checks other miners against.

1. Transpose the database: list the rows that hold each frequent item.
2. Take an item, rarest first. Its frequent pairs are its *class*, each with a bitset of rows.
3. Join a member of the class with each one before it, by intersecting their bitsets. The number of
   set bits is the count. The frequent joins are that member's class.
4. Search that class in the same way, depth first.

The class of c in the rows abc, abd, ac, abc and bd. Its bitsets cover only the rows that hold c:

    row               0  2  3     count
    ca                1  1  1       3
    cb                1  0  1       2
    cba = cb & ca     1  0  1       2
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import count_items, rank_items
from fimbench.miners.shared.member_stack import PRUNE_ALWAYS, PRUNE_NEVER, create_stack
from fimbench.miners.shared.ranked_rows import create_counter, recode_rows
from fimbench.miners.shared.techniques import COUNTING_FORMULA, PER_ITEM_PAIR_COUNTING, RANKED_ROWS
from fimbench.miners.vertical.depth_first import run_stack_search
from fimbench.miners.vertical.eclat_bitsets import BitsetWorkspace, search_frequent
from fimbench.miners.vertical.eclat_closed import ClosureWorkspace, search_closed
from fimbench.model.query import Query, Target


@dataclass(frozen=True)
class Eclat(BuiltIn):
    source: ClassVar[str] = "Zaki, Parthasarathy, Ogihara and Li, 1997"
    targets: ClassVar[tuple[Target, ...]] = ("all", "closed", "maximal")

    perfect_extensions: bool = field(
        default=False,
        kw_only=True,
        metadata={"help": "Do not search an item that is in every row of the current itemset."},
    )

    def techniques(self) -> list[str]:
        return [
            "bitsets over the rows of an itemset's rarest item in place of tid lists",
            RANKED_ROWS,
            PER_ITEM_PAIR_COUNTING,
            *(["perfect-extension pruning", COUNTING_FORMULA] if self.perfect_extensions else []),
            "closure extension as in LCM for closed and maximal itemsets",
            "a look-ahead for maximal itemsets",
        ]

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        with trace.phase("recode"):
            ranking = rank_items(count_items(db), query.min_count)
            n_ranks = len(ranking.item_of)
            workspace = BitsetWorkspace(
                recode_rows(db, ranking), create_counter(n_ranks), np.zeros(n_ranks, np.int64)
            )
            dummy_bitset = np.zeros((db.n_rows + 63) // 64, np.uint64)
            pruning = PRUNE_ALWAYS if self.perfect_extensions else PRUNE_NEVER
            offsets = np.full(n_ranks + 1, len(dummy_bitset), np.int64)
            stack = create_stack(ranking, dummy_bitset, offsets, query.min_count, pruning)
        if query.target == "all":
            yield from run_stack_search(search_frequent, stack, workspace, ranking, query, trace)
        else:
            scratch = (
                np.empty_like(dummy_bitset),
                np.zeros(1, np.int64),
                np.zeros(n_ranks, np.bool_),
            )
            closure = ClosureWorkspace(workspace, query.target == "maximal", *scratch)
            yield from run_stack_search(search_closed, stack, closure, ranking, query, trace)
