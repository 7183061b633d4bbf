"""The finished and pending work of a run. Each record is written as soon as it is complete."""

import hashlib
import logging
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from fimbench.model.stops import Stop, StopReason
from fimbench.runner.planning.origins import save_origin
from fimbench.runner.planning.plan import RunPlan, has_equal_or_higher_cost
from fimbench.runner.planning.planned_miners import PlannedMiner, read_build_log, redact_output
from fimbench.runner.trials.case_job import CaseJob, ClaimedRatio, Skip, TrialMiner
from fimbench.runner.trials.case_run import Event, MinerOutput
from fimbench.runner.trials.rounds import Rounds
from fimbench.storage import store
from fimbench.storage.joining import raise_if_incompatible
from fimbench.storage.publications import (
    find_published_row,
    get_published_factor,
    has_unrestricted_claims,
    list_claimed_pairs,
)
from fimbench.storage.records import (
    LIMIT_STATUSES,
    REFEREE,
    Case,
    Check,
    Environment,
    StoredRun,
    Trial,
)
from fimbench.storage.revisions import drop_superseded_versions, has_higher_limit

_MAX_LOG_BYTES = 1 << 20


class Observer:
    """Receives the progress events of a run. This base class only logs its messages."""

    shows_download_progress = False

    def notify(self, text: str) -> None:
        logging.getLogger("fimbench").warning(text)

    def notify_privately(self, text: str) -> None:
        """Show a message that contains the user's data, and so must not be logged."""

    def on_run_started(self, run_directory: Path, case_count: int, /) -> None:
        """`case_count` is the number of pending cases."""

    def on_case_started(self, case: Case) -> None:
        """Called before the first trial of `case`."""

    def on_trial_ended(self, trial: Trial) -> None:
        """Called once `trial` is stored."""

    def on_run_ended(self) -> None:
        """Called also after an error."""


