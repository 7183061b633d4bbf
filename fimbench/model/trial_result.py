"""The record that a worker builds for each step of a trial, and that is stored unchanged."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class MemoryProfile:
    """Memory over time in an untimed run. Seconds count from the start of the step."""

    samples: list[tuple[float, int]]  # Seconds and bytes.
    phase_starts: dict[str, float]  # When each phase was first entered.


@dataclass(frozen=True)
class TrialResult:
    """One miner's cost and answer for one step.

    `metrics` has a key for each registered `Metric` that was measured. Three further keys qualify
    `seconds` where they apply:

    - `own_seconds`: the mining time that a program reported for itself.
    - `process_seconds`: the time of the whole process, if `seconds` is that self-reported time.
    - `reference_seconds`: the reference workload's mean time just before and after the step.
    """

    metrics: dict[str, int | float]
    patterns: int = 0
    by_length: dict[int, int] = field(default_factory=dict)  # Key 0: itemsets of unknown length.
    digest: str | None = None  # None under `output: count`.
    phases: dict[str, float] = field(default_factory=dict)
    work: dict[str, float] = field(default_factory=dict)
    memory_profile: MemoryProfile | None = None

    @property
    def seconds(self) -> float:
        return self.metrics["seconds"]

    @property
    def peak_bytes(self) -> int:
        return int(self.metrics["peak_bytes"])

    def with_metrics(self, **values: float) -> TrialResult:
        return replace(self, metrics=self.metrics | values)

    def has_same_answer(self, other: TrialResult) -> bool:
        if 0 in self.by_length or 0 in other.by_length:
            return self.patterns == other.patterns
        return (self.by_length, self.digest) == (other.by_length, other.digest)

    def __post_init__(self) -> None:
        if missing := {"seconds", "cpu_seconds", "peak_bytes"} - self.metrics.keys():
            raise ValueError(f"metrics lacks the required keys {sorted(missing)}.")
