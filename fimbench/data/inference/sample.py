"""A sample of a table's rows as text, and the statistics that the layout checks use."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from operator import ne

import numpy as np

from fimbench.data.tables import cell_kinds
from fimbench.data.tables.grid import Grid

MIN_RELIABLE_ROWS = 20  # Smaller samples show patterns by chance.
_SAMPLE_CELLS, _MAX_HEAD_ROWS = 4_000, 400

# A column name ranks readings, or confirms one that the cells allow. It never drops a column.
_SERIAL = r"(id|no|nr|num|number|code|key)"
_ROLES = re.compile(
    r"(?P<basket>tid|(trans|txn|tx|transaction|order|invoice|basket|receipt|bill|ticket|cart|visit"
    rf"|session|customer|member|user|kunde|bestellung|client|commande|cliente|pedido)s?{_SERIAL}?)"
    r"|(?P<item>(item|product|article|sku|stock|good|description|artikel|ware|produkt|produit"
    rf"|producto)s?({_SERIAL}|name|description|list|set)?\d*)"
    rf"|(?P<index>{_SERIAL}|index|row(id|number|name)?s?|unnamed0)"
)


def infer_column_role(name: object) -> str | None:
    match = _ROLES.fullmatch(re.sub(r"[\W_]", "", str(name).casefold()))
    return match.lastgroup if match else None


def to_digit_pattern(text: str) -> str:
    """Replace each run of digits with 0, so that `T17` and `T204` have the same pattern."""
    return re.sub(r"\d+(\.0\b)?", "0", text)


def is_consecutive(values: Sequence[object]) -> bool:
    """Whether `values` are numbered consecutively, such as `Item 1`, `Item 2` or 0, 1, 2."""
    first = re.fullmatch(r"(\D*0*)(\d{1,9})", str(values[0])) if values else None
    return first is not None and all(
        re.sub(r"(?<!\d)0+(?=\d)", "", str(value))
        == f"{first[1].rstrip('0')}{int(first[2]) + index}"
        for index, value in enumerate(values)
    )


class CellProfile:
    """The filled cells of a column, or of several."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.cells = list(filter(None, cells))
        self.values = values = set(self.cells)
        text = "\0".join(values)
        self.is_integer = text.replace("\0", "").isdecimal()
        self.is_numeric = self.is_integer or all(map(cell_kinds.is_number, values))
        self.is_boolean = cell_kinds.is_all_boolean(values)
        patterns = ["0"] * len(values) if self.is_integer else to_digit_pattern(text).split("\0")
        self.digit_patterns = Counter(patterns)  # Of the distinct values.
        self.has_digits = sum(n for f, n in self.digit_patterns.items() if "0" in f) > 0.9 * len(
            patterns
        )

    @property
    def is_grouped(self) -> bool:
        """Whether equal values are contiguous, like the keys of a sorted long table."""
        n_runs = 1 + sum(map(ne, self.cells, self.cells[1:], strict=False))
        return 1 < len(self.values) < len(self.cells) and len(self.values) >= 0.95 * n_runs


