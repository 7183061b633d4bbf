from dataclasses import replace

import pytest

from fimbench.analysis.rankings import compute_slowdowns, rank_cases
from fimbench.analysis.run import open_run
from fimbench.measure.calibration import compute_resolution
from fimbench.report.context import ReportContext
from fimbench.report.narrative.summary import build_summary
from fimbench.report.tables.speed_tables import build_competitors_table, build_time_table
from fimbench.storage.records import REFEREE, Check, Mismatch

COSTS = {"a": 0.01, "b": 0.02, "c": 0.04}
WRONG_ANSWER = {"digest": "other"}


def get_summary_text(run):
    return "\n".join(statement.text for statement in build_summary(ReportContext(run)))


def get_agreements(run):
    return [cell.agreement for cell in run.results.step_results[0].cells.values()]


@pytest.fixture
def stored(factory):
    return factory.build_run(COSTS)


def test_summary(factory, stored, tmp_path):
    factory.edit_trials(stored, {"algorithm": "c"}, {"own_seconds": 0.5, "work": {"rescans": 2.0}})
    run = open_run(factory.save(stored, tmp_path))
    assert " ".join(run.summary.columns[:11]) == (
        "dataset algorithm support min_count status patterns seconds seconds_low seconds_high "
        "peak_bytes agrees"
    )
    assert run.ok and len(run.summary) == 9 and run.summary.agrees.all()
    row = run.summary.iloc[2]
    assert (row.algorithm, row.min_count, row.rows, row.step) == ("c", 301, 1001, 0)
    assert (row.own_seconds, row.work_rescans, row.input_bytes) == (0.5, 2, 80_000)
    assert row.seconds_low < row.seconds < row.seconds_high
    assert (row.speedup, row.phase_mine_seconds) == pytest.approx((0.25, 0.02), rel=0.03)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("patterns", [2**63 - 1, 2**63 + 1, 2**200 + 1])
def test_counts_stay_exact_beside_missing_ones(factory, stored, tmp_path, patterns):
    factory.edit_trials(stored, {"algorithm": "a"}, {"patterns": patterns})
    factory.edit_trials(stored, {"algorithm": "b"}, status="timeout")
    assert int(open_run(factory.save(stored, tmp_path)).summary.patterns[0]) == patterns


@pytest.mark.parametrize(
    ("rounds", "status", "ok"),
    [
        (["timeout", "error"], "error", False),
        (["memory", "skipped"], "memory", True),
        (["skipped"], "ok", True),
        (["skipped"] * 7, "skipped", True),
    ],
)
def test_status_of_a_cell(factory, stored, rounds, status, ok):
    for round_index, outcome in enumerate(rounds):
        factory.edit_trials(stored, {"algorithm": "a", "round": round_index}, status=outcome)
    run = factory.open(stored)
    cell = run.results.step_results[0].cells["a"]
    assert (cell.status, cell.seconds is not None, run.ok) == (status, status == "ok", ok)


def test_one_wrong_round_excludes_only_its_case(factory, stored):
    factory.edit_trials(stored, {"algorithm": "a", "case": 0, "round": 5}, WRONG_ANSWER)
    run = factory.open(stored)
    assert not run.ok and get_agreements(run) == ["wrong", "referee", "referee"]
    assert [ranking.best for ranking in rank_cases(run.results)] == ["b", "a", "a"]
    assert compute_slowdowns(rank_cases(run.results), "a") == [1, 1]
    chart = factory.build_charts(ReportContext(run))["time"]
    series = chart.panels[0].series[0]
    assert [point.x for point in series.points] == [20, 10]
    assert series.exceeded_limits == {30: "wrong"} and "gave a wrong answer." in chart.caption
    assert get_summary_text(run).startswith("Wrong answers from a on shop at 30% (the right number")


def test_an_unverified_answer_of_a_wrong_miner_is_not_ranked(factory, stored):
    factory.edit_trials(stored, {"algorithm": "a", "case": 0}, WRONG_ANSWER)
    for name in "bc":
        factory.edit_trials(stored, {"algorithm": name, "case": 2}, status="timeout")
    stored.checks[2] = replace(stored.checks[2], status="timeout", steps=[])
    assert [r.best for r in rank_cases(factory.open(stored).results)] == ["b", "a", None]


def test_a_wrong_case_ranks_like_a_timeout(factory):
    ranks = []
    for change in {"measurement": WRONG_ANSWER}, {"status": "timeout"}:
        cases = [factory.build_case(dataset=name) for name in ("shop", "clicks")]
        stored = factory.build_run({"a": 0.1, "b": 0.2, "c": 0.4}, cases)
        factory.edit_trials(stored, {"algorithm": "a", "case": 0}, **change)
        analysis = ReportContext(factory.open(stored)).analysis
        ranks.append(analysis.cross_dataset_rankings["all"].ranks)
    assert ranks == [{"b": 1.5, "a": 2, "c": 2.5}] * 2


