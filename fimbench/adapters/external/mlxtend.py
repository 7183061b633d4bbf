"""mlxtend's miners, on the dense frame that they are fastest with."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
lazy import pandas as pd

from fimbench.adapters.external.packaged_miner import PackagedMiner, to_one_hot, to_relative_support
from fimbench.adapters.native_results import from_columns
from fimbench.adapters.native_rules import from_python_rules, to_float_threshold
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.miners.miner_options import get_option_fields
from fimbench.model.query import Query, Target


@dataclass(frozen=True)
class Mlxtend(PackagedMiner):
    source: ClassVar[str] = "mlxtend (Python)"
    task_fields: ClassVar[tuple[str, ...]] = ("confidence",)
    input_form: ClassVar[str] = "dense frame"
    output_form: ClassVar[str] = "frame of frozensets"
    distribution: ClassVar[str] = "mlxtend"
    module: ClassVar[str] = "mlxtend.frequent_patterns"

    def prepare(self, db: Transactions) -> Any:
        # An empty last row keeps a threshold that no row meets below mlxtend's limit of 100%.
        table = to_one_hot(db, n_empty_rows=1, order="F" if self.algorithm == "apriori" else "C")
        return pd.DataFrame(table, copy=False)

    def input_bytes(self, prepared: Any) -> int:
        return int(prepared.size)

    def settle(self, prepared: Any, query: Query) -> None:
        prepared.to_numpy().max(initial=0)  # Pages that hold only zeros are mapped when first read.
        self.warm_up(query)

    def mine(self, prepared: Any, query: Query, trace: Trace) -> Any:
        library = self.import_library()
        itemsets = getattr(library, self.algorithm)(
            prepared,
            min_support=to_relative_support(query.min_count, len(prepared)),
            max_len=query.max_length,
            **{option.name: getattr(self, option.name) for option in get_option_fields(self)},
        )
        if query.confidence is None or itemsets.empty:  # It rejects an empty frame.
            return itemsets
        with trace.phase("rules"):
            return library.association_rules(
                itemsets,
                min_threshold=to_float_threshold(query.confidence),
                return_metrics=["support", "confidence"],
            )

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets:
        counts = np.round(native["support"].to_numpy(float) * (db.n_rows + 1))
        if query.confidence:
            names = "antecedents", "consequents", "confidence"
            antecedents, consequents, confidences = (native.get(name, []) for name in names)
            return from_python_rules([*zip(antecedents, consequents, counts, confidences)], db)
        return from_columns(native["itemsets"].tolist(), counts.tolist(), db)


@dataclass(frozen=True)
class MlxtendApriori(Mlxtend):
    low_memory: bool = field(
        default=False, kw_only=True, metadata={"help": "Count one prefix's candidates at a time."}
    )


@dataclass(frozen=True)
class MlxtendMaximal(Mlxtend):
    targets: ClassVar[tuple[Target, ...]] = ("maximal",)
    task_fields: ClassVar[tuple[str, ...]] = ()
