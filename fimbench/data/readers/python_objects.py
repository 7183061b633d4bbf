"""Python objects as transactions: rows of labels, and sparse matrices."""

from collections.abc import Iterator, Mapping, Set
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from fimbench.data.inference.choice import Candidate, choose_reading
from fimbench.data.read_options import ReadOptions
from fimbench.data.reading import Reading
from fimbench.data.row_sorting import normalize_coded_rows
from fimbench.data.tables.label_rows import has_plain_rows, is_iterable, read_rows, to_rows
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.model.option_syntax import Options
lazy from fimbench.data.readers.frames import read_frame

_ROW_OPTIONS = (ReadOptions(), ReadOptions("baskets"))  # Any others describe a table.
_SAMPLE_ROWS = 5_000  # Rows that the matrix and key-item checks inspect.


def read_object(source: Any, options: ReadOptions) -> Transactions:
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "scipy" in libraries and hasattr(source, "tocsr"):
        return _read_sparse(source, options)
    is_table = bool(libraries & {"pandas", "polars"}) or hasattr(source, "to_pandas")
    if is_table or (isinstance(source, np.ndarray) and source.ndim == 2):
        return read_frame(source, options)
    if isinstance(source, Mapping):
        raise InputError(
            "A dict could hold baskets or columns. Pass its values() for baskets, or a DataFrame."
        )
    if isinstance(source, bytes | bytearray) or hasattr(source, "read"):
        raise InputError("Pass the file's path, and not the open file or its content.")
    if not is_iterable(source):
        raise InputError(
            f"Cannot read transactions from {type(source).__name__}. Give a catalog name, a path, "
            "rows of labels, a DataFrame or a matrix."
        )
    # Only a sample is type-checked here. `read_rows` checks the other rows as it encodes them.
    is_plain = type(source) is list and has_plain_rows(source[:_SAMPLE_ROWS])
    rows = source if is_plain else to_rows(source)
    return choose_reading(
        partial(_list_readings, rows, not isinstance(source, Set)), options, is_declared=True
    )


def _list_readings(
    rows: list[Any], is_ordered: bool, user_options: ReadOptions, exhaustive: bool
) -> Iterator[Candidate]:
    """Yield baskets, and an alternative if `rows` resemble a matrix or key-item pairs."""
    head, options, failed_checks = rows[:_SAMPLE_ROWS], user_options, []
    if options == ReadOptions() and _is_matrix(head):
        failed_checks = ["The rows are of one length, and hold only 0 and 1 or False and True."]
        options = ReadOptions("one-hot")
    elif options == ReadOptions() and _is_keyed(head):
        failed_checks = ["Each row is a number that recurs and a text, as from a database query."]
        options = ReadOptions(basket=1, item=2)
    if options not in _ROW_OPTIONS:
        yield Candidate(options, failed_checks, lambda: read_frame(to_rows(rows), options))
    if user_options in _ROW_OPTIONS:
        yield Candidate(ReadOptions("baskets"), failed_checks, partial(read_rows, rows, is_ordered))


def _is_keyed(rows: list[Any]) -> bool:
    if len(rows) < 10 or any(list(map(type, row)) != [int, str] for row in rows):
        return False
    return len({key for key, _ in rows}) < len(rows)


def _is_matrix(rows: list[Any]) -> bool:
    if not rows or any(len(row) != len(rows[0]) or not row for row in rows):
        return False
    are_bits = all(
        isinstance(cell, Real | np.bool_) and cell in (0, 1) for row in rows for cell in row[:100]
    )
    return are_bits and (
        isinstance(rows[0][0], bool | np.bool_) or (len(rows) > 1 and len(rows[0]) > 2)
    )


def _read_sparse(source: Any, options: ReadOptions) -> Transactions:
    options.require_applicable("a sparse matrix", formats=("one-hot",))
    if source.ndim != 2:
        raise InputError("A sparse matrix of transactions needs two dimensions.")
    matrix = source.tocsr(copy=True)
    matrix.sum_duplicates()
    if matrix.dtype.kind == "c" or not (options.format or (matrix.data >= 0).all()):
        raise InputError(
            t"The matrix holds values that are neither true, false nor a count. With "
            t"{Options(format='one-hot')}, a real number above 0 is an item."
        )
    matrix.data = matrix.data > 0
    matrix.eliminate_zeros()
    columns = matrix.indices
    if matrix.shape[1] > len(columns):  # The width may be huge, as with hashed features.
        labels, columns = np.unique(columns, return_inverse=True)
    else:
        labels = np.arange(matrix.shape[1])
    offsets, codes = matrix.indptr.astype(np.int64), columns.astype(np.int32)
    db = normalize_coded_rows(offsets, codes, labels.astype(np.int64))
    layout = "a one-hot matrix with items numbered from 0"
    return db.with_reading(Reading(layout, options={"format": "one-hot"}))
