"""PAMI's miners. They take text, so their time includes reading it."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

from fimbench.adapters.external.packaged_miner import UnboundedLengthMiner
from fimbench.adapters.file_input import FileInputMiner, InputFile
from fimbench.adapters.native_results import from_columns
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query, Target

_FASTEST_OPTIONS = {name: {"memorySaver": False} for name in ("ECLAT", "ECLATbitset")}


@dataclass(frozen=True)
class Pami(UnboundedLengthMiner, FileInputMiner):
    source: ClassVar[str] = "PAMI (Python)"
    output_form: ClassVar[str] = "Python objects"
    distribution: ClassVar[str] = "pami"
    module: ClassVar[str] = "PAMI.frequentPattern.basic"

    def import_library(self) -> Any:
        return import_module(f"{self.module}.{self.algorithm}")

    def mine(self, prepared: InputFile, query: Query, trace: Trace) -> Any:
        # An integer is a count to PAMI, and a float a share.
        miner_class = getattr(self.import_library(), self.algorithm)
        miner = miner_class(str(prepared.path), int(query.min_count), " ")
        miner.mine(**_FASTEST_OPTIONS.get(self.algorithm, {}))
        return miner.getPatterns()

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets:
        itemsets = (items.split() if isinstance(items, str) else items for items in native)
        return from_columns([tuple(map(int, items)) for items in itemsets], native.values(), db)


@dataclass(frozen=True)
class PamiMaximal(Pami):
    targets: ClassVar[tuple[Target, ...]] = ("maximal",)
    module: ClassVar[str] = "PAMI.frequentPattern.maximal"
