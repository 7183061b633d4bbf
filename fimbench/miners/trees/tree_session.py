"""The phases, work counts and sessions that the tree miners share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Labels, Transactions
from fimbench.itemsets.blocks import Part
from fimbench.itemsets.flat_itemsets import Counts
from fimbench.itemsets.itemset_store import ItemsetArrays
from fimbench.kernels.array_types import Int32s
from fimbench.miners.builtin import BuiltIn, drain_parts
from fimbench.miners.contract import Session, Trace
from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths
from fimbench.miners.trees.growth.grow_all import grow_patterns
from fimbench.miners.trees.growth.grow_closed import grow_closed
from fimbench.miners.trees.growth.grow_maximal import grow_maximal
from fimbench.miners.trees.growth.header_table import HeaderTable, build_header_table
from fimbench.miners.trees.updates.row_deletion import delete_rows
from fimbench.model.query import Query


class TreeSnapshot(NamedTuple):
    """The state from which a session can be restored."""

    order: Int32s
    paths: WeightedPaths
    counter: int = 0  # cp-tree's rows since its last restructuring, or afpim's number of builds.


def mine_tree(
    tree: PrefixTree,
    query: Query,
    trace: Trace,
    build_header: Callable[[PrefixTree, int], HeaderTable] = build_header_table,
) -> Iterator[Part]:
    """Run pattern growth on `tree`, which is the last phase of every tree miner."""
    trace.phases.setdefault("restructure", 0.0)
    trace.work.update(nodes=tree.n_nodes, peak_nodes=tree.peak_nodes)
    with trace.phase("mine"):
        grow = {"all": grow_patterns, "closed": grow_closed, "maximal": grow_maximal}[query.target]
        yield from grow(build_header(tree, query.min_count), len(tree.counts), query)


class TreeSession(Session):
    """A tree that persists between updates. By default its I-list is in order of appearance."""

    def __init__(self) -> None:
        self.tree = PrefixTree()

    @property
    def rescans(self) -> int:
        return 0

    def insert(self, rows: Transactions, trace: Trace) -> None:
        with trace.phase("insert"):
            self.register_items(rows)
            paths = WeightedPaths.from_rows(rows)
            self.tree.reserve_batch(paths)
            self.tree.insert(paths)

    def register_items(self, rows: Transactions) -> None:
        """Add the new items of a batch to the I-list."""
        self.tree.append_new_items(rows.n_items)

    def delete(self, rows: Transactions, trace: Trace) -> None:
        with trace.phase("delete"):
            self.tree.append_new_items(rows.n_items)
            delete_rows(self.tree, WeightedPaths.from_rows(rows))

    def prepare_tree(self, min_count: int, trace: Trace) -> PrefixTree:
        """Return the tree to mine at `min_count`. No other mining step may change the session."""
        return self.tree

    def search(self, tree: PrefixTree, query: Query, trace: Trace) -> Iterator[Part]:
        """Mine the tree that `prepare_tree` returned."""
        return mine_tree(tree, query, trace)

    def mine(self, query: Query, trace: Trace) -> ItemsetArrays | Counts:
        result = drain_parts(
            self.search(self.prepare_tree(query.min_count, trace), query, trace), query
        )
        trace.work["kept_nodes"] = self.tree.n_nodes
        return result

    def create_snapshot(self) -> TreeSnapshot:
        return TreeSnapshot(self.tree.ilist.item_of, self.tree.extract_paths())

    def restore(self, snapshot: TreeSnapshot, labels: Labels) -> None:
        """Restore `snapshot` into this session, which must be empty."""
        unlisted_items = np.setdiff1d(np.arange(len(labels), dtype=np.int32), snapshot.order)
        self.tree = PrefixTree.from_paths(
            snapshot.paths, np.concatenate([snapshot.order, unlisted_items]), len(labels)
        )


@dataclass(frozen=True)
class SessionMiner(BuiltIn):
    """A miner whose ordinary run is one insertion into an empty session."""

    @abstractmethod
    def open_session(self) -> TreeSession: ...

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        session = self.open_session()
        session.insert(db, trace)
        yield from session.search(session.prepare_tree(query.min_count, trace), query, trace)

    def settle(self, prepared: Transactions, query: Query) -> None:
        """Run only the search of `warm_up`, because the `mine` that follows deletes no rows."""
        super().warm_up(query)

    def warm_up(self, query: Query) -> None:
        """Run a search, and then a session with a deletion that changes the order of the items."""
        super().warm_up(query)
        db = Transactions.from_rows([[0, 1], [1], [1], [1], [0, 2], [0, 2]])
        session, trace = self.open_session(), Trace()
        session.insert(db, trace)
        session.prepare_tree(1, trace)
        session.delete(db.window(1, 4), trace)
        session.mine(replace(query, min_count=1), trace)
