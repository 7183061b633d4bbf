"""DataFrames, and what pandas turns into one: Parquet, Arrow, Polars and NumPy matrices."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet

from fimbench.data.inference.choice import choose_reading
from fimbench.data.inference.table_readings import list_grid_readings
from fimbench.data.library_errors import translate_errors
from fimbench.data.read_options import TABLE_FORMATS, Format, ReadOptions
from fimbench.data.readers.flag_matrices import read_flag_matrix
from fimbench.data.readers.json_files import flatten_record
from fimbench.data.reading import Reading
from fimbench.data.row_sorting import normalize_coded_rows
from fimbench.data.tables.cell_kinds import normalize_cell
from fimbench.data.tables.grid import EMPTY, LISTS, Grid, describe_columns, find_columns
from fimbench.data.tables.label_rows import has_plain_rows, read_rows, to_python_scalar, to_rows
from fimbench.data.tables.layouts import group_by_row, require_distinct_labels
from fimbench.data.tables.table_reading import FRAME_KEYS, NO_ROWS
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.kernels.array_types import Int32s, Int64s


def read_parquet(source: bytes | Path, options: ReadOptions) -> Transactions:
    """Read a Parquet file's content, or a directory of Parquet files with Hive partitions."""
    expected = "a directory of Parquet files" if isinstance(source, Path) else "Parquet"
    with translate_errors(f"It cannot be read as {expected}"):
        frame = _from_arrow(
            parquet.read_table(source)
            if isinstance(source, Path)
            else parquet.ParquetFile(pa.BufferReader(source)).read()
        )
    return read_frame(frame, options, ["Parquet"])


def _is_nested(data_type: Any) -> bool:
    """Whether an Arrow type is a struct, a map or a list of nested values."""
    return bool(pa.types.is_struct(data_type)) or (
        data_type.num_fields > 0 and pa.types.is_nested(data_type.field(0).type)
    )


def read_frame(source: Any, options: ReadOptions, details: Sequence[str] = ()) -> Transactions:
    """Positions of columns count from 1, as in files. Missing values are empty cells."""
    options.require_applicable("a DataFrame", *FRAME_KEYS, formats=TABLE_FORMATS)
    frame = _to_frame(source, options)
    if frame.empty:
        raise InputError(NO_ROWS)
    labels = [normalize_cell(to_python_scalar(name)) for name in frame.columns]
    names = {} if frame.columns.equals(pd.RangeIndex(len(labels))) else dict(enumerate(labels))
    drop, basket, item = (
        find_columns(options.get_columns(key), names, len(labels))
        for key in ("drop", "basket", "item")
    )
    selected = sorted({*basket, *item} if basket and item else {*range(len(labels))} - {*drop})
    if not selected:
        raise InputError("No cell is left after dropping those columns.")
    frame = frame.iloc[:, selected] if len(selected) < len(labels) else frame
    if options.get_specified().keys() <= {"format", "drop"}:
        db = _read_by_dtype(frame, [labels[index] for index in selected], options.format)
        if db is not None and db.reading:
            return db.with_reading(
                details=details,
                left_out=[*describe_columns(drop, names), *db.reading.left_out],
                options={**db.reading.options, **options.to_arguments()},
            )
    grid = replace(_build_grid(frame, selected, len(labels)), names=names, details=details)
    return choose_reading(partial(list_grid_readings, grid), options)


def _from_arrow(table: Any) -> Any:
    """Nested fields become columns, named as in JSON. Integers beside a null stay integers."""
    if hasattr(table, "schema") and any(map(_is_nested, table.schema.types)):
        records = table.to_pylist(maps_as_pydicts="strict")
        return pd.DataFrame([flatten_record(record, "") for record in records], dtype=object)
    return table.to_pandas(integer_object_nulls=True)


def _to_frame(source: Any, options: ReadOptions) -> pd.DataFrame:
    library = type(source).__module__.partition(".")[0]
    if library == "polars":
        source = _from_arrow(
            (source.to_frame() if hasattr(source, "to_frame") else source)
            .lazy()
            .collect()
            .to_arrow()
        )
    elif hasattr(source, "to_pandas"):
        source = _from_arrow(source) if library == "pyarrow" else source.to_pandas()
    keeps_objects = isinstance(source, list) and options.format != "one-hot"
    with translate_errors("It is not a table"):
        frame = pd.DataFrame(source, dtype=object if keeps_objects else None)
    # An index is not data, unless it is asked for or groups the rows of a single column.
    is_index_requested = any(name in frame.index.names for name in options.get_columns("basket"))
    is_key = frame.shape[1] == 1 and frame.index.name is not None and frame.index.has_duplicates
    if is_index_requested or (is_key and not _has_lists(frame.iloc[:, 0])):
        return frame.reset_index(allow_duplicates=True)
    return frame