def test_a_wrong_round_counts_even_if_a_later_one_timed_out(factory, stored):
    factory.edit_trials(stored, {"algorithm": "a", "round": 0}, WRONG_ANSWER)
    factory.edit_trials(stored, {"algorithm": "a", "round": 1}, status="timeout")
    assert not factory.open(stored).ok


@pytest.mark.parametrize(
    ("differing", "convicted", "expected"),
    [
        ("", [], ["peers"] * 3),
        ("a", [], ["disputed"] * 3),
        ("a", ["a"], ["wrong", "peers", "peers"]),
        ("a", ["b"], ["unverified", "wrong", "wrong"]),
    ],
)
def test_without_a_referee(factory, stored, differing, convicted, expected):
    factory.edit_trials(stored, {"algorithm": differing, "case": 0}, WRONG_ANSWER)
    stored.checks[0] = Check(0, "timeout", disputes=[Mismatch("a", "b", 0, "", convicted)])
    run = factory.open(stored)
    assert (get_agreements(run), run.ok) == (expected, not differing)


def test_miners_with_one_runtime_do_not_verify_each_other(factory, stored):
    stored.checks.clear()
    stored.manifest.algorithms.update(
        {name: factory.build_metadata(name, runtime="one") for name in COSTS}
    )
    run = factory.open(stored)
    assert run.ok and run.summary.agrees.isna().all() and get_agreements(run) == ["unverified"] * 3
    assert "Nothing independent could check" in get_summary_text(run)


def test_a_refuted_referee_marks_only_equal_answers_wrong(factory, stored):
    faulty = replace(stored.checks[0].steps[0], **WRONG_ANSWER)
    disputes = [Mismatch("a", REFEREE, 0, "", [REFEREE])]
    stored.checks[0] = Check(0, "ok", steps=[faulty], disputes=disputes)
    run = factory.open(stored)
    assert (
        run.ok
        and get_agreements(run) == ["peers"] * 3
        and "proves the referee wrong" in get_summary_text(run)
    )
    factory.edit_trials(stored, {"algorithm": "c", "case": 0}, WRONG_ANSWER)
    assert get_agreements(factory.open(stored)) == ["peers", "peers", "wrong"]


def test_later_mismatches_are_attributed_to_the_refuted_miner(factory):
    case = factory.build_case(steps=[(0.3, 0, 1001), (0.2, 0, 1001)])
    stored = factory.build_run(COSTS, [case], workload="interactive")
    factory.edit_trials(stored, {"algorithm": "a"}, WRONG_ANSWER)
    stored.checks[0] = Check(0, "timeout", disputes=[Mismatch("a", "b", 0, "", ["a"])])
    assert list(factory.open(stored).summary.agreement) == ["wrong", "peers", "peers"] * 2


def test_ties_and_speedups(factory):
    run = factory.open(factory.build_run({"a": 0.01, "twin": 0.01002, "c": 0.04}, noise=0.001))
    assert all(ranking.tied_algorithms == ["twin"] for ranking in rank_cases(run.results))
    assert "a and twin share first place in all 3 cases, within 5%" in get_summary_text(run)
    assert [cell.css_class for cell in build_time_table(ReportContext(run)).rows[0][2:]] == [
        "best",
        "best",
        "",
    ]
    assert "a is fastest in all 3 cases, 2.00 times" in get_summary_text(
        factory.open(factory.build_run(COSTS, noise=0))
    )


def test_one_round_names_no_winner(factory):
    text = get_summary_text(factory.open(factory.build_run(COSTS, repeats=1)))
    assert "is fastest" not in text and "no interval" in text


def test_a_competitor_has_other_code_and_no_more_threads(factory):
    stored = factory.build_run({"a[n=1]": 0.01, "a[n=2]": 0.005, "b": 0.02, "c": 0.03}, noise=0)
    stored.manifest.algorithms["b"] = factory.build_metadata("b", threads=2)
    run = factory.open(stored)
    table = build_competitors_table(ReportContext(run), run.results.baseline)
    assert {row[1].text for row in table.rows} == {"c"} and "3.00" in table.note
    assert "b had more threads" in get_summary_text(run)


def test_means_are_computed_for_each_kind_of_case(factory):
    cases = [
        factory.build_case(0.1),
        factory.build_case(0.2, output="count"),
        factory.build_case(0.9),
    ]
    stored = factory.build_run({"a": 0.01, "b": lambda _, s: s.support}, cases, noise=0)
    factory.edit_trials(stored, {"case": 2}, {"patterns": 0})
    del stored.checks[2]
    note = build_competitors_table(ReportContext(factory.open(stored)), "a").note
    assert all(
        part in note
        for part in ["10.0 (itemsets;", "20.0 (count;", "90.0 (itemsets, none frequent;"]
    )


