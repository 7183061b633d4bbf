"""Apply a `TablePlan` to a grid. This module does no inference."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from fimbench.data.quoted_values import describe_count
from fimbench.data.read_options import DELIMITER_NAMES, NO_DELIMITER, ColumnKey, Format, ReadOptions
from fimbench.data.reading import Reading
from fimbench.data.tables import cell_kinds, layouts
from fimbench.data.tables.grid import (
    Grid,
    describe_columns,
    find_columns,
    format_column,
    to_column_arguments,
)
from fimbench.data.tables.validation import check_table
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.kernels.array_types import Int32s
from fimbench.model.option_syntax import OptionName

NO_ROWS = "It holds no transactions."
FRAME_KEYS = ("basket", "item", "drop", "split", "missing")
TABLE_KEYS = (*FRAME_KEYS, "header", "skip")  # The options that a table of text takes.

# Returns the chunks after the first, without the cells of the given columns.
type ChunkReader = Callable[[list[int]], Iterable[Grid]]

_KEYS: tuple[ColumnKey, ...] = ("drop", "basket", "item")
_WHOLE_NUMBER = re.compile(r"([0-9]+)(\.0)?")
_LAYOUTS = {"one-hot": "a one-hot table", "categorical": "a categorical table"}


class TablePlan(NamedTuple):
    """A full set of reading options for one grid, with its columns as positions from 0."""

    format: Format
    skip: int = 0
    header: bool = False
    drop: tuple[int, ...] = ()
    basket: tuple[int, ...] = ()
    item: tuple[int, ...] = ()  # The only columns that give items. By default all do.
    split: str | None = None
    missing: str | None = None

    def with_options(
        self, user_options: ReadOptions, names: dict[int, Hashable], width: int
    ) -> TablePlan:
        """Return this plan with the columns, `split` and `missing` of `user_options`."""
        drop, basket, item = (
            tuple(find_columns(user_options.get_columns(k), names, width)) for k in _KEYS
        )
        if len({*drop, *basket, *item}) < len(drop + basket + item):
            raise InputError(
                t"A column can be only one of {OptionName('drop')}, {OptionName('basket')}, "
                t"{OptionName('item')}."
            )
        split = None if user_options.split == NO_DELIMITER else user_options.split
        return self._replace(
            drop=drop, basket=basket, item=item, split=split, missing=user_options.missing
        )

    def to_options(
        self, user_options: ReadOptions, names: dict[int, Hashable], grid: Grid
    ) -> ReadOptions:
        """Return the options that select this plan."""
        return replace(
            user_options,
            format=self.format,
            skip=self.skip if grid.may_have_header else user_options.skip,
            header=self.header if grid.may_have_header else user_options.header,
            drop=user_options.drop if self.item else to_column_arguments(self.drop, names),
            basket=to_column_arguments(self.basket, names),
            item=to_column_arguments(self.item, names),
            split=self.split or NO_DELIMITER,
            missing=self.missing,
        )


def get_header_names(grid: Grid) -> dict[int, Hashable]:
    """Return the first row as names. R omits the name of its row names, which shifts the rest."""
    names, width = grid.get_row(0), max(grid.get_row(0)) + 1
    if grid.n_rows > 2 and 1 < width < grid.widths[1] > grid.widths[0]:
        rows = list(map(grid.get_row, range(1, min(grid.n_rows, 100))))
        row_names = {row[0] for row in rows if 0 in row and max(row) == width}
        if len(row_names) == len(rows):
            return {column + 1: name for column, name in names.items()}
    return names


def read_plan(
    source_grid: Grid, plan: TablePlan, later_chunks: ChunkReader | None = None
) -> Transactions:
    """Apply `plan` to `source_grid`. With `later_chunks`, it is only a long table's first chunk."""
    grid, details = source_grid.nonempty.drop_through_line(plan.skip), list(source_grid.details)
    last_top_line = plan.skip
    if plan.header:
        last_top_line = int(grid.lines[0])
        details.append(f"header on {grid.describe_row(0)}")
        grid = replace(grid.drop_rows_before(1), names=get_header_names(grid))
    elif grid.may_have_header:
        details.append("no header")
    unused = sorted(
        {*grid.used_columns, *grid.names} - {*plan.basket, *plan.item} if plan.item else plan.drop
    )
    empty_lines = source_grid.lines[(source_grid.lengths == 0) & source_grid.is_text]
    omitted = Counter({"blank line": int((empty_lines > plan.skip).sum())})
    later_rows = later_chunks(unused) if later_chunks else ()
    chunks = _clean_chunks(chain([grid], later_rows), grid.names, plan, unused, omitted)
    if (cells := next(chunks, None)) is None:
        raise InputError("No cell is left after dropping those columns." if unused else NO_ROWS)
    if plan.basket:
        cells = layouts.join_rows(
            chain([cells], chunks), plan.basket, plan.format, bool(later_chunks)
        )
    elif source_grid.keeps_empty_rows or (
        plan.format == "one-hot"
        and False not in map(cell_kinds.parse_boolean, cells.values[cells.value_counts > 0])
    ):
        # Where false is an empty cell, a line of separators is a transaction with no items.
        cells = _insert_empty_rows(cells, empty_lines[empty_lines > last_top_line])
        omitted["blank line"] -= int((empty_lines > last_top_line).sum())
    if not plan.basket:
        cells = layouts.label_cells(cells, plan.format)
    left_out = [
        *source_grid.left_out,
        *describe_count(plan.skip, "top line"),
        *(
            f"{cell_count} of {plan.missing!r}"
            for cell_count in describe_count(omitted["cell"], "cell")
        ),
        *describe_columns(unused, grid.names),
        *describe_count(omitted["repeated header"], "repeated header"),
        *describe_count(omitted["blank line"], "blank line"),
    ]
    return layouts.read_baskets(cells, plan.split).with_reading(
        Reading(_describe_layout(grid, plan), details, left_out)
    )


