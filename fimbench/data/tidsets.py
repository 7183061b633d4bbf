"""Find the rows that contain an itemset, by a scan that shares no code with any miner."""

from collections.abc import Sequence

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.kernels.array_types import Int64s


def find_tids(db: Transactions, items: Sequence[int]) -> Int64s:
    """Return the indices of the rows that contain all of `items`, which are item numbers."""
    cumulative_matches = np.cumulative_sum(np.isin(db.items, items), include_initial=True)
    return np.flatnonzero(np.diff(cumulative_matches[db.offsets]) == len(set(items)))