@pytest.mark.parametrize(
    ("measurement", "trial", "reason"),
    [
        ({}, {"other_cpu_seconds": 1.0}, "other load"),
        ({"waited_seconds": 0.005}, {}, "waiting for a core"),
        ({}, {"swapped_bytes": 2**24}, "swapping"),
    ],
)
def test_disturbed_timings_are_named(factory, stored, measurement, trial, reason):
    factory.edit_trials(stored, {"algorithm": "a", "case": 0}, measurement, **trial)
    run = factory.open(stored)
    assert run.summary.unreliable[0] == reason and run.summary.unreliable[3:].isna().all()
    assert f"because of {reason}" in get_summary_text(run)
    assert build_time_table(ReportContext(run)).rows[0][2].text.endswith("†")


def test_a_whole_process_is_shown_but_never_ranked_with_calls(factory):
    stored = factory.build_run(COSTS, baseline="b")
    stored.manifest.algorithms["a"] = factory.build_metadata("a", scope="process")
    context = ReportContext(factory.open(stored))
    assert "b is fastest" in get_summary_text(
        context.run
    ) and context.results.ranked_algorithms == [
        "b",
        "c",
    ]
    assert build_time_table(context).headings[2].text == "a (process)"
    assert [
        series.label for series in factory.build_charts(context)["profile"].panels[0].series
    ] == [
        "b",
        "c",
    ]
    assert set(context.run.summary.dropna(subset="speedup").scope) == {"call"}


@pytest.mark.parametrize(("startup", "order"), [(0.001, "faster"), (0.0101, "undecided")])
def test_a_difference_that_startup_could_explain_is_undecided(factory, startup, order):
    stored = factory.build_run(
        {"a": 0.01, "java": 0.02}, [replace(factory.build_case(), scope="file")], noise=0
    )
    factory.edit_trials(stored, {"algorithm": "java"}, startup_seconds=startup)
    assert rank_cases(factory.open(stored).results)[0].best_speedup.order == order


def test_no_curve_joins_two_machines(factory, stored):
    factory.edit_trials(stored, {"case": 1}, hardware="another")
    charts = {
        chart.slug: chart
        for chart in factory.build_charts(ReportContext(factory.open(stored))).values()
    }
    curves = [[point.x for point in panel.series[0].points] for panel in charts["time"].panels]
    assert curves == [[30, 10], [20]]


def test_interactive_ranks_by_the_whole_sequence(factory):
    costs = {"tree": lambda i, _: 0.01 if i else 0.06, "fresh": 0.04}
    case = factory.build_case(steps=[(support, 0, 1001) for support in (0.3, 0.1, 0.2, 0.05, 0.4)])
    run = factory.open(
        factory.build_run(costs, [case], noise=0, retained=["tree"], workload="interactive")
    )
    assert "keeping the structure beats starting afresh" in get_summary_text(run)
    curve = factory.build_charts(ReportContext(run))["interactive"].panels[0].series[0]
    assert [point.y for point in curve.points] == pytest.approx([60, 70, 80, 90, 100])


def test_incremental_leaves_the_base_out_of_an_update(factory):
    costs = {"tree": lambda i, _: 0.03 if i else 9.0, "fresh": 0.01}
    case = factory.build_case(steps=[(0.1, 0, stop) for stop in (500, 600, 700)])
    run = factory.open(
        factory.build_run(costs, [case], noise=0, retained=["tree"], workload="incremental")
    )
    assert "rebuilding beats updating" in get_summary_text(
        run
    ) and "fresh is 3.00 times as fast" in get_summary_text(run)


def test_scaling_fits_each_support_apart(factory):
    costs = {"a": lambda _, s: 1e-5 * min(s.min_count, 600), "b": lambda _, s: 1e-9 * s.n_rows**2}
    cases = [
        factory.build_case(support, rows=n)
        for support in (0.1, 0.5)
        for n in (100, 400, 1000, 16000)
    ]
    text = get_summary_text(
        factory.open(factory.build_run(costs, cases, noise=0, workload="scaling"))
    )
    assert text.count("time grows as rows to the power 1.00 (a) to 2.00 (b)") == 2
    assert "Past 1,001 rows of shop the rows repeat" in text


def test_a_record_without_its_steps_counts_as_damaged(factory, stored, tmp_path):
    stored.trials[0].steps.clear()
    run = open_run(factory.save(stored, tmp_path))
    assert run.summary.rounds.tolist() == [6] + [7] * 8 and "Damaged" in get_summary_text(run)


def test_a_peak_below_the_detection_limit_is_not_reported(factory, stored):
    factory.edit_trials(stored, {}, least_resolved_bytes=compute_resolution(2**20))
    factory.edit_trials(stored, {"algorithm": "a"}, {"peak_bytes": 3 * 2**20})
    run = factory.open(stored)
    assert run.summary.peak_bytes.isna().tolist() == [True, False, False] * 3
    assert "could not resolve 3 of 9 peaks" in get_summary_text(run)
    drawn = factory.build_charts(ReportContext(run))["memory"].panels[0].series
    assert [series.label for series in drawn if series.points] == ["b", "c"]
    factory.edit_trials(stored, {}, least_resolved_bytes=compute_resolution(16 * 2**20))
    assert "memory" not in factory.build_charts(ReportContext(factory.open(stored)))
