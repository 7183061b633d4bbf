"""Search with several threads, and yield the output in the order of a single thread.

1. The calling thread searches alone for `SEQUENTIAL_SECONDS`, so a short search starts no thread.
2. Each worker then repeatedly claims a *task*: a range of the root's candidates.
3. Workers queue their output by task, and the calling thread yields it in task order.

A worker releases its thread at every pause, because the same pool also expands the blocks.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from threading import Condition
from time import perf_counter

from fimbench.itemsets.blocks import Block, Part
from fimbench.kernels.thread_pool import ThreadPool
from fimbench.miners.hybrid.search_worker import SearchWorker

MAX_QUEUED_BYTES = 1 << 27
SEQUENTIAL_SECONDS = 0.008  # Starting the workers costs about 2 ms.

_TASK_SECONDS = 0.002  # Shorter tasks cost more to schedule, and longer ones delay the output.


@dataclass
class _SearchTask:
    parts: deque[Part] = field(default_factory=deque)
    is_done: bool = False


type _Steps = Iterator[_SearchTask]  # A worker's coroutine: it yields its task at each pause.


def search_in_order(workers: list[SearchWorker], pool: ThreadPool, start: float) -> Iterator[Part]:
    """Search with `workers[0]`. After `SEQUENTIAL_SECONDS`, append more workers to the list."""
    first = workers[0]
    search = first.search()
    for part in search:
        yield part
        should_parallelize = pool.size > 1 and perf_counter() - start >= SEQUENTIAL_SECONDS
        if should_parallelize and (n_remaining := first.release_candidates()):
            workers += [first.clone() for _ in range(min(pool.size - 1, n_remaining))]
            scheduler = _Scheduler(pool, n_remaining, first.n_table_items)
            yield from scheduler.iter_parts(workers, search)


class _Scheduler:
    """Queues each task's parts in order, and suspends workers at `MAX_QUEUED_BYTES`."""

    def __init__(self, pool: ThreadPool, n_unclaimed: int, n_table_items: int) -> None:
        self._pool, self._n_unclaimed, self._n_table_items = pool, n_unclaimed, n_table_items
        self._tasks = deque([_SearchTask()])  # In order. The first is the sequential search.
        self._suspended: list[tuple[_Steps, _SearchTask]] = []
        self._queued_bytes = 0
        self._condition = Condition()
        self._is_cancelled = False
        self._error: BaseException | None = None

    def iter_parts(
        self, workers: list[SearchWorker], running_search: Iterator[Part]
    ) -> Iterator[Part]:
        try:
            initial_steps = self._enqueue_parts(workers[0], running_search, self._tasks[0])
            for worker in workers:
                worker.driver.set_pool(self._pool)
                self._pool.submit(self._advance, chain(initial_steps, self._run_tasks(worker)))
                initial_steps = iter(())
            while part := self._dequeue_part():
                yield part
        finally:
            with self._condition:
                self._is_cancelled = True

    def _run_tasks(self, worker: SearchWorker) -> _Steps:
        size = 1
        while True:
            with self._condition:
                if not (first := self._n_unclaimed):
                    return
                size = min(size, 1 + first // (2 * self._pool.size))
                stop = self._n_unclaimed = (
                    first - size if first - size >= self._n_table_items else 0
                )
                self._tasks.append(task := _SearchTask())
            start = perf_counter()
            worker.assign_candidates(first, stop)
            yield from self._enqueue_parts(worker, worker.search(), task)
            size = 2 * size if perf_counter() - start < _TASK_SECONDS else (size + 1) // 2

    def _enqueue_parts(
        self, worker: SearchWorker, parts: Iterator[Part], task: _SearchTask
    ) -> _Steps:
        for part in chain(parts, worker.driver.flush()):
            with self._condition:
                task.parts.append(part)
                self._queued_bytes += _count_bytes(part)
                self._condition.notify()
            yield task
        with self._condition:
            task.is_done = True
            self._condition.notify()
        yield task

    def _advance(self, steps: _Steps) -> None:
        """Run a worker until its next pause."""
        try:
            if not self._is_cancelled and (task := next(steps, None)):
                with self._condition:
                    self._suspended.append((steps, task))
                    self._resume_workers()
        except BaseException as error:  # Raised again in the thread that reads the parts.
            with self._condition:
                self._error = error
                self._condition.notify()

    def _resume_workers(self) -> None:
        """Resume workers if the queue has capacity, and always the one that the reader awaits."""
        suspended, self._suspended = self._suspended, []
        for steps, task in suspended:
            is_awaited = not task.parts and (not self._tasks or task is self._tasks[0])
            if self._queued_bytes >= MAX_QUEUED_BYTES and not is_awaited:
                self._suspended.append((steps, task))
            elif not self._is_cancelled:
                self._pool.submit(self._advance, steps)

    def _dequeue_part(self) -> Part | None:
        with self._condition:
            while self._tasks or self._n_unclaimed:
                if self._error:
                    raise self._error
                if self._tasks and self._tasks[0].parts:
                    part = self._tasks[0].parts.popleft()
                    self._queued_bytes -= _count_bytes(part)
                    self._resume_workers()
                    return part
                if self._tasks and self._tasks[0].is_done:
                    self._tasks.popleft()
                    self._resume_workers()
                else:
                    self._condition.wait()
            return None


def _count_bytes(part: Part) -> int:
    return sum(array.nbytes for array in part.entries) if isinstance(part, Block) else 0
