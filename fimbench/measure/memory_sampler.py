"""Sample the memory of a process and its descendants, from outside."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from fimbench.measure.memory_counters import METHOD, read_memory_sizes
from fimbench.measure.page_sharing import PageSharing, count_distinct_bytes, read_page_sharing
from fimbench.measure.processes import list_process_tree

_FIRST_SCAN_DELAY_SECONDS = 0.1  # A scan would disturb shorter trials.


class _Sample(NamedTuple):
    resident_bytes: int  # Without inherited pages.
    mapped_bytes: int  # The part of that which is in shared mappings.
    spike_bytes: int  # How much higher the resident size was since the previous sample.


@dataclass
class _SampledProcess:
    process: psutil.Process
    sharing: PageSharing = field(default_factory=PageSharing)  # As of the last scan.
    high_water: int = 0

    def read_sharing(self) -> PageSharing:
        return read_page_sharing(self.process.pid) if METHOD == "VmHWM" else PageSharing()

    def read_sample(self) -> _Sample:
        if METHOD == "VmHWM":
            high_water, resident, anonymous = read_memory_sizes(self.process.pid)
        else:
            info = self.process.memory_info()
            high_water, resident = getattr(info, "peak_wset", 0), info.rss
            anonymous = getattr(info, "private", resident)  # On Windows, it excludes mappings.
        highest = max(resident, high_water if high_water > self.high_water else 0)
        self.high_water = high_water
        charged = max(0, resident - self.sharing.inherited_bytes)
        mapped = resident - anonymous - self.sharing.private_file_bytes
        spike = max(0, highest - self.sharing.inherited_bytes) - charged
        return _Sample(charged, min(max(0, mapped), charged), spike)


class MemorySampler:
    """`high_frequency=True` polls every 0.5 ms and occupies a core; use it only in untimed runs."""

    def __init__(self, high_frequency: bool) -> None:
        self.interval_seconds = 0.0005 if high_frequency else 0.02
        # A scan may read every process on the machine, and reads the children's page tables.
        self._scan_interval_factor = 1 if high_frequency else 100
        self._next_scan = time.monotonic() + (0 if high_frequency else _FIRST_SCAN_DELAY_SECONDS)
        self._root: _SampledProcess | None = None
        self._children: dict[int, _SampledProcess] = {}
        self._distinct_mapped_bytes = 0  # Of the whole tree, as of the last scan.
        self._max_mapped_bytes = 0

    def sample_bytes(self, pid: int, baseline_bytes: int) -> int:
        """Return the process's resident size above `baseline_bytes`, plus its descendants'."""
        try:
            self._root = self._root or _SampledProcess(psutil.Process(pid))
            if (start := time.monotonic()) >= self._next_scan:
                self._scan(self._root)
                self._next_scan = start + min(
                    self._scan_interval_factor * (time.monotonic() - start), 1
                )
            root_sample = self._root.read_sample()
        except psutil.Error, OSError:
            return 0
        child_samples = []
        for child in self._children.values():
            with suppress(psutil.Error, OSError):
                child_samples.append(child.read_sample())
        if not child_samples:
            return root_sample.resident_bytes - baseline_bytes
        return self._sum_samples(root_sample, child_samples) - baseline_bytes

    def _sum_samples(self, root_sample: _Sample, child_samples: list[_Sample]) -> int:
        """Count shared mappings once, however many processes have touched their pages."""
        samples = [root_sample, *child_samples]
        mapped_sizes = [sample.mapped_bytes for sample in samples]
        # The sizes of this moment bound the figure of the last scan, which may be outdated.
        mapped = max(*mapped_sizes, min(self._distinct_mapped_bytes, sum(mapped_sizes)))
        unmapped = sum(sample.resident_bytes for sample in samples) - sum(mapped_sizes)
        # A spike may be a child that attached to, and detached from, a block that is counted.
        self._max_mapped_bytes = max(self._max_mapped_bytes, mapped)
        spike = max(sample.spike_bytes for sample in child_samples) - self._max_mapped_bytes
        return unmapped + mapped + max(0, spike)

    def _scan(self, root: _SampledProcess) -> None:
        previous_children, self._children = self._children, {}
        for process in list_process_tree(root.process.pid)[1:]:
            with suppress(psutil.Error, OSError):
                # Between vfork and exec, a child shares its parent's address space.
                if (parent := process.parent()) and parent.memory_info() == process.memory_info():
                    continue
                child = previous_children.get(process.pid) or _SampledProcess(process)
                sharing = child.read_sharing()
                if sharing.inherited_bytes < child.sharing.inherited_bytes / 2:
                    child.high_water = 0  # It has called exec.
                child.sharing = sharing
                self._children[process.pid] = child
        if self._children:
            # All pages of the root are charged; `baseline_bytes` excludes its initial ones.
            root.sharing = root.read_sharing()._replace(inherited_bytes=0)
            self._distinct_mapped_bytes = count_distinct_bytes(
                mapping
                for sampled in (root, *self._children.values())
                for mapping in sampled.sharing.shared_mappings
            )
