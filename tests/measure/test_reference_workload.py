import itertools

from fimbench.measure import reference_workload
from fimbench.measure.reference_workload import ReferenceSampler, time_reference_workload


def test_the_clock_resolves_the_workload():
    assert time_reference_workload() > 0


def test_samples_are_rate_limited_after_the_first_step(monkeypatch):
    now = 0.0
    monkeypatch.setattr(reference_workload, "perf_counter", lambda: now)
    monkeypatch.setattr(reference_workload, "time_reference_workload", itertools.count(1).__next__)
    sampler = ReferenceSampler()
    assert [sampler.sample_seconds() for _ in range(4)] == [1, 2, 2, 2]
    now = 1.0
    assert [sampler.sample_seconds() for _ in range(2)] == [3, 3]
