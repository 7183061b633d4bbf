"""Split the drawing, which takes most of a report's time, between this process and a worker.

The worker is a `ForkServer`. multiprocessing would run a script without a main guard again, or
fork a notebook.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from fimbench.measure.fork_server import ForkServer
from fimbench.measure.trial_limits import Limits
from fimbench.report.figures.chart import Chart
from fimbench.system.garbage_collector import configure_gc
lazy from fimbench.report.figures.drawing import render_charts

_NO_LIMITS = Limits(math.inf, sys.maxsize, sys.maxsize)


@contextmanager
def start_rendering(
    charts: Sequence[Chart], width: float, split_panels: bool
) -> Iterator[Callable[[], dict[str, bytes]]]:
    """Yield a function that renders the remaining charts and returns the files of all, by name.

    The worker starts at once with the largest chart, and that function with the smallest.
    """
    if not charts or os.cpu_count() == 1:
        yield lambda: render_charts(charts, width, split_panels) if charts else {}
        return
    environment = os.environ | {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}

    def request_chart(chart: Chart) -> dict[str, bytes]:
        """Return no files if the worker fails."""
        if not server.is_alive:
            return {}
        result = server.call(_render_in_worker, [chart], width, split_panels, limits=_NO_LIMITS)
        return result.value if result.status == "ok" else {}

    def finish_rendering() -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for chart, future in reversed(tasks):
            is_rendered = not future.cancel() and not future.exception() and future.result()
            # Rendering here either succeeds or raises the worker's error with its traceback.
            files |= future.result() if is_rendered else render_charts([chart], width, split_panels)
        return files

    with closing(ForkServer(environment)) as server, ThreadPoolExecutor(1) as pool:
        largest_first = sorted(charts, key=lambda chart: -len(chart.panels))
        tasks = [(chart, pool.submit(request_chart, chart)) for chart in largest_first]
        try:
            yield finish_rendering
        finally:
            server.interrupt()


def _render_in_worker(
    _meter: object, charts: Sequence[Chart], width: float, split_panels: bool
) -> dict[str, bytes]:
    configure_gc()
    return render_charts(charts, width, split_panels)
