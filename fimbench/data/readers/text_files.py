"""Text that is either FIMI lines or cells with a separator between them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, tee

from fimbench.data.inference.choice import Candidate, choose_reading
from fimbench.data.inference.delimiters import DELIMITERS, detect_separators
from fimbench.data.inference.layout_checks import COMMENT_LINES_FAILURE
from fimbench.data.inference.sample import MIN_RELIABLE_ROWS, TableSample
from fimbench.data.inference.table_readings import evaluate_plans, list_grid_readings
from fimbench.data.quoted_values import abbreviate
from fimbench.data.read_options import NO_DELIMITER, TABLE_FORMATS, ReadOptions
from fimbench.data.readers.delimited_text import CHUNK_BLOCKS, parse_chunks
from fimbench.data.readers.fimi_files import FimiLines
from fimbench.data.readers.orange_files import detect_orange_separator, read_orange
from fimbench.data.tables.grid import Grid
from fimbench.data.tables.table_reading import (
    NO_ROWS,
    TABLE_KEYS,
    ChunkReader,
    TablePlan,
    format_delimiter,
)
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.model.option_syntax import Options

_DATA_LINE = re.compile(rb"^[ \t]*[^#%@\s].*", re.MULTILINE)
_COMMENT_LINE = re.compile(rb"^[ \t]*[#%@]", re.MULTILINE)
# For each format that holds more than transactions: a line's pattern, and options that read it.
_SPMF_FORMATS: dict[str, tuple[bytes, dict[str, object]]] = {
    "sequence": (rb".*\s-1\s+-2\s*", {"format": "fimi"}),
    "utility": (
        rb"(?=[^:]* |.*:.*: ?\S* )[^:,;\t]+: ?[\d.]+ ?:[\d. ]+",
        {"format": "baskets", "item": 1, "header": False, "separator": ":", "split": "space"},
    ),
}
_SEPARATOR_LINE = re.compile(rb"\Asep=([,;|\t])\n")  # Excel reads and some programs write this.
# These options read a table like FIMI lines, except for comments.
_FIMI_EQUIVALENT_OPTIONS = ReadOptions("baskets", skip=0, header=False, drop=(), split=NO_DELIMITER)
_LINE_KEYS = ("encoding", "skip", "skip_footer")  # These options say nothing about the layout.
_SAMPLE_LINES, _FIMI_LINES, _FIMI_CELLS = 1_000, 100, 400
type _Table = tuple[Grid, ChunkReader | None]


class TextFile:
    """Text that can be read repeatedly, as blocks of whole lines."""

    def __init__(
        self, blocks: Iterator[bytes], reopen: Callable[[], Iterator[bytes]], is_dat: bool
    ) -> None:
        """The first pass consumes `blocks`, and each later pass calls `reopen`."""
        self._first_pass: Iterator[bytes] | None = blocks
        self._reopen, self._is_dat = reopen, is_dat
        self._is_integer_file = False
        self._first_chunk: list[bytes] = []

    def read_head(self, skip: int) -> bytes:
        """Return the text up to the end of the first block with a line that is not a comment."""
        blocks, self._first_pass = tee(self.read_blocks(0))
        head = []
        for block in _blank_first_lines(blocks, skip):
            head.append(block)
            if _DATA_LINE.search(block):
                break
        return b"".join(head)

    def read_blocks(self, skip: int) -> Iterator[bytes]:
        blocks, self._first_pass = self._first_pass, None
        return _blank_first_lines(blocks or self._reopen(), skip)

    def read(self, options: ReadOptions, head: bytes) -> Transactions:
        skip, first = options.skip or 0, _DATA_LINE.search(head)
        if options.format == "fimi":
            options.require_applicable("FIMI lines", *_LINE_KEYS, formats=("fimi",))
        else:
            options.require_applicable(
                "a text file", *TABLE_KEYS, *_LINE_KEYS, "separator", formats=TABLE_FORMATS
            )
        if first and options.format is None and options.separator is None:
            _reject_spmf_variants(first[0])
        is_integers = first and not first[0].translate(None, b"0123456789+- \t")
        may_be_fimi = not _has_layout_option(options) and (is_integers or b"@ITEM=" in head)
        if may_be_fimi or options.format == "fimi":
            lines = FimiLines(self.read_blocks(skip))
            if (db := read_if_fimi(lines, options, self._is_dat)) is not None:
                return db
            self._is_integer_file = all(str(word).lstrip("+-").isdecimal() for word in lines.labels)
            del lines
        delimiter = detect_orange_separator(head)
        if delimiter and options.header is None and options.separator in (None, delimiter):
            return read_orange(
                Grid.from_chunks(parse_chunks(self.read_blocks(skip), delimiter)), options
            )
        # One more block than a chunk shows whether the file has several chunks.
        self._first_chunk = list(islice(self.read_blocks(0), CHUNK_BLOCKS + 1))
        parse_table = cache(partial(self._parse_table, options))
        return choose_reading(partial(self._list_readings, parse_table), options)

    def _list_readings(
        self, parse_table: Callable[[str, int], _Table], user_options: ReadOptions, exhaustive: bool
    ) -> Iterator[Candidate]:
        """Yield the readings under each likely separator."""
        skip, separator = user_options.skip or 0, user_options.separator
        blocks = list(_blank_first_lines(self._first_chunk, skip))
        fimi = ReadOptions("fimi", **{key: getattr(user_options, key) for key in _LINE_KEYS})
        as_fimi = Candidate(
            fimi, [], lambda: FimiLines(self.read_blocks(skip)).to_transactions(skip)
        )
        if user_options.format == "fimi":
            yield as_fimi
            return
        if not any(block.strip() for block in blocks):
            raise InputError(NO_ROWS)
        if line := _SEPARATOR_LINE.match(blocks[0]):
            separator = separator or line[1].decode()
        elif self._is_integer_file and any(b" " in block for block in blocks):
            separator = separator or " "
        separators = (
            [separator] if separator else detect_separators(_sample_lines(blocks), user_options)
        )
        failure = (
            ["More than one separator could apply to its cells."] if len(separators) > 1 else []
        )
        must_be_fimi = self._is_integer_file and not _has_layout_option(user_options)
        for delimiter in separators:
            grid, later_chunks = parse_table(delimiter, skip)
            options = replace(user_options, separator=delimiter)
            for each in list_grid_readings(grid, options, exhaustive, later_chunks):
                failed_checks = [*failure, *each.failed_checks]
                layout = replace(each.options, encoding=None, skip_footer=None, separator=None)
                is_fimi_equivalent = (
                    replace(layout, skip=(layout.skip or 0) - skip) == _FIMI_EQUIVALENT_OPTIONS
                )
                if (
                    is_fimi_equivalent
                    and (must_be_fimi or delimiter == " ")
                    and not _has_layout_option(user_options)
                ):
                    failed_checks = (
                        [COMMENT_LINES_FAILURE]
                        if _COMMENT_LINE.search(blocks[0])
                        else failed_checks
                    )
                    if failed_checks:
                        yield as_fimi._replace(failed_checks=failed_checks)
                elif must_be_fimi:
                    failed_checks = failed_checks or [
                        "It holds only integers, but does not look like FIMI lines."
                    ]
                yield each._replace(failed_checks=failed_checks)

    def _parse_table(self, options: ReadOptions, separator: str, skip: int) -> _Table:
        """Return the whole table, or a long table's first chunk and a reader for the others."""
        is_small = len(self._first_chunk) <= CHUNK_BLOCKS

        def parse_file(unused_columns: list[int]) -> Iterator[Grid]:
            blocks = (
                _blank_first_lines(self._first_chunk, skip) if is_small else self.read_blocks(skip)
            )
            first = _SEPARATOR_LINE.sub(b"\n", next(blocks))
            return parse_chunks(chain([first], blocks), separator, unused_columns)

        chunks = parse_file([])
        (grid,) = chunks if is_small else [next(chunks)]
        is_integers = separator in " \t" and all(
            map(str.isdecimal, grid.values[grid.codes[:1_000]])
        )
        grid = replace(
            grid,
            details=[
                "a line as one cell"
                if separator == NO_DELIMITER
                else f"{format_delimiter(separator)} between cells"
            ],
            n_blank_lines=grid.n_blank_lines - skip,
            fimi_prior=is_integers * (1 + self._is_dat),
        )
        if is_small:
            return grid, None
        if _is_likely_long(grid, replace(options, skip=skip)):
            return grid, lambda unused: islice(parse_file(unused), 1, None)
        return Grid.from_chunks(chain([grid], chunks)), None


