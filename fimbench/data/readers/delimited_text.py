"""Parse delimited text into grids with Arrow's CSV reader, one chunk at a time.

Arrow rejects ragged rows and multi-byte separators. A chunk that has either is rewritten as a
one-column table: CR ends each cell, and a cell that holds NUL ends each row. The input contains
neither character, so the rewrite is reversible inside quoted cells.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv

from fimbench.data import size_limits
from fimbench.data.read_options import NO_DELIMITER
from fimbench.data.tables.grid import Grid, encode_values
from fimbench.errors import InputError
from fimbench.kernels.array_types import Int32s, lengths_to_offsets

CHUNK_BLOCKS = 16  # 2 MiB of text.
_MIN_ARROW_BYTES = 2**20  # Below this, str.split on unquoted text costs less than importing Arrow.
_MIN_THREADED_BYTES = 2**16  # Below this, waking the thread pool costs more than parsing.
_MAX_RECTANGULAR_COLUMNS = 500  # Above this, Arrow's overhead per column outweighs the rewrite.
_UNUSED_DELIMITER = "\x02"  # Arrow requires one even for a single column.
_ROW_END = b"\r\0\r"
_BLANKS_BEFORE_QUOTE = re.compile(rb'\r +(?="(?!"[^\r]))')
_MISQUOTED_VALUE = re.compile(r'\n|\0 +"')
_QUOTED_CELL = re.compile(rb'\r"((?:[^"]++|"")*+)" *([^\r]?)')
_WORD_OR_BLANKS = re.compile(rb'((?<!\S)"(?:[^"]++|"")*+")|[ \t]+')


def parse_chunks(
    blocks: Iterable[bytes], separator: str, unused_columns: Collection[int] = ()
) -> Iterator[Grid]:
    """Yield one grid per chunk, with trimmed cells and without blank lines or `unused_columns`."""
    pending, first_line = b"", 1
    for chunk in batched(blocks, CHUNK_BLOCKS, strict=False):
        text = b"".join([pending, *chunk])
        if _UNUSED_DELIMITER.encode() in text:
            raise InputError("It is not a text table: it holds the control character U+0002.")
        total_lines = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        grid = _parse_rectangular(text, separator, first_line, total_lines, unused_columns)
        line_count = total_lines
        if grid is None:
            grid, line_count = _parse_ragged(text, separator, first_line)
            grid = grid.drop_columns(unused_columns)
        # A quoted cell may continue in the next chunk.
        pending = b"" if line_count == total_lines else text.split(b"\n", line_count)[-1]
        first_line += line_count
        if len(pending) > size_limits.MAX_LINE_BYTES:
            break
        yield grid
    if pending:
        raise _make_quote_error(first_line)


def _make_quote_error(line: int) -> InputError:
    return InputError(f"A quote that opens on line {line:,} is not closed properly.")


def _to_one_column(text: bytes, separator: str) -> bytes:
    """Rewrite `text` with one cell per line, after an initial CR."""
    if separator == " " and b'"' in text:
        text = _WORD_OR_BLANKS.sub(lambda match: match[1] or b"\r", text)
    elif separator != NO_DELIMITER:
        text = text.replace(b"\t", b" ") if separator == " " else text
        text = text.replace(separator.encode(), b"\r")
    text = b"\r" + text.replace(b"\n", _ROW_END)
    return _BLANKS_BEFORE_QUOTE.sub(b"\r", text) if b'"' in text else text


def _read_csv(
    text: bytes, width: int, columns: Iterable[int], parse_options: Any
) -> tuple[Int32s, list[str]]:
    """Return the codes of the cells in `columns`, in column-major order, and their values."""
    names = [str(column) for column in columns]
    # Two blocks are parsed in parallel. With more, a long cell could straddle two boundaries.
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(
            column_names=list(map(str, range(width))),
            block_size=len(text) // 2 + 1,
            use_threads=len(text) > _MIN_THREADED_BYTES,
        ),
        parse_options,
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
            include_columns=names,
        ),
    )
    cells = pa.chunked_array([chunk for column in table.columns for chunk in column.chunks])
    cells = cells.unify_dictionaries().combine_chunks()
    return np.from_dlpack(cells.indices).view(np.int32), cells.dictionary.to_pylist()


def _parse_rectangular(
    text: bytes, separator: str, first_line: int, line_count: int, unused_columns: Collection[int]
) -> Grid | None:
    """Parse `text` without the rewrite. Return None unless each line is a row of one width."""
    delimiter = separator.encode()
    width = text.count(delimiter, 0, text.find(b"\n")) + 1
    is_supported = (
        len(delimiter) == 1 and separator != " " and 1 < width <= _MAX_RECTANGULAR_COLUMNS
    )
    if not is_supported or len(text) < _MIN_ARROW_BYTES:
        return None
    columns = np.setdiff1d(np.arange(width, dtype=np.int32), list(unused_columns))
    if not len(columns):
        return None
    try:
        codes, values = _read_csv(text, width, columns, csv.ParseOptions(delimiter=separator))
    except pa.ArrowInvalid:
        return None
    # Arrow skips blank lines, and does not recognise an opening quote after a space.
    is_misquoted = b'"' in text and _MISQUOTED_VALUE.search("\0".join(["", *values]))
    if is_misquoted or len(codes) != line_count * len(columns):
        return None
    grid = Grid.from_codes(
        codes.reshape(len(columns), line_count).T.ravel(),
        values,
        np.full(line_count, len(columns), np.int32),
        np.arange(first_line, first_line + line_count, dtype=np.int32),
    )
    return replace(grid, columns=columns[grid.columns], widths=np.full_like(grid.widths, width))


def _parse_ragged(text: bytes, separator: str, first_line: int) -> tuple[Grid, int]:
    """Return the complete rows in `text`, and the number of lines that they span."""
    column_text = _to_one_column(text, separator)
    if b'"' in text or len(text) >= _MIN_ARROW_BYTES:
        parse_options = csv.ParseOptions(
            delimiter=_UNUSED_DELIMITER,
            newlines_in_values=b'"' in text,
            ignore_empty_lines=separator == " ",
        )
        codes, values = _read_csv(column_text[1:], 1, [0], parse_options)
    else:
        cells = column_text.decode().split("\r")[1:-1]
        codes, values = encode_values(filter(None, cells) if separator == " " else cells)
    is_end = codes == (values.index("\0") if "\0" in values else -1)
    widths = (np.diff(np.flatnonzero(is_end), prepend=-1) - 1).astype(np.int32)
    codes = codes[~is_end][: widths.sum()]
    line_offsets = np.arange(len(widths) + 1, dtype=np.int32)
    if b'"' in text:
        row_end = _ROW_END.decode()
        values = [value.replace(row_end, "\n").replace("\r", separator) for value in values]
        line_offsets += _count_line_breaks(column_text, values, codes, first_line)[
            lengths_to_offsets(widths)
        ]
    grid = Grid.from_codes(codes, values, widths, first_line + line_offsets[:-1])
    grid = grid.filter_rows((grid.lengths > 0) | (widths > 1))
    return replace(grid, n_blank_lines=len(widths) - grid.n_rows), int(line_offsets[-1])


def _count_line_breaks(text: bytes, values: list[str], codes: Int32s, first_line: int) -> Int32s:
    """Return the number of line breaks inside the cells before each cell.

    A stray quote also spans lines. It is refused where text follows the quote that closes it.
    """
    counts = np.array([value.count("\n") for value in values], np.int32)
    for match in _QUOTED_CELL.finditer(text) if counts.any() else ():
        if match[2] and _ROW_END in match[1]:
            raise _make_quote_error(first_line + text.count(_ROW_END, 0, match.start() + 1))
    return lengths_to_offsets(counts[codes]).astype(np.int32)
