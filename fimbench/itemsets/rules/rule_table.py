"""Association rules, and their conversion to tuples, a DataFrame, Arrow and CSV."""

import io
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from sys import getsizeof
from typing import IO, Any, NamedTuple, get_args, overload

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import compute, csv

from fimbench.data.notebook_table import PREVIEW_ROWS, format_html_table
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.itemsets.itemset_lines import format_labels
from fimbench.itemsets.memory_budget import ByteSize, MemoryBudget
from fimbench.itemsets.rules.flat_rules import FlatRules, RuleColumns
from fimbench.itemsets.rules.rule_filter import Measure
from fimbench.kernels.array_types import Int32s
from fimbench.model.option_syntax import OptionName
from fimbench.model.query import require_choice
from fimbench.model.text import format_count
from fimbench.system.atomic_write import open_atomic

_BATCH_SIZE = 1 << 16
_BYTES_PER_FRAME_ROW = 128
UNION, ANTECEDENT, CONSEQUENT = range(3)
_UNQUOTED_LABEL = re.compile(r'[^\s,;{}"\\]+( [^\s,;{}"\\]+)*')


class Rule(NamedTuple):
    """One association rule.

    Attributes
    ----------
    antecedents, consequents : tuple of labels
        The items on each side of the rule.
    support : float
        The share of the rows that contain both sides.
    confidence : float
        The share of the rows with the antecedent that also contain the consequent.
    lift, leverage, conviction : float
        The other measures, defined as in mlxtend.
    """

    antecedents: tuple[Hashable, ...]
    consequents: tuple[Hashable, ...]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """Rules in descending order of the measure `sort`, then of confidence, then of support.

    Iterating or indexing gives `Rule` tuples, and slicing gives `Rules`.

    Attributes
    ----------
    itemsets : FlatItemsets
        The itemsets that `table` refers to.
    table : ndarray of shape (n_rules, 3)
        For each rule, the indices of the union of its sides, its antecedent and its consequent.
    sort : str
        The name of the measure that orders the rules.
    n_found : int or None
        The number of rules before `top` was applied; None for a slice.
    """

    itemsets: FlatItemsets
    table: Int32s
    sort: Measure = "confidence"
    n_found: int | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Rules: {len(self):,} by {self.sort}>"

    def _repr_html_(self) -> str:
        caption = f"{format_count(len(self), 'rule')}, by descending {self.sort}."
        suffix = f" The first {PREVIEW_ROWS}:" if len(self) > PREVIEW_ROWS else ""
        return format_html_table(caption + suffix, Rule._fields, self[:PREVIEW_ROWS])

    @overload
    def __getitem__(self, rows: int) -> Rule: ...

    @overload
    def __getitem__(self, rows: slice) -> Rules: ...

    def __getitem__(self, rows: int | slice) -> Rule | Rules:
        selection = Rules(self.itemsets, self.table[rows].reshape(-1, 3), self.sort)
        return selection if isinstance(rows, slice) else next(iter(selection))

    def __iter__(self) -> Iterator[Rule]:
        for batch in self._iter_batches():
            sides, left, right = batch._extract_sides()
            tuples = np.fromiter((items for items, _ in sides), object, len(sides))
            columns = (tuples[left], tuples[right], *batch._compute_measures().values())
            yield from map(Rule._make, zip(*(column.tolist() for column in columns)))

    def to_frame(self, memory_budget: ByteSize | None = None) -> pd.DataFrame:
        """One row for each rule. The columns are named as in mlxtend; the sides are frozensets.

        Parameters
        ----------
        memory_budget : int or str, optional
            Bytes, or a size such as "4GiB". The default is half of the available memory.

        Returns
        -------
        pandas.DataFrame
            The columns `antecedents`, `consequents` and the five measures.

        Raises
        ------
        TooManyItemsetsError
            If the frame would exceed `memory_budget`.
        """
        sides, left, right = self._extract_sides()
        by_length = sides.count_by_length().by_length.items()
        n_bytes = sum(n * getsizeof(frozenset(range(length))) for length, n in by_length)
        check_budget(
            MemoryBudget.from_size(memory_budget), len(self), _BYTES_PER_FRAME_ROW, n_bytes
        )
        sets = np.fromiter((frozenset(items) for items, _ in sides), object, len(sides))
        columns = {
            "antecedents": sets[left],
            "consequents": sets[right],
            **self._compute_measures(),
        }
        return pd.DataFrame(columns, copy=False)

    def to_arrow(self) -> pa.Table:
        """The columns of `to_frame`. Each side is a view of a list in `itemsets`, not a copy.

        Returns
        -------
        pyarrow.Table
            One row for each rule.
        """
        offsets, items = self.itemsets.offsets, self.itemsets.to_arrow_lists().values
        sides = [
            pa.LargeListViewArray.from_arrays(
                offsets[side], offsets[side + 1] - offsets[side], items
            )
            for side in self.table.T[ANTECEDENT:]
        ]
        return pa.table([*sides, *self._compute_measures().values()], Rule._fields)

    def to_csv(self, file: str | PathLike[str] | IO[Any]) -> None:
        """Write UTF-8 CSV. A side is written `{a, b}`, so that spreadsheets read it as text.

        Parameters
        ----------
        file : path or file object
            A path is replaced atomically. A file object may be in text or binary mode.
        """
        if isinstance(file, str | PathLike):
            with open_atomic(Path(file)) as opened:
                self.to_csv(opened)
        else:
            as_text = isinstance(file, io.TextIOBase)
            file.writelines(part.decode() if as_text else part for part in self._iter_csv_chunks())

    def to_flat_rules(self, db: Transactions) -> FlatRules:
        # The labels of `self.itemsets` must be the item numbers of `db`.
        itemsets = self.itemsets
        item_numbers = itemsets.labels.astype(np.int32)[itemsets.items]
        sides = Transactions(itemsets.offsets, item_numbers, db.labels)
        unions, antecedents, consequents = self.table.T.astype(np.int64)
        counts, confidences = itemsets.counts[unions], self.measure("confidence")
        columns = RuleColumns(sides.take(antecedents), sides.take(consequents), counts, confidences)
        return FlatRules.from_columns(columns, db)

    def _iter_csv_chunks(self) -> Iterator[bytes]:
        labels = pa.array(_format_csv_labels(self.itemsets.labels.tolist()), pa.large_string())
        opening, comma, closing, empty = (
            pa.scalar(text, labels.type) for text in ("{", ", ", "}", "")
        )
        yield ",".join(Rule._fields).encode() + b"\n"
        for batch in self._iter_batches():
            sides, left, right = batch._extract_sides()
            lists = pa.LargeListArray.from_arrays(sides.offsets, labels.take(sides.items))
            joined = compute.binary_join(lists, comma)
            cells = compute.binary_join_element_wise(opening, joined, closing, empty)
            columns = [cells.take(left), cells.take(right), *batch._compute_measures().values()]
            text = pa.BufferOutputStream()
            options = csv.WriteOptions(include_header=False)
            csv.write_csv(pa.table(columns, Rule._fields), text, options)
            yield text.getvalue().to_pybytes()

    def _iter_batches(self) -> Iterator[Rules]:
        return (self[first : first + _BATCH_SIZE] for first in range(0, len(self), _BATCH_SIZE))

    def _extract_sides(self) -> tuple[FlatItemsets, Int32s, Int32s]:
        """Return the distinct sides, and each rule's antecedent and consequent index in them."""
        itemsets, sides = self.itemsets, self.table[:, ANTECEDENT:]
        is_used = np.zeros(len(itemsets), np.bool_)
        is_used[sides] = True
        side_index = np.cumsum(is_used, dtype=np.int32) - 1
        distinct = itemsets.take(np.flatnonzero(is_used))
        return distinct, side_index[sides[:, 0]], side_index[sides[:, 1]]

    def _compute_measures(self) -> dict[str, NDArray[np.float64]]:
        return {name: self.measure(name) for name in get_args(Measure)}

    def measure(self, name: str) -> NDArray[np.float64]:
        """Compute one measure for all rules. Each value is a quotient of two exact integers.

        Parameters
        ----------
        name : {"support", "confidence", "lift", "leverage", "conviction"}
            The measure to compute.

        Returns
        -------
        ndarray of float
            One value for each rule. Conviction is infinite where the confidence is 1.
        """
        require_choice(name, Measure, "A measure")
        counts, n_rows = self.itemsets.counts, self.itemsets.n_rows
        union, antecedent = counts[self.table[:, UNION]], counts[self.table[:, ANTECEDENT]]
        if name in ("support", "confidence"):
            return np.asarray(union / (n_rows if name == "support" else antecedent))
        union = union.astype(np.int64)
        consequent = counts[self.table[:, CONSEQUENT]].astype(np.int64)
        if name == "lift":
            return np.asarray(union * n_rows / (antecedent * consequent))
        if name == "leverage":
            return np.asarray((union * n_rows - antecedent * consequent) / (n_rows * n_rows))
        conviction = np.full(len(self), np.inf)
        np.divide(
            (n_rows - consequent) * antecedent,
            n_rows * (antecedent - union),
            out=conviction,
            where=antecedent > union,
        )
        return conviction


def _format_csv_labels(labels: list[Any]) -> list[str]:
    # Some spreadsheets start a new cell, and so perhaps a formula, at a semicolon.
    return [text.replace(";", r"\u003b") for text in format_labels(labels, _UNQUOTED_LABEL)]


def check_budget(
    budget: MemoryBudget, n_rules: int, bytes_per_rule: int, extra_bytes: int = 0
) -> None:
    subject = f"There are at least {n_rules:,} rules, and storing them"
    top, max_length = OptionName("top"), OptionName("max_length")
    hint = t"Raise the support or the confidence, or give {top} or {max_length}."
    budget.check(n_rules * bytes_per_rule + extra_bytes, subject, hint)