def read_if_fimi(lines: FimiLines, options: ReadOptions, is_dat: bool) -> Transactions | None:
    """Return None if `lines` need a choice between FIMI lines and a table."""
    if options.format == "fimi" or (
        len(lines.items) and (lines.names or _is_plain_fimi(lines, is_dat))
    ):
        db = lines.to_transactions(options.skip or 0)
        return db.with_reading(options={"format": "fimi"} | options.to_arguments())
    return None


def _is_plain_fimi(lines: FimiLines, is_dat: bool) -> bool:
    """Whether the FIMI reading is the only one that passes every check."""
    if lines.labels.dtype == object and not all(map(str.isdigit, lines.labels)):
        return False
    n_rows = len(lines.offsets) - 1
    if n_rows == len(lines.items) or (len(lines.labels) < 3 and n_rows > MIN_RELIABLE_ROWS):
        return False  # One item per row, or probably a 0/1 matrix.
    rows_in_budget = max(int(lines.offsets.searchsorted(_FIMI_CELLS)), MIN_RELIABLE_ROWS)
    rows = lines.get_first_rows(min(rows_in_budget, _FIMI_LINES, n_rows), max_items=_FIMI_LINES)
    sample = TableSample(rows, range(1, len(rows) + 1), n_rows, len(lines.labels), 1 + is_dat)
    plans = evaluate_plans(sample, ReadOptions(), False)
    return [plan for plan, _, failed_checks in plans if not failed_checks] == [TablePlan("baskets")]


