"""Detect a file's format from its content, and dispatch to the reader."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from fimbench.data.read_options import ReadOptions
from fimbench.data.readers.fimi_files import FimiLines
from fimbench.data.readers.integer_lines import read_integer_lines
from fimbench.data.readers.text_blocks import (
    JSON_START,
    ZIP_SIGNATURE,
    drop_footer,
    read_decompressed_blocks,
    read_line_blocks,
    split_at_lines,
)
from fimbench.data.readers.text_files import TextFile, read_if_fimi
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
lazy from fimbench.data.readers.arff_files import read_arff
lazy from fimbench.data.readers.frames import read_parquet
lazy from fimbench.data.readers.json_files import read_json
lazy from fimbench.data.readers.workbooks import read_workbook

_INTEGER_FILE_OPTIONS = ReadOptions(), ReadOptions("fimi")
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(\s*+%[^\n]*+)*+\s*+@relation\b", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<[!?a-zA-Z][^\n,]*>")


def read_file(path: Path, options: ReadOptions, threads: int) -> Transactions:
    if path.is_dir():
        return read_parquet(path, options)
    if (db := _read_integer_file(path, options, threads)) is not None:
        return db
    with closing(read_decompressed_blocks(path)) as blocks:
        start = next(blocks, b"")
        content = chain([start], blocks)
        if start.startswith(b"PAR1\x15"):
            return read_parquet(b"".join(content), options)
        if start.startswith((ZIP_SIGNATURE, _XLS_SIGNATURE)):
            return read_workbook(b"".join(content), options)
        return _read_text(path, split_at_lines(content, options.encoding), options)


def _read_integer_file(path: Path, options: ReadOptions, threads: int) -> Transactions | None:
    """Try the fast path. A pipe does not take it, since the general reader could not follow."""
    if options not in _INTEGER_FILE_OPTIONS or not path.is_file():
        return None
    tokens = read_integer_lines(path, threads)
    return read_if_fimi(FimiLines(tokens), options, ".dat" in path.suffixes) if tokens else None


def _read_text(path: Path, blocks: Iterator[bytes], options: ReadOptions) -> Transactions:
    # A pipe can be read only once. A file's blocks are not retained, since it may be very large.
    retained = None if path.is_file() else list(blocks)

    def open_blocks(opened: Iterator[bytes] | None = None) -> Iterator[bytes]:
        if retained is None:
            lines = opened or read_line_blocks(path, options.encoding)
        else:
            lines = iter(retained)
        return drop_footer(lines, options.skip_footer) if options.skip_footer else lines

    text = TextFile(open_blocks(blocks), open_blocks, ".dat" in path.suffixes)
    head = text.read_head(options.skip or 0)
    if options.format == "arff" or _ARFF.match(head):
        return read_arff(text.read_blocks(options.skip or 0), options)
    if options.format != "fimi" and options.separator is None:
        if JSON_START.match(text.read_head(0) if options.skip else head):
            if (db := read_json(b"".join(text.read_blocks(0)), options)) is not None:
                return db
        elif _MARKUP.match(head):
            raise InputError("It looks like HTML or XML. Save the transactions as CSV.")
    return text.read(options, head)
