"""JSON and JSON lines: arrays of items, or records as programs and pandas write them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from fimbench.data.inference.choice import choose_reading
from fimbench.data.inference.sample import infer_column_role, to_digit_pattern
from fimbench.data.inference.table_readings import list_grid_readings
from fimbench.data.quoted_values import abbreviate, preview_values
from fimbench.data.read_options import TABLE_FORMATS, ReadOptions
from fimbench.data.readers.workbooks import read_sheets
from fimbench.data.tables.cell_kinds import normalize_cell
from fimbench.data.tables.grid import Grid, encode_values
from fimbench.data.tables.layouts import group_by_row
from fimbench.data.tables.table_reading import TABLE_KEYS
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError

_LITERALS = frozendict({None: "", True: "true", False: "false"})
_BLANKS = re.compile(r"\s*")
_PRINTED_LIST = re.compile(r"\s*\[[^\n{]*\]\s*\n")


def read_json(content: bytes, options: ReadOptions) -> Transactions | None:
    """Return None if `content` is not JSON but lines of printed lists."""
    text = content.decode()
    try:
        documents = list(_parse_documents(text))
        grids = _build_grids(documents if len(documents) > 1 else documents[0])
    except RecursionError:
        raise InputError("Its JSON is nested too deeply.") from None
    except ValueError as error:
        if _PRINTED_LIST.match(text) and not text.lstrip().startswith("[["):
            return None
        raise InputError(f"It is not valid JSON ({error}).") from None
    options.require_applicable(
        "JSON", *TABLE_KEYS, "encoding", "sheet", "skip_footer", formats=TABLE_FORMATS
    )
    grids = {
        name: replace(grid, details=["JSON", *grid.details], fimi_prior=2 * grid.is_text)
        for name, grid in grids.items()
    }
    if len(grids) != 1 or options.sheet is not None:
        return read_sheets(grids, options)
    (grid,) = grids.values()
    is_ragged = len(np.unique(grid.widths)) > 1
    if is_ragged and options.get_specified().keys() <= {"encoding", "skip"}:
        options = replace(options, format="baskets", header=False, drop=(), split="none")
    return choose_reading(partial(list_grid_readings, grid), options)


def _parse_documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_constant=lambda _: None), 0
    while (start := _BLANKS.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        document, end = decoder.raw_decode(text, start)
        yield document


def _build_grids(document: Any) -> dict[str, Grid]:
    """Return each table that `document` can represent, by its name for the option `sheet`."""
    if isinstance(document, list):
        return {"rows": _make_grid(document)}
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and _has_rows(rows) and set(map(type, rows)) == {list}:
        return {"data": _make_grid([dict(zip(map(str, names), row)) for row in rows])}
    keys, parts = list(document), list(document.values())
    nested = [key for key in keys if isinstance(document[key], list | dict)]
    tables = [] if _are_serial(keys) else [key for key in nested if _has_rows(document[key])]
    is_column = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if tables and (not is_column or tables == keys):
        return {key: _record_sibling_keys(_make_grid(document[key]), key, keys) for key in tables}
    if len(nested) == 1 and isinstance(inner := document[nested[0]], dict):
        return {
            name: _record_sibling_keys(grid, nested[0], keys)
            for name, grid in _build_grids(inner).items()
        }
    if len(nested) < len(keys) or not keys:
        return {"rows": _make_grid([document])}
    # The keys name either the baskets or the columns.
    columns = [part if isinstance(part, dict) else dict(enumerate(part)) for part in parts]
    grids = {}
    is_uniform = all(column.keys() == columns[0].keys() for column in columns)
    if is_uniform and not _are_serial(keys):
        grids["columns"] = _make_grid(
            [{k: c[index] for k, c in zip(keys, columns)} for index in columns[0]]
        )
    is_indexed = all(isinstance(part, dict) and _are_serial(part) for part in parts)
    repeats = (len(set(map(str, part))) < len(part) for part in parts)
    if not grids or not (is_indexed or any(repeats)):
        grids["rows"] = replace(_make_grid(parts), left_out=["the keys, as the rows' names"])
    return grids


def _has_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _are_serial(keys: Iterable[str]) -> bool:
    patterns = set(map(to_digit_pattern, keys))
    return len(patterns) == 1 and "0" in patterns.pop()


def _record_sibling_keys(grid: Grid, key: str, keys: list[str]) -> Grid:
    others = [other for other in keys if other != key]
    left_out = [*grid.left_out, f"the keys {preview_values(others)}"] if others else grid.left_out
    return replace(grid, details=[f"under the key {abbreviate(key)}"], left_out=left_out)


def _make_grid(rows: list[Any]) -> Grid:
    """Read arrays of scalars like lines of text, and other rows like a DataFrame."""
    if all(type(row) is list and {list, dict}.isdisjoint(map(type, row)) for row in rows):
        grid = Grid.from_records(
            [[c if type(c) is str else str(_normalize_value(c)) for c in row] for row in rows]
        )
        return replace(grid, keeps_empty_rows=True)
    columns: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for index, row in enumerate(rows):
        for name, value in flatten_record(row, "").items():
            columns[name][index] = value
    names = sorted(columns, key=lambda name: _rank_column(name, columns[name], len(rows)))
    codes, values = encode_values(chain.from_iterable(columns[name].values() for name in names))
    row_indices = np.array([index for name in names for index in columns[name]], np.int32)
    offsets, order = group_by_row(row_indices, np.arange(len(codes), dtype=np.int32), len(rows))
    grid = Grid.from_typed_cells(
        offsets,
        np.arange(len(names), dtype=np.int32).repeat([len(columns[name]) for name in names])[order],
        codes[order],
        len(names),
        has_lists=tuple in set(map(type, values)),
        names={index: name for index, name in enumerate(names) if name},
    )
    return grid.with_values(values)


def _rank_column(name: str, cells: dict[int, Any], row_count: int) -> tuple[object, ...]:
    """Return a sort key that ignores the order of JSON keys: identifiers first, and lists last."""
    values = set(cells.values())
    is_identifier = infer_column_role(name) in ("basket", "index")
    return tuple in map(type, values), not is_identifier, len(values) < row_count, len(name), name


def flatten_record(value: Any, name: str) -> dict[str, Any]:
    """Return a record's cells. `{"items": [{"sku": 1}, {"sku": 2}]}` has the list `items.sku`."""
    if isinstance(value, list) and not name and any(isinstance(each, list) for each in value):
        value = {str(position): each for position, each in enumerate(value, 1)}
    fields: dict[str, Any] = {}
    if isinstance(value, dict):
        for key, inner in value.items():
            fields |= flatten_record(
                inner, f"{name}.{_normalize_value(key)}" if name else str(_normalize_value(key))
            )
    elif isinstance(value, list):
        for inner in value:
            for key, cell in flatten_record(inner, name).items():
                fields.setdefault(key, []).extend(cell if isinstance(cell, tuple) else [cell])
        fields = {key: tuple(c for c in cells if c != "") for key, cells in fields.items()}
    else:
        fields[name] = _normalize_value(value)
    return fields


def _normalize_value(value: Any) -> Any:
    """Normalize `value` like a cell of a text file, except that numbers stay numbers."""
    return _LITERALS[value] if value is None or type(value) is bool else normalize_cell(value)
