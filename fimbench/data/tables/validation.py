"""Validate a text table: footers, truncated rows, excess cells and notes."""

import re
from collections.abc import Collection

import numpy as np

from fimbench.data.tables.grid import Grid
from fimbench.errors import InputError
from fimbench.model.option_syntax import Options

TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|\(\d+ rows\)", re.IGNORECASE)


def check_table(grid: Grid, dropped: Collection[int]) -> None:
    """`grid` holds the rows of text below the header, with all their columns."""
    if _has_footer(grid):
        raise InputError(
            t"Its last row ({grid.describe_row(-1)}) is a footer or is cut short. "
            t"Complete it, or leave it out with {Options(skip_footer=1)}."
        )
    # An excess cell indicates an unquoted separator.
    width = max(int(np.bincount(grid.widths).argmax()), max(grid.names, default=-1) + 1)
    excess_cells = np.flatnonzero(grid.columns >= width)
    if len(excess_cells) and (grid.names or 10 * len(excess_cells) < grid.n_rows):
        row = int(np.searchsorted(grid.offsets, excess_cells[0], side="right")) - 1
        raise InputError(
            f"{grid.describe_row(row).capitalize()} has {grid.widths[row]} cells, "
            f"and the table has {width} columns. A cell that holds the separator "
            "needs double quotes around it."
        )
    for row in (0, grid.n_rows - 1):
        if 0 in dropped and _is_note(grid, row):
            raise InputError(
                f"{grid.describe_row(row).capitalize()} has no values, and the other rows "
                "have them all. Remove it if it is a note, or else complete it."
            )


def _has_footer(grid: Grid) -> bool:
    """Whether the last row is a total, or the only one that is too short."""
    last = grid.n_rows - 1
    if last < 2 or not grid.lengths[last]:
        return False
    code = grid.codes[grid.offsets[last]]
    is_total = TOTAL.fullmatch(grid.values[code]) and grid.value_counts[code] == 1
    return bool(is_total or grid.widths[last] < grid.widths[:last].min() == grid.widths.max())


def _is_note(grid: Grid, row: int) -> bool:
    """Whether `row` has only its first cell, while all inner rows are complete."""
    has_only_first_cell = grid.n_rows >= 10 and grid.get_row(row).keys() == {0}
    return has_only_first_cell and grid.lengths[1:-1].min() == len(grid.used_columns) > 2
