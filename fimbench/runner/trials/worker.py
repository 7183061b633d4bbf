"""Run one trial in a fork server's process, or in a fork of it. All miners share this code."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fimbench.adapters.file_input import CallDirectory
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.measure.compilations import exclude_compilations
from fimbench.measure.cores import pin_to_cores
from fimbench.measure.memory_account import MemoryAccount
from fimbench.measure.meter import Meter
from fimbench.measure.reference_workload import ReferenceSampler
from fimbench.miners.contract import Trace
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.trial_result import TrialResult
from fimbench.runner.trials.answers import Answer, compute_answer, load_or_compute
from fimbench.runner.trials.miner_setup import (
    LoadedMiner,
    server_state,
    update_session,
    warm_up_session,
)
from fimbench.storage.records import Case, Scope, Step, Trial

_CLOCK_TOLERANCE_SECONDS = 0.02  # A program may read a clock with a resolution of 10 ms.
_MIN_RETAINED_BYTES = 1 << 20  # Less than this is the caches that any Python code fills.


class TrialRequest(NamedTuple):
    config: MinerConfig
    case: Case
    optional_metrics: Sequence[str] = ()
    itemsets_path: Path | None = None  # Receives the last step's itemsets, in place of a result.


@dataclass
class _TimelineTrace(Trace):
    """Also records when each phase is first entered."""

    phase_starts: dict[str, float] = field(default_factory=dict)

    def phase(self, name: str) -> AbstractContextManager[None]:  # type: ignore[override]
        if name not in self.phases:
            self.phase_starts.setdefault(str(name), perf_counter())
        return super().phase(name)


def run_trial(meter: Meter, request: TrialRequest, trial: Trial) -> tuple[Trial, str]:
    """Mine every step. Return `trial` with the results, and the version of the miner that ran."""
    config = request.config
    loaded = server_state.miners[config.name, request.case.scope]
    is_significant = loaded.retained_bytes >= _MIN_RETAINED_BYTES
    meter.account = MemoryAccount(loaded.retained_bytes if is_significant else 0)
    for _ in range(2):
        with pin_to_cores(config.threads):
            trial, has_compiled = _run_steps(meter, loaded, request, trial)
        if not has_compiled:
            # A program is read from disk again for each trial, and may have been rebuilt.
            is_program = loaded.unwrapped.scope == "process"
            return trial, config.get_version(loaded.unwrapped) if is_program else loaded.version
        # The warm-up missed some code, which is now compiled.
        print("fimbench: the miner compiled inside the timer; measuring again.", file=sys.stderr)
        meter.reset_steps()
    raise MinerError(
        "Numba compiles in every call, which would be timed. Define jitted functions once,"
        " outside the mining function."
    )


def _run_steps(
    meter: Meter, loaded: LoadedMiner, request: TrialRequest, trial: Trial
) -> tuple[Trial, bool]:
    """Return `trial` with the results, and whether Numba compiled inside a timer."""
    miner, case, db = loaded.miner, request.case, server_state.db
    compilations, reference = exclude_compilations(meter), ReferenceSampler()
    session = miner.open_session() if len(case.steps) > 1 else None
    rows, prepared = server_state.first_step_rows, loaded.prepared
    previous = Step(None, 0, 0, 0)
    results, has_compiled = [], False
    for index, step in enumerate(case.steps):
        query, trace = case.task.to_query(step.min_count, request.config.threads), _TimelineTrace()
        mine: Callable[[], Any]
        if session:
            if index == 0:
                warm_up_session(miner, query)
            with meter.account.exclude_allocations():
                rows = db.window(step.start, step.stop)
                inserted_rows = db.window(max(previous.stop, step.start), step.stop)
                deleted_rows = db.window(previous.start, min(previous.stop, step.start))
                mine = partial(update_session, session, inserted_rows, deleted_rows, query, trace)
        else:
            if index:
                with meter.account.exclude_allocations():
                    rows = db.window(step.start, step.stop)
                    prepared = miner.prepare(rows)
            miner.settle(prepared, query)
            mine = partial(miner.mine, prepared, query, trace)
        event_count = compilations.event_count
        reference_before = reference.sample_seconds()
        get_program = partial(getattr, trace, "program")
        native, metrics = meter.measure_step(mine, request.optional_metrics, get_program)
        metrics |= _get_reported_times(trace, metrics["seconds"], case.scope)
        meter.enforce_limits(metrics)
        if "memory_profile" in request.optional_metrics:
            meter.record_profile(trace.phase_starts)
        metrics["reference_seconds"] = (reference_before + reference.sample_seconds()) / 2
        has_compiled |= compilations.event_count > event_count
        if not miner.stateless:
            meter.require_disk_space()
        if request.itemsets_path and step is case.steps[-1]:
            _save_itemsets(request.itemsets_path, miner.collect(native, rows, query))
        else:
            compute = partial(compute_answer, miner, native, rows, query, trace)
            if isinstance(native, CallDirectory) and query.output == "itemsets":
                key = repr((request.config.name, case.dataset, step, query))
                compute = partial(
                    load_or_compute, native.output_path, key, meter.scratch_directory, compute
                )
            results.append(_build_result(metrics, compute(), trace))
            del compute
        previous = step
        del native, mine
    trial = replace(
        trial,
        steps=results,
        retained=session is not None,
        meter=meter.memory_method,
        input_form=loaded.unwrapped.input_form,
        output_form=trace.output_form or loaded.unwrapped.output_form,
    )
    return trial, has_compiled


def _get_reported_times(trace: Trace, measured_seconds: float, scope: Scope) -> dict[str, float]:
    """In the scope `call`, a program's self-reported time replaces that of its whole process."""
    reported_seconds = trace.reported_seconds
    if reported_seconds is None:
        return {}
    if reported_seconds > measured_seconds + _CLOCK_TOLERANCE_SECONDS:
        raise MinerError(
            f"It reported {reported_seconds:g} s for mining, but its whole process took"
            f" {measured_seconds:.3g} s. Is its figure in another unit, or the CPU time of several"
            " threads?"
        )
    times = {"own_seconds": reported_seconds}
    if scope == "call" and trace.is_reported_time_comparable:
        times |= {"seconds": reported_seconds, "process_seconds": measured_seconds}
    return times


def _save_itemsets(path: Path, answer: FlatItemsets | Counts) -> None:
    if isinstance(answer, FlatItemsets):
        np.savez(path, offsets=answer.offsets, items=answer.items, counts=answer.counts)


def _build_result(metrics: dict[str, float], answer: Answer, trace: Trace) -> TrialResult:
    return TrialResult(
        metrics,
        patterns=sum(answer.by_length.values()),
        by_length=answer.by_length,
        digest=answer.digest,
        phases={str(name): float(seconds) for name, seconds in trace.phases.items()},
        work={str(name): float(amount) for name, amount in trace.work.items()},
    )
