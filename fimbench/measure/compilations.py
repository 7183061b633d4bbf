"""Exclude Numba's compilation, and its loading of cached code, from a measurement."""

from contextlib import ExitStack
from functools import cache

from numba.core import event

from fimbench.measure.meter import Meter

_COMPILE_TIMEOUT_SECONDS = 900.0


class CompilationListener(event.Listener):  # type: ignore[misc]
    """Counts compilations and cache loads, and excludes their time and memory from `meter`."""

    meter: Meter

    def __init__(self) -> None:
        self.event_count = self._depth = 0
        self.compiler_timer = event.TimingListener()  # `done` once the compiler itself has run.
        self._exclusions = ExitStack()
        event.register("numba:compiler_lock", self)
        event.register("numba:compile", self.compiler_timer)

    def on_start(self, _: object) -> None:
        self.event_count += 1
        self._depth += 1
        if self._depth == 1:
            self._exclusions.enter_context(self.meter.pause_deadline(_COMPILE_TIMEOUT_SECONDS))
            self._exclusions.enter_context(self.meter.account.exclude_allocations())

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._exclusions.close()


_get_listener = cache(CompilationListener)


def exclude_compilations(meter: Meter) -> CompilationListener:
    _get_listener().meter = meter
    return _get_listener()
