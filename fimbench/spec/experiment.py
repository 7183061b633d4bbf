"""A whole spec. Attribute docstrings become the descriptions in its JSON Schema."""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, product
from typing import Annotated, Literal, Self

from pydantic import Field, Strict, model_validator

from fimbench.mining.miner_config import MinerConfig
from fimbench.model.query import MiningTask, OutputKind, Rounding, parse_share
from fimbench.spec.entries import (
    AlgorithmOrName,
    DatasetConfig,
    DatasetEntry,
    DatasetOrName,
    Thresholds,
)
from fimbench.spec.published_entries import Published
from fimbench.spec.sections import Section, SpecError, require_member
from fimbench.spec.style import Style
from fimbench.spec.values import (
    Confidences,
    Duration,
    Name,
    OptionalMetrics,
    PositiveInteger,
    Repeats,
    RowAmount,
    Seed,
    Size,
    Targets,
    ThreadCounts,
    allow_scalar,
)

MAX_TRIALS = 1_000_000
MAX_BATCHES = 10_000
AUTO_SUPPORT_COUNT = 5
_TYPICAL_ROUNDS = 7


class TrialLimits(Section):
    time: Duration = "60s"
    """For the timed part of one trial."""
    memory: Size | None = None
    """By default three quarters of the memory that is free."""


class Updates(Section):
    """A base and batches, or a sliding window. Rows arrive in order, and the oldest leave."""

    base: RowAmount | None = None
    insert: RowAmount | None = None
    delete: RowAmount | None = None
    window: RowAmount | None = None
    slide: RowAmount | None = None
    batches: Annotated[int, Strict(), Field(ge=1, le=MAX_BATCHES)] = 10

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        keys = set(self.filter_set_keys("base", "insert", "delete", "window", "slide"))
        is_batched = {"base"} < keys <= {"base", "insert", "delete"}
        if not is_batched and keys != {"window", "slide"}:
            raise SpecError("Give a base with insert, delete or both; or a window with slide.")
        return self


