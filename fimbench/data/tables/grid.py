"""A sparse, dictionary-encoded table of cells, independent of its layout."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, islice, repeat
from typing import Any

import numpy as np

from fimbench.data.quoted_values import abbreviate, preview_values
from fimbench.data.read_options import Column
from fimbench.data.tables.cell_kinds import normalize_cell
from fimbench.data.transactions import Labels, gather_rows
from fimbench.errors import InputError, suggest_close_match
from fimbench.kernels.array_types import Bools, Int32s, Int64s, lengths_to_offsets

EMPTY = -1
LISTS = (list, tuple, set, frozenset, np.ndarray)
Row = dict[int, Any]  # Values by column.

# A BOM is left inside where files were joined.
BLANKS = " \t\n\v\f\xa0\u2002\u2003\u2009\u200b\u202f\u3000\ufeff"

_MAX_TEXT_COLUMNS = 2_000
_PLAIN_NAME = re.compile(r"\w[\w .()/-]{0,29}(?<! )")


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell `c` holds `values[codes[c]]` and lies in `columns[c]`. Rows are as in `Transactions`.

    Empty cells are not stored, so one very long row costs no more than its own cells.
    """

    offsets: Int64s
    columns: Int32s
    codes: Int32s
    lines: Int32s  # Each row's 1-based line number in the source.
    widths: Int32s  # Each row's cells as written, with the empty ones.
    # Distinct within a column, but for those that are a frame's lists.
    values: Labels = field(default_factory=lambda: np.empty(0, object))
    is_text: bool = True
    has_lists: bool = False
    keeps_empty_rows: bool = False  # In text, they are mostly blank lines.
    names: dict[int, Hashable] = field(default_factory=dict)  # The header, by column.
    details: Sequence[str] = ()  # For the `Reading`: where the cells came from.
    left_out: Sequence[str] = ()
    n_blank_lines: int = 0
    fimi_prior: int = 0  # 1 for blank-separated integers, and 2 if the file is also a .dat.

    @classmethod
    def from_records(cls, records: Sequence[Sequence[str]]) -> Grid:
        """Build a grid from one record per line. Cells are trimmed."""
        codes, texts = encode_values(chain.from_iterable(records))
        return cls.from_codes(
            codes,
            list(map(normalize_cell, texts)),
            np.fromiter(map(len, records), np.int32),
            np.arange(1, len(records) + 1, dtype=np.int32),
        )

    @classmethod
    def from_codes(cls, codes: Int32s, texts: list[str], widths: Int32s, lines: Int32s) -> Grid:
        """Build rows of `widths` cells each, whose untrimmed text is `texts[code]`."""
        offsets = lengths_to_offsets(widths)
        columns = np.arange(len(codes), dtype=np.int32)
        columns -= np.repeat(offsets[:-1].astype(np.int32), widths)
        grid = cls(offsets, columns, codes, lines, widths)
        return grid.with_values(map(str.strip, texts, repeat(BLANKS)))

    @classmethod
    def from_typed_cells(
        cls, offsets: Int64s, columns: Int32s, codes: Int32s, width: int, **fields: Any
    ) -> Grid:
        """Build a table that is not text, and whose rows all have `width` columns."""
        lines = np.arange(1, len(offsets), dtype=np.int32)
        widths = np.full_like(lines, width)
        return cls(offsets, columns, codes, lines, widths, is_text=False, **fields)

    @classmethod
    def from_chunks(cls, chunks: Iterable[Grid]) -> Grid:
        """Concatenate the rows of text grids, of which there must be at least one."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        parts = [
            replace(chunk, codes=chunk.recode(numbers), values=chunk.values[:0]) for chunk in chunks
        ]
        return replace(
            parts[0],
            offsets=lengths_to_offsets(np.concatenate([part.lengths for part in parts])),
            values=np.fromiter(numbers, object, len(numbers)),
            n_blank_lines=sum(part.n_blank_lines for part in parts),
            columns=np.concatenate([part.columns for part in parts]),
            codes=np.concatenate([part.codes for part in parts]),
            lines=np.concatenate([part.lines for part in parts]),
            widths=np.concatenate([part.widths for part in parts]),
        )

    def with_values(self, values: Iterable[Hashable]) -> Grid:
        """Give each code a new value. Equal values are merged, and "" empties a cell."""
        recode, distinct = encode_values(chain([""], values))
        codes = (recode[1:] + EMPTY).take(self.codes)
        grid = replace(self, codes=codes, values=np.fromiter(distinct, object)[1:])
        return grid.filter_cells(codes != EMPTY)

    def recode(self, numbers: defaultdict[Any, int]) -> Int32s:
        """Return each cell's code in `numbers`, which gains the values that it lacks."""
        used = np.flatnonzero(self.value_counts)
        codes = np.empty(len(self.values), np.int32)
        codes[used] = list(map(numbers.__getitem__, self.values[used].tolist()))
        return codes[self.codes]

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    @property
    def may_have_header(self) -> bool:
        return self.is_text and not self.names

    @cached_property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @cached_property
    def used_columns(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.columns)).tolist()

    @cached_property
    def value_counts(self) -> Int64s:
        """How many cells hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def width(self) -> int:
        return max(int(self.widths.max(initial=0)), max(self.names, default=-1) + 1)

    @property  # Caching `self` would make a reference cycle, which delays freeing a chunk.
    def nonempty(self) -> Grid:
        return self.filter_rows(self.lengths > 0) if self.is_text else self

    def get_row(self, row: int) -> Row:
        cells = slice(self.offsets[row], self.offsets[row + 1])
        return dict(zip(self.columns[cells].tolist(), self.values[self.codes[cells]].tolist()))

    def get_text_rows(self, rows: Int64s) -> list[list[str]]:
        """Return `rows` as text, with "" for empty cells. Very wide rows are truncated."""
        widths = self.widths[rows]
        width = min(int(widths.max()), 4 * int(widths.mean()) + 64, _MAX_TEXT_COLUMNS)
        offsets, cells = gather_rows(self.offsets, rows)
        values = self.values[self.codes[cells]]
        matrix = np.full((len(rows), width + 1), "", object)  # Truncated cells go to the last.
        matrix[
            np.arange(len(rows)).repeat(np.diff(offsets)), self.columns[cells].clip(max=width)
        ] = values if self.is_text else list(map(_format_value, values))
        return [row[:length] for row, length in zip(matrix[:, :-1].tolist(), widths.tolist())]

    def get_column(self, column: int) -> Int32s:
        """Each row's code in this column, or EMPTY."""
        cells = np.flatnonzero(self.columns == column)
        if len(cells) == self.n_rows:
            return self.codes[cells]
        codes = np.full(self.n_rows, EMPTY, np.int32)
        codes[np.searchsorted(self.offsets, cells, side="right") - 1] = self.codes[cells]
        return codes

    def get_values(self, column: int, default: str) -> list[Any]:
        """Return each row's value in `column`, or `default` for an empty cell."""
        return list(np.append(self.values, default)[self.get_column(column)])  # EMPTY is -1.

    def filter_cells(self, keep_mask: Bools) -> Grid:
        if keep_mask.all():
            return self
        indices = np.flatnonzero(keep_mask)
        return replace(
            self,
            offsets=lengths_to_offsets(keep_mask.astype(np.int32))[self.offsets],
            columns=self.columns[indices],
            codes=self.codes[indices],
        )

    def filter_rows(self, keep_mask: Bools) -> Grid:
        if keep_mask.all():
            return self
        cells = np.repeat(keep_mask, self.lengths)
        return replace(
            self,
            offsets=lengths_to_offsets(self.lengths[keep_mask]),
            columns=self.columns[cells],
            codes=self.codes[cells],
            lines=self.lines[keep_mask],
            widths=self.widths[keep_mask],
        )

    def drop_rows_before(self, row: int) -> Grid:
        first = self.offsets[row]
        return replace(
            self,
            offsets=self.offsets[row:] - first,
            columns=self.columns[first:],
            codes=self.codes[first:],
            lines=self.lines[row:],
            widths=self.widths[row:],
        )

    def drop_through_line(self, line: int) -> Grid:
        return self.filter_rows(self.lines > line)

    def drop_values(self, texts: Collection[str]) -> Grid:
        keep_mask = np.array([str(value) not in texts for value in self.values], bool)
        return self.filter_cells(keep_mask[self.codes])

    def drop_columns(self, columns: Collection[int]) -> Grid:
        if not columns:
            return self
        return self.filter_cells(~np.isin(self.columns, list(columns), kind="sort"))

    def get_name(self, column: int) -> Hashable:
        name = self.names.get(column, "")
        return column + 1 if name == "" else name

    def describe_row(self, row: int) -> str:
        return f"{'line' if self.is_text else 'row'} {self.lines[row]:,}"


