"""Shah and Dhobi's tree: insert as items appear, then restructure once, dropping rare items.

1. Insertion: scan the rows once. List each new item at the end of the I-list, count it there, and
   insert the row in the order of the I-list.
2. Restructuring: sort the I-list by descending count, and cut it to the frequent items.
3. Bring the tree into that order with the Branch Sorting Method, in `updates.branch_sort`.
4. Mine the result, which is the FP-tree of the rows, with FP-growth.

The rows abc, bd and bc, at a `min_count` of 2:

    I-list a:1 b:3 c:2 d:1              I-list b:3 c:2

    a:1 --- b:1 --- c:1         ->      b:3 --- c:2
    b:2 -+- c:1
         +- d:1
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import sort_items_by_count
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.shared.techniques import BRANCH_SORT, PATTERN_GROWTH
from fimbench.miners.trees.tree_session import SessionMiner, TreeSession, mine_tree
from fimbench.miners.trees.updates.branch_sort import restructure, restructure_copy
from fimbench.model.query import Query


class ShahDhobiSession(TreeSession):
    """Retains the tree as inserted, and mines a restructured copy."""

    def prepare_tree(self, min_count: int, trace: Trace) -> PrefixTree:
        with trace.phase("restructure"):
            return restructure_copy(self.tree, sort_items_by_count(self.tree.counts, min_count))

    def search(self, tree: PrefixTree, query: Query, trace: Trace) -> Iterator[Part]:
        yield from mine_tree(tree, query, trace)
        trace.work["peak_nodes"] = max(self.tree.peak_nodes, self.tree.n_nodes + tree.n_nodes)


@dataclass(frozen=True)
class ShahDhobi(SessionMiner):
    """One scan, then one restructuring that also drops the infrequent items."""

    source: ClassVar[str] = "Shah and Dhobi"

    def techniques(self) -> list[str]:
        return [*BRANCH_SORT, *PATTERN_GROWTH]

    def open_session(self) -> ShahDhobiSession:
        return ShahDhobiSession()

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        session = self.open_session()
        session.insert(db, trace)
        tree = session.tree
        with trace.phase("restructure"):  # In place, since no second query will come.
            restructure(tree, sort_items_by_count(tree.counts, query.min_count))
        yield from mine_tree(tree, query, trace)
