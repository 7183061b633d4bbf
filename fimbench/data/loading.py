"""Load transactions from a catalog name, a file or a Python object."""

import os
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from fimbench.data.catalog import CATALOG, find_custom_copy
from fimbench.data.download import locate_or_download
from fimbench.data.quoted_values import abbreviate, describe_count
from fimbench.data.read_options import Columns, Format, ReadOptions
from fimbench.data.readers.format_detection import read_file
from fimbench.data.readers.python_objects import read_object
from fimbench.data.tables.table_reading import NO_ROWS
from fimbench.data.transactions import Transactions
from fimbench.data.unsorted_transactions import UnsortedTransactions
from fimbench.errors import InputError, suggest_close_match
from fimbench.model.text import format_count

_MAX_SIBLING_FILES = 1_000


def load(
    source: Any,
    *,
    format: Format | None = None,
    basket: Columns | None = None,
    item: Columns | None = None,
    header: bool | None = None,
    drop: Columns | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    skip: int | None = None,
    split: str | None = None,
    missing: str | None = None,
    sheet: str | int | None = None,
    skip_footer: int | None = None,
) -> Transactions:
    """Read a catalog name, a path, rows of labels, a DataFrame or a 0/1 matrix.

    Options are needed only where the data is ambiguous, and then the error lists them.

    Parameters
    ----------
    source
        A catalog name, a path, an iterable of rows, a DataFrame or a matrix.
    format
        How the source holds its rows.
    basket, item, drop
        The columns that are a long table's key, that hold items, or that are omitted. A column
        is a name, or a position from 1.
    header
        Whether the first row names the columns.
    encoding
        The text encoding, if it is not UTF-8.
    separator, split
        The delimiter between cells, and between the items of a list in one cell.
    skip, skip_footer
        The number of lines to omit at the start and at the end.
    missing
        The word that stands for an empty cell.
    sheet
        A workbook's sheet, by name or by position from 1.

    Returns
    -------
    Transactions
        Its `reading` says how the data was read, and what was omitted.
    """
    options = ReadOptions(
        format,
        basket,
        item,
        header,
        drop,
        encoding,
        separator,
        skip,
        split,
        missing,
        sheet,
        skip_footer,
    )
    return read_source(source, options)


def read_source(source: Any, options: ReadOptions, progress: bool = False) -> Transactions:
    """As `load`. `progress` shows a progress bar for downloads."""
    db = read_for_mining(source, options, progress)
    if isinstance(db, UnsortedTransactions):
        return Transactions(db.offsets, db.items, db.labels, db.reading)
    return db


def read_for_mining(
    source: Any, options: ReadOptions, progress: bool = False, threads: int = 1
) -> Transactions:
    """As `read_source`, for one mining job. The result may be `UnsortedTransactions`."""
    if isinstance(source, Transactions):
        options.require_applicable("Transactions")
        return source
    if isinstance(source, str | PathLike):
        return _read_named(source, options, progress, threads)
    db = read_object(source, options)
    return db.with_reading(size=_format_size(db))


def _format_size(db: Transactions) -> str:
    return f"{format_count(db.n_rows, 'row')}, {format_count(db.n_items, 'item')}"


def _read_named(
    source: str | PathLike[str], options: ReadOptions, progress: bool, threads: int
) -> Transactions:
    name = os.fsdecode(source)
    if isinstance(source, str) and source in CATALOG:
        options.require_applicable(f"the catalog's {name}", formats=("fimi",))
        path, options = locate_or_download(CATALOG[name], progress), ReadOptions("fimi")
    else:
        path = _resolve_path(name) if isinstance(source, str) else Path(name)
    try:
        db = read_file(path, options, threads)
        if not len(db.unordered_items):
            raise InputError(NO_ROWS)
    except InputError as error:
        InputError.__init__(error, t"{name}: {error}")  # Keeps the subclass and its `offers`.
        raise error from None
    except FileNotFoundError:
        kind = "file or data set" if Path(name).name == name else "file"
        raise InputError(f"There is no {kind} named {name}.{_suggest_similar_name(path)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    left_out = [*db.reading.left_out] if db.reading else []
    return db.with_reading(
        source=name,
        size=_format_size(db),
        left_out=left_out + describe_count(options.skip_footer or 0, "footer line"),
    )


def _resolve_path(name: str) -> Path:
    if not name or "\0" in name or "\n" in name or "://" in name:
        raise InputError(f"{abbreviate(name)!r} is neither a catalog name nor the path of a file.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path raises for a file named ~x)
    return path if os.path.isfile(path) else find_custom_copy(name) or path  # noqa: PTH113


def _suggest_similar_name(path: Path) -> str:
    sibling_names = (other.name for other in islice(path.parent.glob("*"), _MAX_SIBLING_FILES))
    return suggest_close_match(path.name, [*CATALOG, *sibling_names])
