"""The threads of one mining job. Kernels release the GIL, so they run in parallel."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


class ThreadPool(ThreadPoolExecutor):
    """No thread starts before there is work for it, and none outlives the `with` block."""

    def __init__(self, size: int) -> None:
        super().__init__(size, "fimbench")
        self.size = size

    def run[Result](self, tasks: list[Callable[[], Result]]) -> list[Result]:
        """Run `tasks` in parallel, the first in the calling thread, and return their results."""
        futures = [self.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(future.result() for future in futures)]


def prefetch_in_thread[Item](items: Generator[Item]) -> Generator[Item]:
    """Yield `items`, none of which is None, while another thread produces the next one."""
    with ThreadPool(1) as pool:
        try:
            upcoming = pool.submit(next, items, None)
            while (item := upcoming.result()) is not None:
                upcoming = pool.submit(next, items, None)
                yield item
        finally:
            pool.submit(items.close)  # This thread could not close it while it runs in that one.


class OrderedFutureQueue[Result]:
    """Runs tasks in a pool and returns their results in submission order."""

    def __init__(self) -> None:
        self._pending: deque[Future[Result]] = deque()

    def submit(self, task: Callable[[], Result], pool: ThreadPool | None) -> list[Result]:
        """Submit `task`, or run it now if `pool` is None. Return the results that are ready."""
        if pool is None:
            return [*self.drain(), task()]
        self._pending.append(pool.submit(task))
        return list(self.drain(max_pending=2 * pool.size))

    def drain(self, max_pending: int = 0) -> Iterator[Result]:
        """Yield finished results, and wait while more than `max_pending` tasks are pending."""
        while len(self._pending) > max_pending or (self._pending and self._pending[0].done()):
            yield self._pending.popleft().result()
