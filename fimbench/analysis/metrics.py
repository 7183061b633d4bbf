"""Which registered metrics a run has, and the estimate of one over a cell's rounds."""

from collections.abc import Sequence
from statistics import median

from fimbench.model.metric import METRICS, Metric
from fimbench.stats.estimates import Estimate
from fimbench.storage.records import Manifest, Trial

TIME = METRICS["seconds"]
PEAK_MEMORY = METRICS["peak_bytes"]


def list_measured_metrics(manifest: Manifest) -> list[Metric]:
    """Return the mandatory metrics and the optional scalar ones that the run's spec lists."""
    scalars = (metric for metric in METRICS.values() if metric.is_scalar)
    return [m for m in scalars if not m.is_optional or m.name in manifest.metrics]


def list_secondary_metrics(manifest: Manifest) -> list[Metric]:
    """Return the metrics besides `TIME` that get a table, a figure and a verdict in `compare`.

    The mandatory times, such as CPU time, only qualify `TIME` and are excluded.
    """
    return [m for m in list_measured_metrics(manifest) if m.is_optional or m.unit != TIME.unit]


def get_detection_limit(name: str, trials: Sequence[Trial]) -> int:
    """Return the smallest value of the metric `name` that the machine's counter resolves."""
    return max(trial.least_resolved_bytes for trial in trials) if name == PEAK_MEMORY.name else 0


def summarize_values(values: Sequence[float]) -> Estimate:
    """Return the median, bounded by the minimum and the maximum. Integers stay integers."""
    value = median(values)
    is_integral = all(isinstance(each, int) for each in values)
    return Estimate(round(value) if is_integral else value, min(values), max(values))
