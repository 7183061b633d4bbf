"""The registry of metrics. Analysis and reports read it without importing any probe."""

from dataclasses import dataclass
from typing import Literal

type Unit = Literal["seconds", "bytes", "count"]

SIMULATED_CACHE_BYTES = 8 << 20  # Of the last level.


@dataclass(frozen=True)
class Metric:
    """A quantity that is measured for each step of a trial."""

    name: str  # Its key in `TrialResult.metrics` and in a spec, and its column in summary.csv.
    label: str  # A noun phrase in lower case, for captions and axes.
    unit: Unit
    probe: str  # `module:Class` in `fimbench.measure.probes`.
    is_less_better: bool = True
    is_optional: bool = False  # It is measured only if the spec's `metrics` lists it.
    resolution: float = 0  # Differences up to this value are noise.
    threshold: float = 0.10  # The smallest relative worsening that fails `compare` by default.
    # It comes from one run under Cachegrind, whose values every round of the cell repeats.
    is_simulated: bool = False
    is_scalar: bool = True  # If False, it has a field of `TrialResult` and a figure, but no column.


_REGISTERED_METRICS = (
    Metric("seconds", "time", "seconds", "wall_time:WallTimeProbe"),
    Metric("cpu_seconds", "CPU time", "seconds", "cpu_time:CpuTimeProbe"),
    Metric("waited_seconds", "time waiting for a core", "seconds", "wait_time:WaitTimeProbe"),
    Metric("peak_bytes", "peak memory", "bytes", "peak_memory:PeakMemoryProbe", resolution=1 << 20),
    Metric(
        "page_faults",
        "page faults",
        "count",
        "page_faults:PageFaultProbe",
        is_optional=True,
        resolution=256,
    ),
    Metric(
        "instructions",
        "instructions",
        "count",
        "cachegrind:InstructionProbe",
        is_optional=True,
        resolution=10_000,
        threshold=0.02,
        is_simulated=True,
    ),
    Metric(
        "cache_misses",
        "cache misses",
        "count",
        "cachegrind:CacheMissProbe",
        is_optional=True,
        resolution=1_000,
        is_simulated=True,
    ),
    Metric(
        "memory_profile",
        "memory over time",
        "bytes",
        "memory_profile:MemoryProfileProbe",
        is_optional=True,
        is_scalar=False,
    ),
)

METRICS = frozendict({metric.name: metric for metric in _REGISTERED_METRICS})
OPTIONAL_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_optional)
SIMULATED_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_simulated)
