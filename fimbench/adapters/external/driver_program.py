"""The base class of libraries that run in another runtime, through a script in drivers/."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fimbench.adapters.file_input import CallDirectory, InputFile
from fimbench.adapters.program import Program
from fimbench.adapters.program_output import parse_reported_metrics
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query

DRIVER_DIRECTORY = Path(__file__).with_name("drivers")


@dataclass(frozen=True)
class DriverProgram(Program):
    """The script's last arguments are `query.output`, the input path and the output path.

    It writes itemsets or counts in the FIMI workshop's formats, and reports its mining time.
    """

    @abstractmethod
    def build_command(self, prepared: InputFile, query: Query) -> list[str]:
        """Return the command line without its last three arguments."""

    def mine(self, prepared: InputFile, query: Query, trace: Trace) -> CallDirectory:
        call = CallDirectory(prepared, is_output_stdout=query.output == "count")
        paths = map(str, (call.input_path, call.output_path))
        command = [*self.build_command(prepared, query), query.output, *paths]
        parse_reported_metrics(self.run_process(command, call.path, None, trace), {}, trace)
        return call

    def collect_in_pieces(
        self, native: CallDirectory, db: Transactions, query: Query
    ) -> Iterator[FlatItemsets | Counts]:
        if query.min_count > native.row_count:
            return  # No fraction exceeds 1, so the script mined at a lower min_count.
        if (counts := native.read_counts()) is not None:
            yield counts
        else:
            yield from super().collect_in_pieces(native, db, query)
