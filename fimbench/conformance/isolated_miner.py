"""Run a miner in a child process, so that a crash or a hang cannot stop the check."""

import faulthandler
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from fimbench.adapters.custom.command import Command
from fimbench.conformance.inputs import ConformanceInput, CountedItemset
from fimbench.conformance.miner_calls import run_miner
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts
from fimbench.measure.compilations import exclude_compilations
from fimbench.measure.fork_server import ForkServer
from fimbench.measure.meter import Meter
from fimbench.measure.trial_limits import Limits, resolve_limits
from fimbench.miners.contract import Miner
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.program_formats import InputFormat
from fimbench.model.query import Query

type FailureKind = Literal["error", "crash", "timeout", "memory"]
type MinerOutput = list[CountedItemset] | dict[int, int]  # Itemsets, or their number by length.

_MAX_BYTES = 4 << 30
_IMPORT_TIMEOUT_FACTOR = 6  # Importing a miner may take this multiple of the time limit.
_MAX_ITEMSETS = 100_000  # Far more itemsets than any case has.
_OUTPUT_TAIL_LENGTH = 1500


class MinerProcessError(MinerError):
    """The miner raised an exception, crashed or exceeded a limit."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class SpecEntry(NamedTuple):
    """A spec's miner as a run starts it: with its packages installed and its source built."""

    config: MinerConfig
    spec_directory: Path
    environment: Mapping[str, str]


class IsolatedMiner:
    """The process starts on first use, and restarts after it has exited or been killed."""

    def __init__(self, miner: Miner | SpecEntry, time_limit: float) -> None:
        max_bytes = min(resolve_limits(time_limit, None).bytes, _MAX_BYTES)
        self._miner, self._limits = miner, Limits(time_limit, max_bytes, max_bytes)
        self._server: ForkServer | None = None

    def get_skip_reason(self, query: Query) -> Any:
        return self._call(_get_skip_reason, query)

    def get_input_format(self) -> Any:
        """Return None unless the miner is a user's program."""
        return self._call(_get_input_format)

    def mine(
        self, case: ConformanceInput, input_format: InputFormat | None = None
    ) -> MinerOutput | MinerProcessError:
        """If `input_format` is given, it replaces the program's own."""
        try:
            return cast(MinerOutput, self._call(_mine_input, case, input_format))
        except MinerProcessError as error:
            return error

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
        self._server = None

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        if self._server is None:
            self._server = _start_server(self._miner)
            try:
                self._call(_load_miner, self._miner)
            except MinerProcessError as error:
                self.close()
                raise MinerError(f"The miner cannot be loaded.\n{error}") from None
        result = self._server.call(function, *arguments, limits=self._limits)
        if result.status == "ok":
            return result.value
        if result.status == "error" and self._server.is_alive:
            raise MinerProcessError("error", result.value)
        self.close()
        if result.status == "timeout":
            raise MinerProcessError("timeout", f"No answer within {self._limits.seconds:g} s.")
        if result.status == "memory":
            raise MinerProcessError("memory", f"It took over {self._limits.bytes / 2**30:.1f} GiB.")
        output_tail = result.output.partition("Extension modules")[0][-_OUTPUT_TAIL_LENGTH:]
        raise MinerProcessError(
            "crash", f"The miner's process {result.value}.\n{output_tail}".strip()
        )


def _start_server(miner: Miner | SpecEntry) -> ForkServer:
    if isinstance(miner, Miner):
        return ForkServer(os.environ)
    return ForkServer(miner.environment, None if miner.config.use else miner.spec_directory)


_loaded_miners: list[Miner] = []  # Set in the child process.


def _load_miner(meter: Meter, miner: Miner | SpecEntry) -> None:
    faulthandler.enable()
    exclude_compilations(meter)
    meter.set_deadline((_IMPORT_TIMEOUT_FACTOR - 1) * meter.limits.seconds)
    if isinstance(miner, SpecEntry):
        miner = miner.config.create_miner(miner.spec_directory)
    miner.load()
    _loaded_miners.append(miner)


def _get_skip_reason(_: Meter, query: Query) -> str | None:
    return _loaded_miners[0].skip_reason(query)


def _get_input_format(_: Meter) -> InputFormat | None:
    miner = _loaded_miners[0]
    return miner.input_format if isinstance(miner, Command) else None


def _mine_input(
    meter: Meter, case: ConformanceInput, input_format: InputFormat | None
) -> MinerOutput:
    miner = _loaded_miners[0]
    if input_format and isinstance(miner, Command):
        miner = replace(miner, input_format=input_format)
    exclude_compilations(meter)
    meter.set_deadline(0)
    result = run_miner(miner, case.to_transactions(), case.query)
    if isinstance(result, Counts):
        return result.by_length
    offsets = result.offsets[: _MAX_ITEMSETS + 1].tolist()
    items = result.items[: offsets[-1]].tolist()
    itemsets = (tuple(sorted(items[start:stop])) for start, stop in pairwise(offsets))
    return list(zip(itemsets, result.counts[:_MAX_ITEMSETS].tolist()))
