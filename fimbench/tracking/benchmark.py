"""Measure one case of a spec without a run directory or a report, for a tool such as asv."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple, Self

from fimbench.analysis.cells import Cell
from fimbench.analysis.comparison import is_supported
from fimbench.analysis.results import RunResults
from fimbench.errors import InputError, suggest_close_match
from fimbench.measure.machine_load import acquire_host_lock
from fimbench.model.grouping import group_pairs
from fimbench.model.query import require_positive_integer
from fimbench.runner.dry_run import format_case_title
from fimbench.runner.execution import HOST_LOCK_MESSAGE
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.plan import RunPlan, make_plan
from fimbench.runner.planning.planned_miners import plan_miners
from fimbench.runner.run_state import Observer, RunState
from fimbench.runner.trials.case_run import measure_case
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.storage.records import Check, StoredRun, Trial
from fimbench.tracking.execution import load_spec, select_entry
from fimbench.tracking.revisions import track_entry


class Measurement(NamedTuple):
    """One miner on one case. A case of several steps has their total time and their highest peak.

    Attributes
    ----------
    seconds : list of float
        The time of each finished round.
    peak_bytes : int
        The median peak memory, or 0 if no round finished.
    patterns : int
        The number of itemsets or rules in the last step.
    error : str or None
        Why these values must not be used: a wrong answer, a failed build, an error or a limit.
    is_supported : bool
        False if the miner lacks the case's task.
    """

    seconds: list[float]
    peak_bytes: int
    patterns: int
    error: str | None
    is_supported: bool


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The cases of a spec, which `fimbench.load_benchmark` returns."""

    _plan: RunPlan = field(repr=False)
    _entry: str | None

    @classmethod
    def from_spec(cls, source: str | Path | Mapping[str, Any], entry: str | None) -> Self:
        spec = load_spec(source)
        spec = spec if entry is None else select_entry(spec, entry)[0]
        return cls(make_plan(spec, defers_miners=True), entry)

    @property
    def cases(self) -> list[str]:
        """The title of each case, such as "chess (3,196 rows) at 90%"."""
        return list(map(format_case_title, self._plan.cases))

    def measure(
        self, case: str, commit: str | None = None, repeats: int = 5
    ) -> dict[str, Measurement]:
        """Run the trials of one case, and have the referee check their answers.

        Parameters
        ----------
        case : str
            One of `cases`.
        commit : str, optional
            Build each miner at this commit of its repository, as `fimbench history` does.
        repeats : int
            The number of rounds.

        Returns
        -------
        dict of str to Measurement
            By the name of the miner.
        """
        if case not in self.cases:
            raise InputError(
                f"The spec has no case '{case}'.{suggest_close_match(case, self.cases)}"
            )
        spec = self._plan.spec
        configs = [
            track_entry(config, spec.directory).pin_to_commit(commit) if commit else config
            for config in spec.experiment.miner_configs
            if self._entry in (None, config.name)
        ]
        miners = plan_miners(configs, spec.directory)
        plan = replace(
            self._plan,
            miners=frozendict((miner.config.name, miner) for miner in miners),
            cases=[self._plan.cases[self.cases.index(case)]],
        )
        records = _record_trials(plan, require_positive_integer(repeats, "repeats"))
        cells_by_miner = group_pairs(
            (cell.algorithm, cell) for _, cell in RunResults.from_records(records).iter_cells()
        )
        return {name: _summarize_steps(cells) for name, cells in cells_by_miner.items()}


def _record_trials(plan: RunPlan, repeats: int) -> StoredRun:
    """Measure the only case of `plan`, and keep the records in memory."""
    manifest, observer = replace(build_manifest(plan), repeats=repeats), Observer()
    job = RunState(plan, StoredRun(manifest, [], []), observer).build_job(0)
    with (
        acquire_host_lock(lambda: observer.notify(HOST_LOCK_MESSAGE)),
        ServerPool(plan.spec.directory) as pool,
    ):
        events = list(measure_case(job, plan.data[job.case.dataset], pool))
    trials = [event for event in events if isinstance(event, Trial)]
    return StoredRun(manifest, trials, [event for event in events if isinstance(event, Check)])


def _summarize_steps(cells: list[Cell]) -> Measurement:
    last = cells[-1]
    errors = [f"The answer is {cell.agreement}." for cell in cells if cell.agrees is False]
    if last.status != "ok":
        errors.append(f"{last.status}: {last.detail}")
    rounds = [trial.steps for trial in last.trials]
    return Measurement(
        seconds=[sum(step.seconds for step in steps) for steps in rounds],
        peak_bytes=median_low([max(step.peak_bytes for step in steps) for steps in rounds] or [0]),
        patterns=rounds[0][-1].patterns if rounds else 0,
        error=next(iter(errors), None),
        is_supported=is_supported(last),
    )