def encode_values[Value](values: Iterable[Value]) -> tuple[Int32s, list[Value]]:
    """Dictionary-encode `values`. Return their codes and the distinct ones, by first appearance."""
    code_by_value: defaultdict[Value, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_by_value.__getitem__, values), np.int32), list(code_by_value)


def _format_value(value: Any) -> str:
    return str(list(map(str, islice(value, 4))) if isinstance(value, LISTS) else value)


def format_column(column: int, names: dict[int, Hashable]) -> str:
    """Return a description such as `column 2 (price)`."""
    return f"column {column + 1}" + (f" ({abbreviate(names[column])})" if column in names else "")


def describe_columns(columns: Collection[int], names: dict[int, Hashable]) -> list[str]:
    """Return the entry of `Reading.left_out` for `columns`, or no entry if there are none."""
    return (
        [preview_values((format_column(index, names) for index in columns), 8)] if columns else []
    )


def to_column_arguments(columns: Iterable[int], names: dict[int, Hashable]) -> tuple[Column, ...]:
    """Return each column's option value: its name if unambiguous, or else its position."""
    return tuple(_to_column_argument(index, names) for index in columns)


def _to_column_argument(index: int, names: dict[int, Hashable]) -> Column:
    name, header = str(names.get(index, "")), list(map(str, names.values()))
    if _PLAIN_NAME.fullmatch(name) and header.count(name) == 1:
        return name
    return f"#{index + 1}" if str(index + 1) in header else index + 1


