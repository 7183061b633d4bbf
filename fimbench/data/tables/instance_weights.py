"""Instance weights, which ARFF and Orange files can declare."""

import numpy as np

from fimbench.data import size_limits
from fimbench.data.tables.cell_kinds import parse_number
from fimbench.data.tables.grid import Grid
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.model.option_syntax import Options


def apply_weights(db: Transactions, grid: Grid, column: int) -> Transactions:
    """Repeat each row of `db` as often as `column` of `grid` says, or once if that is empty."""
    counts = np.array(list(map(parse_number, grid.get_values(column, "1"))), float)
    is_valid = len(counts) == db.n_rows and ((counts >= 1) & (counts == counts.round())).all()
    if not is_valid or (counts - 1) @ (db.lengths + 1) > size_limits.MAX_REPEATED_CELLS:
        raise InputError(
            t"Instance weights must be positive integers, one per transaction, that add at most "
            t"{size_limits.MAX_REPEATED_CELLS:,} cells. "
            t"{Options(drop=grid.get_name(column))} ignores them."
        )
    details = [*(db.reading.details if db.reading else ()), "rows repeated by their weights"]
    repeated = db.take(np.repeat(np.arange(db.n_rows), counts.astype(np.int64)))
    return repeated.with_reading(db.reading, details=details)
