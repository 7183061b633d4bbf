"""Check the answers of a case's trials against an independent miner, the referee."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from fimbench.data.other_editions import build_other_editions
from fimbench.data.transactions import Transactions
from fimbench.measure.trial_limits import Limits
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.shares import scale_share
from fimbench.model.stops import Stop, StopReason
from fimbench.model.trial_result import TrialResult
from fimbench.runner.trials.case_job import CaseJob, Skip, TrialMiner
from fimbench.runner.trials.mismatches import describe_difference, load_itemsets, resolve_by_recount
from fimbench.runner.trials.object_cost import estimate_tuple_seconds
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.storage.records import REFEREE, Case, Check, Mismatch, Step, Trial, VariantCounts

_MAX_COMPARED_ITEMSETS = 20_000_000
_NOTHING_TO_CHECK = Skip(Stop(StopReason.NOTHING_TO_CHECK), "no miner gave an answer")
_REFEREE_MINER = TrialMiner(
    MinerConfig(REFEREE, REFEREE, "eclat", options={"perfect_extensions": True}), is_stateless=True
)


@dataclass(frozen=True)
class Referee:
    job: CaseJob
    db: Transactions
    pool: ServerPool
    limits: Limits

    def check_answers(self, trials: list[Trial]) -> Check:
        """`trials` are those with the status "ok"."""
        job = self.job
        check = self._get_expected_answers(is_needed=bool(trials) or job.is_published)
        if check.steps and job.is_published:
            patterns_at = self._count_near_threshold(self.db, job.case)
            check = replace(check, patterns_at=patterns_at, variants=self._count_other_editions())
        has_objects = any("arrays" not in t.output_form and t.steps[-1].digest for t in trials)
        if check.steps and has_objects and not job.case.task.confidence:
            seconds = estimate_tuple_seconds(check.steps[-1].by_length)
            check = replace(check, objects_seconds=seconds)
        return replace(check, batch=job.batch, disputes=self._find_mismatches(trials, check))

    def _get_expected_answers(self, is_needed: bool) -> Check:
        job = self.job
        if job.check and job.check.status == "ok":
            return job.check
        if REFEREE in job.skips or not is_needed:
            skip = job.skips.get(REFEREE, _NOTHING_TO_CHECK)
            return Check(job.index, "skipped", skip.detail, stop=skip.stop)
        trial = self._mine(self.db, job.case)
        return Check(job.index, trial.status, trial.detail, trial.steps, stop=trial.stop)

    def _mine(self, db: Transactions, case: Case) -> Trial:
        # Each step gets the whole time limit, because the referee keeps no state between steps.
        limits = self.limits._replace(seconds=self.limits.seconds * len(case.steps))
        return self.pool.run_trial(_REFEREE_MINER, db, replace(case, scope="call"), limits)

    def _count_near_threshold(self, db: Transactions, case: Case) -> dict[int, int]:
        """Count the itemsets at each `min_count` that a rounding convention could give."""
        step = case.steps[0]
        threshold = scale_share(step.support, db.n_rows) if step.support else step.min_count
        min_counts = range(max(1, math.floor(threshold)), math.ceil(threshold) + 2)
        steps = [Step(None, min_count, 0, db.n_rows) for min_count in min_counts]
        trial = self._mine(db, replace(case, task=replace(case.task, output="count"), steps=steps))
        return {min_count: result.patterns for min_count, result in zip(min_counts, trial.steps)}

    def _count_other_editions(self) -> dict[str, VariantCounts]:
        job = self.job
        if job.published_patterns is None:
            return {}
        return {
            name: VariantCounts(
                edition.n_rows, self._count_near_threshold(edition, replace(job.case, dataset=name))
            )
            for name, edition in build_other_editions(job.catalog_name, self.db).items()
        }

    def _find_mismatches(self, trials: list[Trial], check: Check) -> list[Mismatch]:
        """Return the first mismatch of each algorithm that no earlier check has recorded."""
        earlier_mismatches = self.job.check.disputes if self.job.check else []
        recorded_names = {mismatch.algorithm for mismatch in earlier_mismatches}
        mismatches, noun = [], "rules" if self.job.case.task.confidence else "itemsets"
        for trial in trials:
            reference = REFEREE if check.steps else trials[0].algorithm
            pairs = zip(trial.steps, check.steps or trials[0].steps)
            for index, (actual, expected) in enumerate(pairs):
                if trial.algorithm not in recorded_names and not actual.has_same_answer(expected):
                    recorded_names.add(trial.algorithm)
                    detail = describe_difference(actual, expected, noun)
                    mismatch = Mismatch(trial.algorithm, reference, index, detail)
                    mismatches.append(self._compare_itemsets(mismatch, actual, expected))
        return mismatches

    def _compare_itemsets(
        self, mismatch: Mismatch, actual: TrialResult, expected: TrialResult
    ) -> Mismatch:
        """Have both miners list their itemsets, and recount those that differ."""
        if max(actual.patterns, expected.patterns) > _MAX_COMPARED_ITEMSETS:
            return mismatch
        case = self.job.case
        task = replace(case.task, output="itemsets")
        case = replace(case, task=task, steps=case.steps[: mismatch.step + 1])
        rows = self.db.window(case.steps[-1].start, case.steps[-1].stop)
        miners = self.job.miners | {REFEREE: _REFEREE_MINER}
        answers = []
        with tempfile.TemporaryDirectory(prefix="fimbench-") as directory:
            path = Path(directory, "itemsets.npz")
            for name in mismatch.algorithm, mismatch.reference:
                trial = self.pool.run_trial(miners[name], self.db, case, self.limits, (), path)
                if trial.status != "ok" or not path.exists():
                    return mismatch
                answers.append(load_itemsets(path, rows))
                path.unlink()
        return resolve_by_recount(mismatch, answers[0], answers[1], rows, case)
