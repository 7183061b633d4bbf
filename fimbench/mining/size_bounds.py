"""Reject a query before mining if a lower bound on its result is already too large.

Every subset of the items that the `min_count` longest rows share is frequent.
"""

from math import comb

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.itemsets.itemset_store import check_storage
from fimbench.itemsets.memory_budget import MemoryBudget
from fimbench.itemsets.sink_driver import check_family, count_subsets
from fimbench.model.query import Query

_MIN_RELEVANT_ITEMSETS = 1 << 16  # A lower bound below this rejects nothing.
_SAMPLE_ROWS = 64
_BATCH_ROWS = 16_384


def check_result_size(
    db: Transactions, query: Query, budget: MemoryBudget | None, min_length: int
) -> None:
    """Raise `TooManyItemsetsError` if the result cannot be listed, or stored within `budget`."""
    max_length = query.max_length or db.n_items
    n_shared = _count_shared_items(db, query.min_count, max_length)
    check_family(n_shared, max_length, counting=False)
    if budget is not None:
        lengths = range(min_length, min(n_shared, max_length) + 1)
        n_items = sum(length * comb(n_shared, length) for length in lengths)
        check_storage(budget, sum(comb(n_shared, length) for length in lengths), n_items)


def _count_shared_items(db: Transactions, n_rows: int, max_length: int) -> int:
    """Count the items in all of the `n_rows` longest rows. Return 0 if too few to be relevant."""
    if n_rows > db.n_rows:
        return 0
    lengths = db.lengths
    rows = np.argpartition(lengths, -n_rows)[-n_rows:]
    n_shared = int(lengths[rows[0]])
    is_shared = np.ones(db.n_items, np.bool_)
    sample = rows[:: max(1, n_rows // _SAMPLE_ROWS)]  # It ends the loop for most inputs.
    for batch in [sample, *np.array_split(rows, 1 + n_rows // _BATCH_ROWS)]:
        if count_subsets(n_shared, max_length) < _MIN_RELEVANT_ITEMSETS:
            return 0
        is_shared &= np.bincount(db.take(batch).items, minlength=db.n_items) == len(batch)
        n_shared = int(np.count_nonzero(is_shared))
    return n_shared