@dataclass(eq=False)
class TableSample:
    """Up to `_MAX_HEAD_ROWS` leading rows, followed by evenly spaced rows from the rest."""

    rows: Sequence[Sequence[str]]  # With "" for an empty cell.
    lines: Sequence[int]
    n_rows: int  # Of the whole table, like `n_values`.
    n_values: int
    fimi_prior: int = 0  # As in `Grid`.
    grid: Grid | None = None
    names: dict[int, Hashable] = field(default_factory=dict)
    dropped: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.filled_rows = [list(filter(None, row)) if "" in row else row for row in self.rows]
        self.first_column = first = (
            0 if self.rows and self.rows[0][0] else min(self.columns, default=0)
        )
        self.first_cells = CellProfile(row[first] for row in self.rows if len(row) > first)
        self.other_cells = CellProfile(chain.from_iterable(row[first + 1 :] for row in self.rows))
        self.all_cells = CellProfile(self.first_cells.values | self.other_cells.values)
        # Nearly all rows have one length. A footer or a damaged line may not.
        length, frequency = Counter(map(len, self.filled_rows or [()])).most_common(1)[0]
        self.is_uniform = length > 1 and frequency >= 0.9 * len(self.rows)

    @classmethod
    def from_grid(cls, grid: Grid) -> TableSample:
        n_rows = grid.n_rows
        n_head = min(
            max(_SAMPLE_CELLS // int(grid.widths[:99].mean()), MIN_RELIABLE_ROWS),
            _MAX_HEAD_ROWS,
            n_rows,
        )
        spread = np.linspace(n_rows - 1, n_head, min(n_head // 2, n_rows - n_head))[::-1]
        sampled_rows = np.concatenate([np.arange(n_head), spread.round().astype(np.int64)])
        rows, lines = grid.get_text_rows(sampled_rows), grid.lines[sampled_rows].tolist()
        return cls(rows, lines, n_rows, len(grid.values), grid.fimi_prior, grid, grid.names)

    def get_rows_after(self, index: int) -> TableSample:
        """Return the rows after `index`, without copies of that row, such as repeated headers."""
        row_indices = [
            n for n in range(index + 1, len(self.rows)) if self.rows[n] != self.rows[index]
        ]
        rows, lines = [self.rows[n] for n in row_indices], [self.lines[n] for n in row_indices]
        return replace(
            self, rows=rows, lines=lines, n_rows=self.n_rows - len(self.rows) + len(rows)
        )

    def drop_cells(self, columns: Iterable[int], missing: str | None = None) -> TableSample:
        if not (dropped_columns := set(columns)) and missing is None:
            return self
        rows = [
            [
                "" if index in dropped_columns or cell == missing else cell
                for index, cell in enumerate(row)
            ]
            for row in self.rows
        ]
        return replace(self, rows=rows, dropped=tuple(sorted({*self.dropped, *dropped_columns})))

    @cached_property
    def columns(self) -> dict[int, CellProfile]:
        columns = enumerate(zip_longest(*self.rows, fillvalue=""))
        return {index: CellProfile(cells) for index, cells in columns if any(cells)}

    @cached_property
    def has_gaps(self) -> bool:
        """Whether many rows have an empty cell before a filled one."""
        padded = [
            (row, len(cells)) for row, cells in zip(self.rows, self.filled_rows) if row is not cells
        ]
        order = [*self.columns, None] if padded else []
        n_gaps = sum(n < len(self.columns) and any(row[order[n] :]) for row, n in padded)
        return n_gaps > (0 if self.names else max(1, len(self.rows) // 5))

    @cached_property
    def has_row_duplicates(self) -> bool:
        n_repeating = sum(len(set(cells)) < len(cells) for cells in self.filled_rows)
        return 5 * n_repeating > max(len(self.rows), 5 * (len(self.all_cells.values) > 2))

    @cached_property
    def overlaps(self) -> list[float]:
        """The Jaccard similarity of the values of each pair of adjacent columns."""
        sets = [column.values for column in self.columns.values()]
        return [len(a & b) / len(a | b) for a, b in pairwise(sets)]

    def is_unique(self, column: int) -> bool:
        """Whether `column` has a distinct value in every row of the entire table."""
        cells = (
            self.first_cells
            if column == self.first_column
            else self.columns.get(column, CellProfile(()))
        )
        if len(cells.values) < len(self.rows) or not self.grid or self.n_rows == len(self.rows):
            return len(cells.values) == len(self.rows)
        codes = self.grid.get_column(column)[self.grid.lines >= self.lines[0]]
        return bool(np.count_nonzero(np.bincount(codes + 1)) >= self.n_rows)

    def get_role(self, column: int) -> str | None:
        return infer_column_role(self.names[column]) if column in self.names else None
