"""Every built-in miner, at the lowest support of each data set of the survey."""

from typing import Any

import pandas as pd

import fimbench
from benchmarks.experiments import (
    SURVEY_DATASETS,
    TIMEOUT_SECONDS,
    load_survey_dataset,
    read_datasets,
    read_spec,
    run_spec,
)

# asv compares two commits only if they have the same parameters, so these are not the registry's.
ALGORITHMS = [
    *("hybrid", "shah-dhobi", "cp-tree", "cantree", "afpim", "cats", "fp-growth", "eclat"),
    *("declat", "prepost", "prepost+", "apriori", "apriori-tid", "tree-projection"),
]
MIN_PEAK_BYTES = 1 << 20  # asv judges by a factor alone, and a few pages would double less.


def is_available(algorithm: str) -> bool:
    try:
        fimbench.count([[0, 1]], min_count=1, algorithm=algorithm)
    except fimbench.InputError:
        return False
    return True


class Mining:
    params = (ALGORITHMS, list(SURVEY_DATASETS))
    param_names = ("algorithm", "dataset")
    timeout = TIMEOUT_SECONDS
    repeat = (5, 15, 1.0)

    def setup(self, algorithm: str, dataset: str) -> None:
        if not is_available(algorithm):
            raise NotImplementedError  # asv then skips the benchmark for this commit.
        self.db = load_survey_dataset(dataset)
        [self.support] = SURVEY_DATASETS[dataset]["supports"]

    def time_mine(self, algorithm: str, dataset: str) -> None:
        fimbench.mine(self.db, self.support, algorithm=algorithm)


class Trials:
    """Values from fimbench's own meter. asv's `peakmem_` would count imports and setup too."""

    params = Mining.params
    param_names = Mining.param_names
    timeout = TIMEOUT_SECONDS

    def setup_cache(self) -> dict[str, dict[str, Any]]:
        """Return each `Measurement` by data set and algorithm."""
        if not hasattr(fimbench, "load_benchmark"):
            return {}
        algorithms = list(filter(is_available, ALGORITHMS))
        spec = {"datasets": list(SURVEY_DATASETS.values()), "algorithms": algorithms}
        benchmark = fimbench.load_benchmark(spec)
        return {
            dataset: benchmark.measure(case, repeats=1)
            for dataset, case in zip(SURVEY_DATASETS, benchmark.cases, strict=True)
        }

    def setup(self, measurements: dict[str, Any], algorithm: str, dataset: str) -> None:
        self.measurement = measurements.get(dataset, {}).get(algorithm)
        if self.measurement is None:
            raise NotImplementedError  # This commit lacks the algorithm or `load_benchmark`.
        if self.measurement.error:
            raise RuntimeError(self.measurement.error)

    def track_peak_memory(self, measurements: dict[str, Any], algorithm: str, dataset: str) -> int:
        return max(self.measurement.peak_bytes, MIN_PEAK_BYTES)

    def track_patterns(self, measurements: dict[str, Any], algorithm: str, dataset: str) -> int:
        return self.measurement.patterns

    track_peak_memory.unit = "bytes"
    track_patterns.unit = "itemsets"


class Updates:
    """Batches of inserts and deletes, each followed by mining."""

    params = (read_spec("incremental")["algorithms"], list(read_datasets("incremental")))
    param_names = ("algorithm", "dataset")
    timeout = TIMEOUT_SECONDS
    unit = "seconds"

    def setup_cache(self) -> pd.Series:
        summary = run_spec(read_spec("incremental") | {"repeats": 5})
        return summary[summary["step"] > 0].groupby(["algorithm", "dataset"])["seconds"].median()

    def track_time_per_update(self, seconds: pd.Series, algorithm: str, dataset: str) -> float:
        return float(seconds[algorithm, dataset])