class Experiment(Thresholds):
    """A fimbench experiment."""

    name: Name | None = None
    """By default the spec's file name."""
    description: str = ""
    datasets: Annotated[list[DatasetOrName], Field(min_length=1), allow_scalar(DatasetOrName)]
    algorithms: Annotated[list[AlgorithmOrName], Field(min_length=1), allow_scalar(AlgorithmOrName)]
    baseline: Name | None = None
    """The algorithm that speed-ups are given against."""
    repeats: Repeats = "auto"
    """Rounds per case. With auto, cheap and close cells get more, and slow and clear ones few."""
    scope: Literal["call", "file"] | None = None
    """What is timed: mining alone, or all from file to file. File if any entry is a program."""
    seed: Seed = 0
    """For the order of miners within each round."""
    metrics: OptionalMetrics | None = None
    """What to measure besides time and peak memory."""
    limits: TrialLimits = TrialLimits()
    output: OutputKind = "itemsets"
    target: Targets = Field(default=["all"])
    max_length: PositiveInteger | None = None
    confidence: Confidences | None = None
    """Makes association rules the task: those with at least this confidence, such as 0.8."""
    max_consequent_length: PositiveInteger | None = None
    """With 1, a rule has one item on its right, as in arules and PyFIM."""
    rounding: Rounding = "ceil"
    """How support × rows becomes a whole number."""
    threads: ThreadCounts = Field(default=[1])
    workload: Literal["static", "interactive", "incremental", "scaling"] = "static"
    updates: Updates | None = None
    """For the incremental workload."""
    sizes: Annotated[list[RowAmount], Field(min_length=2)] | None = None
    """For the scaling workload: numbers of rows, or percentages. Past 100%, generated data gets
    more rows, and other data repeats its rows."""
    published: Published | None = None
    report: Style = Style()

    @cached_property
    def miner_configs_by_entry(self) -> list[list[MinerConfig]]:
        return [entry.list_configs(self.threads) for entry in self.algorithms]

    @property
    def miner_configs(self) -> list[MinerConfig]:
        return [*chain.from_iterable(self.miner_configs_by_entry)]

    @cached_property
    def dataset_configs(self) -> list[DatasetConfig]:
        return [config for entry in self.datasets for config in entry.list_configs()]

    def get_thresholds(self, dataset: DatasetEntry) -> list[Fraction | int]:
        """Return the thresholds at which `dataset` is mined. Empty under `supports: auto`."""
        return self._get_threshold_section(dataset).list_thresholds()

    def _get_threshold_section(self, dataset: DatasetEntry) -> Thresholds:
        return dataset if dataset.list_threshold_keys() else self

    def list_tasks(self, dataset: DatasetEntry) -> list[MiningTask]:
        """Return the tasks to run at each threshold, the easiest first."""
        tops = sorted(self._get_threshold_section(dataset).top or [])
        confidences = sorted(self.confidence or [], reverse=True)
        not_set = [None]
        return [
            MiningTask(
                target,
                dataset.output or self.output,
                self.max_length,
                top=top,
                confidence=confidence,
                max_consequent_length=self.max_consequent_length,
            )
            for target, confidence, top in product(
                dataset.target or self.target, confidences or not_set, tops or not_set
            )
        ]

    def find_baseline_name(self) -> str | None:
        """Return `baseline`, or the name of the first setting of the sweep that it names."""
        exact = [config.name for config in self.miner_configs if self.baseline == config.name]
        swept = [config.name for config in self.miner_configs if self.baseline == config.family]
        return next(iter(exact + swept), None)

    @model_validator(mode="after")
    def _check_experiment(self) -> Self:
        self._check_workload()
        self._check_metrics()
        self._check_threshold_lists()
        self._check_tasks()
        self._check_size()
        self._check_names()
        if self.published:
            self._check_published(self.published)
        return self

    def _check_workload(self) -> None:
        for key, workload in ("updates", "incremental"), ("sizes", "scaling"):
            if self.workload == workload and not getattr(self, key):
                raise SpecError(f"The {workload} workload needs `{key}`.", "workload")
            if self.workload != workload and getattr(self, key):
                raise SpecError(f"`{key}` needs `workload: {workload}`.", key)
        if self.workload != "static" and any(entry.samples for entry in self.datasets):
            raise SpecError("`samples` needs `workload: static`.", "workload")

    def _check_metrics(self) -> None:
        for index, entry in enumerate(self.datasets):
            for name in entry.metrics or ():
                key = "datasets", index, "metrics"
                require_member(name, self.metrics or (), "experiment's metrics", *key)

    def _check_threshold_lists(self) -> None:
        is_set_per_dataset = all(e.list_threshold_keys() or e.samples for e in self.datasets)
        if not (self.list_threshold_keys() or is_set_per_dataset):
            raise SpecError(
                "Give supports, min_counts or top, here or for each data set.", "supports"
            )
        if self.workload == "interactive":  # An analyst may return to an earlier support.
            return
        datasets = [(("datasets", index), entry) for index, entry in enumerate(self.datasets)]
        for key_path, section in [((), self), *datasets]:
            if (index := _find_duplicate(section.list_thresholds())) is not None:
                key = "supports" if section.supports else "min_counts"
                raise SpecError("This threshold is listed twice.", *key_path, key, index)

    def _check_tasks(self) -> None:
        if self.max_consequent_length and not self.confidence:
            raise SpecError("`max_consequent_length` needs `confidence`.", "max_consequent_length")
        tasks = chain.from_iterable(map(self.list_tasks, self.datasets))
        for task in (task for task in tasks if task.top or task.confidence):
            key = "confidence" if task.confidence else "top"
            conflicts = {
                "`top`": task.confidence and task.top,
                f"`target: {task.target}`": task.target == "maximal"
                or (task.confidence and task.target == "closed"),
                "`output: count`": task.output == "count",
                f"`workload: {self.workload}`": self.workload not in ("static", "scaling"),
                "published tables": self.published and self.published.tables,
            }
            for setting in filter(conflicts.get, conflicts):
                raise SpecError(f"`{key}` cannot be combined with {setting}.", key)

    def _check_size(self) -> None:
        case_count = len(self.sizes or [1]) * sum(
            (len(self.get_thresholds(config.entry)) or AUTO_SUPPORT_COUNT)
            * len(self.list_tasks(config.entry))
            for config in self.dataset_configs
        )
        step_count = self.updates.batches + 1 if self.updates else 1
        round_count = _TYPICAL_ROUNDS if self.repeats == "auto" else self.repeats
        miner_count = sum(entry.count_configs(self.threads) for entry in self.algorithms)
        if case_count * step_count * round_count * miner_count > MAX_TRIALS:
            raise SpecError(f"This plans more than {MAX_TRIALS:,} trials.", "repeats")

    def _check_names(self) -> None:
        _require_distinct_names("datasets", [entry.list_configs() for entry in self.datasets])
        _require_distinct_names("algorithms", self.miner_configs_by_entry)
        if self.baseline is not None:
            names = {name for config in self.miner_configs for name in (config.name, config.family)}
            require_member(self.baseline, names, "algorithms", "baseline")

    def _check_published(self, published: Published) -> None:
        if published.tables and self.workload != "static":
            raise SpecError("A published table needs `workload: static`.", "published")
        names = {
            name
            for config in self.miner_configs
            for name in (config.name, config.family, config.use)
            if name
        }
        for index, claim in enumerate(published.claim or ()):
            claim_key = "published", "claim", index
            require_member(claim.faster, names, "algorithms", *claim_key, "faster")
            for name in claim.than:
                require_member(name, names, "algorithms", *claim_key, "than")
            if claim.faster in claim.than:
                raise SpecError(f"'{claim.faster}' is its own rival.", *claim_key, "than")
        datasets = {config.name: config.entry for config in self.dataset_configs}
        for table_index, table in enumerate(published.tables):
            table_key = "published", "tables", table_index
            dataset = table.dataset or self.dataset_configs[0].name
            require_member(dataset, datasets, "datasets", *table_key, "dataset")
            # With their types, because a support of 1 equals a min_count of 1.
            thresholds = [(type(each), each) for each in self.get_thresholds(datasets[dataset])]
            for row_index, row in enumerate(table.rows):
                row_key = *table_key, "rows", row_index
                threshold = row.min_count or parse_share(row.support)
                if (type(threshold), threshold) not in thresholds:
                    [key] = row.filter_set_keys("support", "min_count")
                    message = f"{dataset} is not mined at {key} {getattr(row, key)}."
                    raise SpecError(message, *row_key, key)
                row.reject_misspelt_names(names, published.others, row_key)


def _find_duplicate(values: Iterable[Hashable]) -> int | None:
    """Return the index of the first value that equals an earlier one."""
    first_indexes: dict[Hashable, int] = {}
    repeats = (
        index
        for index, value in enumerate(values)
        if first_indexes.setdefault(value, index) != index
    )
    return next(repeats, None)


def _require_distinct_names(
    key: str, configs_by_entry: Sequence[Sequence[MinerConfig | DatasetConfig]]
) -> None:
    names = [
        (config.name, index) for index, configs in enumerate(configs_by_entry) for config in configs
    ]
    if (duplicate := _find_duplicate(name for name, _ in names)) is not None:
        name, entry_index = names[duplicate]
        raise SpecError(f"'{name}' is listed twice. Give one a `name`.", key, entry_index)
