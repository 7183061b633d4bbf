"""The base class of miners that run as separate programs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fimbench.adapters.file_input import CallDirectory, FileOutputMiner, InputFile
from fimbench.adapters.native_rules import read_rules
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.measure.processes import describe_exit
from fimbench.measure.programs import run_program
from fimbench.miners.contract import Trace
from fimbench.model.query import Query

_TAIL_LENGTH = 600  # Characters of a failed program's output.


def get_last_lines(output: str) -> str:
    """Whole lines only, because redaction cannot recognise half of a path or a credential."""
    output = output.strip()
    return output[output.rfind("\n", 0, max(len(output) - _TAIL_LENGTH, 0)) + 1 :]


def check_exit_code(program_name: str, exit_code: int, output: str) -> None:
    if exit_code:
        description = f"{program_name} {describe_exit(exit_code)}"
        raise MinerError(f"{description}. {get_last_lines(output)}".strip())


@dataclass(frozen=True)
class Program(FileOutputMiner):
    scope = "process"

    def warm_up(self, query: Query) -> None:
        """Do nothing, because each call starts a new process."""

    def settle(self, prepared: InputFile, query: Query) -> None:
        """Do nothing, because each call starts a new process."""

    def run_process(
        self,
        arguments: Sequence[str],
        working_directory: Path,
        stdout_path: Path | None,
        trace: Trace,
    ) -> str:
        """Return the program's console output. Raise `MinerError` on a non-zero exit code."""
        program = trace.program = run_program(arguments, working_directory, os.environ, stdout_path)
        check_exit_code(Path(arguments[0]).name, program.exit_code, program.output)
        return program.output

    def to_fimi_lines(self, text: bytes) -> bytes:
        return text

    @property
    def rule_pattern(self) -> str | None:
        """Matches a line of a result of rules, if the program has its own format."""
        return None

    def collect_in_pieces(
        self, native: CallDirectory, db: Transactions, query: Query
    ) -> Iterator[FlatItemsets | Counts]:
        if not native.output_path.is_file():
            # If no item is frequent, some programs exit before they create the file.
            if db.item_counts().max(initial=0) >= query.min_count:
                raise MinerError("The program ended without writing its output file.")
        elif query.confidence is not None:
            yield from read_rules(native.output_path, db, self.rule_pattern, native.first_item)
        else:
            yield from native.read_itemsets(db, self.to_fimi_lines)
