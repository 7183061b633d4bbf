"""The base class of built-in miners. `mine` and `stream` both consume one streaming search."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part, sum_counts
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.itemsets.itemset_store import ItemsetArrays, store_itemsets
from fimbench.miners.contract import Miner, Trace
from fimbench.miners.top_k import find_top_k_min_count
from fimbench.model.query import OPTIONAL_TASK_FIELDS, Query
from fimbench.system.source_digests import compute_source_digest
lazy from fimbench.itemsets.rules.generation import derive_rules
lazy from fimbench.itemsets.rules.rule_table import Rules


@dataclass(frozen=True)
class BuiltIn(Miner):
    task_fields: ClassVar[tuple[str, ...]] = tuple(OPTIONAL_TASK_FIELDS)
    compiles: ClassVar[bool] = True
    stateless: ClassVar[bool] = True

    @property
    def runtime(self) -> str:
        return "fimbench"

    def version(self) -> str:
        return compute_source_digest(type(self).__module__)

    @abstractmethod
    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        """Yield the result in parts, as `SinkDriver` produces them."""

    def stream(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        trace.output_form = "counts" if query.output == "count" else None
        if query.top:
            with trace.phase("threshold"):
                min_count = find_top_k_min_count(self.search, db, query, query.top)
            query = replace(query, min_count=min_count, top=None)
        return self.search(db, query, trace)

    def mine(
        self, prepared: Transactions, query: Query, trace: Trace
    ) -> ItemsetArrays | Counts | Rules:
        parts = self.stream(prepared, query, trace)
        if query.confidence is None:
            return drain_parts(parts, query)
        item_numbers = np.arange(prepared.n_items)
        itemsets = FlatItemsets(*store_itemsets(parts), item_numbers, prepared.n_rows)
        with trace.phase("rules"):
            return derive_rules(
                itemsets, query.confidence, max_consequent_length=query.max_consequent_length
            )

    def collect(
        self, native: ItemsetArrays | Counts | Rules, db: Transactions, query: Query
    ) -> FlatItemsets | Counts:
        if not isinstance(native, tuple | Counts):
            return native.to_flat_rules(db)
        return native if isinstance(native, Counts) else FlatItemsets(*native, db.labels, db.n_rows)


def drain_parts(parts: Iterator[Part], query: Query) -> ItemsetArrays | Counts:
    """Return a built-in miner's native result: the arrays that `fimbench.mine` returns."""
    return sum_counts(parts) if query.output == "count" else store_itemsets(parts)