def _clean_chunks(
    chunks: Iterable[Grid],
    names: dict[int, Hashable],
    plan: TablePlan,
    unused: list[int],
    omitted: Counter[str],
) -> Iterator[Grid]:
    """Validate the data rows, and yield only their keys and items. `omitted` counts the rest."""
    for chunk in chunks:
        rows = replace(chunk.nonempty, names=names)
        grid = _normalize_integers(
            rows if plan.missing is None else rows.drop_values([plan.missing])
        )
        omitted["blank line"] += chunk.n_blank_lines + chunk.n_rows - rows.n_rows
        omitted["cell"] += len(rows.codes) - len(grid.codes)
        if grid.is_text and plan.format != "baskets" and len(grid.codes):
            check_table(grid, plan.drop)
        grid = _drop_repeated_header(grid, unused).drop_columns(unused)
        omitted["repeated header"] += rows.n_rows - grid.n_rows
        if len(grid.codes):
            yield grid


def _describe_layout(grid: Grid, plan: TablePlan) -> str:
    keys, items = (
        " and ".join(format_column(index, grid.names) for index in each)
        for each in (plan.basket, plan.item)
    )
    layout = _LAYOUTS.get(plan.format, "baskets") + (f" in {items}" if items else "")
    if keys:
        layout = f"a long table with baskets by {keys} and items in {items}"
    if plan.split and not grid.has_lists:
        layout += f", split at each {format_delimiter(plan.split)}"
    return layout


def format_delimiter(delimiter: str) -> str:
    return DELIMITER_NAMES.get(delimiter, repr(delimiter))


def _normalize_integers(grid: Grid) -> Grid:
    """pandas writes 7 as 7.0 in the columns that it padded, and as 7 in the others."""
    cells = grid.values[np.unique(grid.codes[:10_000])].tolist() if grid.is_text else []
    if all(map(str.isdigit, cells)) or not all(map(_WHOLE_NUMBER.fullmatch, cells)):
        return grid
    return grid.with_values(
        match[1] if (match := _WHOLE_NUMBER.fullmatch(cell)) else cell for cell in grid.values
    )


def _drop_repeated_header(grid: Grid, unused: list[int]) -> Grid:
    """Drop copies of the header, as in joined files, if its first name is in no other row."""
    header = {index: name for index, name in grid.names.items() if index not in unused}
    if len(grid.names) < 2 or not header or not grid.is_text:
        return grid
    codes = np.flatnonzero(grid.values == header[min(header)])
    if not len(codes) or not 0 < (n_copies := grid.value_counts[codes[0]]) <= max(
        1, grid.n_rows // 3
    ):
        return grid
    is_copy = grid.get_column(min(header)) == codes[0]
    copies = (grid.get_row(row).items() for row in np.flatnonzero(is_copy).tolist())
    if is_copy.sum() < n_copies or not all(len(c) > 1 and c <= grid.names.items() for c in copies):
        return grid
    return grid.filter_rows(~is_copy)


def _insert_empty_rows(grid: Grid, lines: Int32s) -> Grid:
    positions = np.searchsorted(grid.lines, lines)
    return replace(
        grid,
        offsets=np.insert(grid.offsets, positions, grid.offsets[positions]),
        lines=np.insert(grid.lines, positions, lines),
        widths=np.insert(grid.widths, positions, 0),
    )
