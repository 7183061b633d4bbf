"""The results of one step of a case, with a cell for each algorithm."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median

from fimbench.analysis.agreement import Agreement
from fimbench.analysis.metrics import TIME, get_detection_limit, summarize_values
from fimbench.model.grouping import group_pairs
from fimbench.model.stops import Stop, StopReason
from fimbench.model.trial_result import TrialResult
from fimbench.stats.estimates import CLOCK_TICK, Estimate, Samples
from fimbench.stats.fit import Fit
from fimbench.storage.records import LIMIT_STATUSES, Case, Status, Step, Trial

NOT_RUN = "not run"
_CPU_TOLERANCE_FACTOR = 1.1
_CPU_TOLERANCE_SECONDS = 0.03  # A child process's CPU time has a resolution of 0.01 s.


@dataclass(frozen=True)
class Cell:
    """One algorithm on one step, over all rounds. It has estimates only if `status` is "ok"."""

    algorithm: str
    status: Status
    detail: str
    stop: Stop | None
    trials: Sequence[Trial]  # Only the finished trials.
    measurements: Sequence[TrialResult]  # This step's result in each of `trials`.
    agreement: Agreement | None  # None if no round gave an answer.
    disturbances: Sequence[str]  # The reasons why the timing is unreliable.
    threads: int
    scope: str  # The case's scope, or "process" for a program that cannot be timed in it.
    fit: Fit = field(repr=False, compare=False)  # Shared by the cells of a step.

    @property
    def agrees(self) -> bool | None:
        if self.agreement in (None, "unverified"):
            return None
        return self.agreement in ("referee", "peers")

    @property
    def outcome(self) -> str:
        """`status`, or `NOT_RUN` if the run was interrupted before this cell."""
        return NOT_RUN if self.stop and self.stop.reason is StopReason.NOT_RUN else self.status

    @property
    def has_exceeded_limit(self) -> bool:
        """Whether it exceeded a limit on this case, or on an easier one and was then skipped."""
        return self.status in LIMIT_STATUSES or bool(self.stop and self.stop.is_limit)

    @property
    def startup_seconds(self) -> float | None:
        values = [t.startup_seconds for t in self.trials if t.startup_seconds is not None]
        return median(values) if values else None

    @property
    def retained(self) -> bool:
        return any(trial.retained for trial in self.trials)

    @cached_property
    def excess_cores(self) -> float | None:
        """CPU time divided by wall time, if that exceeds `threads`."""
        if self.status != "ok":
            return None
        cpu = median(m.metrics["cpu_seconds"] for m in self.measurements)
        wall = median(m.metrics.get("process_seconds") or m.seconds for m in self.measurements)
        max_cpu = _CPU_TOLERANCE_FACTOR * self.threads * wall + _CPU_TOLERANCE_SECONDS
        return cpu / wall if cpu > max_cpu else None

    @property
    def samples(self) -> Samples:
        """The measured seconds by round."""
        return self.fit.samples.get(self.algorithm, {})

    @cached_property
    def seconds(self) -> Estimate | None:
        """The fitted time, from which every ratio and rank derives."""
        return self.fit.get_time(self.algorithm) if self.samples else None

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """By name, the fitted time and each other metric's median, minimum and maximum.

        A metric is absent if it was not measured, or if its median is below its detection limit.
        """
        estimates = {
            name: summarize_values(values)
            for name, values in self._group_by_name(m.metrics for m in self.measurements).items()
            if median(values) >= get_detection_limit(name, self.trials)
        }
        return estimates | {TIME.name: self.seconds} if self.seconds else {}

    @cached_property
    def phases(self) -> dict[str, float]:
        """Each phase's median share of a trial, multiplied by the fitted time."""
        shares = self._group_by_name(
            {name: seconds / max(m.seconds, CLOCK_TICK) for name, seconds in m.phases.items()}
            for m in self.measurements
        )
        return {name: median(shares[name]) * self.fit.seconds[self.algorithm] for name in shares}

    @cached_property
    def work(self) -> dict[str, float]:
        """The median of each counter, as an `int` if it is integral."""
        counts = self._group_by_name(m.work for m in self.measurements)
        medians = {name: median(values) for name, values in counts.items()}
        return {name: int(n) if n.is_integer() else n for name, n in medians.items()}

    def _group_by_name(self, rounds: Iterable[Mapping[str, float]]) -> dict[str, list[float]]:
        pairs = (pair for values in rounds for pair in values.items())
        return group_pairs(pairs) if self.status == "ok" else {}


@dataclass(frozen=True)
class StepResult:
    """One step of one case: a data set at a threshold."""

    case_index: int
    case: Case
    step_index: int
    hardware: str
    answer: TrialResult | None  # The accepted answer. None if there is none or it is disputed.
    cells: Mapping[str, Cell]  # Of the selected algorithms.
    all_cells: Mapping[str, Cell]
    fit: Fit = field(repr=False, compare=False)

    @property
    def key(self) -> tuple[int, int]:
        return self.case_index, self.step_index

    @property
    def step(self) -> Step:
        return self.case.steps[self.step_index]

    @property
    def is_started(self) -> bool:
        """False if the run was interrupted before this step's case."""
        return any(cell.outcome != NOT_RUN for cell in self.cells.values())

    def select_algorithms(self, algorithms: Iterable[str]) -> StepResult:
        return replace(self, cells={name: self.all_cells[name] for name in algorithms})
