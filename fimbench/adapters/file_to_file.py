"""Measure an in-process miner as a program is: from a FIMI file to a result file or counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, cast

from fimbench.adapters.file_input import (
    CallDirectory,
    FileInputMiner,
    FileOutputMiner,
    InputFile,
)
from fimbench.adapters.native_rules import (
    format_rule_lines,
    from_python_rules,
    read_rules,
)
from fimbench.data.loading import read_for_mining
from fimbench.data.read_options import ReadOptions
from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part, split_into_parts, sum_counts
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.itemsets.itemset_lines import format_lines
from fimbench.itemsets.rules.flat_rules import FlatRules
from fimbench.miners.contract import Miner, Trace
from fimbench.model.query import Query


@dataclass(frozen=True)
class FileToFile(FileOutputMiner):
    """It reads and writes with fimbench's own code, unless the miner reads files itself."""

    inner: Miner  # Already loaded.

    compiles: ClassVar[bool] = True

    def version(self) -> str:
        return self.inner.version()

    def warm_up(self, query: Query) -> None:
        db = _read_input(InputFile(Transactions.from_rows([[0, 1], [1, 2]])))
        db.checksum()  # Sorts the rows, as most miners need.
        list(format_lines(split_into_parts(FlatItemsets.from_pairs([((0, 1), 1)], db)), db.labels))
        if query.confidence is not None:
            list(format_rule_lines(from_python_rules([((0,), (1,), 1, 1.0)], db)))
        if self.inner.compiles:
            self.inner.warm_up(query)

    def settle(self, prepared: InputFile, query: Query) -> None:
        self.inner.warm_up(query)
        super().warm_up(query)
        # Create the directory before the timer starts, as for a program.
        prepared.unused_directories = [CallDirectory(prepared, links_input=False)]

    def mine(self, prepared: InputFile, query: Query, trace: Trace) -> CallDirectory | Counts:
        if query.confidence is not None:
            return self._mine_rules(prepared, query, trace)
        parts: Iterable[Part]
        is_counting = query.output == "count"
        if isinstance(self.inner, FileInputMiner):
            db, native = prepared.db, self.inner.mine(prepared, query, trace)
            pieces = self.inner.collect_in_pieces(native, db, query)
            parts = (part for piece in pieces for part in split_into_parts(piece, is_counting))
        else:
            with trace.phase("read"):
                db = _read_input(prepared, query.threads)
            parts = self.inner.stream(db, query, trace)
        if is_counting:
            counts = sum_counts(parts)
            trace.output_form = trace.output_form or self.inner.output_form
            return counts
        call = _take_directory(prepared)
        with call.output_path.open("wb") as file:
            file.writelines(format_lines(parts, db.labels))
        return call

    def _mine_rules(self, prepared: InputFile, query: Query, trace: Trace) -> CallDirectory:
        if isinstance(self.inner, FileInputMiner):
            db, native = prepared.db, self.inner.mine(prepared, query, trace)
        else:
            with trace.phase("read"):
                db = _read_input(prepared, query.threads)
            native = self.inner.mine(self.inner.prepare(db), query, trace)
        call = _take_directory(prepared)
        with call.output_path.open("wb") as file:
            for rules in self.inner.collect_in_pieces(native, db, query):
                file.writelines(format_rule_lines(cast(FlatRules, rules)))
        return call

    def collect_in_pieces(
        self, native: CallDirectory | Counts, db: Transactions, query: Query
    ) -> Iterator[FlatItemsets | Counts]:
        if isinstance(native, Counts):
            return iter([native])
        if query.confidence is not None:
            return read_rules(native.output_path, db)
        return native.read_itemsets(db)


def _take_directory(prepared: InputFile) -> CallDirectory:
    unused = prepared.unused_directories
    return unused.pop() if unused else CallDirectory(prepared, links_input=False)


def _read_input(prepared: InputFile, threads: int = 1) -> Transactions:
    if not prepared.db.n_rows:
        return prepared.db
    return read_for_mining(prepared.path, ReadOptions(format="fimi"), threads=threads)