def to_file_name(name: str) -> str:
    """Return a single path component that is unique to `name`, even if case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_+-]{0,59}", name):
        return name
    slug = re.sub(r"[^\w+-]+", "-", name, flags=re.ASCII).strip("-")[:60]
    return f"{slug or 'unnamed'}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _build_missing_skip(miner: PlannedMiner, spec_directory: Path) -> Skip:
    detail = redact_output(miner.missing_reason or "", miner.config, spec_directory)
    reason = StopReason.BUILD_FAILED if miner.config.built else StopReason.MISSING_MINER
    return Skip(Stop(reason, requirement=miner.requirement), detail)


class RunState:
    """The records of a run so far. `record_events` needs an earlier call of `start_writing`."""

    def __init__(self, plan: RunPlan, stored: StoredRun, observer: Observer) -> None:
        self.plan, self.observer, self.manifest = plan, observer, stored.manifest
        self._invocation, self._batch = uuid.uuid4().hex[:8], len(stored.manifest.batches) - 1
        self._trials: defaultdict[int, list[Trial]] = defaultdict(list)
        self._checks: dict[int, Check] = {}
        self._limit_stops: list[tuple[str, Case, Trial | Check]] = []
        self._trial_miners = {
            name: TrialMiner(
                miner.config,
                miner.is_stateless,
                miner.metadata.version,
                miner.metadata.scope == "process",
            )
            for name, miner in plan.miners.items()
        }
        configs = (miner.config for miner in plan.miners.values())
        self._version_pairs = [*pairwise(c.name for c in configs if c.requires or not c.use)]
        self._missing_skips = {
            name: _build_missing_skip(miner, plan.spec.directory)
            for name, miner in plan.miners.items()
            if miner.missing_reason
        }
        # By case, whether an earlier batch finished it. A resume must not change this.
        self._was_finished = {
            index: any(
                check.case == index and batch_index <= check.batch < self._batch
                for check in stored.checks
            )
            for batch_index, batch in enumerate(stored.manifest.batches[:-1])
            for index in batch.cases
        }
        current = drop_superseded_versions(stored)
        for trial in current.trials:
            self._add_trial(trial)
        for check in current.checks:
            self._add_check(check)

    def list_pending_cases(self) -> list[int]:
        """List the indexes of the cases that lack a trial or a check, in the plan's order."""
        indexes = {repr(case): index for index, case in enumerate(self.manifest.cases)}
        return [*filter(self._is_pending, (indexes[repr(case)] for case in self.plan.cases))]

    def _is_pending(self, index: int) -> bool:
        job = self.build_job(index)
        if job.check is None or any(trial.batch > job.check.batch for trial in job.trials):
            return True
        if job.check.status == "error" and job.check.batch < job.batch:
            return True
        lacks_counts = job.is_published and job.check.status == "ok" and not job.check.patterns_at
        return lacks_counts or any(Rounds(job).iter_pending(job.trials))

    def add_pending_cases_to_batch(self) -> None:
        *earlier_batches, batch = self.manifest.batches
        batch = replace(batch, cases=sorted({*batch.cases, *self.list_pending_cases()}))
        self.manifest = replace(self.manifest, batches=[*earlier_batches, batch])

    def raise_if_all_skipped(self) -> None:
        trials = [*chain.from_iterable(self._trials.values())]
        if all(trial.status == "skipped" for trial in trials):
            reasons = sorted({f"{trial.algorithm}: {trial.detail}" for trial in trials})
            raise_if_incompatible(reasons, "Nothing was measured")

    def get_required_hardware(self, index: int) -> str | None:
        """Return the hardware on which case `index` was started, and so must be finished."""
        return next((trial.hardware for trial in self._trials[index]), None)

    def build_job(self, index: int) -> CaseJob:
        manifest, case = self.manifest, self.manifest.cases[index]
        skips = {
            name: Skip.from_limit(
                record, "earlier_round" if stopped_case is case else "easier_case"
            )
            for name, stopped_case, record in self._limit_stops
            if has_equal_or_higher_cost(case, stopped_case)
        }
        row = find_published_row(manifest, case)
        return CaseJob(
            index=index,
            case=case,
            miners=self._trial_miners,
            trials=list(self._trials[index]),
            check=self._checks.get(index),
            skips=skips | self._missing_skips,
            repeats=manifest.repeats,
            seed=manifest.seed,
            baseline=manifest.baseline or next(iter(self.plan.miners)),
            claims=[
                ClaimedRatio(faster, than, get_published_factor(manifest, row, claim, faster, than))
                for claim, faster, than in list_claimed_pairs(manifest)
                if row or has_unrestricted_claims(manifest)
            ],
            first_ranked_step=int(manifest.workload == "incremental"),
            published_patterns=row.patterns if row else None,
            is_published=row is not None,
            catalog_name=self.plan.get_catalog_name(case.dataset),
            time_limit_seconds=manifest.time_limit_seconds,
            memory_limit_bytes=manifest.memory_limit_bytes,
            batch=self._batch,
            invocation=self._invocation,
            was_finished=self._was_finished.get(index, False),
            metrics=self.plan.select_metrics(case.dataset, manifest.metrics),
            version_pairs=self._version_pairs,
        )

    def start_writing(self, run_directory: Path) -> None:
        """Write the manifest to `run_directory`, which the caller has locked."""
        self._directory = run_directory
        save_origin(self.manifest, self.plan.spec)
        store.truncate_partial_lines(run_directory)
        store.write_manifest(run_directory, self.manifest)
        for name, miner in self.plan.miners.items():
            if miner.config.built and miner.missing_reason:
                log = read_build_log(miner.config, self.plan.spec.directory)
                self._append_log(MinerOutput(name, log[-_MAX_LOG_BYTES // 2 :]))

    def record_events(self, events: Sequence[Event]) -> None:
        if trials := [event for event in events if isinstance(event, Trial)]:
            store.append_trials(self._directory, trials)
        for event in events:
            if isinstance(event, Trial):
                self._add_trial(event)
                self.observer.on_trial_ended(event)
            elif isinstance(event, Check):
                self._add_check(event)
                store.append_check(self._directory, event)
                self._show_mismatch_labels(event)
            elif event.text:
                self._append_log(event)

    def add_worker(self, environment: Environment) -> None:
        if environment not in self.manifest.workers:
            self.manifest = replace(self.manifest, workers=[*self.manifest.workers, environment])
            store.write_manifest(self._directory, self.manifest)

    def _add_trial(self, trial: Trial) -> None:
        self._trials[trial.case].append(trial)
        limits = self.manifest.time_limit_seconds, self.manifest.memory_limit_bytes
        if trial.status in LIMIT_STATUSES and not has_higher_limit(trial, *limits):
            self._limit_stops.append((trial.algorithm, self.manifest.cases[trial.case], trial))

    def _add_check(self, check: Check) -> None:
        self._checks[check.case] = check
        if check.status in LIMIT_STATUSES and check.batch == self._batch:
            self._limit_stops.append((REFEREE, self.manifest.cases[check.case], check))

    def _show_mismatch_labels(self, check: Check) -> None:
        """Item labels may be private, so they go to the terminal and never to the run directory."""
        dataset = self.manifest.cases[check.case].dataset
        labels = self.plan.data[dataset].labels
        examples = [example for mismatch in check.disputes for example in mismatch.examples]
        if items := {int(item) for example in examples for item in example.items}:
            text = ", ".join(f"{item} is {str(labels[item])!r}" for item in sorted(items))
            self.observer.notify_privately(f"Of the disputed items in {dataset}, {text}.")

    def _append_log(self, output: MinerOutput) -> None:
        path = self._directory / "logs" / f"{to_file_name(output.algorithm)}.log"
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as log:
            log.write(output.text.encode(errors="replace")[: max(0, _MAX_LOG_BYTES - log.tell())])
