"""Detect results that indicate a misread file."""

import re

from fimbench.data.quoted_values import abbreviate
from fimbench.data.tables.cell_kinds import SHEET_ERRORS
from fimbench.data.transactions import Transactions
from fimbench.errors import Message
from fimbench.model.option_syntax import Options

_BRACKET = re.compile(r"[\[\](){}]")


def find_implausibility(db: Transactions) -> Message | None:
    """Return a sentence on why `db` is probably misread, or None."""
    labels = list(map(str, db.labels.tolist()))
    text = "\0".join(labels) + "\0"
    if "\n" in text:
        return f"The label {abbreviate(next(s for s in labels if '\n' in s))} holds a line break."
    if error := next((error for error in SHEET_ERRORS if f"{error}\0" in text), None):
        return t"It has {error} cells, which {Options(missing=error)} treats as empty."
    # A separator that cuts through a list leaves both an opening and a closing piece.
    depths = {
        label: sum(map(label.count, "([{")) - sum(map(label.count, ")]}"))
        for label in (filter(_BRACKET.search, labels) if _BRACKET.search(text) else ())
    }
    if depths and min(depths.values()) < 0 < max(depths.values()):
        label = max(depths, key=depths.__getitem__)
        return f"The label {abbreviate(label)!r} has unbalanced brackets."
    for marker in {"-1", "-2"}.intersection(labels):
        if db.item_counts()[labels.index(marker)] == db.n_rows > 1:
            return f"Every row holds {marker}, which may be a sequence marker."
    if len(db.items) and db.lengths.max() == 1:
        return "No row has more than one item, so there is no pair to mine."
    return None
