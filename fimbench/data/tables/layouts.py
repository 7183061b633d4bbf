"""The four table layouts: baskets, long, one-hot and categorical."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from fimbench.data.item_numbers import DictionaryEncoder
from fimbench.data.quoted_values import abbreviate
from fimbench.data.read_options import Format
from fimbench.data.row_sorting import normalize_coded_rows, parse_text_labels
from fimbench.data.tables import cell_kinds
from fimbench.data.tables.grid import EMPTY, LISTS, Grid, format_column, to_column_arguments
from fimbench.data.tables.label_rows import encode_rows, encode_strings
from fimbench.data.transactions import Labels, Transactions
from fimbench.errors import InputError
from fimbench.kernels.array_growth import GrowableArray
from fimbench.kernels.array_types import Int32s, Int64s
from fimbench.kernels.decorators import kernel
from fimbench.model.option_syntax import OptionName, Options

_SAMPLE_KEYS = 1_000


def join_rows(
    chunks: Iterable[Grid], keys: Sequence[int], format: Format, is_chunked: bool
) -> Grid:
    """Return a long table's other cells with one row per key, in order of first appearance.

    Only a basket number and a code per cell are retained from each chunk. The result has no
    meaningful `columns`.
    """
    baskets, codes = GrowableArray(np.int32), GrowableArray(np.int32)
    key_numbers = DictionaryEncoder()
    item_numbers: defaultdict[str, int] = defaultdict(count().__next__)
    for chunk in chunks:
        key_codes = [_get_key_codes(chunk, column) for column in keys]
        numbers, first_rows = _encode_keys(key_codes, len(chunk.values))
        if is_chunked:
            parts = (chunk.values[column[first_rows]].tolist() for column in key_codes)
            global_numbers = np.empty(len(first_rows), np.int32)
            encode_strings(key_numbers, list(map("\r".join, zip(*parts))), global_numbers)
            numbers = global_numbers[numbers]
        grid = label_cells(chunk.drop_columns(keys), format)
        baskets.append(len(grid.codes))[:] = np.repeat(numbers, grid.lengths)
        codes.append(len(grid.codes))[:] = grid.recode(item_numbers) if is_chunked else grid.codes
    basket_count = len(key_numbers if is_chunked else first_rows)
    del key_numbers
    offsets, grouped = group_by_row(baskets.to_array(), codes.to_array(), basket_count)
    values = np.fromiter(item_numbers, object) if is_chunked else grid.values
    return replace(grid, offsets=offsets, codes=grouped, values=values)


def _encode_keys(columns: list[Int32s], value_count: int) -> tuple[Int32s, Int64s]:
    """Number the distinct tuples of codes. Return each row's number and each number's first row."""
    numbers = np.zeros(len(columns[0]), np.int32)
    for codes in columns:
        first_rows = DictionaryEncoder().add_integers(
            numbers * np.int64(value_count) + codes, numbers
        )
    return numbers, first_rows


def _get_key_codes(grid: Grid, column: int) -> Int32s:
    """Return each row's code in `column`. A lost key is refused, as it would join baskets."""
    codes, name = grid.get_column(column), format_column(column, grid.names)
    if (codes == EMPTY).any():
        raise InputError(
            f"The key in {name} is empty on {grid.describe_row(int(codes.argmin()))}, "
            "so that row belongs to no basket. If cells were merged, fill the keys down."
        )
    sample = grid.values[np.unique(codes[:_SAMPLE_KEYS])].tolist()
    if isinstance(sample[0], LISTS):
        raise InputError(f"The cells of {name} are lists, which are not keys.")
    if rounded := next(filter(cell_kinds.is_rounded, sample), None):
        raise InputError(
            f"A spreadsheet has rounded the keys in {name}, such as {rounded}. "
            "Export them again, as text."
        )
    if grid.is_text and all(map(cell_kinds.has_digit, set(sample) - cell_kinds.MISSING)):
        for word in cell_kinds.MISSING.intersection(grid.values.tolist()):
            if len(rows := np.flatnonzero((grid.values == word)[codes])):
                raise InputError(
                    f"The key in {name} is {word} on {grid.describe_row(int(rows[0]))}, "
                    "so that row belongs to no basket."
                )
    return codes


