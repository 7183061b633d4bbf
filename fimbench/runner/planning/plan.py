"""Plan an experiment: inspect its miners, load its data sets and list its cases."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from itertools import product
from typing import get_args

import numpy as np

from fimbench.data.loading import read_source
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.option_syntax import format_error
from fimbench.model.query import Question, Target, parse_share
from fimbench.runner.planning.planned_miners import PlannedMiner, plan_miners
from fimbench.spec.entries import SAMPLE_FAMILY, DatasetConfig
from fimbench.spec.experiment import AUTO_SUPPORT_COUNT, Experiment, Updates
from fimbench.spec.spec_files import Spec, resolve_dataset_path
from fimbench.spec.values import to_row_count
from fimbench.storage.records import Case, DatasetMetadata, Manifest, Scope, Step
lazy from fimbench.data.row_sorting import normalize_rows
lazy from fimbench.mining.support_selection import select_sample_min_count, select_supports

_MAX_SCALED_BYTES = 8 << 30


@dataclass(frozen=True)
class RunPlan:
    """`data`, `datasets` and `miners` are keyed by the names that the manifest has."""

    spec: Spec
    data: frozendict[str, Transactions]
    datasets: frozendict[str, DatasetMetadata]
    miners: frozendict[str, PlannedMiner]
    cases: list[Case]
    baseline: str | None
    notes: list[str]  # For the user: how files were read, and which supports were selected.

    def get_catalog_name(self, dataset: str) -> str | None:
        configs = self.spec.experiment.dataset_configs
        return next((config.entry.use for config in configs if config.name == dataset), None)

    def select_metrics(self, dataset: str, default: list[str]) -> list[str]:
        """Return the `metrics` of the data set's entry, or `default` if it has none."""
        entries = (c.entry for c in self.spec.experiment.dataset_configs if c.name == dataset)
        return next((entry.metrics for entry in entries if entry.metrics is not None), default)


def make_plan(
    spec: Spec,
    show_progress: bool = False,
    previous: Manifest | None = None,
    defers_miners: bool = False,
    pins_commits: bool = False,
) -> RunPlan:
    """`previous` is an earlier run of `spec`, whose automatic supports are reused.

    With `defers_miners`, no miner is built, and the caller adds them to the plan. With
    `pins_commits`, a git source is built at the commit that `previous` recorded.
    """
    experiment = spec.experiment
    miner_configs = [] if defers_miners else experiment.miner_configs
    commits = _find_recorded_commits(miner_configs, previous) if previous and pins_commits else {}
    miners = plan_miners(miner_configs, spec.directory, spec.miners, show_progress, commits)
    scope = experiment.scope or _get_default_scope(experiment, miners)
    data, datasets, notes = {}, {}, []
    cases: list[Case] = []
    for entry in experiment.datasets:
        configs = entry.list_configs()
        for config in configs:
            db = _load_dataset(spec, config, show_progress)
            if entry.path is not None:
                notes.append(f"{config.name}: {db.reading}")
            data[config.name] = db if entry.shuffle is None else shuffle_rows(db, entry.shuffle)
        thresholds, supports = experiment.get_thresholds(entry), []
        if not (thresholds or entry.samples):
            supports = _select_supports(experiment, configs, data, previous)
            thresholds = [*map(parse_share, supports)]
            notes += [f"{each.name}: the supports are {', '.join(supports)}." for each in configs]
        family = entry.name or (SAMPLE_FAMILY if entry.samples else configs[0].name)
        for config in configs:
            db = data[config.name]
            datasets[config.name] = _build_metadata(config, db, family, supports)
            selected = thresholds or [select_sample_min_count(db, experiment.max_length)]
            cases += _build_cases(experiment, config, db, selected, scope)
    return RunPlan(
        spec=spec,
        data=frozendict(data),
        datasets=frozendict(datasets),
        miners=frozendict((miner.config.name, miner) for miner in miners),
        cases=cases,
        baseline=experiment.find_baseline_name(),
        notes=notes,
    )


def _find_recorded_commits(configs: list[MinerConfig], manifest: Manifest) -> dict[str, str]:
    """Return the commit by config name, except where `source.commit` has been edited since."""
    commits = {}
    for config in configs:
        source, recorded = config.source or {}, manifest.algorithms.get(config.name)
        if "git" in source and recorded and recorded.build and recorded.build.commit:
            recorded_revision = recorded.invoked_as.get("source", {}).get("commit")
            if source.get("commit") == recorded_revision:
                commits[config.name] = recorded.build.commit
    return commits


def _get_default_scope(experiment: Experiment, miners: list[PlannedMiner]) -> Scope:
    """Use "file" if a miner is a program, unless the workload keeps a tree between steps."""
    has_program = any(miner.metadata.scope == "process" for miner in miners)
    has_program |= any(entry.command for entry in experiment.algorithms)
    return "file" if has_program and experiment.workload in ("static", "scaling") else "call"


def _load_dataset(spec: Spec, config: DatasetConfig, show_progress: bool) -> Transactions:
    entry, quest = config.entry, config.quest
    if quest:
        # Repeated rows would merge in a tree, so generate enough rows for the largest size.
        sizes = (to_row_count(size, quest.rows) for size in spec.experiment.sizes or [])
        return replace(quest, rows=max([quest.rows, *sizes])).generate()
    source = entry.use if entry.path is None else resolve_dataset_path(spec.directory, entry.path)
    try:
        db = read_source(source, entry.to_read_options(), show_progress)
    except InputError as error:
        raise InputError(format_error(error, "spec")) from None
    if db.n_rows == 0:
        raise InputError(f"The data set {config.name} has no rows.")
    return db


