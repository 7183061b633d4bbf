"""FIMI lines: a row to a line, with blanks between items. SPMF adds comments and item names."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from fimbench.data.quoted_values import describe_count
from fimbench.data.readers.tokenizer import Tokens, tokenize
from fimbench.data.reading import Reading
from fimbench.data.row_sorting import normalize_rows
from fimbench.data.transactions import Labels, Transactions, to_label_array
from fimbench.data.unsorted_transactions import UnsortedTransactions
from fimbench.errors import InputError
from fimbench.system.atomic_write import open_atomic

_COMMENT = re.compile(rb"\n[ \t]*[#%@][^\n]*")
_ITEM_NAME = re.compile(rb"\n[ \t]*@ITEM=([^=\n]+)=([^\n]*)")
_NOT_ONE_WORD = re.compile(r"^$|^[#%@]|[\x00- ]")
_WRITE_BYTES = 2**22


class FimiLines:
    """The rows of a FIMI file before normalization, for layout inference to inspect."""

    def __init__(self, source: Iterable[bytes] | Tokens) -> None:
        self.names: dict[str, str] = {}
        self.n_comments = 0
        if not isinstance(source, Tokens):
            source = tokenize(map(self._strip_comments, source))
        self.offsets, self.items, self.labels, self.n_blank_lines, self._counts = source

    def _strip_comments(self, block: bytes) -> bytes:
        if not any(delimiter in block for delimiter in b"#%@"):
            return block
        block = b"\n" + block
        for word, name in _ITEM_NAME.findall(block):
            self.names[word.decode().strip()] = name.decode().strip()
        block, n_comments = _COMMENT.subn(b"", block)
        self.n_comments += n_comments
        return block[1:]

    def get_first_rows(self, n_rows: int, max_items: int) -> list[list[str]]:
        """Return up to `max_items` words of each of the first `n_rows` rows, in file order."""
        bounds = self.offsets[: n_rows + 1].tolist()
        rows = [self.items[a : min(b, a + max_items)].tolist() for a, b in pairwise(bounds)]
        # Items are numbered by first appearance, so those of the first rows are the first.
        words = list(map(str, self.labels[: max(map(max, rows)) + 1].tolist()))
        return [[words[item] for item in row] for row in rows]

    def to_transactions(self, skip: int = 0) -> Transactions:
        """Normalize the rows. `skip` is the number of leading lines that were blanked."""
        labels = _apply_item_names(self.labels, self.names) if self.names else self.labels
        layout = "FIMI lines with SPMF's item names" if self.names else "FIMI lines"
        left_out = [
            *describe_count(skip, "top line"),
            *describe_count(self.n_comments - len(self.names), "comment line"),
            *describe_count(self.n_blank_lines - skip, "blank line"),
        ]
        if self._counts is None:
            db = normalize_rows(self.offsets, self.items.astype(np.int32, copy=False), labels)
        else:
            db = UnsortedTransactions(self.offsets, self.items, labels, self._counts)
        return db.with_reading(Reading(layout, (), left_out))


def _apply_item_names(labels: Labels, names: dict[str, str]) -> Labels:
    """Replace ids with `names`. A duplicate name gets its id as a suffix."""
    words = [str(label) for label in labels.tolist()]
    named = [names.get(word) or word for word in words]
    while len(uses := Counter(named)) < len(named):
        named = [f"{name} [{word}]" if uses[name] > 1 else name for name, word in zip(named, words)]
    return to_label_array(named)


def write_fimi(db: Transactions, path: str | PathLike[str], numbers: bool = False) -> None:
    """Write labels, or item numbers from 1. A path that ends in `.gz` is compressed."""
    blocks = format_fimi_blocks(db, numbers)
    with open_atomic(Path(path)) as file:
        compressed = Path(path).suffix == ".gz"
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if compressed else nullcontext(file) as out:
            out.writelines(blocks)


def format_fimi_blocks(db: Transactions, numbers: bool = False) -> Iterator[bytes]:
    """Return the text of a FIMI file as an iterator of blocks."""
    if not db.lengths.all():
        raise InputError(
            f"FIMI lines cannot hold row {db.lengths.argmin() + 1:,}, which is empty: a blank "
            "line is not a transaction. Remove the empty rows first."
        )
    names = [str(name) for name in (range(1, db.n_items + 1) if numbers else db.labels.tolist())]
    if not numbers and db.labels.dtype == object:
        for name, uses in Counter(names).items():
            if uses > 1 or _NOT_ONE_WORD.search(name):
                raise InputError(f"FIMI lines cannot hold the label {name!r}. Write item numbers.")
    return _format_rows(db, names)


def _format_rows(db: Transactions, names: list[str]) -> Iterator[bytes]:
    """Gather NUL-padded words of equal width, then delete the padding."""
    words = np.array([f"{name}\0".encode() for name in names], bytes)
    step = max(1, _WRITE_BYTES // words.itemsize)
    for start in range(0, len(db.items), step):
        text = words[db.items[start : start + step]].view(np.uint8)
        terminators = text[words.itemsize - 1 :: words.itemsize]
        terminators[:] = ord(" ")
        first, last = db.offsets.searchsorted([start, start + step], side="right")
        terminators[db.offsets[first:last] - start - 1] = ord("\n")
        yield text.tobytes().translate(None, b"\0")
