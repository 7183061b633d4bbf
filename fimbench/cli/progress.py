"""Print a run's plan and its progress."""

import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from fimbench.cli.terminal import escape_control_characters, print_result, print_status, print_table
from fimbench.measure.trial_limits import resolve_limits
from fimbench.model.text import format_count
from fimbench.runner.dry_run import (
    count_planned_itemsets,
    estimate_max_seconds,
    format_case_title,
    format_threshold,
)
from fimbench.runner.run_state import Observer, RunState
from fimbench.storage.records import Case, Trial
from fimbench.system.command_lines import quote_argument

_REDRAW_SECONDS = 0.2
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


def install_stop_handler(resume_hint: str) -> None:
    """Make SIGINT and SIGTERM print `resume_hint` and exit. A second signal kills at once."""

    def handle_stop_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        print_status(f"\nStopped. {resume_hint}")
        raise SystemExit(128 + number)  # Unwinding kills the miners and releases the locks.

    for number in _STOP_SIGNALS:
        signal.signal(number, handle_stop_signal)


class TerminalObserver(Observer):
    """A progress bar on a terminal, and otherwise a line per case. It draws between trials."""

    shows_download_progress = True

    def __init__(self, resume_hint: str = "") -> None:
        """`resume_hint` replaces the `fimbench run --resume` that an interruption prints."""
        self._resume_hint = resume_hint
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[remaining]}"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", remaining="")
        self._started_count = self._case_count = 0
        self._start_time = self._last_redraw_time = 0.0
        self._title = ""
        self._is_suspend_requested = False

    def notify(self, text: str) -> None:
        print_status(text)

    notify_privately = notify

    def on_run_started(self, run_directory: Path, n_cases: int) -> None:
        self._case_count, self._start_time = n_cases, time.monotonic()
        hint = f"Continue with: fimbench run --resume {quote_argument(run_directory)}"
        install_stop_handler(self._resume_hint or hint)
        if hasattr(signal, "SIGTSTP"):
            signal.signal(signal.SIGTSTP, self._request_suspend)
        if n_cases:
            print_status(f"Measuring {format_count(n_cases, 'case')} into {run_directory}")
            print_status("Miners are compiled on first use, which is never timed.")
        else:
            print_status(f"Every trial in {run_directory} is done.")
        self._bar.update(self._task, total=n_cases)
        self._bar.start()

    def _request_suspend(self, *_: object) -> None:
        """Defer SIGTSTP, because the miner would keep running with no limit enforced."""
        self._is_suspend_requested = True
        print_status("\nSuspending after this trial.")

    def on_case_started(self, case: Case) -> None:
        remaining = self._format_remaining_time()
        self._title = escape_control_characters(format_case_title(case))
        self._bar.update(
            self._task,
            description=self._title,
            completed=self._started_count,
            remaining=remaining,
            refresh=True,
        )
        self._started_count += 1
        if self._bar.disable:
            position = f"[{min(self._started_count, self._case_count):,}/{self._case_count:,}]"
            print_status(f"{position} {self._title}  {remaining}".rstrip())

    def on_trial_ended(self, trial: Trial) -> None:
        if self._is_suspend_requested:
            self._is_suspend_requested = False
            signal.raise_signal(signal.SIGSTOP)
        if trial.status in ("timeout", "memory") or (trial.status, trial.round) == ("error", 0):
            print_status(f"  {trial.algorithm}: {trial.status}: {trial.detail}")
        if time.monotonic() - self._last_redraw_time > _REDRAW_SECONDS:
            self._bar.update(
                self._task, description=f"{self._title}, round {trial.round + 1}", refresh=True
            )
            self._last_redraw_time = time.monotonic()

    def on_run_ended(self) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        if hasattr(signal, "SIGTSTP"):
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        if not self._bar.disable:
            self._bar.stop()

    def _format_remaining_time(self) -> str:
        """The estimate is a lower bound, because the cheapest cases run first."""
        if self._started_count < 2:  # Exclude the first case, which includes compilation.
            self._start_time = time.monotonic()
            return ""
        seconds_per_case = (time.monotonic() - self._start_time) / (self._started_count - 1)
        seconds = seconds_per_case * (self._case_count - self._started_count)
        return f"{timedelta(seconds=round(seconds))} or more left"


def print_plan(state: RunState) -> None:
    manifest = state.manifest
    rows = [
        (
            *(case.dataset, f"{step.n_rows:,}"),
            format_threshold(case, step) if step.support or case.task.top else "",
            "" if case.task.top else f"{step.min_count:,}",
            "too slow to count" if count is None else f"{count:,}",
            case.task.target,
            f"rules {case.task.confidence:g}" if case.task.confidence else case.task.output,
            case.scope,
        )
        for case, step, count in count_planned_itemsets(state)
    ]
    header = "data set", "rows", "support", "min_count", "itemsets", "target", "output", "scope"
    print_table(
        header, rows, f"Plan of {manifest.name} ({manifest.workload})", right_aligned=(1, 2, 3, 4)
    )
    algorithms = [(name, a.threads, a.version) for name, a in manifest.algorithms.items()]
    print_table(("algorithm", "threads", "version"), algorithms, "Miners", right_aligned=(1,))
    memory = resolve_limits(manifest.time_limit_seconds, manifest.memory_limit_bytes).bytes
    print_result(
        f"\nCases to measure: {len(state.list_pending_cases()):,} of {len(state.plan.cases):,}."
        f" Rounds: {manifest.repeats or 'as many as each case needs'}."
        f"\nLimits: {manifest.time_limit_seconds:g} s and {memory / 2**20:,.0f} MiB for each trial."
        f"\nMining takes at most {timedelta(seconds=round(estimate_max_seconds(state)))},"
        " if every trial uses up its time limit."
    )