def _has_layout_option(options: ReadOptions) -> bool:
    return bool(options.get_specified().keys() - _LINE_KEYS)


def _is_likely_long(grid: Grid, options: ReadOptions) -> bool:
    """Whether the reading of `grid` with the fewest failed checks is a long table."""
    if not len(grid.codes):
        return False
    passing = [each for each in list_grid_readings(grid, options, False) if not each.failed_checks]
    candidates = passing or list_grid_readings(grid, options, True)
    return bool(min(candidates, key=lambda each: len(each.failed_checks)).options.basket)


def _blank_first_lines(blocks: Iterable[bytes], n_lines: int) -> Iterator[bytes]:
    """Replace the first `n_lines` lines with empty ones, which preserves line numbers."""
    for block in blocks:
        if n_lines:
            *skipped, rest = block.split(b"\n", min(n_lines, len(block)))
            block, n_lines = b"\n" * len(skipped) + rest, n_lines - len(skipped)
        yield block


def _sample_lines(blocks: list[bytes]) -> list[str]:
    """Sample the first block that has a delimiter, since the first rows may be single items."""
    delimited = (
        block for block in blocks if any(delimiter.encode() in block for delimiter in DELIMITERS)
    )
    lines = [line for line in next(delimited, blocks[0]).decode().split("\n") if line.strip()]
    return lines[:: len(lines) // _SAMPLE_LINES + 1]


def _reject_spmf_variants(line: bytes) -> None:
    for name, (pattern, options) in _SPMF_FORMATS.items():
        if re.fullmatch(pattern, line):
            raise InputError(
                t"{abbreviate(line.decode())!r} is a line of SPMF's {name} format, which holds "
                t"more than transactions. "
                t"{Options(**options)} reads it as transactions anyway."
            )
