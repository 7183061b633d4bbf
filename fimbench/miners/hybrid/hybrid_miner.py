"""`hybrid`: a depth-first search with the cheapest representation of each conditional database.

1. Count the items, and read the frequent ones into the root (`root_node`).
2. Branch on a node's items, least frequent first: select the rows that contain the item, and
   count the preceding items in those rows (`search_worker`).
3. Remove the perfect extensions, and emit the path with every subset of them (`search_nodes`).
4. Project the rows onto the other frequent items, in the representation that suits their number
   and density (`representations`). Continue at step 2 with this child.

The rows abc, ab, ab and c in each representation:

    occurrence_lists    tid_bitsets      row_masks
    c b a END           a  1 1 1 0       c b a   weight
    b a END             b  1 1 1 0       1 1 1     1
    b a END             c  1 0 0 1       0 1 1     2
    c END                                1 0 0     1
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from time import perf_counter
from typing import ClassVar, Literal

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.itemsets.blocks import Part
from fimbench.kernels.thread_pool import ThreadPool
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Trace
from fimbench.miners.hybrid.parallel_search import search_in_order
from fimbench.miners.hybrid.representations import AUTO, BITSETS, LISTS, MASKS
from fimbench.miners.hybrid.root_node import build_root, count_partitions
from fimbench.miners.hybrid.search_nodes import ALL, CLOSED, MAXIMAL, SearchSettings
from fimbench.miners.hybrid.search_worker import SearchWorker
from fimbench.miners.hybrid.subset_table import MAX_TABLE_ITEMS
from fimbench.miners.shared.item_ranking import sort_items_by_count
from fimbench.miners.shared.techniques import COUNTING_FORMULA
from fimbench.model.query import Query, Target

Representation = Literal["auto", "lists", "bitsets", "masks"]

_REPRESENTATIONS = {"auto": AUTO, "lists": LISTS, "bitsets": BITSETS, "masks": MASKS}
_TARGETS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


@dataclass(frozen=True)
class Hybrid(BuiltIn):
    source: ClassVar[str] = "fimbench"
    targets: ClassVar[tuple[Target, ...]] = ("all", "closed", "maximal")

    representation: Representation = field(
        default="auto",
        kw_only=True,
        metadata={"help": "Use lists, bitsets or masks wherever possible, in place of choosing."},
    )
    table_items: int = field(
        default=12,
        kw_only=True,
        metadata={"help": "How many items of a node of masks are mined in one table; 0 for none."},
    )

    def __post_init__(self) -> None:
        if not 0 <= self.table_items <= MAX_TABLE_ITEMS:
            raise InputError(
                f"table_items must be from 0 to {MAX_TABLE_ITEMS}, not {self.table_items}."
            )

    def techniques(self) -> list[str]:
        """List the main techniques. Other miners list only additions to their papers."""
        lists, masks = "occurrence lists", "bit masks that merge equal transactions"
        techniques = {
            "auto": ["a choice of form for each conditional database", lists, "bitsets", masks],
            "lists": [lists],
            "bitsets": ["bitsets"],
            "masks": [masks, f"{lists} where masks cannot be used"],
        }[self.representation]
        if self.table_items and masks in techniques:
            techniques.append(
                f"a table of the counts of all subsets of up to {self.table_items} items"
            )
        return [*techniques, "perfect-extension pruning", COUNTING_FORMULA]

    def search(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        start = perf_counter()
        with ThreadPool(query.threads) as pool:
            with trace.phase("count"):
                partitions = count_partitions(db, pool)
                counts = reduce(np.add, (partition.counts for partition in partitions))
                item_of = sort_items_by_count(counts, query.min_count)
                settings = self._make_settings(
                    db, query, max(partition.max_row_length for partition in partitions)
                )
            with trace.phase("build"):
                root = build_root(db, partitions, item_of, counts[item_of], settings, pool)
            with trace.phase("mine"):
                workers = [SearchWorker(root, settings, query)]
                yield from search_in_order(workers, pool, start)
                work: Counter[str] = Counter()
                for worker in workers:
                    yield from worker.driver.close()
                    work.update(worker.get_work_counts())
        trace.work.update(work)

    def warm_up(self, query: Query) -> None:
        """Compile the kernel that builds the root in each representation."""
        for representation in ("lists", "bitsets", "masks"):
            forced = replace(self, representation=representation)
            BuiltIn.warm_up(forced, replace(query, max_length=None, threads=1))

    def _make_settings(self, db: Transactions, query: Query, max_row_length: int) -> SearchSettings:
        return SearchSettings(
            min_count=min(query.min_count, db.n_rows + 1),
            target=_TARGETS[query.target],
            max_length=min(query.max_length or max_row_length, max_row_length),
            representation=_REPRESENTATIONS[self.representation],
            table_items=self.table_items,
            max_row_length=max_row_length,
        )
