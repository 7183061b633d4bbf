"""Measure the simulated metrics of a case, in one untimed run of each miner under Cachegrind."""

import platform
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace

lazy from llvmlite.binding import get_host_cpu_features

from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.measure.probes.cachegrind import CacheMissProbe, InstructionProbe
from fimbench.measure.probes.peak_memory import TREE_METHOD
from fimbench.measure.trial_limits import Limits
from fimbench.model.metric import SIMULATED_METRICS
from fimbench.runner.trials.case_job import CaseJob, Launch, TrialMiner
from fimbench.runner.trials.failures import TrialStoppedError
from fimbench.runner.trials.server_pool import ONE_ROW, ServerPool, to_one_row_case
from fimbench.runner.trials.worker import TrialRequest
from fimbench.storage.records import Trial

_SLOWDOWN_FACTOR = 100  # An upper bound on Cachegrind's.
_STARTUP_SECONDS = 600.0  # For Python and a miner's libraries to load under Valgrind.
_VALGRIND_BYTES = 1 << 30

type StepCounts = list[dict[str, float]]


def require_valgrind(metrics: Iterable[str]) -> None:
    """Raise `InputError` if any of `metrics` is simulated and Valgrind is not installed."""
    simulated = [name for name in metrics if name in SIMULATED_METRICS]
    if simulated and not shutil.which("valgrind"):
        raise InputError(
            f"metrics: {simulated[0]} needs Valgrind, which runs on Linux and is not on PATH."
            " Install it with `sudo apt install valgrind` or `conda install -c conda-forge"
            " valgrind`."
        )


@dataclass
class Simulation:
    job: CaseJob
    db: Transactions
    pool: ServerPool
    limits: Limits

    def complete_trial(self, trial: Trial) -> Trial:
        """Add the simulated metrics. If the simulation fails, add the reason as `detail`."""
        names = [name for name in SIMULATED_METRICS if name in self.job.metrics]
        if trial.status != "ok" or not names:
            return trial
        key, results = (trial.algorithm, self.job.index), self.pool.simulated_counts
        if key not in results:
            results[key] = self._simulate(trial, names)
        counts, detail = results[key]
        steps = [step.with_metrics(**values) for step, values in zip(trial.steps, counts)]
        return replace(trial, steps=steps or trial.steps, detail=detail)

    def _simulate(self, trial: Trial, names: list[str]) -> tuple[StepCounts, str]:
        require_valgrind(names)  # A worker of a cluster may lack it.
        if trial.meter == TREE_METHOD:
            return [], "not simulated: it starts child processes, so list it as a command"
        metric = "cache_misses" if "cache_misses" in names else "instructions"
        miner = _launch_under_cachegrind(self.job.miners[trial.algorithm], metric)
        request = TrialRequest(miner.config, self.job.case, [metric])
        limits = Limits(
            _STARTUP_SECONDS + _SLOWDOWN_FACTOR * self.limits.seconds,
            *[self.limits.untimed_bytes + _VALGRIND_BYTES] * 2,
        )
        try:
            overhead = self._simulate_one_row(miner, request, limits)
            total, _ = self.pool.run_discarding_output(miner, self.db, request, limits)
        except TrialStoppedError as error:
            return [], f"not simulated: under Valgrind, {error.trial.detail}"
        if any(metric not in step.metrics for step in [*total.steps, *overhead.steps]):
            return [], "not simulated: Cachegrind wrote no counts"
        return [
            {name: max(0, step.metrics[name] - one_row.metrics[name]) for name in names}
            for step, one_row in zip(total.steps, overhead.steps)
        ], ""

    def _simulate_one_row(self, miner: TrialMiner, request: TrialRequest, limits: Limits) -> Trial:
        """It runs once for each miner and kind of case, before the first real one."""
        pool, case = self.pool, request.case
        key = miner.config.name, miner.version, miner.launch, case.task, case.scope, len(case.steps)
        if key not in pool.one_row_trials:
            if not miner.is_program:
                # This compiles the kernels into the cache, which takes minutes under Valgrind.
                native = miner._replace(launch=miner.launch._replace(launcher=()))
                pool.run_discarding_output(
                    native, self.db, TrialRequest(miner.config, case), limits
                )
            request = request._replace(case=to_one_row_case(case, len(case.steps)))
            pool.one_row_trials[key], _ = pool.run_discarding_output(
                miner, ONE_ROW, request, limits
            )
        return pool.one_row_trials[key]


def _launch_under_cachegrind(miner: TrialMiner, metric: str) -> TrialMiner:
    """A program's server runs natively, and the probe starts the program under Cachegrind."""
    probe = CacheMissProbe if metric == "cache_misses" else InstructionProbe
    launcher = () if miner.is_program else tuple(probe.build_launcher())
    return miner._replace(launch=Launch(build_simulation_environment(), launcher))


def build_simulation_environment() -> frozendict[str, str]:
    """Fix the hash seed, and compile for a CPU whose instructions Valgrind supports.

    Valgrind hides AVX-512 and other features. Without a fixed target, LLVM would detect another
    CPU under it, and no cached kernel would match.
    """
    has_avx2 = platform.machine() == "x86_64" and get_host_cpu_features().get("avx2")
    cpu_name = "x86-64-v3" if has_avx2 else "generic"
    return frozendict(PYTHONHASHSEED="0", NUMBA_CPU_NAME=cpu_name, NUMBA_CPU_FEATURES="")
