"""The two messages between a `ForkServer` and its process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fimbench.measure.trial_limits import Limits
from fimbench.model.stops import Phase
from fimbench.model.trial_result import MemoryProfile

type CallStatus = Literal["ok", "timeout", "memory", "error"]


class CallRequest(NamedTuple):
    function: Callable[..., Any]  # Called with a `Meter` and the arguments.
    arguments: tuple[Any, ...]
    limits: Limits
    fork: bool


@dataclass
class CallResult:
    """The server process sets the first three fields, and the `ForkServer` completes it."""

    status: CallStatus
    value: Any  # The return value if the status is "ok", and otherwise an error message.
    # For each step, its phases and its final sample.
    memory_profiles: list[MemoryProfile] = field(default_factory=list)
    cpu_seconds: float = 0.0  # Of the server process and its descendants.
    output: str = ""  # What the call printed.
    # By step index: the seconds after the step's start, and the bytes of the process tree.
    memory_samples: dict[int, list[tuple[float, int]]] = field(default_factory=dict)
    phase: Phase = "untimed"  # In which the call ended.

    @property
    def sampled_peaks(self) -> dict[int, int]:
        """The highest of `memory_samples`, by step index."""
        return {i: max(size for _, size in each) for i, each in self.memory_samples.items()}