def _build_metadata(
    config: DatasetConfig, db: Transactions, family: str, supports: list[str]
) -> DatasetMetadata:
    return DatasetMetadata(
        checksum=db.checksum(),
        rows=db.n_rows,
        items=db.n_items,
        mean_length=len(db.items) / db.n_rows,
        max_length=int(db.lengths.max()),
        family=family if config.swept or config.entry.samples else "",
        swept=dict(config.swept),
        chosen_supports=supports,
        sample=asdict(config.quest) if config.quest and config.entry.samples else {},
    )


def _select_supports(
    experiment: Experiment,
    configs: list[DatasetConfig],
    data: Mapping[str, Transactions],
    previous: Manifest | None,
) -> list[str]:
    """The data sets of one sweep share the supports of the one that has the most itemsets."""
    for config in configs:
        stored = previous.datasets.get(config.name) if previous else None
        if stored and stored.chosen_supports and stored.checksum == data[config.name].checksum():
            return stored.chosen_supports
    target = min(configs[0].entry.target or experiment.target, key=get_args(Target).index)
    question = Question(
        1, rounding=experiment.rounding, target=target, max_length=experiment.max_length
    )
    all_series = [select_supports(data[config.name], question) for config in configs]
    if not all(series.levels for series in all_series):
        raise InputError(f"No supports could be chosen for {configs[0].name}. List some.")
    densest = max(all_series, key=lambda series: parse_share(series.levels[-1].support))
    return [level.support for level in densest.select_evenly_spaced(AUTO_SUPPORT_COUNT)]


def shuffle_rows(db: Transactions, seed: int) -> Transactions:
    """Shuffle the rows, and renumber the items by first appearance, as loading them would."""
    # NumPy guarantees that the stream of RandomState never changes, so the run is repeatable.
    rows = db.take(np.random.RandomState([seed >> 32, seed % 2**32]).permutation(db.n_rows))
    first_positions = np.full(db.n_items, len(rows.items))
    np.minimum.at(first_positions, rows.items, np.arange(len(rows.items)))
    old_numbers = np.argsort(first_positions, kind="stable")
    new_numbers = np.argsort(old_numbers).astype(np.int32)
    return normalize_rows(rows.offsets, new_numbers[rows.items], db.labels[old_numbers])


def _build_cases(
    experiment: Experiment,
    config: DatasetConfig,
    db: Transactions,
    thresholds: list[Fraction | int],
    scope: Scope,
) -> list[Case]:
    """Order the cases easiest first, so that a miner that exceeds a limit can skip the rest."""

    def build_step(threshold: Fraction | int, start: int, stop: int) -> Step:
        if isinstance(threshold, int):
            return Step(None, threshold, start, stop)
        query = Question(threshold, rounding=experiment.rounding).to_query(stop - start)
        return Step(float(threshold), query.min_count, start, stop)

    if experiment.workload == "interactive":
        step_lists = [[build_step(threshold, 0, db.n_rows) for threshold in thresholds]]
    else:
        window_lists = (
            [_compute_update_windows(experiment.updates, config.name, db.n_rows)]
            if experiment.updates
            else [[(0, size)] for size in _compute_sizes(experiment, config, db)]
        )
        step_lists = [
            [build_step(threshold, *window) for window in windows]
            for threshold, windows in product(sorted(thresholds, reverse=True), window_lists)
        ]
    return [
        Case(config.name, task, steps, scope)
        for task, steps in product(experiment.list_tasks(config.entry), step_lists)
    ]


def _compute_sizes(experiment: Experiment, config: DatasetConfig, db: Transactions) -> list[int]:
    row_count = config.quest.rows if config.quest else db.n_rows
    sizes = sorted({to_row_count(size, row_count) for size in experiment.sizes or [db.n_rows]})
    if experiment.sizes and len(sizes) < 2:
        raise InputError(f"sizes: on {config.name} they all come to {sizes[0]:,} rows.")
    if sizes[-1] > db.n_rows and db.nbytes * sizes[-1] > _MAX_SCALED_BYTES * db.n_rows:
        limit = f"{_MAX_SCALED_BYTES >> 30} GiB"
        raise InputError(f"sizes: {config.name} at {sizes[-1]:,} rows would be over {limit}.")
    return sizes


def _compute_update_windows(
    updates: Updates, dataset: str, row_count: int
) -> list[tuple[int, int]]:
    base = to_row_count(updates.base or updates.window or 0, row_count)
    inserted = to_row_count(updates.insert or updates.slide or 0, row_count)
    deleted = to_row_count(updates.delete or updates.slide or 0, row_count)
    windows = [(batch * deleted, base + batch * inserted) for batch in range(updates.batches + 1)]
    start, stop = windows[-1]
    if stop > row_count:
        raise InputError(f"updates: they need {stop:,} rows, and {dataset} has {row_count:,}.")
    if start >= stop:
        raise InputError(f"updates: they would delete every row of {dataset}.")
    return windows


def has_equal_or_higher_cost(case: Case, other: Case) -> bool:
    """Whether `case` is the task of `other` with no fewer rows and no higher threshold."""
    if case.task.top and other.task.top and case.task.top > other.task.top:
        case = replace(case, task=replace(case.task, top=other.task.top))
    step, other_step = case.steps[0], other.steps[0]
    if replace(case, steps=[]) != replace(other, steps=[]) or step.n_rows < other_step.n_rows:
        return False
    if step.support is None or other_step.support is None:
        return step.min_count <= other_step.min_count
    return step.support <= other_step.support
