"""Temporary files and base classes for miners that read their input from a file."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fimbench.adapters.program_output import parse_counts, parse_itemsets
from fimbench.data.readers.fimi_files import format_fimi_blocks
from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import split_into_parts, sum_counts
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.itemsets.itemset_store import store_itemsets
from fimbench.kernels.array_types import lengths_to_offsets
from fimbench.miners.contract import Miner
from fimbench.model.program_formats import InputFormat
from fimbench.model.query import Query

_FIMI_FORMAT = InputFormat()
_CHUNK_BYTES = 1 << 20
_MAX_LINE_BYTES = 1 << 26


def _create_temporary_directory(owner: object) -> Path:
    """Create a directory that is removed when `owner` is garbage collected in this process."""
    directory = Path(tempfile.mkdtemp(prefix="fimbench-")).absolute()
    weakref.finalize(owner, _remove_directory, directory, os.getpid())
    return directory


def _remove_directory(directory: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # A forked child must leave the input for the next trial.
        shutil.rmtree(directory, ignore_errors=True)


class InputFile:
    """A temporary FIMI file of the non-empty rows. `db` is its content, labelled by item number."""

    def __init__(self, db: Transactions, input_format: InputFormat = _FIMI_FORMAT) -> None:
        self.path = _create_temporary_directory(self) / "input.dat"
        self.first_item = input_format.first_item
        self.unused_directories: list[CallDirectory] = []  # Created ahead of a timed call.
        self.max_row_length = int(db.lengths.max(initial=1))
        offsets = lengths_to_offsets(db.lengths[db.lengths > 0])
        self.db = Transactions(offsets, db.items, np.arange(db.n_items) + self.first_item)
        self.row_count = self.db.n_rows + input_format.append_empty_row
        line_end = b" \n" if input_format.trailing_space else b"\n"
        with self.path.open("wb") as file:
            file.writelines(block.replace(b"\n", line_end) for block in format_fimi_blocks(self.db))
            file.write(b"\n" * input_format.append_empty_row)


class CallDirectory:
    """The files of one call, so that no file that a program creates reaches the next call."""

    def __init__(
        self, input_file: InputFile, is_output_stdout: bool = False, links_input: bool = True
    ) -> None:
        self.path = _create_temporary_directory(self)
        self.input_path = self.path / input_file.path.name
        self.output_path = self.path / "output.txt"
        if links_input:  # A converted input may be several files, or a directory.
            shutil.copytree(
                input_file.path.parent, self.path, copy_function=os.link, dirs_exist_ok=True
            )
        self.first_item, self.row_count = input_file.first_item, input_file.row_count
        self.is_output_stdout = is_output_stdout

    def read_itemsets(
        self, db: Transactions, to_fimi_lines: Callable[[bytes], bytes] = bytes
    ) -> Iterator[FlatItemsets]:
        """Parse the output file in chunks of whole lines."""
        line_number = 1
        with self.output_path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                chunk += file.readline(_MAX_LINE_BYTES)
                yield parse_itemsets(to_fimi_lines(chunk), db, line_number, self.first_item)
                line_number += chunk.count(b"\n")

    def read_counts(self) -> Counts | None:
        """Return the counts that the program printed to stdout, or None if it listed itemsets."""
        if not self.is_output_stdout:
            return None
        with self.output_path.open("rb") as file:
            return parse_counts(file.read(_CHUNK_BYTES))


@dataclass(frozen=True)
class FileInputMiner(Miner):
    input_form: ClassVar[str] = "text file"

    def prepare(self, db: Transactions) -> Any:
        return InputFile(db)

    def input_bytes(self, prepared: InputFile) -> int:
        paths = prepared.path.parent.rglob("*")
        return sum(path.stat().st_size for path in paths if path.is_file())


@dataclass(frozen=True)
class FileOutputMiner(FileInputMiner):
    """A miner whose result may exceed memory. A subclass implements `collect_in_pieces`."""

    output_form: ClassVar[str] = "text file"

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets | Counts:
        pieces = self.collect_in_pieces(native, db, query)
        parts = [part for piece in pieces for part in split_into_parts(piece)]
        if any(isinstance(part, Counts) for part in parts):
            return sum_counts(parts)
        return FlatItemsets(*store_itemsets(parts), db.labels, db.n_rows)
