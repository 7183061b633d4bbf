"""Why a trial has no result. Code branches on these types; messages are only for display."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

Phase = Literal["timed", "untimed"]
SkipOrigin = Literal["earlier_round", "easier_case"]


class StopReason(StrEnum):
    """The values are stored in run directories."""

    TIME_LIMIT = auto()
    MEMORY_LIMIT = auto()
    ERROR = auto()
    MISSING_MINER = auto()
    BUILD_FAILED = auto()
    UNSUPPORTED_QUERY = auto()
    NOTHING_TO_CHECK = auto()  # The referee did not run, because no miner gave an answer.
    NOT_RUN = auto()  # The run was interrupted before this cell.


@dataclass(frozen=True)
class Stop:
    reason: StopReason
    limit: float | None = None  # The configured limit, in seconds or bytes.
    phase: Phase | None = None  # None if nothing ran, or for an error stored before format 3.
    skipped_after: SkipOrigin | None = None  # For a skip, the trial that exceeded `limit`.
    requirement: str | None = None  # For a missing miner, the pip requirement that installs it.

    @property
    def is_limit(self) -> bool:
        """Whether a limit stopped this trial, or the earlier one that caused it to be skipped."""
        return self.reason in (StopReason.TIME_LIMIT, StopReason.MEMORY_LIMIT)
