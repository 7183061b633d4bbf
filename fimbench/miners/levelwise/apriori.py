"""Apriori: one pass over the transactions for each length.

1. Count the items, and then all pairs of the frequent ones.
2. Join the frequent itemsets that differ only in their last item: dc and db give dcb.
3. Prune each join that has an infrequent subset: dcb is pruned if cb is not frequent.
4. Put the remaining candidates into a hash tree. Read the transactions one by one, and count
   the candidates that the tree finds in each.
5. Select the frequent candidates, and repeat from step 2.

The rows abc, abd, ac, abc and abd at a `min_count` of 2, with the rarest item of an itemset first:

    frequent pairs        joins    not pruned    count
    ba:4                  cba      cba           2
    ca:3  cb:2            dba      dba           2
    da:2  db:2

Steps 2 and 3 are in `candidates`, and step 4 is in `hash_tree`. The option `prefix_tree` replaces
the paper's passes by those of `apriori_on_tree`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from fimbench.data.transactions import Transactions
from fimbench.miners.contract import Trace
from fimbench.miners.levelwise.apriori_on_tree import mine_levels_on_tree
from fimbench.miners.levelwise.candidates import CandidateGenerator
from fimbench.miners.levelwise.hash_tree import build_hash_tree, count_candidates
from fimbench.miners.levelwise.itemset_tree import start_tree_passes
from fimbench.miners.levelwise.levels import (
    Level,
    LevelwiseMiner,
    Passes,
    expand_itemsets,
    select_itemsets,
)
from fimbench.miners.levelwise.row_passes import count_pairs, start_row_passes
from fimbench.miners.shared.ranked_rows import RaggedArray
from fimbench.miners.shared.techniques import (
    MERGED_ROWS,
    PAIR_TABLE,
    PER_ITEM_PAIR_COUNTING,
    RANKED_ROWS,
)


def _mine_levels_on_rows(
    rows: RaggedArray, singletons: Level, min_count: int, trace: Trace
) -> Iterator[Level]:
    with trace.phase("pairs"):
        level = count_pairs(rows, len(singletons), min_count, record_cells=False).level
    generator, ranks = CandidateGenerator(singletons, trace), singletons["rank"].reshape(-1, 1)
    while True:
        yield level
        with trace.phase("generate"):
            ranks, candidates = expand_itemsets(level, ranks), generator.generate(level)
            tree = build_hash_tree(expand_itemsets(candidates, ranks), len(singletons))

        with trace.phase("count"):
            candidates["count"] = count_candidates(tree, rows)
            level = select_itemsets(candidates, candidates["count"] >= min_count)
            del tree


@dataclass(frozen=True)
class Apriori(LevelwiseMiner):
    source: ClassVar[str] = "Agrawal and Srikant, 1994"

    prefix_tree: bool = field(
        default=False,
        kw_only=True,
        metadata={"help": "Count by climbing an FP-tree, in place of reading each transaction."},
    )

    def techniques(self) -> list[str]:
        if self.prefix_tree:
            return [
                RANKED_ROWS,
                MERGED_ROWS,
                "counting by climbing that tree in place of reading each transaction",
                PER_ITEM_PAIR_COUNTING,
            ]
        return [RANKED_ROWS, PAIR_TABLE]

    def start_passes(self, db: Transactions, min_count: int, trace: Trace) -> Passes:
        if self.prefix_tree:
            return start_tree_passes(db, min_count, trace, mine_levels_on_tree)
        return start_row_passes(db, min_count, trace, _mine_levels_on_rows)
