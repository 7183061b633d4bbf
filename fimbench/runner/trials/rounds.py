"""Decide which miners run in each round of a case.

That depends only on the trials of earlier rounds, so a resumed run continues as it would have. In a
batch that extends a run, one miner that was measured before runs again as the *anchor*. Ratios
between new and earlier miners are computed through it, which cancels the drift of the machine.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import count
from operator import add

from fimbench.model.grouping import group_pairs
from fimbench.runner.trials.case_job import CaseJob
from fimbench.stats.drift import is_precise
from fimbench.stats.estimates import (
    BETWEEN_RUNS,
    MARGIN,
    Estimate,
    Round,
    classify_speedup,
    compute_t_quantile,
)
from fimbench.stats.fit import Fit, fit_case
from fimbench.stats.paired import is_gate_decided
from fimbench.storage.records import Trial
from fimbench.storage.revisions import has_higher_limit

# All constants apply to `repeats: auto`.
MIN_ROUNDS, DEFAULT_ROUNDS, MAX_ROUNDS = 3, 7, 40
_SHORT_CELL_SECONDS = 1.0  # A cell gets DEFAULT_ROUNDS if they cost less, whatever its verdict.
CLOSE_SECONDS = 1.5  # After DEFAULT_ROUNDS, an undecided pair continues up to this total cost.
# A noisy cell gets further rounds within these limits, so that `compare` can judge it.
PRECISION_SECONDS, _MAX_PRECISION_ROUNDS = 5.0, 20
# Two versions of a user's miner continue until `compare` can judge them, up to this total cost.
GATE_SECONDS = 30.0
_DECISIVE_RATIO = 10  # Two rounds suffice for a slow cell that is this far from every other.
# Testing after every round would yield chance verdicts. So sampling stops early only if the verdict
# also holds with the standard error multiplied by this factor.
_ERROR_INFLATION = 2


def import_statistics() -> None:
    """Resolve the lazy import of SciPy, which the decisions of `Rounds` and the report need."""
    compute_t_quantile(0.5, 1)


class Rounds:
    def __init__(self, job: CaseJob) -> None:
        self._job = job
        earlier = [trial for trial in job.trials if trial.batch < job.batch]
        # A cell that ended in an error is retried, with at least one round.
        retried = {trial.algorithm for trial in earlier if trial.status == "error"}
        self._earlier_trials = earlier = [trial for trial in earlier if trial.status != "error"]
        ok_counts = Counter(trial.algorithm for trial in earlier if trial.status == "ok")
        limits = job.time_limit_seconds, job.memory_limit_bytes
        failed = {
            t.algorithm for t in earlier if t.status != "ok" and not has_higher_limit(t, *limits)
        }
        sufficient_count = job.repeats or (MIN_ROUNDS - 1 if job.was_finished else MAX_ROUNDS)
        # By miner. Under `repeats: auto`, these are upper bounds.
        self.required_rounds = {
            name: max(1, (job.repeats or MAX_ROUNDS) - ok_counts[name])
            for name in job.miners
            if name not in failed and (name in retried or ok_counts[name] < sufficient_count)
        }
        times = self._fit_trials(earlier).seconds
        candidates = [name for name in times if name in job.miners.keys() - failed - retried]
        candidates.sort(key=lambda name: (name != job.baseline, times[name]))
        self.anchor = candidates[0] if candidates and self.required_rounds else None

    def iter_pending(self, trials: list[Trial]) -> Iterator[tuple[int, str]]:
        """Yield each missing (round, miner). The caller appends its trial to `trials`."""
        job = self._job
        completed, stopped = list(self._earlier_trials), set(job.skips)
        by_round = group_pairs((trial.round, trial) for trial in trials if trial.batch == job.batch)
        for round_index in count():
            names = self._select_miners(round_index, completed, stopped)
            if not names:
                return
            rng = random.Random(f"{job.seed}/{job.index}/{round_index}")
            round_trials = {trial.algorithm: trial for trial in by_round.get(round_index, ())}
            for name in rng.sample(names, len(names)):
                if name not in round_trials:
                    yield round_index, name
                    round_trials[name] = trials[-1]
            completed += round_trials.values()
            stopped |= {name for name, trial in round_trials.items() if trial.status != "ok"}

    def _select_miners(self, round_index: int, trials: list[Trial], stopped: set[str]) -> list[str]:
        names = [name for name, rounds in self.required_rounds.items() if round_index < rounds]
        if self._job.repeats is None and round_index:
            undecided = self._find_undecided(set(names) - stopped, trials)
            names = [name for name in names if name in undecided]
        if self.anchor and self.anchor not in [*names, *stopped] and set(names) - stopped:
            names.append(self.anchor)
        return names

    def _fit_trials(self, trials: list[Trial]) -> Fit:
        """Return the fit by which a report ranks the case: the total of its ranked steps."""
        failed = {trial.algorithm for trial in trials if trial.status == "error"}
        samples: defaultdict[str, dict[Round, list[float]]] = defaultdict(dict)
        step_count = 1
        for trial in trials:
            if trial.status == "ok" and trial.algorithm not in failed:
                steps = trial.steps[self._job.first_ranked_step :]
                samples[trial.algorithm][trial.pairing] = [step.seconds for step in steps]
                step_count = len(steps)
        return reduce(add, fit_case(samples, step_count))

    def _has_precise_time(self, name: str, trials: list[Trial]) -> bool:
        times, references = [], []
        for trial in trials:
            if trial.algorithm == name and trial.status == "ok":
                steps = trial.steps[self._job.first_ranked_step :]
                times.append(sum(step.seconds for step in steps))
                references.append(sum(step.metrics.get("reference_seconds", 0) for step in steps))
        # Without references, as in a run of an older format, more rounds would not help `compare`.
        return not all(references) or is_precise(times, references)

    def _find_undecided(self, names: set[str], trials: list[Trial]) -> set[str]:
        """Return a set that contains those of `names` that need another round."""
        job, fit = self._job, self._fit_trials(trials)
        round_counts = {name: len(fit.samples.get(name, ())) for name in job.miners}
        costs: defaultdict[str, float] = defaultdict(float)
        for trial in trials:
            costs[trial.algorithm] += trial.elapsed_seconds
        fastest = min(fit.seconds, key=fit.seconds.__getitem__, default="")
        pairs = [
            (name, other, None)
            for name in fit.seconds
            for other in {job.baseline, fastest} - {name}
        ]
        undecided, compared = set(), set()
        for first, second, claimed_factor in [*pairs, *job.claims]:
            if ratio := fit.get_speedup(first, second):
                compared |= {first, second}
                pair_cost = costs[first] + costs[second]
                undecided |= {
                    name
                    for name in names & {first, second}
                    if _needs_round(ratio, claimed_factor, round_counts[name], pair_cost)
                }
        for old, new in job.version_pairs:
            has_budget = {old, new} <= names and costs[old] + costs[new] < GATE_SECONDS
            if has_budget and _needs_gate_round(fit, old, new):
                undecided |= {old, new}
        for name in names:
            round_count, cost = round_counts[name], costs[name]
            min_rounds = MIN_ROUNDS - 1 if name in compared else MIN_ROUNDS
            if cost / max(round_count, 1) * DEFAULT_ROUNDS < _SHORT_CELL_SECONDS:
                min_rounds = DEFAULT_ROUNDS
            has_budget = round_count < _MAX_PRECISION_ROUNDS and cost < PRECISION_SECONDS
            if round_count < min_rounds or (
                has_budget and not self._has_precise_time(name, trials)
            ):
                undecided.add(name)
        return undecided


def _needs_gate_round(fit: Fit, old: str, new: str) -> bool:
    olds, news = fit.samples.get(old, {}), fit.samples.get(new, {})
    log_ratios = [math.log(news[key] / olds[key]) for key in olds.keys() & news.keys()]
    return len(log_ratios) >= MIN_ROUNDS and not is_gate_decided(log_ratios)


def _needs_round(
    ratio: Estimate, claimed_factor: float | None, round_count: int, pair_cost: float
) -> bool:
    if round_count < MIN_ROUNDS:
        is_decisive = abs(math.log(ratio.value)) > math.log(_DECISIVE_RATIO)
        return not is_decisive or classify_speedup(ratio) == "undecided"
    has_budget = round_count < DEFAULT_ROUNDS or pair_cost < CLOSE_SECONDS
    return has_budget and not _is_conclusive(ratio, claimed_factor)


def _is_conclusive(ratio: Estimate, claimed_factor: float | None) -> bool:
    if ratio.low is None or ratio.high is None:
        return False
    # The allowance between runs is constant. No round narrows it, so it is not inflated either.
    lower_error, upper_error = (
        math.sqrt(max(math.log(bound / ratio.value) ** 2 - BETWEEN_RUNS**2, 0))
        for bound in (ratio.low, ratio.high)
    )
    if max(lower_error, upper_error) < BETWEEN_RUNS / 4:
        return True
    scale = math.sqrt(_ERROR_INFLATION**2 - 1)
    inflated = ratio.widen(scale * lower_error, scale * upper_error)
    if claimed_factor and (inflated.low or 0) < claimed_factor / MARGIN < (inflated.high or 0):
        return False
    return classify_speedup(inflated) != "undecided"
