from fimbench.report.context import ReportContext


def test_optional_metric_gets_a_chart_with_zero_drawn_at_the_minimum(factory):
    stored = factory.build_run({"a": 0.01, "b": 0.02}, metrics=["page_faults"])
    factory.edit_trials(stored, {"algorithm": "a"}, {"page_faults": 0})
    factory.edit_trials(stored, {"algorithm": "b"}, {"page_faults": 5000})
    chart = factory.build_charts(ReportContext(factory.open(stored)))["page-faults"]
    [panel] = chart.panels
    assert (chart.title, panel.y.label) == ("Page faults", "Page faults (log scale)")
    assert [[point.y for point in series.points] for series in panel.series] == [
        [1] * 3,
        [5000] * 3,
    ]
    assert "Values below 1 are drawn at that height." in chart.caption


def test_metric_that_the_spec_does_not_list_gets_no_chart(factory):
    assert "page-faults" not in factory.build_charts(
        ReportContext(factory.open(factory.build_run({"a": 0.01})))
    )