def find_columns(
    requested: Collection[Column], names: dict[int, Hashable], width: int
) -> list[int]:
    """Resolve a string as a name, a position or a comma-separated list, in that order.

    An integer is a 1-based position, and so is `#3` where column names are numbers.
    """
    header = {index: str(name) for index, name in names.items()}
    indices: list[int] = []
    for column in requested:
        text = str(column).strip()
        by_name = [index for index, name in header.items() if name == text] or [
            index for index, name in header.items() if name.casefold() == text.casefold()
        ]
        if isinstance(column, int) and by_name not in ([], [column - 1]):
            raise InputError(
                f"{column} is a position and also the name of column {by_name[0] + 1}. "
                f'Write "{column}" for the name, or "#{column}" for the position.'
            )
        if len(by_name) > 1:
            raise InputError(f"Several columns are named {text!r}. Give a position instead.")
        if by_name:
            indices += by_name
        elif "," in text:
            indices += find_columns(text.split(","), names, width)
        elif re.fullmatch(r"#?\d{1,9}", text) and 1 <= int(text.lstrip("#")) <= width:
            indices.append(int(text.lstrip("#")) - 1)
        else:
            naming = f"named {preview_values(header.values(), 12)}" if header else "with no header"
            raise InputError(
                f"There is no column {abbreviate(text)!r}. The columns are 1 to {width}, {naming}."
                + suggest_close_match(text, header.values())
            )
    return list(dict.fromkeys(indices))
