"""Compare a miner with the oracle on every mining task that it supports."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import product
from time import monotonic
from typing import NamedTuple, get_args

from fimbench.conformance.comparison import Failure, compare_output
from fimbench.conformance.diagnosis import find_remedy
from fimbench.conformance.inputs import ConformanceInput, generate_inputs
from fimbench.conformance.isolated_miner import (
    IsolatedMiner,
    MinerProcessError,
    SpecEntry,
)
from fimbench.conformance.large_inputs import LARGE_INPUTS
from fimbench.conformance.shrinking import iter_smaller_inputs
from fimbench.miners.contract import Miner
from fimbench.model.query import MiningTask, OutputKind, Target

_SHRINK_TIMEOUT_SECONDS = 30
_TASKS = [
    MiningTask(target, output, max_length)
    for target, max_length, output in product(get_args(Target), (None, 2), get_args(OutputKind))
] + [
    MiningTask(top=1),
    MiningTask(max_length=2, top=1),
    MiningTask("closed", top=1),
    MiningTask(confidence=0.8),
    MiningTask(max_length=2, confidence=0.8),
    MiningTask(confidence=0.8, max_consequent_length=1),
]


class Verdict(NamedTuple):
    """The outcome of one task on all small inputs, or of one large input on all tasks."""

    subject: MiningTask | str  # The task, or a key of `LARGE_INPUTS`.
    n_passed: int = 0
    skip_reason: str | None = None  # Why the miner lacks the task.
    failure: Failure | None = None
    limit_error: MinerProcessError | None = None  # On a large input, which is then unchecked.


def check_miner(
    miner: Miner | SpecEntry,
    n_random: int = 50,
    seed: int = 0,
    time_limit: float = 10.0,
    large_inputs: Iterable[str] = LARGE_INPUTS,
) -> Iterator[Verdict]:
    """Yield a verdict for each task and then for each large input, until one is a failure."""
    threads = miner.config.threads if isinstance(miner, SpecEntry) else None
    passed_tasks = []
    with closing(IsolatedMiner(miner, time_limit)) as isolated_miner:
        for task in _TASKS:
            cases = list(generate_inputs(task, n_random, seed, threads))
            if verdict := _check_task(isolated_miner, task, cases):
                yield verdict
                if verdict.failure:
                    return
                # The oracle cannot mine a large input at the min_count of 1 that `top` has, and
                # a max_length only makes the result smaller.
                if verdict.n_passed and not (task.top or task.max_length):
                    passed_tasks.append(task)
        for name in large_inputs if passed_tasks else ():
            verdict = _check_large_input(isolated_miner, name, passed_tasks, threads or 1)
            if verdict.n_passed or verdict.failure or verdict.limit_error:
                yield verdict
            if verdict.failure:
                return


def _check_task(
    miner: IsolatedMiner, task: MiningTask, cases: list[ConformanceInput]
) -> Verdict | None:
    """Return None if the miner lists itemsets for a count task, which repeats the listing task."""
    if skip_reason := miner.get_skip_reason(task.to_query(1)):
        return Verdict(task, skip_reason=skip_reason)
    for n_passed, case in enumerate(cases):
        actual = miner.mine(case)
        if failure := compare_output(case, actual):
            return Verdict(task, n_passed, failure=_analyse_failure(miner, failure, cases))
        if task.output == "count" and isinstance(actual, list):
            return None
    return Verdict(task, len(cases))


def _check_large_input(
    miner: IsolatedMiner, name: str, tasks: list[MiningTask], threads: int
) -> Verdict:
    """A simple miner may be correct but too slow here, so an exceeded limit is not a failure."""
    runs, min_count = LARGE_INPUTS[name]()
    all_cases = (ConformanceInput(runs, task.to_query(min_count, threads)) for task in tasks)
    cases = [case for case in all_cases if not case.has_too_many_rules()]
    for n_passed, case in enumerate(cases):
        actual = miner.mine(case)
        if isinstance(actual, MinerProcessError) and actual.kind in ("timeout", "memory"):
            return Verdict(name, n_passed, limit_error=actual)
        if failure := compare_output(case, actual):
            return Verdict(name, n_passed, failure=_analyse_failure(miner, failure, cases))
    return Verdict(name, len(cases))


def _shrink_failure(miner: IsolatedMiner, failure: Failure) -> Failure:
    """Accept only failures of the same kind, so that shrinking does not switch to another bug."""
    deadline = monotonic() + _SHRINK_TIMEOUT_SECONDS
    visited = {failure.case}
    while True:
        for case in iter_smaller_inputs(failure.case):
            if case in visited:
                continue
            if monotonic() > deadline:
                return failure
            visited.add(case)
            smaller_failure = compare_output(case, miner.mine(case))
            if smaller_failure and smaller_failure.kind == failure.kind:
                failure = smaller_failure
                break
        else:
            return failure._replace(is_minimal=True)


def _analyse_failure(
    miner: IsolatedMiner, failure: Failure, cases: list[ConformanceInput]
) -> Failure:
    """Shrink it, retry it in a new process, and look for a remedy with which all `cases` pass."""
    failure = _shrink_failure(miner, failure)
    if failure.kind in ("timeout", "memory"):  # Each further attempt would reach the limit too.
        return failure
    miner.close()
    if not compare_output(failure.case, miner.mine(failure.case)):
        return failure._replace(passes_in_new_process=True)
    return failure._replace(remedy=find_remedy(miner, [failure.case, *cases]))
