"""CP-tree: insert in the current order, and at intervals re-sort the tree by frequency.

1. Insertion: insert rows in the order of the I-list, and count their items. New items go last.
2. Restructuring: after an interval, sort the I-list by descending count, and bring the tree into
   that order with the Branch Sorting Method, in `updates.branch_sort`. No item is dropped.
3. Repeat both until the rows end, restructure once more, and mine with FP-growth.

The rows ab, b and abc, with a restructuring after every two rows:

    two rows in       restructured      the third row in
    a:1 --- b:1       b:2 --- a:1       b:3 --- a:2 --- c:1
    b:1
"""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

from fimbench.data.transactions import Labels, Transactions
from fimbench.errors import InputError
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import sort_items_by_count
from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths
from fimbench.miners.shared.techniques import BRANCH_SORT, PATTERN_GROWTH
from fimbench.miners.trees.tree_session import SessionMiner, TreeSession, TreeSnapshot
from fimbench.miners.trees.updates.branch_sort import restructure
from fimbench.model.query import compute_min_count, parse_share, require_positive_integer


class CPTreeSession(TreeSession):
    def __init__(self, interval: int | Fraction) -> None:
        super().__init__()
        self._interval = interval
        self.n_unsorted_rows = 0  # Inserted since the last restructuring.

    def insert(self, rows: Transactions, trace: Trace) -> None:
        paths, interval = WeightedPaths.from_rows(rows), self._interval
        if isinstance(interval, Fraction):
            interval = compute_min_count(interval, self.tree.n_rows + len(rows))
        with trace.phase("insert"):
            self.register_items(rows)
            self.tree.reserve_batch(paths)
        start = 0
        while start < len(rows):
            stop = min(len(rows), start + max(interval - self.n_unsorted_rows, 1))
            with trace.phase("insert"):
                self.tree.insert(paths, start, stop)
            self.n_unsorted_rows += stop - start
            if self.n_unsorted_rows >= interval:
                self._restructure(trace)
            start = stop

    def prepare_tree(self, min_count: int, trace: Trace) -> PrefixTree:
        self._restructure(trace)
        return self.tree

    def create_snapshot(self) -> TreeSnapshot:
        return super().create_snapshot()._replace(counter=self.n_unsorted_rows)

    def restore(self, snapshot: TreeSnapshot, labels: Labels) -> None:
        super().restore(snapshot, labels)
        self.n_unsorted_rows = snapshot.counter

    def _restructure(self, trace: Trace) -> None:
        with trace.phase("restructure"):
            restructure(self.tree, sort_items_by_count(self.tree.counts, 0))
        self.n_unsorted_rows = 0


@dataclass(frozen=True)
class CPTree(SessionMiner):
    """One scan into a tree of all items, re-sorted by frequency at intervals and before mining."""

    source: ClassVar[str] = "Tanbeer, Ahmed, Jeong and Lee, 2008"

    restructure_every: int | str = field(
        default="10%",
        kw_only=True,
        metadata={"help": 'Rows between restructurings: a number, or a share such as "10%".'},
    )

    def __post_init__(self) -> None:
        self._parse_interval()

    def techniques(self) -> list[str]:
        return [
            *BRANCH_SORT,
            "a test that skips a restructuring when the item order is unchanged",
            *PATTERN_GROWTH,
        ]

    def open_session(self) -> CPTreeSession:
        return CPTreeSession(self._parse_interval())

    def _parse_interval(self) -> int | Fraction:
        value = self.restructure_every
        if isinstance(value, str) and value.strip().endswith("%"):
            return parse_share(value, "restructure_every")
        try:
            n_rows = int(value) if isinstance(value, str) else value
        except ValueError:
            raise InputError(
                'restructure_every must be a number of rows or a share such as "10%", '
                f"not {value!r}."
            ) from None
        return require_positive_integer(n_rows, "restructure_every")
