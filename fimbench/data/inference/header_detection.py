"""Detect titles and the header, by comparing a table's first rows with the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from fimbench.data.inference.layout_checks import has_shared_values
from fimbench.data.inference.sample import (
    TableSample,
    infer_column_role,
    is_consecutive,
    to_digit_pattern,
)
from fimbench.data.quoted_values import preview_values
from fimbench.data.read_options import ReadOptions
from fimbench.data.tables import cell_kinds
from fimbench.data.tables.table_reading import TablePlan, get_header_names
from fimbench.errors import Message

type EvaluatedPlan = tuple[TablePlan, TableSample, list[Message]]  # With its failed checks.

_MAX_TITLE_ROWS = 10
_HEADER_SIGNIFICANCE = 1e-3  # A row whose probability as data is below this is a header.


def evaluate_data_starts(
    sample: TableSample, user_options: ReadOptions, exhaustive: bool
) -> Iterator[EvaluatedPlan]:
    """Yield a plan for each line at which the data rows may start."""
    grid, max_title_width, is_title = sample.grid, 0, True
    if grid and not grid.may_have_header:
        yield TablePlan("baskets", user_options.skip or 0), sample, []
        return
    for index, line in enumerate(sample.lines[: _MAX_TITLE_ROWS + 1]):
        names, body = sample.filled_rows[index], sample.get_rows_after(index)
        plan = TablePlan("baskets", sample.lines[index - 1] if index else user_options.skip or 0)
        failure: list[Message] = [
            f"It is not clear what line {line:,} is: {preview_values(names)}."
        ]
        is_header = _is_header(sample, index, body, user_options)
        has_second = bool(is_header) and body.n_rows > 2
        has_second = (
            has_second and _is_header(body, 0, body.get_rows_after(0), user_options) is not False
        )
        is_alone, is_size = _has_unique_text(sample, index), _is_size_line(sample, index)
        if grid and user_options.header is not False and body.rows:
            fits = is_title and (max_title_width < len(names) or any(map(infer_column_role, names)))
            unlikely = has_second + (not is_header) + (is_header is False and not is_alone)
            if (
                not (failure_count := (not fits) + (not user_options.header) * unlikely)
                or exhaustive
            ):
                rows = replace(body, names=get_header_names(grid.drop_rows_before(index)))
                yield plan._replace(header=True), rows, failure * failure_count
        is_table = (
            index > 0 and body.is_uniform and body.n_rows > 9 and not has_shared_values(body, 0.2)
        )
        fits = not index or (is_title and is_table and 2 * max_title_width <= len(names))
        is_data = is_header is False and not (is_size or (is_alone and _is_unrelated(names, body)))
        failure_count = (not fits) + (user_options.header is None) * (
            (not is_data) + bool(is_header)
        )
        if not user_options.header and (exhaustive or not failure_count):
            yield (
                plan,
                sample.get_rows_after(index - 1) if index else sample,
                failure * failure_count,
            )
        is_short = body.is_uniform and 2 * len(names) < len(body.filled_rows[0])
        is_last = user_options.skip is not None or user_options.header is False
        if is_last or (is_header and not has_second) or not (is_alone or is_size or is_short):
            return
        max_title_width = max(max_title_width, len(names))
        is_title = is_title and is_alone and not (is_header and names[1:])


def _has_unique_text(sample: TableSample, index: int) -> bool:
    """Whether a row's words occur in no other row, except in a few copies of that row."""
    cells, grid = sample.filled_rows[index], sample.grid
    if not grid or all(map(cell_kinds.is_number, cells)):
        return False
    uses = grid.value_counts[grid.codes[grid.offsets[index] : grid.offsets[index + 1]]].tolist()
    is_joined = len(cells) > 1 and len(set(uses)) == 1 and uses[0] <= sample.n_rows // 20
    row_counts = Counter(cells)
    return is_joined or all(
        n == row_counts[c] or cell_kinds.is_number(c) for c, n in zip(cells, uses)
    )


def _is_unrelated(cells: Sequence[str], body: TableSample) -> bool:
    """Whether no cell is numbered like those below, or is a list of their items."""
    body_words = set(re.findall(r"\w+", " ".join(body.all_cells.values)))
    lists = (re.findall(r"\w+", cell) for cell in cells if not cell.isalnum())
    is_list = any(2 * len(body_words.intersection(words)) > len(words) for words in lists)
    return not (
        is_list
        or not body.rows
        or body.all_cells.digit_patterns.keys() & map(to_digit_pattern, cells)
    )


