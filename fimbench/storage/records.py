"""The records of a run directory. Users keep these files, so a change needs a migration."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fimbench.model.query import MiningTask
from fimbench.model.stops import Stop
from fimbench.model.trial_result import TrialResult
from fimbench.storage.history_records import History

FORMAT_VERSION = 3
LIMIT_STATUSES = ("timeout", "memory")
UNKNOWN_DIGEST = "unknown"  # For values that formats 1 and 2 stored without a digest.
REFEREE = "(referee)"  # No name in a spec can start with a parenthesis.

Status = Literal["ok", "timeout", "memory", "error", "skipped"]
Workload = Literal["static", "interactive", "incremental", "scaling"]
Scope = Literal["call", "file"]
MismatchKind = Literal["missing", "extra", "miscounted", "repeated"]


@dataclass(frozen=True)
class Step:
    """One threshold on rows `start` to `stop` of the data set, repeated if it is shorter."""

    support: float | None  # None where the spec gave a min_count.
    min_count: int
    start: int
    stop: int

    @property
    def n_rows(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Case:
    """What every miner is asked to do in one trial. All its trials run on one machine.

    Static and scaling cases have one step. An interactive case has a step for each support, and
    an incremental one has the base and then a step for each update.
    """

    dataset: str
    task: MiningTask
    steps: list[Step]
    scope: Scope = "call"


@dataclass(frozen=True)
class Trial:
    """A line of trials.jsonl. Within a batch, each (case, algorithm, round) has at most one."""

    case: int  # An index into `Manifest.cases`.
    dataset: str
    algorithm: str
    round: int
    status: Status
    invocation: str  # Rounds pair only within one.
    hardware: str  # `Environment.hardware` of the machine that ran it.
    detail: str = ""  # The message for `stop`. It is for display only.
    stop: Stop | None = None  # Why the status is not "ok".
    steps: list[TrialResult] = field(default_factory=list)  # Empty unless the status is "ok".
    retained: bool = False  # The miner kept its structure from step to step.
    meter: str = ""  # How `peak_bytes` was read.
    sampled_peak_bytes: int | None = None
    prepare_seconds: float | None = None
    input_bytes: int | None = None
    # Over the whole trial, harness included. CPU time is counted in ticks: sum it over a case.
    elapsed_seconds: float = 0.0
    other_cpu_seconds: float = 0.0
    swapped_bytes: int = 0
    # The limits that it ran under. Format 1 has them only in the manifest.
    time_limit_seconds: float | None = None
    memory_limit_bytes: int | None = None
    batch: int = 0  # An index into `Manifest.batches`.
    startup_seconds: float | None = None  # The same job on an input of one row.
    input_form: str = ""  # Where empty, see `AlgorithmMetadata`.
    output_form: str = ""
    fresh_process: bool = True
    least_resolved_bytes: int = 0  # The machine's counter cannot be trusted on smaller peaks.
    format: int = FORMAT_VERSION

    @property
    def pairing(self) -> tuple[str, str, int]:
        """Trials of one case with the same pairing ran in the same round."""
        return self.hardware, self.invocation, self.round


@dataclass(frozen=True)
class MismatchExample:
    fault: MismatchKind
    items: list[int | str]  # The numbers that miners are given. Format 1 holds labels.
    reported: int | None  # By the algorithm; None if it left the itemset out.
    expected: int | None  # By the reference.
    recounted: int  # In the data.
    rule: str | None = None  # In place of `items`, as in `1 2 => 3, confidence 0.75`.


@dataclass(frozen=True)
class Mismatch:
    """The first step at which an algorithm differs from the reference, itemset by itemset."""

    algorithm: str
    reference: str  # REFEREE, or another algorithm where the referee did not finish.
    step: int
    detail: str
    convicted: list[str] = field(default_factory=list)  # The miners that the recount proves wrong.
    totals: dict[MismatchKind, int] = field(default_factory=dict)
    examples: list[MismatchExample] = field(default_factory=list)


@dataclass(frozen=True)
class VariantCounts:
    """`Check.patterns_at` for another edition of the data, which a paper may have used."""

    rows: int
    patterns_at: dict[int, int]


@dataclass(frozen=True)
class Check:
    """A line of checks.jsonl: the referee's answer for one case, written after its trials."""

    case: int
    status: Status
    detail: str = ""
    steps: list[TrialResult] = field(default_factory=list)  # Its times are not comparable.
    # For a published row: the number of itemsets by min_count, from floor(s·N) to ceil(s·N) + 1.
    patterns_at: dict[int, int] = field(default_factory=dict)
    disputes: list[Mismatch] = field(default_factory=list)
    batch: int = 0
    variants: dict[str, VariantCounts] = field(default_factory=dict)  # By description.
    objects_seconds: float | None = None  # To build the last step's itemsets as Python tuples.
    stop: Stop | None = None  # Why the status is not "ok".
    format: int = FORMAT_VERSION


