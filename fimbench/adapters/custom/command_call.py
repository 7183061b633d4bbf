"""One call of a user's program: its files, and the reading of its result."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fimbench.adapters.custom.format_conversion import (
    find_counts,
    rewrite_lines,
)
from fimbench.adapters.file_input import CallDirectory, InputFile
from fimbench.adapters.native_results import from_python, iter_pair_batches
from fimbench.adapters.program import get_last_lines
from fimbench.adapters.program_output import has_itemset_line, remove_terminal_codes
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.program_formats import COMPRESSED_FORM, OutputFormat
from fimbench.model.query import Target

_END_BYTES = 1 << 16  # Of each end of a redirected stdout, which is searched for figures.


class CommandCall(CallDirectory):
    def __init__(
        self,
        input_file: InputFile,
        output_format: OutputFormat,
        trace: Trace,
        is_output_stdout: bool,
    ) -> None:
        super().__init__(input_file, is_output_stdout)
        self._format, self._trace = output_format, trace
        self.console_output = ""
        self.counts: Counts | None = None  # Set if the program printed them.

    def record_console_output(self, text: str) -> None:
        """Keep `text` and the ends of stdout, without colour codes and carriage returns."""
        if self.is_output_stdout:
            with self.output_path.open("rb") as file:
                head = file.read(_END_BYTES)
                start = max(len(head), self.output_path.stat().st_size - _END_BYTES)
                file.seek(start)
                stdout = head + (b"\n" if start > len(head) else b"") + file.read()
            text += "\n" + stdout.decode(errors="replace")
        self.console_output = remove_terminal_codes(text)

    def parse_counts(self, target: Target, expects_itemsets: bool) -> None:
        """With `expects_itemsets`, stdout is a result, and is not parsed as FIMI counts."""
        if self._format.count_pattern:
            self.counts = find_counts(self.console_output, self._format, target)
        elif not expects_itemsets:
            self.counts = self.read_counts()
        if self.counts is not None and not self._has_listed_itemsets():
            self._trace.output_form = "counts"

    def _has_listed_itemsets(self) -> bool:
        if not self.is_output_stdout:
            return self.output_path.is_file() and self.output_path.stat().st_size > 0
        text = self.console_output.encode()
        pattern = self._format.pattern
        return has_itemset_line(rewrite_lines(text, pattern) if pattern else text)

    def read_matching_itemsets(self, db: Transactions, min_count: int) -> Iterator[FlatItemsets]:
        """Read the lines that match `pattern`. No match at all suggests a wrong pattern."""
        match_count, pattern = 0, self._format.pattern or ""
        for piece in self.read_itemsets(db, partial(rewrite_lines, pattern=pattern)):
            match_count += len(piece)
            yield piece
        if not match_count and db.item_counts().max(initial=0) >= min_count:
            with self.output_path.open(errors="replace") as file:
                lines = get_last_lines(file.read(_END_BYTES))
            if any(map(str.isdigit, lines)):
                raise MinerError(f"output_format.pattern matches no line of the result:\n{lines}")

    def convert_itemsets(
        self, convert: Callable[[Path], Any], db: Transactions
    ) -> Iterator[FlatItemsets]:
        """A result is recorded as compressed if it has fewer lines than itemsets."""
        with self.output_path.open("rb") as file:
            line_count = sum(1 for _ in file)
        itemset_count = 0
        for batch in iter_pair_batches(convert(self.output_path)):
            piece = from_python(batch, db, self.first_item)
            itemset_count += len(piece)
            yield piece
        if itemset_count > line_count:
            self._trace.output_form = COMPRESSED_FORM
