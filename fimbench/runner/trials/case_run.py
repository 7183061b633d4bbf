"""Run one case on this machine: its trials, and then the referee's check of their answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fimbench.data.transactions import Transactions
from fimbench.measure.calibration import measure_min_resolved_bytes
from fimbench.measure.machine_load import LoadSnapshot
from fimbench.runner.planning.environment import get_environment
from fimbench.runner.trials.case_job import CaseJob, Skip
from fimbench.runner.trials.referee import Referee
from fimbench.runner.trials.rounds import Rounds, import_statistics
from fimbench.runner.trials.server_pool import ServerPool, build_skipped_trial
from fimbench.runner.trials.simulation import Simulation
from fimbench.storage.records import LIMIT_STATUSES, Check, Trial


class MinerOutput(NamedTuple):
    algorithm: str
    text: str


type Event = Trial | Check | MinerOutput


def measure_case(job: CaseJob, db: Transactions, pool: ServerPool) -> Iterator[Event]:
    """Yield each trial and each miner's output as they arise, and finally the check."""
    limits = pool.resolve_limits(job.time_limit_seconds, job.memory_limit_bytes)
    rounds = Rounds(job)
    names = dict.fromkeys([*rounds.required_rounds, rounds.anchor])
    miners = [job.miners[name] for name in names if name and name not in job.skips]
    # Both tasks take long only in their first call, and that time overlaps the servers' start-up.
    pool.start_servers(miners, limits, measure_min_resolved_bytes, import_statistics)
    pool.measure_startups(miners, job.case, limits)
    # These miners do not run. Each of their rounds gets a copy of this trial.
    stopped = pool.set_up_all(miners, db, job.case, limits)
    stopped |= {name: build_skipped_trial(skip) for name, skip in job.skips.items()}
    yield from (MinerOutput(m.config.name, pool.take_output(m.config.name)) for m in miners)
    trials, simulation = list(job.trials), Simulation(job, db, pool, limits)
    for round_index, name in rounds.iter_pending(trials):
        before, cpu_seconds_before = LoadSnapshot.capture(), pool.cpu_seconds
        miner = job.miners[name]
        trial = stopped.get(name) or pool.run_trial(miner, db, job.case, limits, job.metrics)
        after, trial_cpu_seconds = LoadSnapshot.capture(), pool.cpu_seconds - cpu_seconds_before
        trial = replace(
            trial,
            case=job.index,
            dataset=job.case.dataset,
            algorithm=name,
            round=round_index,
            invocation=job.invocation,
            hardware=get_environment().hardware,
            elapsed_seconds=round(after.seconds - before.seconds, 6),
            other_cpu_seconds=round(after.compute_other_cpu_seconds(before, trial_cpu_seconds), 4),
            swapped_bytes=after.swapped_bytes - before.swapped_bytes,
            time_limit_seconds=limits.seconds,
            memory_limit_bytes=limits.bytes,
            batch=job.batch,
            startup_seconds=pool.startup_seconds.get(name),
            least_resolved_bytes=measure_min_resolved_bytes(),
        )
        trial = simulation.complete_trial(trial)  # After `elapsed_seconds`, which must exclude it.
        trials.append(trial)
        yield trial
        if output := pool.take_output(name):
            yield MinerOutput(name, output)
        if trial.status in LIMIT_STATUSES:
            stopped[name] = build_skipped_trial(Skip.from_limit(trial, "earlier_round"))
    finished = [trial for trial in trials if trial.status == "ok" and trial.algorithm in job.miners]
    yield Referee(job, db, pool, limits).check_answers(finished)