def _is_size_line(sample: TableSample, index: int) -> bool:
    """Whether a row gives the table's row count, and optionally its item or column count."""
    n_rows, n_values, cells = (
        sample.n_rows - index - 1,
        sample.n_values,
        set(sample.filled_rows[index]),
    )
    sizes = n_rows, len(sample.filled_rows[-1]), *range(n_values - 2, n_values + 1)
    return n_rows > 9 and str(n_rows) in cells and cells <= set(map(str, sizes))


def _is_header(
    sample: TableSample, index: int, body: TableSample, user_options: ReadOptions
) -> bool | None:
    """Whether the row at `index` is a header. Return None if the evidence is mixed."""
    row, names = sample.rows[index], sample.filled_rows[index]
    requested = (
        *user_options.get_columns("basket"),
        *user_options.get_columns("item"),
        *user_options.get_columns("drop"),
    )
    words = {str(name).casefold() for name in requested if not cell_kinds.has_digit(name)}
    if not body.rows or words.intersection(map(str.casefold, names)):
        return bool(body.rows) or "item" in map(infer_column_role, names)
    if not row[0] and body.first_column == 0 and body.n_rows > 2 and body.is_unique(0):
        return True  # R and pandas write no name above the rows' names.
    numbered_names = names[
        len(names) > 2 and not is_consecutive(names) and names[0] not in body.all_cells.values :
    ]
    is_long = len(numbered_names) > 1 + body.all_cells.values.issuperset(numbered_names)
    if (
        is_long
        and is_consecutive(numbered_names)
        and len(row) >= max(map(len, body.filled_rows)) - 1
    ):
        # `Item 1, Item 2` heads baskets, and so does `0, 1, 2` unless it could be one.
        if 2 * body.all_cells.digit_patterns[to_digit_pattern(names[-1])] <= len(
            body.all_cells.values
        ):
            return body.all_cells.values.isdisjoint(numbered_names) or None
        is_padded = set(map(len, body.rows)) == {len(row)} and row[-1] and not body.is_uniform
        if is_padded and len(names) > (2 if "0" in names else 4):
            return None
    if all(map(cell_kinds.is_number, names)) and body.all_cells.is_numeric:
        # Numbers may name the columns of a 0/1 matrix, but are never dropped without an option.
        is_matrix = (
            body.is_uniform
            and body.other_cells.is_boolean
            and not cell_kinds.is_all_boolean(names[1:])
        )
        return None if is_matrix else False
    pairs = [
        (row[index], column)
        for index, column in body.columns.items()
        if index < len(row) and row[index]
    ]
    width = len(body.filled_rows[-1]) if body.is_uniform else 2 * bool(body.other_cells.cells)
    is_wide = 2 * len(names) > width or None
    flags = [column for column in body.columns.values() if column.is_boolean]
    if len(flags) >= max(2, len(body.columns) - 1):  # Non-booleans above boolean columns.
        styles = {cell_kinds.get_boolean_style(v) for column in flags for v in column.values} - {
            None
        }
        above = (name for name, column in pairs if column.is_boolean and name != cell_kinds.UNKNOWN)
        return any(cell_kinds.get_boolean_style(name) not in styles for name in above) and is_wide
    mismatching = [
        (name, column)
        for name, column in pairs
        if to_digit_pattern(name) not in column.digit_patterns
    ]
    complete_columns = (
        (name, column)
        for name, column in mismatching
        if len(column.cells) > max(1, 0.9 * len(body.rows))
        and name.upper() not in cell_kinds.MISSING
    )
    matching = [
        name for name, column in pairs if column.has_digits and (name, column) not in mismatching
    ]
    if any(
        column.has_digits and not cell_kinds.has_digit(name) for name, column in complete_columns
    ):
        is_mixed = (
            names[0] in matching
            or 2 * len(matching) >= len(names)
            or 3 * len(mismatching) < len(pairs)
        )
        is_mixed = is_mixed or cell_kinds.is_bracketed(names[-1])
        is_table = body.is_uniform or set(map(len, body.rows)) == {len(row)}
        return None if is_mixed or not (is_table or body.is_unique(body.first_column)) else is_wide
    if 2 * len(mismatching) <= max(len(names), 2) or not (body.is_uniform or body.has_gaps):
        return False
    # Good-Turing estimate: the probability of an unseen value is the share of singletons.
    frequency = (list(Counter(column.cells).values()) for _, column in mismatching)
    probability = prod((each.count(1) + 1) / (sum(each) + 1) for each in frequency)
    if has_shared_values(body, 0.2) or names[0] in matching:
        return None if probability < _HEADER_SIGNIFICANCE else False
    is_disjoint = body.all_cells.values.isdisjoint(names) and not any(body.overlaps)
    return probability < _HEADER_SIGNIFICANCE or (
        is_disjoint and any(map(infer_column_role, names))
    )
