"""The tasks of a Dask worker, which runs trials with a copy of the user's miner files."""

import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from distributed import get_worker

from fimbench.adapters.custom.local_files import resolve_path
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.measure.machine_load import acquire_host_lock
from fimbench.mining.miner_config import Build, MinerConfig
from fimbench.runner.planning.dependencies import find_env_files
from fimbench.runner.planning.environment import get_environment
from fimbench.runner.planning.planned_miners import plan_miners
from fimbench.runner.trials.case_job import CaseJob
from fimbench.runner.trials.case_run import Event, measure_case
from fimbench.runner.trials.server_pool import ServerPool
from fimbench.storage.records import Environment
from fimbench.system.source_digests import compute_source_digest

_CANCEL_POLL_SECONDS = 0.2
# Two runs may inspect one worker at once. Inspection changes `sys.path` and parses code, which
# some Python releases cannot do in two threads.
_INSPECTION_LOCK = threading.Lock()


@dataclass(frozen=True)
class FileBundle:
    """The files that a spec's miners need. All paths are relative to their common root."""

    spec_directory: str
    files: frozendict[str, tuple[bytes, int]]  # Content and mode.

    @classmethod
    def from_configs(cls, configs: list[MinerConfig], spec_directory: Path) -> Self:
        directory, paths = spec_directory.resolve(), set[Path]()
        archives: dict[str, tuple[bytes, int]] = {}
        for config in configs:
            if config.built:
                content = Path(config.built.archive).read_bytes()
                archives[_get_archive_name(config.built)] = content, 0o600
            if not config.use:
                paths.update(config.list_local_files(directory))
            paths.update(find_env_files(config, directory, only_relative=True))
            wheels = (resolve_path(directory, requirement) for requirement in config.requires)
            paths.update(filter(Path.is_file, wheels))
        root = Path(os.path.commonpath([directory, *paths]))
        files = frozendict(
            (str(path.relative_to(root)), (path.read_bytes(), path.stat().st_mode))
            for path in paths
        )
        relative_directory = directory.relative_to(root)
        files |= {str(relative_directory / name): file for name, file in archives.items()}
        return cls(str(relative_directory), files)

    @contextmanager
    def extract(self) -> Iterator[Path]:
        """Write the files to a temporary directory, and yield the spec directory in it."""
        with tempfile.TemporaryDirectory(prefix="fimbench-") as root:
            Path(root, self.spec_directory).mkdir(parents=True, exist_ok=True)
            for name, (content, mode) in self.files.items():
                path = Path(root, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(mode & 0o777)
            yield Path(root, self.spec_directory)


def _get_archive_name(build: Build) -> str:
    return f".fimbench-{build.source_digest}.tar"


def _use_bundled_source(config: MinerConfig) -> MinerConfig:
    """A worker builds from the bundle, since it may not reach the directory or the repository."""
    if config.built is None:
        return config
    return replace(config, source={"path": _get_archive_name(config.built)})


class WorkerInfo(NamedTuple):
    host: str  # Only distinguishes hosts. It is not stored.
    environment: Environment
    harness_digest: str
    versions: frozendict[str, str]  # By miner: its version, or why it cannot run.


def compute_harness_digest() -> str:
    return compute_source_digest(__name__)


def inspect_worker(configs: list[MinerConfig], bundle: FileBundle) -> WorkerInfo:
    with _INSPECTION_LOCK, bundle.extract() as spec_directory:
        versions = frozendict((each.name, _get_version(each, spec_directory)) for each in configs)
        return WorkerInfo(
            socket.gethostname(), get_environment(), compute_harness_digest(), versions
        )


def _get_version(config: MinerConfig, spec_directory: Path) -> str:
    try:
        [miner] = plan_miners([_use_bundled_source(config)], spec_directory)
    except InputError as error:
        return str(error)
    return miner.missing_reason or miner.metadata.version


def run_case(job: CaseJob, db: Transactions, bundle: FileBundle) -> list[Event]:
    events: list[Event] = []
    with (
        acquire_host_lock(on_wait=lambda: None),
        bundle.extract() as spec_directory,
        ServerPool(spec_directory) as pool,
        _interrupt_on_cancellation(pool) as cancelled,
    ):
        # Packages and dependencies have other paths on this host. Expected versions are unchanged.
        configs = [each.config for name, each in job.miners.items() if name not in job.skips]
        local_miners = {
            miner.config.name: job.miners[miner.config.name]._replace(config=miner.config)
            for miner in plan_miners([*map(_use_bundled_source, configs)], spec_directory)
        }
        job = replace(job, miners=job.miners | local_miners)
        for event in measure_case(job, db, pool):
            if cancelled.is_set():
                raise InterruptedError("The run that submitted this case has ended.")
            events.append(event)
    return events


@contextmanager
def _interrupt_on_cancellation(pool: ServerPool) -> Iterator[threading.Event]:
    """Dask does not stop a cancelled task, so poll its state and interrupt `pool`."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    cancelled, finished = threading.Event(), threading.Event()

    def poll_task_state() -> None:
        while not finished.wait(_CANCEL_POLL_SECONDS):
            if task.state not in ("executing", "long-running"):
                cancelled.set()
                pool.interrupt()

    threading.Thread(target=poll_task_state, daemon=True).start()
    try:
        yield cancelled
    finally:
        finished.set()
