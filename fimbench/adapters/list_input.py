"""The base class and helpers for miners whose input is Python lists."""

import sys
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

from fimbench.data.transactions import Transactions
from fimbench.miners.contract import Miner
from fimbench.model.query import Query


def prefault_rows(rows: Iterable[Iterable[Any]]) -> None:
    """Read every object. That writes its reference count, a copy-on-write fault after a fork."""
    deque(chain.from_iterable(rows), maxlen=0)


def measure_list_bytes(rows: Sequence[Sequence[Any]]) -> int:
    """Return the size of the lists, plus that of one object for each distinct item."""
    distinct_items = set(chain.from_iterable(rows))
    return sys.getsizeof(rows) + sum(map(sys.getsizeof, chain(rows, distinct_items)))


@dataclass(frozen=True)
class ListInputMiner(Miner):
    input_form: ClassVar[str] = "Python lists"
    output_form: ClassVar[str] = "Python objects"

    def prepare(self, db: Transactions) -> list[list[int]]:
        """Append an empty row, so that no itemset is in 100% of the rows.

        PyFIM omits such itemsets, and efficient-apriori rejects a support above 100%.
        """
        return [*db.to_lists(), []]

    def input_bytes(self, prepared: list[list[int]]) -> int:
        return measure_list_bytes(prepared)

    def settle(self, prepared: list[list[int]], query: Query) -> None:
        prefault_rows(prepared)
        self.warm_up(query)
