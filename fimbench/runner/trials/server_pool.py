"""Keep a fork server set up for each miner, and run single trials in them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, Self

from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.measure.calls import CallResult
from fimbench.measure.fork_server import CAN_FORK, ForkServer
from fimbench.measure.meter import UNTIMED_GRACE_SECONDS, select_probes
from fimbench.measure.probes.base import TrialContext
from fimbench.measure.trial_limits import Limits, resolve_limits
from fimbench.model.metric import SIMULATED_METRICS
from fimbench.model.query import Target
from fimbench.model.stops import Stop, StopReason
from fimbench.runner.planning.planned_miners import redact_output
from fimbench.runner.trials.case_job import Launch, Skip, TrialMiner
from fimbench.runner.trials.failures import TrialStoppedError, build_failed_trial
from fimbench.runner.trials.miner_setup import (
    SetupResult,
    import_harness,
    receive_data,
    set_up_miner,
)
from fimbench.runner.trials.server_environment import build_environment
from fimbench.runner.trials.worker import TrialRequest, run_trial
from fimbench.storage.records import Case, Step, Trial

# The pool's trials lack the fields that identify them in a run. The caller sets those.
BLANK_TRIAL = Trial(0, "", "", 0, "ok", "", "")
ONE_ROW = Transactions.from_rows([[0, 1]])
_MAX_REUSED_PEAK_BYTES = 1 << 28  # Without a fork, a larger peak would affect every later trial.
_MIN_READ_BYTES_PER_SECOND = 1 << 20
_UNTIMED_RUN_LIMIT_FACTOR = 3  # An untimed run may take this many time limits.
_MAX_SERVERS = 32  # Each takes about 100 MiB. Further miners get a new one for each trial.


class _ServerKey(NamedTuple):
    name: str  # Of the miner. It is empty for a server that stateless miners share.
    threads: int
    launch: Launch


@dataclass
class _PoolEntry:
    server: ForkServer
    window: tuple[str, int, int] | None = None  # The data set and the rows that it holds.
    setups: dict[str, tuple[Case, SetupResult]] = field(default_factory=dict)  # By miner.


class ServerPool:
    """Only stateless miners share a server. Users' code runs in `spec_directory`."""

    def __init__(self, spec_directory: Path) -> None:
        self._spec_directory = spec_directory
        self._entries: dict[_ServerKey, _PoolEntry] = {}
        self._untimed_runs: dict[str, tuple[Case, CallResult]] = {}
        self._outputs: defaultdict[str, str] = defaultdict(str)
        self._is_cache_read_only = False
        self._attempted_startups: set[tuple[str, Target]] = set()
        self.startup_seconds: dict[str, float] = {}
        self.one_row_trials: dict[object, Trial] = {}  # A cache of `Simulation`.
        # Its results, by miner and case index. A history measures a case in several calls.
        self.simulated_counts: dict[tuple[str, int], tuple[list[dict[str, float]], str]] = {}
        self.cpu_seconds = 0.0  # Of all calls so far.
        # Cached, so that every case has the same limit however the available memory changes.
        self.resolve_limits = cache(resolve_limits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._entries:
            self._entries.popitem()[1].server.close()

    def close_other_servers(self, miners: Collection[TrialMiner]) -> None:
        """Close every server but those of `miners` and the shared ones."""
        retained_names = {"", *(miner.config.name for miner in miners)}
        for key in [key for key in self._entries if key.name not in retained_names]:
            self._entries.pop(key).server.close()

    def interrupt(self) -> None:
        """Make the running trial fail at once. Call it from another thread."""
        for entry in list(self._entries.values()):
            entry.server.interrupt()

    def take_output(self, name: str) -> str:
        """Return what a miner has printed since the previous call or `set_up_all`, redacted."""
        return self._outputs.pop(name, "")

    def start_servers(
        self, miners: Sequence[TrialMiner], limits: Limits, *tasks: Callable[[], object]
    ) -> list[TrialMiner]:
        """Start the missing servers concurrently with `tasks`. Return the miners that have one."""
        keys = [*dict.fromkeys([*self._list_keys(Launch()), *map(_get_key, miners)])][:_MAX_SERVERS]
        miners = [miner for miner in miners if _get_key(miner) in keys]
        servers = {self._start_server(m).server for m in miners if _get_key(m) not in self._entries}
        with ThreadPoolExecutor() as executor:
            for server in servers:  # A server that fails here is restarted by `_set_up`.
                executor.submit(server.call, import_harness, limits=limits)
            for task in tasks:
                executor.submit(task)
        return miners

    def set_up_all(
        self, miners: Sequence[TrialMiner], db: Transactions, case: Case, limits: Limits
    ) -> dict[str, Trial]:
        """Start all servers, so that none starts during a trial. Return the failures by miner."""
        self._outputs.clear()
        failures, compiled_keys = self._set_up_each(miners, db, case, limits)
        # A process that has compiled allocates differently from one that loads cached kernels.
        if compiled_keys and not self._is_cache_read_only:
            for key in compiled_keys & self._entries.keys():
                self._entries.pop(key).server.close()
            miners = [m for m in miners if m.is_stateless and m.config.name not in failures]
            new_failures, compiled_keys = self._set_up_each(miners, db, case, limits)
            failures |= new_failures
            self._is_cache_read_only = bool(compiled_keys)  # The kernel cache is not writable.
        return failures

    def measure_startups(self, miners: Sequence[TrialMiner], case: Case, limits: Limits) -> None:
        """Time each program, and each miner in the scope `file`, on an input of one row."""
        case = to_one_row_case(case)
        miners = [
            miner
            for miner in miners
            if (case.scope == "file" or miner.is_program)
            and miner.config.name not in self.startup_seconds
            and (miner.config.name, case.task.target) not in self._attempted_startups
        ]
        self.set_up_all(miners, ONE_ROW, case, limits)
        for miner in miners:
            self._attempted_startups.add((miner.config.name, case.task.target))
            request, times = TrialRequest(miner.config, case), []
            with suppress(TrialStoppedError):
                for _ in range(3):
                    [step] = self._run_once(miner, ONE_ROW, request, limits)[0].steps
                    times.append(step.metrics.get("process_seconds", step.seconds))
                    self.startup_seconds[miner.config.name] = median(times)

    def run_trial(
        self,
        miner: TrialMiner,
        db: Transactions,
        case: Case,
        limits: Limits,
        optional_metrics: Sequence[str] = (),
        itemsets_path: Path | None = None,
    ) -> Trial:
        """Run the timed trial, and the untimed run if one of the probes asks for it."""
        optional_metrics = [name for name in optional_metrics if name not in SIMULATED_METRICS]
        request = TrialRequest(miner.config, case, optional_metrics, itemsets_path)
        try:
            trial, call = self._run_once(miner, db, request, limits)
            if itemsets_path:
                return trial
            run_untimed = partial(self._run_untimed, miner, db, request, limits)
            context, steps = TrialContext(trial.meter, call, run_untimed), trial.steps
            for probe_class in select_probes(optional_metrics).values():
                steps = probe_class.complete_trial(steps, context)
        except TrialStoppedError as error:
            return error.trial
        if max(step.peak_bytes for step in steps) > limits.bytes:
            failure = CallResult("memory", "", phase="timed")
            return build_failed_trial(replace(trial, steps=[]), failure, limits)
        return replace(trial, steps=steps)

    def run_discarding_output(
        self,
        miner: TrialMiner,
        db: Transactions,
        request: TrialRequest,
        limits: Limits,
        high_frequency: bool = False,
    ) -> tuple[Trial, CallResult]:
        """Run once, and discard the output, unless a failure raises `TrialStoppedError`."""
        earlier_output = self._outputs[miner.config.name]
        result = self._run_once(miner, db, request, limits, high_frequency)
        self._outputs[miner.config.name] = earlier_output
        return result

    def _set_up_each(
        self, miners: Sequence[TrialMiner], db: Transactions, case: Case, limits: Limits
    ) -> tuple[dict[str, Trial], set[_ServerKey]]:
        """Return the failures by miner, and the keys of the stateless miners that compiled."""
        failures, compiled_keys = {}, set()
        for miner in self.start_servers(miners, limits):
            try:
                if self._set_up(miner, db, case, limits).has_compiled and miner.is_stateless:
                    compiled_keys.add(_get_key(miner))
            except TrialStoppedError as error:
                failures[miner.config.name] = error.trial
        return failures, compiled_keys

    def _list_keys(self, launch: Launch) -> list[_ServerKey]:
        """`_MAX_SERVERS` applies to each `launch`, so that a simulation closes no timed server."""
        return [key for key in self._entries if key.launch == launch]

    def _start_server(self, miner: TrialMiner) -> _PoolEntry:
        key = _get_key(miner)
        if key in self._entries and not self._entries[key].server.is_alive:
            self._close_server(miner)
        if key not in self._entries:
            config = miner.config
            directory = None if config.use else config.get_base_directory(self._spec_directory)
            environment = {**build_environment(config), **miner.launch.environment}
            server = ForkServer(environment, directory, miner.launch.launcher)
            self._entries[key] = _PoolEntry(server)
        return self._entries[key]

    def _close_server(self, miner: TrialMiner) -> None:
        self._entries.pop(_get_key(miner)).server.close()

    def _set_up(
        self, miner: TrialMiner, db: Transactions, case: Case, limits: Limits
    ) -> SetupResult:
        """Do whatever the miner's server still needs before a trial of this case."""
        config, entry = miner.config, self._start_server(miner)
        window = case.dataset, case.steps[0].start, case.steps[0].stop
        if entry.window != window:
            self._call(miner, BLANK_TRIAL, receive_data, db, *window[1:], limits=limits)
            entry.window, entry.setups = window, {}
        if entry.setups.get(config.name, (None,))[0] is not case:
            arguments = config, self._spec_directory, case
            call = self._call(miner, BLANK_TRIAL, set_up_miner, *arguments, limits=limits)
            entry.setups[config.name] = case, call.value
        setup = entry.setups[config.name][1]
        if setup.skip_reason:
            detail = redact_output(setup.skip_reason, config, self._spec_directory)
            skip = Skip(Stop(StopReason.UNSUPPORTED_QUERY), detail)
            raise TrialStoppedError(build_skipped_trial(skip))
        return setup

    def _run_untimed(
        self, miner: TrialMiner, db: Transactions, request: TrialRequest, limits: Limits
    ) -> CallResult:
        """Repeat a trial with high-frequency memory sampling, once for each case."""
        name = miner.config.name
        if self._untimed_runs.get(name, (None,))[0] is not request.case:
            limits = limits._replace(seconds=_UNTIMED_RUN_LIMIT_FACTOR * limits.seconds)
            _, call = self.run_discarding_output(miner, db, request, limits, high_frequency=True)
            self._untimed_runs[name] = request.case, call
        return self._untimed_runs[name][1]

    def _run_once(
        self,
        miner: TrialMiner,
        db: Transactions,
        request: TrialRequest,
        limits: Limits,
        high_frequency: bool = False,
    ) -> tuple[Trial, CallResult]:
        """Run in a fork of the miner's server if possible, and otherwise in the server itself."""
        setup = self._set_up(miner, db, request.case, limits)
        if miner.is_program and request.case.scope == "call":
            limits = limits._replace(startup_seconds=self._compute_startup_allowance(miner, setup))
        fork = CAN_FORK and setup.is_forkable
        trial = replace(
            BLANK_TRIAL, prepare_seconds=setup.prepare_seconds, input_bytes=setup.input_bytes
        )
        options = {"fork": fork, "high_frequency": high_frequency}
        call = self._call(miner, trial, run_trial, request, trial, limits=limits, **options)
        trial, version = call.value
        if miner.version not in (None, version):
            raise InputError(
                f"The code of {miner.config.name} changed during the run, which has stopped rather"
                " than mix two versions. Restore it and use --resume, or start a new run."
            )
        # Without a fork, a stateless miner keeps its process, which saves starting Python again.
        is_small = all(step.peak_bytes < _MAX_REUSED_PEAK_BYTES for step in trial.steps)
        is_reused = not fork and miner.is_stateless and is_small
        if not (fork or is_reused) or len(self._list_keys(miner.launch)) > _MAX_SERVERS:
            self._close_server(miner)
        sampled_peak = max(call.sampled_peaks.values(), default=None)
        return replace(trial, sampled_peak_bytes=sampled_peak, fresh_process=not is_reused), call

    def _call(
        self,
        miner: TrialMiner,
        trial: Trial,
        function: Callable[..., Any],
        *arguments: Any,
        limits: Limits,
        **options: bool,
    ) -> CallResult:
        """Call `function` in the miner's server. A failure is recorded in `trial`, and raised."""
        server = self._entries[_get_key(miner)].server
        call = server.call(function, *arguments, limits=limits, **options)
        self.cpu_seconds += call.cpu_seconds
        config = miner.config
        self._outputs[config.name] += redact_output(call.output, config, self._spec_directory)
        if call.status == "ok":
            return call
        if not options.get("fork") or len(self._list_keys(miner.launch)) > _MAX_SERVERS:
            self._close_server(miner)
        call.value = redact_output(call.value, config, self._spec_directory)
        trial = replace(trial, sampled_peak_bytes=max(call.sampled_peaks.values(), default=None))
        raise TrialStoppedError(build_failed_trial(trial, call, limits))

    def _compute_startup_allowance(self, miner: TrialMiner, setup: SetupResult) -> float:
        """Return the seconds that a program may spend starting and reading, beyond the limit."""
        measured_seconds = self.startup_seconds.get(miner.config.name, 0.0)
        reading_seconds = (setup.input_bytes or 0) / _MIN_READ_BYTES_PER_SECOND
        return UNTIMED_GRACE_SECONDS + 2 * measured_seconds + reading_seconds


def build_skipped_trial(skip: Skip) -> Trial:
    return replace(BLANK_TRIAL, status="skipped", detail=skip.detail, stop=skip.stop)


def to_one_row_case(case: Case, step_count: int = 1) -> Case:
    """Return the task of `case` on the data `ONE_ROW`."""
    return replace(case, dataset="(one row)", steps=[Step(None, 1, 0, 1)] * step_count)


def _get_key(miner: TrialMiner) -> _ServerKey:
    config = miner.config
    is_shared = CAN_FORK and miner.is_stateless and not (config.env or config.packages)
    return _ServerKey("" if is_shared else config.name, config.threads, miner.launch)
