"""All parts of a report agree, also when the machine drifts threefold within a case."""

import math
import random
from dataclasses import replace

import pytest

from fimbench.report.context import ReportContext
from fimbench.report.narrative.summary import build_summary
from fimbench.report.tables import speed_tables
from fimbench.report.tables.workload_tables import build_workload_tables
from fimbench.spec.style import read_style

COSTS = {"base": 0.05, "fast": 0.005, "close": 0.048, "slow": 0.07}
ROUND_COUNTS = {"base": 24, "fast": 7, "close": 24, "slow": 3}


def open_drifting_run(factory, cases=None, **manifest):
    """Plain medians would put `slow` ahead of `base`, because it ran only before the slowdown."""
    stored, rng = factory.build_run(COSTS, cases, repeats=24, noise=0, **manifest), random.Random(0)

    def slow_down(trial):
        factor = min(1 + trial.round / 5, 3)
        seconds = [s.seconds * factor * math.exp(rng.gauss(0, 0.02)) for s in trial.steps]
        steps = [
            factory.build_answer(*pair)
            for pair in zip(stored.manifest.cases[trial.case].steps, seconds)
        ]
        return replace(trial, steps=steps)

    trials = [slow_down(t) for t in stored.trials if t.round < ROUND_COUNTS[t.algorithm]]
    return factory.open(replace(stored, trials=trials))


def test_every_ratio_is_the_quotient_of_the_times_shown(factory):
    context = ReportContext(open_drifting_run(factory))
    charts = factory.build_charts(context)
    times = [
        [cell.number for cell in row[2:]] for row in speed_tables.build_time_table(context).rows
    ]
    speedups = [[row[0] / time for time in row] for row in times]
    expected = [COSTS["base"] / cost for cost in COSTS.values()]
    for index, row in enumerate(speed_tables.build_speedup_table(context, "base").rows):
        assert [cell.number for cell in row[2:]] == pytest.approx(speedups[index])
        assert speedups[index] == pytest.approx(expected, rel=0.05)
        for slug, values in ("time", times), ("speedup", speedups):
            drawn = [series.points[index].y for series in charts[slug].panels[0].series]
            assert drawn == pytest.approx(values[index])
    for row, (_, fast, close, _) in zip(speed_tables.build_fastest_table(context).rows, times):
        assert (row[2].number, row[4].number) == pytest.approx((fast, close / fast))
    for row in speed_tables.build_competitors_table(context, "base").rows:
        assert row[4].number == pytest.approx(row[3].number / row[2].number)
    phase_totals = [
        sum(c.number for c in row[3:]) for row in speed_tables.build_phases_table(context).rows
    ]
    assert phase_totals == pytest.approx([time for row in times for time in row])
    for _, rows in context.run.summary.groupby("case"):
        assert list(rows.speedup) == pytest.approx(list(rows.seconds.iloc[0] / rows.seconds))
        assert rows.median_seconds.iloc[-1] < rows.median_seconds.iloc[0]
        assert rows.verdict.iloc[-1] == "slower"


def test_hiding_miners_changes_no_estimate(factory):
    run = open_drifting_run(factory)
    subset = ReportContext(run, read_style({"algorithms": ["base", "slow"]}))
    for task, whole_task in zip(subset.results.step_results, run.results.step_results):
        ranking, whole_ranking = (
            subset.results.get_ranking(task),
            run.results.get_ranking(whole_task),
        )
        assert ranking.seconds["slow"] == whole_ranking.seconds["slow"]
        assert ranking.get_speedup("slow", "base") == whole_ranking.get_speedup("slow", "base")
    assert any("base is fastest of the miners shown" in s.text for s in build_summary(subset))


@pytest.mark.parametrize("workload", ["interactive", "incremental"])
def test_totals_derive_from_the_times_of_the_steps(factory, workload):
    case = factory.build_case(steps=[(0.1, 0, stop) for stop in (500, 600, 700)])
    context = ReportContext(
        open_drifting_run(factory, [case], workload=workload, retained=["fast"])
    )
    steps = [
        [cell.number for cell in row[3:]] for row in speed_tables.build_time_table(context).rows
    ]
    totals = {
        name: sum(times) if workload == "interactive" else sum(times[1:]) / 2
        for name, times in zip(COSTS, zip(*steps))
    }
    [table] = build_workload_tables(context)
    column = table.header.index(speed_tables.RANKED_TIME[workload])
    assert {row[1].text: row[column].number for row in table.rows} == pytest.approx(totals)
    assert table.rows[0][column + 1].number == pytest.approx(totals["close"] / totals["fast"])
    if workload == "interactive":
        curves = factory.build_charts(context)["interactive"].panels[0].series
        assert [curve.points[-1].y for curve in curves] == pytest.approx(list(totals.values()))
