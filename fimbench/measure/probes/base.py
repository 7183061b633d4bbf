"""The interface between the meter and the probes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import psutil

from fimbench.measure.calls import CallResult
from fimbench.measure.memory_account import MemoryAccount
from fimbench.measure.memory_counters import MappedFiles
from fimbench.measure.shared_state import SharedState
from fimbench.model.program_result import ProgramResult
from fimbench.model.trial_result import TrialResult


@dataclass
class StepContext:
    """The state of one timed step, which all its probes share."""

    state: SharedState
    account: MemoryAccount
    mapped_files: MappedFiles
    memory_method: str  # The source of `peak_bytes`, which its probe may change.
    descendants: list[psutil.Process]  # Listed before the step, and again after it.
    # The remaining fields are set after the step.
    wall_seconds: float = 0.0
    program: ProgramResult | None = None  # The separate program that did the mining, if any.
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TrialContext:
    """The state of a finished trial, in the runner's process."""

    memory_method: str
    call: CallResult  # Of the timed run.
    # Repeat the trial without timing it. The result is cached, so it runs once for each cell.
    run_untimed: Callable[[], CallResult]


class Probe:
    """Measures one metric. A new instance serves each step, in the miner's process:

        __init__, start, (the timed code), stop, compute_value

    Slow work belongs in `__init__` and `compute_value`. A probe that would disturb the timed code
    overrides only `complete_trial`, and takes its values from `run_untimed`.
    """

    # A probe with a lower value starts later and stops earlier, so it sees less of the others.
    read_order: ClassVar[int] = 1

    def __init__(self, context: StepContext) -> None:
        self.context = context

    def start(self) -> None:
        """Called just before the timer starts."""

    def stop(self) -> None:
        """Called just after the timer stops."""

    def compute_value(self) -> float | None:
        """Return the metric's value for this step, or None if it has none."""
        return None

    @classmethod
    def complete_trial(cls, steps: list[TrialResult], context: TrialContext) -> list[TrialResult]:
        """Return `steps` with the values that only an outside observer can measure."""
        return steps


class CounterProbe(Probe):
    """Measures the increase of a cumulative counter, over the process and its descendants."""

    def __init__(self, context: StepContext) -> None:
        super().__init__(context)
        self._children_before = self.read_children_counter()

    def read_process_counter(self) -> float:
        raise NotImplementedError

    def read_children_counter(self) -> float:
        """Return the total of all descendants, whether they are running or have been reaped."""
        raise NotImplementedError

    def start(self) -> None:
        self._process_before = self.read_process_counter()

    def stop(self) -> None:
        self._process_increase = self.read_process_counter() - self._process_before

    def compute_value(self) -> float:
        return self._process_increase + self.read_children_counter() - self._children_before
