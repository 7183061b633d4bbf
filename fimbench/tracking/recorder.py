"""Build commits on demand and measure them into one run directory, with one pool of servers."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fimbench.analysis.comparison import is_supported
from fimbench.analysis.metrics import TIME
from fimbench.analysis.results import RunResults
from fimbench.analysis.time_ratios import CellPair
from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.dry_run import format_case_title
from fimbench.runner.planning.plan import RunPlan
from fimbench.runner.planning.planned_miners import plan_miners
from fimbench.runner.run_state import Observer, RunState
from fimbench.runner.trials.case_run import measure_case
from fimbench.runner.trials.rounds import MIN_ROUNDS
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.stats.paired import Criterion
from fimbench.storage.history_records import Finding, History
from fimbench.storage.records import Check, StoredRun, Trial
from fimbench.storage.revisions import find_change
from fimbench.system.redaction import Redactor
from fimbench.tracking.judging import judge_cells
from fimbench.tracking.revisions import TrackedEntry, reject_working_tree_imports

# An undecided pair gets more rounds on a case until it has `_MAX_ROUNDS`, or has both
# `_MIN_ROUNDS_OF_SLOW_PAIR` and a cost of `_MAX_PAIR_SECONDS`.
_MAX_ROUNDS, _MIN_ROUNDS_OF_SLOW_PAIR, _MAX_PAIR_SECONDS = 200, 10, 60.0
_ROUND_GROWTH = 0.4  # The share by which the number of rounds grows between two verdicts.
_MAX_ERROR_LENGTH = 2000

type Pair = tuple[int, int]  # Indexes into `History.commits`, the older first.


class Recorder:
    """Builds and measures commits on demand. Every record is written as soon as it is complete."""

    def __init__(
        self,
        plan: RunPlan,
        stored: StoredRun,
        directory: Path,
        tracked: TrackedEntry,
        pool: ServerPool,
        observer: Observer,
    ) -> None:
        assert stored.manifest.history
        self.history = stored.manifest.history
        self.case_indexes = [stored.manifest.cases.index(case) for case in plan.cases]
        self._plan, self._stored, self._directory = plan, stored, directory
        self._tracked, self._pool, self._observer = tracked, pool, observer
        self._invocation = uuid.uuid4().hex[:8]
        self._next_round = 0

    def save_history(self, history: History) -> None:
        self.history = history
        manifest = replace(self._stored.manifest, history=history)
        self._stored = replace(self._stored, manifest=manifest)
        self._state = RunState(self._plan, self._stored, self._observer)
        self._state.start_writing(self._directory)

    def is_buildable(self, index: int) -> bool:
        """A commit that an earlier call measured is not built again until it is needed.

        The first is, so that a change to the entry or to the software under it is detected.
        """
        is_stored = self.history.get_algorithm(index) in self._stored.manifest.algorithms
        return bool(is_stored and self._plan.miners) or self._build_commit(index)

    def _build_commit(self, index: int) -> bool:
        name, commit = self.history.get_algorithm(index), self.history.commits[index]
        if name in self._plan.miners or commit.build_error:
            return not commit.build_error
        self._observer.notify_privately(f"Building {commit.short_hash} {commit.subject}")
        config = replace(self._tracked.pin_to_commit(commit.hash), name=name, family=name)
        try:
            [miner] = plan_miners([config], self._plan.spec.directory)
            if miner.missing_reason:
                raise InputError(miner.missing_reason)
        except InputError as error:
            self._record_build_error(index, config, str(error))
            return False
        reject_working_tree_imports(miner.config, self._tracked.repository)
        manifest = self._stored.manifest
        if change := find_change(manifest.algorithms.get(name, miner.metadata), miner.metadata):
            raise InputError(
                f"{self._directory} has measurements of {name} that cannot be reused, because"
                f" {change}. Delete that directory, or name a new one with --out."
            )
        manifest = replace(manifest, algorithms=manifest.algorithms | {name: miner.metadata})
        self._stored = replace(self._stored, manifest=manifest)
        self._plan = replace(self._plan, miners=self._plan.miners | {name: miner})
        self.save_history(self.history)
        return True

    def _record_build_error(self, index: int, config: MinerConfig, message: str) -> None:
        redactor = Redactor.from_entry(config.to_entry(), self._plan.spec.directory)
        message = redactor.with_inherited_environment().redact_output(message)
        commits = list(self.history.commits)
        commits[index] = replace(commits[index], build_error=message[-_MAX_ERROR_LENGTH:])
        self.history = replace(self.history, commits=commits)
        self._observer.notify(
            f"{commits[index].short_hash} is skipped: {commits[index].build_error}"
        )

    def compare_commits(
        self, pairs: Sequence[Pair], case_indexes: Sequence[int], criterion: Criterion
    ) -> list[Finding]:
        """Add rounds until each pair is decided on each case, or has used up its budget."""
        findings: list[Finding] = []
        for case_index in case_indexes:
            pending = list(pairs)
            while pending:
                round_counts = {}
                for pair in pending:
                    pair_findings, round_count = self._judge_pair(pair, case_index, criterion)
                    if round_count:
                        round_counts[pair] = round_count
                    else:
                        findings += pair_findings
                if pending := list(round_counts):
                    indexes = sorted({*chain.from_iterable(pending)})
                    self._measure_commits(indexes, case_index, min(round_counts.values()))
        self._state.raise_if_all_skipped()
        return findings

    def _judge_pair(
        self, pair: Pair, case_index: int, criterion: Criterion
    ) -> tuple[list[Finding], int]:
        """Return the findings so far, and the number of rounds to add before they are final."""
        manifest, (old, new) = self._stored.manifest, map(self.history.get_algorithm, pair)
        trials = [
            t for t in self._stored.trials if t.case == case_index and t.algorithm in (old, new)
        ]
        checks = [check for check in self._stored.checks if check.case == case_index]
        old_rounds, new_rounds = (
            {t.pairing: t for t in trials if t.algorithm == name} for name in (old, new)
        )
        shared_rounds = [(old_rounds[k], new_rounds[k]) for k in old_rounds.keys() & new_rounds]
        initial_count = max(manifest.repeats or 0, MIN_ROUNDS)
        if len(shared_rounds) < initial_count or not checks:
            return [], max(initial_count - len(shared_rounds), 1)

        is_final = self._is_budget_spent(shared_rounds)
        algorithms = {name: manifest.algorithms[name] for name in (old, new)}
        results = RunResults.from_records(
            StoredRun(replace(manifest, algorithms=algorithms), trials, checks)
        )
        findings: list[Finding] = []
        for result in results.step_results:
            cells = result.cells[old], result.cells[new]
            if result.case_index == case_index and any(map(is_supported, cells)):
                template = Finding(*pair, case_index, result.step_index, "same")
                cell_pair = CellPair(result, result, *cells)
                findings += judge_cells(results, cell_pair, template, criterion, is_final)
        is_undecided = any(f.verdict == "inconclusive" and f.metric == TIME.name for f in findings)
        added_count = max(2, round(_ROUND_GROWTH * len(shared_rounds)))
        return findings, added_count if is_undecided and not is_final else 0

    def _is_budget_spent(self, rounds: list[tuple[Trial, Trial]]) -> bool:
        """A bisection has a new budget in each call, so that repeating it can resolve a range."""
        if self.history.is_bisection:
            rounds = [trials for trials in rounds if trials[0].invocation == self._invocation]
        elif self._stored.manifest.repeats:
            return True
        seconds = sum(trial.elapsed_seconds for trial in chain.from_iterable(rounds))
        return len(rounds) >= (
            _MIN_ROUNDS_OF_SLOW_PAIR if seconds > _MAX_PAIR_SECONDS else _MAX_ROUNDS
        )

    def _measure_commits(self, indexes: list[int], case_index: int, round_count: int) -> None:
        for index in indexes:
            if not self._build_commit(index):
                commit = self.history.commits[index]
                raise InputError(f"{commit.short_hash} no longer builds:\n{commit.build_error}")
        job = self._state.build_job(case_index)
        job = replace(
            job,
            miners={name: job.miners[name] for name in map(self.history.get_algorithm, indexes)},
            trials=[],
            repeats=round_count,
            seed=job.seed + self._next_round,
            invocation=self._invocation,
        )
        hashes = ", ".join(self.history.commits[index].short_hash for index in indexes)
        title = format_case_title(job.case)
        self._observer.notify_privately(f"  {round_count} rounds of {hashes} on {title}")
        self._pool.close_other_servers(job.miners.values())
        for event in measure_case(job, self._plan.data[job.case.dataset], self._pool):
            if isinstance(event, Trial):
                event = replace(event, round=event.round + self._next_round)
                self._stored.trials.append(event)
            elif isinstance(event, Check):
                self._stored.checks.append(event)
            self._state.record_events([event])
        self._next_round += round_count
