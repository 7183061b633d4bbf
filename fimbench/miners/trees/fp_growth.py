"""FP-growth: count the items, build the tree of the frequent ones, and mine it.

1. Scan the rows to count the items, and list the frequent ones by descending count.
2. Scan them again, and insert each row's frequent items in that order. Rows that begin alike
   share nodes.
3. Mine the tree through conditional trees, as `growth.grow_all` describes.

The rows abc, abd, ac, abc and bde, at a `min_count` of 2:

    a:4 -+- b:3 -+- c:2
         |       +- d:1
         +- c:1
    b:1 --- d:1
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.shared.prefix_tree import build_fp_tree
from fimbench.miners.shared.techniques import PATTERN_GROWTH
from fimbench.miners.trees.tree_session import mine_tree
from fimbench.model.query import Query, Target


@dataclass(frozen=True)
class FPGrowth(BuiltIn):
    """Two scans build a tree of the frequent items, which is mined through conditional trees."""

    source: ClassVar[str] = "Han, Pei and Yin, 2000"
    targets: ClassVar[tuple[Target, ...]] = ("all", "closed", "maximal")

    def techniques(self) -> list[str]:
        return [
            *PATTERN_GROWTH,
            "row fingerprints and FPclose's search for closed itemsets",
            "lists of results and FPmax*'s search for maximal itemsets",
        ]

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        with trace.phase("insert"):
            tree = build_fp_tree(db, query.min_count)
        yield from mine_tree(tree, query, trace)