@dataclass(frozen=True)
class Environment:
    """A machine and its software, without user or host names."""

    cpu: str
    architecture: str
    cores: int
    memory_gib: int
    os: str
    python: str
    packages: dict[str, str]

    @property
    def hardware(self) -> str:
        return f"{self.cpu} ({self.architecture}), {self.cores} cores, {self.memory_gib} GiB"


@dataclass(frozen=True)
class DatasetMetadata:
    checksum: str
    rows: int
    items: int
    mean_length: float
    max_length: int
    family: str = ""  # Shared by the data sets of one sweep.
    swept: dict[str, float] = field(default_factory=dict)
    chosen_supports: list[str] = field(default_factory=list)  # By `supports: auto`.
    sample: dict[str, int | float] = field(default_factory=dict)  # `Quest`'s fields, if drawn.


@dataclass(frozen=True)
class BuildMetadata:
    """How a miner was made from its entry's `source`."""

    source_digest: str
    commit: str = ""  # The full hash, for a git source.
    commands: list[str] = field(default_factory=list)
    compilers: list[str] = field(default_factory=list)  # The first line of each one's `--version`.


@dataclass(frozen=True)
class AlgorithmMetadata:
    family: str  # The spec entry's name, which the settings of a swept option share.
    use: str | None  # The registered miner; None for `python:` and `command:`.
    options: dict[str, Any]
    threads: int
    version: str
    source: str
    runtime: str  # Algorithms with the same runtime may share code, and so share a bug.
    scope: Literal["call", "process"]
    input_form: str
    output_form: str
    swept: dict[str, Any] = field(default_factory=dict)  # The options that vary within its family.
    techniques: list[str] = field(default_factory=list)  # Beyond its paper.
    invoked_as: dict[str, Any] = field(default_factory=dict)  # Its entry's command, env and so on.
    software: str = ""  # The versions of all else that its figures depend on.
    # Where `options` or `invoked_as` are redacted: `KEY_ID:HMAC` of their real values.
    private_digest: str = ""
    build: BuildMetadata | None = None
    cite: str = ""  # A key of the user's bibliography.
    language: str = ""  # Of a user's miner, where its compiler or interpreter is known.


@dataclass(frozen=True)
class PublishedRow:
    support: float | None  # None where the row has a min_count.
    patterns: int | None = None
    # By algorithm name or family. A word names the limit that stopped the algorithm.
    ms: dict[str, float | str] = field(default_factory=dict)
    min_count: int | None = None
    mib: dict[str, float | str] = field(default_factory=dict)


@dataclass(frozen=True)
class PublishedTable:
    dataset: str
    title: str
    chart: str
    rows: list[PublishedRow]


@dataclass(frozen=True)
class Claim:
    """That one algorithm, or family, is faster than another."""

    faster: str
    than: str


@dataclass(frozen=True)
class Publication:
    source: str
    machine: str
    tables: list[PublishedTable]
    claims: list[Claim]  # One for each rival. Without tables, they apply to every case.


@dataclass(frozen=True)
class Batch:
    """One spec that was measured into the run directory. Extending or joining runs adds batches."""

    started: str
    spec: dict[str, Any]
    environment: Environment
    cases: list[int]  # Indexes of the cases that it had to measure.


@dataclass(frozen=True)
class SupersededVersion:
    """An earlier version of an algorithm, which ran its trials up to and including `last_batch`."""

    name: str
    last_batch: int
    facts: AlgorithmMetadata


@dataclass(frozen=True)
class Manifest:
    """run.json. `spec` is the latest one: it holds the style, and repeats the run."""

    format: int
    name: str
    description: str
    started: str
    workload: Workload
    repeats: int | None  # None: `repeats: auto`.
    seed: int
    rounding: Literal["ceil", "floor"]
    baseline: str | None
    time_limit_seconds: float
    memory_limit_bytes: int | None  # None: a share of each machine's free memory.
    published: Publication | None
    datasets: dict[str, DatasetMetadata]
    algorithms: dict[str, AlgorithmMetadata]
    environment: Environment
    workers: list[Environment]  # Of a cluster run.
    spec: dict[str, Any]
    cases: list[Case]
    batches: list[Batch] = field(default_factory=list)
    retired: list[SupersededVersion] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)  # The optional ones that any batch measured.
    history: History | None = None  # Set by `fimbench history`.


@dataclass(frozen=True)
class StoredRun:
    manifest: Manifest
    trials: list[Trial]
    checks: list[Check]  # An interrupted run lacks some, and an extended one has several a case.
    damaged: list[str] = field(default_factory=list)  # The lines that could not be read.
