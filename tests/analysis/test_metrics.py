"""A metric that exists only in the registry reaches the summary, the report and `compare`."""

import pytest

from fimbench.analysis import metrics
from fimbench.analysis.comparison import compare_entries, compare_runs
from fimbench.errors import InputError
from fimbench.model.metric import METRICS, Metric
from fimbench.report.contents import build_sections
from fimbench.report.context import ReportContext
from fimbench.report.tables.comparison_table import build_changes_table, format_verdict

STALLS = Metric("stalls", "pipeline stalls", "count", "stalls", is_optional=True, resolution=50)
HITS = Metric("hits", "cache hits", "count", "hits", is_less_better=False, is_optional=True)


@pytest.fixture(autouse=True)
def extended_registry(monkeypatch):
    monkeypatch.setattr(metrics, "METRICS", {**METRICS, "stalls": STALLS, "hits": HITS})


@pytest.fixture
def open_run(factory):
    """Open a run of one algorithm, in which each metric has the given value in each round."""

    def open_with_metrics(seconds=0.01, **values):
        stored = factory.build_run({"a": seconds}, repeats=3, noise=0, metrics=list(values))
        for name, rounds in values.items():
            for index, value in enumerate(rounds):
                factory.edit_trials(stored, {"round": index}, {name: value})
        return factory.open(stored)

    return open_with_metrics


def get_verdicts(comparison):
    return {format_verdict(change.verdict, change.metric) for change in comparison.changes}


def test_summary_has_the_median_of_measured_metrics_only(open_run):
    summary = open_run(stalls=[1000, 9000, 2000]).summary
    assert summary.stalls.tolist() == [2000] * 3 and summary.stalls.dtype == "Int64"
    assert "hits" not in summary and "page_faults" not in summary


def test_report_has_a_section_for_the_metric(open_run):
    sections = build_sections(ReportContext(open_run(stalls=[1000, 9000, 2000])))
    chart, table = sections["Pipeline stalls"]
    assert [point.y for point in chart.panels[0].series[0].points] == [2000] * 3
    assert (table.slug, table.title) == ("pipeline-stalls", "Pipeline stalls")
    assert [row[-1].text for row in table.rows] == ["2,000"] * 3
    assert "Pipeline stalls" in sections["Every cell"][0].header and "Cache hits" not in sections


def test_a_cell_from_a_batch_without_the_metric_is_not_measured(factory):
    stored = factory.build_run({"a": 0.01, "b": 0.02}, metrics=["stalls"])
    factory.edit_trials(stored, {"algorithm": "b"}, {"stalls": 7})
    run = factory.open(stored)
    table = build_sections(ReportContext(run))["Pipeline stalls"][-1]
    assert [entry.text for entry in table.rows[0][2:]] == ["not measured", "7"]
    assert get_verdicts(compare_entries(run, "a", "b", metric_name="stalls")) == {"inconclusive"}


@pytest.mark.parametrize(
    ("name", "old", "new", "verdict"),
    [
        ("stalls", [1000] * 3, [1200] * 3, "more pipeline stalls"),
        ("stalls", [1000] * 3, [1090] * 3, "same"),
        ("stalls", [10] * 3, [40] * 3, "same"),
        ("stalls", [0] * 3, [100] * 3, "more pipeline stalls"),
        ("stalls", [1000] * 3, [1000, 1500, 1500], "inconclusive"),
        ("stalls", [1000] * 3, [500] * 3, "fewer pipeline stalls"),
        ("hits", [1000] * 3, [500] * 3, "fewer cache hits"),
        ("hits", [1000] * 3, [2000] * 3, "more cache hits"),
    ],
)
def test_compare_by_one_metric_ignores_time(open_run, name, old, new, verdict):
    runs = open_run(**{name: old}), open_run(seconds=1, **{name: new})
    comparison = compare_runs(*runs, metric_name=name)
    assert get_verdicts(comparison) == {verdict}
    assert comparison.has_regression == (verdict in ("more pipeline stalls", "fewer cache hits"))
    row = build_changes_table(comparison, 10).rows[0]
    assert [entry.number for entry in row[2:4]] == [old[1], new[1]]


def test_a_large_ratio_within_the_resolution_is_explained(open_run):
    runs = open_run(stalls=[10] * 3), open_run(stalls=[40] * 3)
    assert compare_runs(*runs, metric_name="stalls").changes[0].reason == "within the resolution"


def test_compare_judges_every_shared_metric_by_default(open_run):
    old, new = open_run(stalls=[1000] * 3), open_run(stalls=[3000] * 3)
    *_, ratio, verdict = build_changes_table(compare_runs(old, new), 10).rows[0]
    assert ratio.number == 3
    assert str(verdict) == "more pipeline stalls (pipeline stalls rose from 1,000 to 3,000)"
    assert get_verdicts(compare_runs(old, new, metric_name="seconds")) == {"same"}


def test_compare_names_a_metric_that_one_run_lacks(open_run):
    old, new = open_run(), open_run(stalls=[3000] * 3)
    assert "['stalls'] now" in compare_runs(old, new).notes[0]
    with pytest.raises(InputError, match=r"'stalls'.*seconds, peak_bytes\."):
        compare_runs(old, new, metric_name="stalls")
