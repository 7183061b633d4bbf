"""The verdict on a metric other than time, for a pair of commits."""

import pytest

from fimbench.analysis.comparison import compare_runs
from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.stats.paired import Criterion
from fimbench.storage.history_records import Finding
from fimbench.tracking.judging import judge_cells


@pytest.mark.parametrize(
    ("new_peak_bytes", "expected"),
    [(2**20, ("same", "")), (2**28, ("inconclusive", "different meters"))],
)
def test_growth_from_below_the_detection_limit_never_passes(factory, new_peak_bytes, expected):
    old, new = (factory.build_run({"a": 1.0, "b": 2.0}) for _ in range(2))
    factory.edit_trials(old, {}, {"peak_bytes": 2**20}, least_resolved_bytes=2**24, meter="wait4")
    factory.edit_trials(new, {}, {"peak_bytes": new_peak_bytes}, least_resolved_bytes=2**24)
    comparison = compare_runs(factory.open(old), factory.open(new))
    pair, template = comparison.changes[0].pair, Finding(0, 1, 0, 0, "same")
    criterion = Criterion([PEAK_MEMORY], 1.1, 1.1)
    [finding] = judge_cells(comparison.new.results, pair, template, criterion, is_final=True)
    assert (finding.verdict, finding.reason) == expected