def group_by_row(rows: Int32s, codes: Int32s, row_count: int) -> tuple[Int64s, Int32s]:
    """Sort `codes` by `rows` with a stable counting sort. Return the offsets and the codes."""
    offsets, grouped = np.zeros(row_count + 2, np.int64), np.empty_like(codes)
    np.add.at(offsets[2:], rows, 1)
    _scatter_codes(rows, codes, np.cumsum(offsets, out=offsets)[1:], grouped)
    return offsets[:-1], grouped


@kernel
def _scatter_codes(rows: Int32s, codes: Int32s, cursors: Int64s, grouped: Int32s) -> None:
    for index in range(len(rows)):
        grouped[cursors[rows[index]]] = codes[index]
        cursors[rows[index]] += 1


def label_cells(grid: Grid, format: Format) -> Grid:
    """Return a grid whose values are the labels of items."""
    if format == "categorical":
        return map_cells(grid, lambda column, value: f"{grid.get_name(column)}={value}")
    return map_cells(grid, partial(_label_flag, grid)) if format == "one-hot" else grid


def map_cells(grid: Grid, make_label: Callable[[int, Any], Hashable]) -> Grid:
    """Call `make_label` once for each value of each column. The label "" empties those cells."""
    pairs = np.empty_like(grid.codes)
    keys = grid.columns * np.int64(len(grid.values)) + grid.codes
    first_cells = DictionaryEncoder().add_integers(keys, pairs)
    columns = grid.columns[first_cells].tolist()
    labels = list(map(make_label, columns, grid.values[grid.codes[first_cells]], strict=True))
    require_distinct_labels(
        label for _, label in dict.fromkeys(zip(columns, labels)) if label != ""
    )
    return replace(grid, codes=pairs, has_lists=False).with_values(labels)


def _label_flag(grid: Grid, column: int, value: Any) -> Hashable:
    """A one-hot column is an item, which a row holds if its cell is true or a number above 0."""
    text = str(value)
    if (amount := cell_kinds.parse_amount(text)) is None:
        row = [*map(str, grid.get_values(column, ""))].index(text)
        remedy = (
            t"{Options(missing=text)} takes it as false."
            if text in cell_kinds.MISSING
            else t"{Options(drop=to_column_arguments([column], grid.names)[0])} leaves it out."
        )
        raise InputError(
            t"The cell {abbreviate(text)!r} in {format_column(column, grid.names)} on "
            t"{grid.describe_row(row)} is neither true, false nor a number. {remedy}"
        )
    return grid.get_name(column) if amount > 0 else ""


def require_distinct_labels(names: Iterable[Hashable]) -> Labels:
    labels = list(names)
    if len(uses := Counter(map(str, labels))) < len(labels):
        raise InputError(
            t"Two columns would both give the item {abbreviate(uses.most_common(1)[0][0])!r}. "
            t"Rename one, or leave it out with {OptionName('drop')}."
        )
    return np.fromiter(labels, object, len(labels))


def _to_list(value: Any, split: str | None) -> Sequence[Any]:
    if type(value) in (list, tuple):
        return value  # type: ignore[no-any-return]
    return cell_kinds.split_cell(str(value), split) if split else [value]


def read_baskets(grid: Grid, split: str | None) -> Transactions:
    """Return transactions in which each cell, or each part of its list, is an item of its row."""
    offsets, codes, values = grid.offsets, grid.codes.copy(), grid.values
    if split or grid.has_lists:
        is_used = grid.value_counts > 0
        used = [_to_list(value, split) for value in values[is_used].tolist()]
        cells, _ = encode_rows(used)
        if len(used) < len(codes) or (codes[1:] < codes[:-1]).any():
            cells = cells.take((np.cumsum(is_used) - 1)[codes])
        offsets, codes, values = cells.offsets[offsets], cells.items, cells.labels
    db = normalize_coded_rows(offsets.copy(), codes, values)
    if (grid.is_text or (split and not grid.has_lists)) and db.labels.dtype == object:
        return replace(db, labels=parse_text_labels([str(label) for label in db.labels]))
    return db
