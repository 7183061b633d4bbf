"""efficient-apriori's itemset miner, and its rule generation."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fimbench.adapters.external.packaged_miner import PackagedMiner, to_relative_support
from fimbench.adapters.list_input import ListInputMiner
from fimbench.adapters.native_results import from_python
from fimbench.adapters.native_rules import from_python_rules, to_float_threshold
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query

_NO_LIMIT = 2**31  # Its default stops at 8 items, silently.


@dataclass(frozen=True)
class EfficientApriori(PackagedMiner, ListInputMiner):
    source: ClassVar[str] = "efficient-apriori (Python)"
    task_fields: ClassVar[tuple[str, ...]] = ("confidence",)
    distribution: ClassVar[str] = "efficient-apriori"
    module: ClassVar[str] = "efficient_apriori"

    def mine(self, prepared: list[list[int]], query: Query, trace: Trace) -> Any:
        library = self.import_library()
        itemsets, row_count = library.itemsets_from_transactions(
            prepared,
            to_relative_support(query.min_count, len(prepared)),
            max_length=query.max_length or _NO_LIMIT,
        )
        if query.confidence is None:
            return itemsets
        # The library's `apriori` makes these two calls, but also lists the rows of each itemset.
        with trace.phase("rules"):
            min_confidence = to_float_threshold(query.confidence)
            return list(library.generate_rules_apriori(itemsets, min_confidence, row_count))

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets:
        if query.confidence:
            rules = [(rule.lhs, rule.rhs, rule.count_full, rule.confidence) for rule in native]
            return from_python_rules(rules, db)
        return from_python([pair for level in native.values() for pair in level.items()], db)
