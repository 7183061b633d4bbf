"""Other editions of the catalog's data sets, which a paper may have used under the same name."""

import numpy as np

from fimbench.data.tidsets import find_tids
from fimbench.data.transactions import Transactions

# SPMF's mushroom lists a second time each of the 292 rows that holds one of these sets of items.
_SPMF_DUPLICATED_ITEMSETS = [(16, 94), (13, 37, 38), (13, 33)]


def build_other_editions(name: str | None, db: Transactions) -> dict[str, Transactions]:
    """Return the editions by description. `db` is the catalog's data set `name`."""
    if name != "mushroom":
        return {}
    numbers = {label: item for item, label in enumerate(db.labels.tolist())}
    tidsets = [
        find_tids(db, [numbers.get(label, -1) for label in labels])
        for labels in _SPMF_DUPLICATED_ITEMSETS
    ]
    rows = np.concatenate([np.arange(db.n_rows), np.unique(np.concatenate(tidsets))])
    return {"SPMF's edition of mushroom": db.take(rows)}
