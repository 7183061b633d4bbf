"""Everything that a machine needs to measure one case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fimbench.mining.miner_config import MinerConfig
from fimbench.model.stops import SkipOrigin, Stop
from fimbench.storage.records import Case, Check, Trial

_SKIP_PREFIXES = {"earlier_round": "an earlier round was", "easier_case": "an easier case was"}


class Skip(NamedTuple):
    stop: Stop | None
    detail: str

    @classmethod
    def from_limit(cls, record: Trial | Check, origin: SkipOrigin) -> Skip:
        """Return the skip that follows from the limit that stopped `record`."""
        stop = record.stop and replace(record.stop, skipped_after=origin)
        return cls(stop, f"{_SKIP_PREFIXES[origin]} {record.detail}")


class Launch(NamedTuple):
    """How a miner's server process is started."""

    environment: frozendict[str, str] = frozendict()  # Added to that of the miner.
    launcher: tuple[str, ...] = ()  # A prefix of the command line.


class TrialMiner(NamedTuple):
    config: MinerConfig
    is_stateless: bool
    version: str | None = None  # The run stops if the miner's code has another version.
    is_program: bool = False
    launch: Launch = Launch()


class ClaimedRatio(NamedTuple):
    faster: str
    than: str
    factor: float | None


@dataclass(frozen=True)
class CaseJob:
    index: int
    case: Case
    miners: dict[str, TrialMiner]
    trials: list[Trial]  # The effective ones from before a resume, and from earlier batches.
    check: Check | None  # The latest one.
    skips: dict[str, Skip]  # Why an algorithm, or the referee, is not to run.
    repeats: int | None
    seed: int
    baseline: str
    claims: list[ClaimedRatio]
    first_ranked_step: int
    published_patterns: int | None
    is_published: bool
    catalog_name: str | None
    time_limit_seconds: float
    memory_limit_bytes: int | None
    batch: int
    invocation: str
    was_finished: bool  # The earlier batches had finished this case.
    metrics: Sequence[str] = ()  # The optional ones to measure.
    version_pairs: Sequence[tuple[str, str]] = ()  # Those that `compare` is likely to judge.
