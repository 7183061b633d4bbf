"""rusket's Rust miners, called below its DataFrame layer.

Its thread pool starts at the first call and would not survive a fork, so only `settle` warms it.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from fimbench.adapters.external.packaged_miner import PackagedMiner, to_one_hot
from fimbench.adapters.native_results import from_arrays
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query


class RusketMatrix(NamedTuple):
    layout: Literal["csr", "dense"]
    arguments: tuple[Any, ...]


def _to_csr(db: Transactions) -> RusketMatrix:
    if len(db.items) > np.iinfo(np.int32).max:
        raise MinerError("rusket cannot index more than 2^31 item occurrences.")
    return RusketMatrix("csr", (db.offsets.astype(np.int32), db.items.copy(), db.n_items))


@dataclass(frozen=True)
class Rusket(PackagedMiner):
    source: ClassVar[str] = "rusket (Rust)"
    distribution: ClassVar[str] = "rusket"
    module: ClassVar[str] = "rusket._rusket"
    pinned_version: ClassVar[str | None] = "0.1.101"

    def prepare(self, db: Transactions) -> RusketMatrix:
        # Its FP-growth reads a table of bytes faster, where that is the smaller form.
        if self.algorithm == "fpgrowth" and 0 < db.n_rows * db.n_items <= db.items.nbytes:
            return RusketMatrix("dense", (to_one_hot(db).view(np.uint8),))
        return _to_csr(db)

    def input_bytes(self, prepared: RusketMatrix) -> int:
        return sum(getattr(argument, "nbytes", 0) for argument in prepared.arguments)

    def warm_up(self, query: Query) -> None:
        super().warm_up(query)
        self.mine(_to_csr(Transactions.from_rows([[0, 1], [1, 2]])), Query(1), Trace())

    def mine(self, prepared: RusketMatrix, query: Query, trace: Trace) -> Any:
        function = getattr(self.import_library(), f"{self.algorithm}_from_{prepared.layout}")
        return function(*prepared.arguments, query.min_count, query.max_length)

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets:
        counts, offsets, items = native
        return from_arrays(np.diff(offsets), items, counts, db)
