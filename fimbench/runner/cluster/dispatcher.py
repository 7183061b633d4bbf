"""Dispatch whole cases to the hosts of a Dask cluster, one case per host at a time."""

import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Future

from fimbench.errors import InputError
from fimbench.runner.cluster import on_worker
from fimbench.runner.cluster.on_worker import FileBundle, WorkerInfo
from fimbench.runner.run_state import RunState

_CONNECT_TIMEOUT_SECONDS = 15
_POLL_SECONDS = 0.5
NO_WORKER_TIMEOUT_SECONDS = 600.0  # From when the last worker left.
_MAX_CASE_LOSSES = 5  # After this many, the case itself is the likely cause.


@dataclass
class _WorkerState:
    task: Future[Any] | None  # First `inspect_worker`, then one `run_case` after another.
    info: WorkerInfo | None = None  # Set once the worker is accepted.
    rejection_reason: str | None = None
    case_index: int | None = None
    data: dict[str, Future[Any]] = field(default_factory=dict)  # The last data set sent to it.


def connect_to_scheduler(address: str) -> closing[Client]:
    try:
        return closing(Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        if address.startswith("tls:") and "SSL" in str(error).upper():
            raise InputError(
                f"A tls:// address needs certificates that {address} accepts. Name their files in"
                f" Dask's configuration, under distributed.comm.tls. ({error})"
            ) from None
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


class Dispatcher:
    """Workers may join and leave. A case is stored only when one worker returns all of it."""

    def __init__(self, client: Client, state: RunState) -> None:
        self._client, self._state = client, state
        miners = state.plan.miners.values()
        self._configs = [miner.config for miner in miners if not miner.missing_reason]
        self._bundle = FileBundle.from_configs(self._configs, state.plan.spec.directory)
        self._queue = state.list_pending_cases()
        self._workers: dict[str, _WorkerState] = {}
        self._loss_counts: Counter[int] = Counter()
        self._task_ended = threading.Event()

    def run(self) -> None:
        has_notified, last_active = False, math.inf
        while self._queue or any(each.case_index is not None for each in self._workers.values()):
            self._task_ended.clear()
            self._refresh_workers()
            for address, worker in list(self._workers.items()):
                if worker.task is not None and worker.task.done():
                    self._receive_result(address, worker, worker.task)
            self._assign_cases()
            if any(worker.task is not None for worker in self._workers.values()):
                has_notified, last_active = False, time.monotonic()
            elif not self._queue:
                return
            elif self._workers:
                raise InputError(f"No worker can be used: {self._describe_unusable_workers()}")
            elif time.monotonic() > last_active + NO_WORKER_TIMEOUT_SECONDS:
                raise ConnectionError(
                    f"All Dask workers have been gone for {NO_WORKER_TIMEOUT_SECONDS:g} s"
                )
            elif not has_notified:
                self._state.observer.notify("Waiting for a Dask worker.")
                has_notified = True
            self._task_ended.wait(_POLL_SECONDS)

    def _submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # Pinned, or Dask would move a lost worker's case to a host that is busy measuring.
        key = f"fimbench-{uuid.uuid4().hex}"
        task: Future[Any] = self._client.submit(function, *arguments, key=key, workers=[address])
        task.add_done_callback(lambda _: self._task_ended.set())
        return task

    def _refresh_workers(self) -> None:
        addresses = self._client.nthreads().keys()
        for address in self._workers.keys() - addresses:
            self._remove_worker(address, "it left the cluster")
        for address in addresses - self._workers.keys():
            task = self._submit(address, on_worker.inspect_worker, self._configs, self._bundle)
            self._workers[address] = _WorkerState(task)

    def _remove_worker(self, address: str, reason: str) -> None:
        """Forget the worker at `address`, and put its case back at the front of the queue."""
        worker = self._workers.pop(address)
        if worker.task is not None:
            worker.task.cancel()
        if worker.case_index is not None:
            self._loss_counts[worker.case_index] += 1
            if self._loss_counts[worker.case_index] >= _MAX_CASE_LOSSES:
                raise ConnectionError(f"One case was lost {_MAX_CASE_LOSSES} times; last, {reason}")
            self._state.observer.notify(f"Lost a worker ({reason}). Its case will run again.")
            self._queue.insert(0, worker.case_index)

    def _receive_result(self, address: str, worker: _WorkerState, task: Future[Any]) -> None:
        try:
            result = task.result()
        except Exception as error:  # Any error of the task, or Dask's error for a lost worker.
            if worker.info is None:
                self._reject_worker(worker, f"it cannot run this fimbench ({error!r})")
            else:
                self._remove_worker(address, repr(error))
            return
        worker.task = worker.case_index = None
        if worker.info:
            self._state.add_worker(worker.info.environment)
            self._state.record_events(result)
        elif reason := next(self._find_incompatibilities(result), None):
            self._reject_worker(worker, reason)
        else:
            worker.info = result

    def _find_incompatibilities(self, info: WorkerInfo) -> Iterator[str]:
        if info.harness_digest != on_worker.compute_harness_digest():
            yield "it has another version of fimbench"
        for name, version in info.versions.items():
            if version != (expected := self._state.plan.miners[name].metadata.version):
                yield f"its {name} differs from ours, {expected}: {version}"

    def _reject_worker(self, worker: _WorkerState, reason: str) -> None:
        worker.task, worker.rejection_reason = None, reason
        self._state.observer.notify(f"Not using a worker: {reason}")

    def _assign_cases(self) -> None:
        busy_hosts = {each.info.host for each in self._workers.values() if each.info and each.task}
        for address, worker in list(self._workers.items()):
            if worker.info is None or worker.info.host in busy_hosts:
                continue
            for index in self._queue:
                required_hardware = self._state.get_required_hardware(index)
                if required_hardware in (None, worker.info.environment.hardware):
                    busy_hosts.add(worker.info.host)
                    self._start_case(address, worker, index)
                    break

    def _start_case(self, address: str, worker: _WorkerState, index: int) -> None:
        self._queue.remove(index)
        worker.case_index, job = index, self._state.build_job(index)
        name = job.case.dataset
        if name not in worker.data:
            db = self._state.plan.data[name]
            try:
                [future] = self._client.scatter(
                    [db], [address], direct=False, hash=False, timeout=5
                )
            except (OSError, KeyError) as error:
                self._remove_worker(address, repr(error))
                return
            worker.data = {name: future}
        self._state.observer.on_case_started(job.case)
        worker.task = self._submit(
            address, on_worker.run_case, job, worker.data[name], self._bundle
        )

    def _describe_unusable_workers(self) -> str:
        hardware = self._state.get_required_hardware(self._queue[0])
        reasons = {
            worker.rejection_reason or f"its hardware is not {hardware}"
            for worker in self._workers.values()
        }
        return "; ".join(sorted(reasons))