def _has_lists(column: pd.Series[Any]) -> bool:
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype):
        return False
    return isinstance(next((cell for cell in column if pd.isna(cell) is not True), None), LISTS)


def _to_lists(column: pd.Series[Any]) -> list[Any]:
    rows = column.tolist()
    if has_plain_rows(rows):
        return rows
    return to_rows(() if is_missing else row for row, is_missing in zip(rows, column.isna()))


def _read_by_dtype(frame: Any, names: list[Hashable], format: Format | None) -> Transactions | None:
    """Read a column of lists or a numeric one-hot table, which need no sample and no grid."""
    if format in (None, "baskets") and len(names) == 1 and _has_lists(frame.iloc[:, 0]):
        return read_rows(_to_lists(frame.iloc[:, 0]))
    dtypes = set(frame.dtypes)
    if format not in (None, "one-hot") or any(dtype.kind not in "biuf" for dtype in dtypes):
        return None
    if dtypes == {np.dtype(bool)}:
        db = read_flag_matrix(frame.to_numpy(), require_distinct_labels(names))
    else:
        present: list[Int64s] = []
        for _, column in frame.items():
            rows, amounts = _find_nonzero(column)
            # A unique first column may be an index, which the layout checks detect.
            if (amounts != 1).any() and (not format or (not present and column.is_unique)):
                return None
            present.append(rows[amounts > 0])
        codes = np.repeat(np.arange(len(present), dtype=np.int32), list(map(len, present)))
        offsets, codes = group_by_row(np.concatenate(present, dtype=np.int32), codes, len(frame))
        db = normalize_coded_rows(offsets, codes, require_distinct_labels(names))
    return db.with_reading(Reading("a one-hot table", options={"format": "one-hot"}))


def _find_nonzero(column: Any) -> tuple[Int64s, Any]:
    """Return the indices and values of the cells that are neither 0 nor missing."""
    array = column.array
    is_sparse = isinstance(array, pd.arrays.SparseArray) and not (
        pd.notna(array.fill_value) and array.fill_value
    )
    amounts = array.sp_values if is_sparse else array.to_numpy(float, na_value=np.nan)
    positions = np.flatnonzero((amounts > 0) | (amounts < 0))
    return array.sp_index.indices[positions] if is_sparse else positions, amounts[positions]


def _build_grid(frame: Any, columns: list[int], width: int) -> Grid:
    """`frame` holds `columns` of a table with `width` columns."""
    codes = np.empty(frame.shape, np.int32)
    lists = {
        position: _to_lists(column)
        for position, (_, column) in enumerate(frame.items())
        if _has_lists(column)
    }
    # Lists take the first codes, and are not deduplicated.
    list_count = len(lists) * len(frame)
    codes[:, list(lists)] = np.arange(list_count).reshape(-1, len(frame)).T
    numbers = defaultdict(count(list_count).__next__, {"": EMPTY})
    for position, (_, column) in enumerate(frame.items()):
        if position not in lists:
            codes[:, position] = _encode_column(column, columns[position], numbers)
    grid = Grid.from_typed_cells(
        np.arange(len(frame) + 1) * len(columns),
        np.tile(np.array(columns, np.int32), len(frame)),
        codes.reshape(-1),
        width,
        values=np.fromiter(chain(*lists.values(), islice(numbers, 1, None)), object),
        has_lists=bool(lists),
    )
    return grid.filter_cells(grid.codes != EMPTY)


def _encode_column(column: Any, index: int, numbers: defaultdict[Any, int]) -> Int32s:
    """Return each cell's code in `numbers`, which gains the values that it lacks."""
    with translate_errors(f"Column {index + 1} holds cells that are not labels"):
        codes, distinct = pd.factorize(column)
    values = distinct.tolist()
    if column.dtype.kind not in "iu":  # As a key, True would be the same as 1.
        scalars = map(to_python_scalar, values)
        values = [str(each) if type(each) is bool else normalize_cell(each) for each in scalars]
    return np.fromiter(map(numbers.__getitem__, [*values, ""]), np.int32)[codes]
