"""Instructions and cache misses, as simulated by Valgrind's Cachegrind in an untimed run.

Cachegrind writes a process's totals only when it exits. A separate program is therefore started
under Cachegrind, and the totals of all its processes are added. A miner that runs in the server's
process needs a server that was started under Cachegrind. A fork inherits the counters, so one that
exits at once records their current values, and a step's count is the difference of two such forks.
"""

import ctypes
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import ClassVar

from fimbench.measure import programs
from fimbench.measure.probes.base import Probe, StepContext
from fimbench.model.metric import SIMULATED_CACHE_BYTES

_FILE_PREFIX = "cachegrind.out."
# Size, associativity and line size. They are fixed, so that no count depends on the real caches.
_CACHE_OPTIONS = ("--I1=32768,8,64", "--D1=32768,8,64", f"--LL={SIMULATED_CACHE_BYTES},16,64")


class InstructionProbe(Probe):
    read_order = -1
    options: ClassVar[tuple[str, ...]] = ("--cache-sim=no",)

    @classmethod
    def build_launcher(cls, directory: str = "%q{TMPDIR}") -> list[str]:
        """Return the prefix that runs a command under Cachegrind, with output in `directory`."""
        return [
            *("valgrind", "--tool=cachegrind", "--quiet", "--vgdb=no", "--trace-children=yes"),
            *(*cls.options, *_CACHE_OPTIONS, f"--cachegrind-out-file={directory}/{_FILE_PREFIX}%p"),
        ]

    def __init__(self, context: StepContext) -> None:
        super().__init__(context)
        self._directory = Path(tempfile.gettempdir())
        self._is_under_valgrind = "vgpreload" in os.environ.get("LD_PRELOAD", "")
        self._snapshot_pids: list[int] = []
        # Unlike `os.fork`, it runs none of Python's fork handlers.
        self._fork = ctypes.PyDLL(None).fork

    def start(self) -> None:
        if self._is_under_valgrind:
            self._record_snapshot()
        else:
            programs.launcher[:] = self.build_launcher(str(self._directory).replace("%", "%%"))

    def stop(self) -> None:
        if self._is_under_valgrind:
            self._record_snapshot()
        programs.launcher.clear()

    def compute_value(self) -> int | None:
        return self._take_events().get("Ir")

    def _record_snapshot(self) -> None:
        if (pid := self._fork()) == 0:
            os._exit(0)
        self._snapshot_pids.append(pid)
        os.waitpid(pid, 0)

    def _take_events(self) -> Counter[str]:
        """Return the step's count of each of Cachegrind's events, and delete its files."""
        by_pid = {}
        for path in self._directory.glob(f"{_FILE_PREFIX}*"):
            by_pid[int(path.suffix[1:])] = _read_totals(path)
            path.unlink()
        if self._is_under_valgrind:
            before, after = map(by_pid.__getitem__, self._snapshot_pids)
            return after - before
        return sum(by_pid.values(), Counter())


class CacheMissProbe(InstructionProbe):
    """Counts the misses of the last-level cache. The same run also yields `instructions`."""

    options = ("--cache-sim=yes",)

    def start(self) -> None:
        # Evict whatever earlier calls left in the simulated caches.
        bytes(2 * SIMULATED_CACHE_BYTES).find(1)
        super().start()

    def compute_value(self) -> int | None:
        if not (events := self._take_events()):
            return None
        self.context.metrics["instructions"] = events["Ir"]
        return events["ILmr"] + events["DLmr"] + events["DLmw"]


def _read_totals(path: Path) -> Counter[str]:
    fields = {
        key: values.split()
        for key, _, values in (
            line.partition(": ") for line in path.read_text("latin-1").split("\n")
        )
        if key in ("events", "summary")
    }
    return Counter(dict(zip(fields["events"], map(int, fields["summary"]))))
