"""What a report says of runs with skips, errors, limits and few rounds is true."""

from dataclasses import replace

import pytest

from fimbench.report.context import ReportContext
from fimbench.report.narrative.methods import describe_methods
from fimbench.report.narrative.summary import build_summary
from fimbench.report.tables.speed_tables import (
    build_overall_table,
    build_speedup_table,
    build_time_table,
)
from fimbench.storage.records import REFEREE, Mismatch

COSTS = {"a": 0.01, "b": 0.02, "c": 0.04}


def render_methods(context):
    return " ".join(describe_methods(context))


@pytest.fixture
def stored(factory):
    return factory.build_run(COSTS, noise=0)


@pytest.fixture
def render_summary(factory):
    return lambda stored: " ".join(
        s.text for s in build_summary(ReportContext(factory.open(stored)))
    )


def test_a_far_slower_miner_is_never_shown_as_equal(factory, render_summary):
    stored = factory.build_run({"a": 0.01, "slow": 1.4}, [factory.build_case()], repeats=2, noise=0)
    factory.edit_trials(stored, {"algorithm": "a", "round": 0}, {"seconds": 0.03})
    context = ReportContext(factory.open(stored))
    [row] = build_time_table(context).rows
    assert [(cell.css_class, cell.text) for cell in row[2:]] == [("best", "17.3"), ("", "1,400?")]
    assert "First place is undecided" in render_summary(stored)
    profile = factory.build_charts(context)["profile"].panels[0]
    assert profile.series[1].points[1].x == pytest.approx(140 / 3**0.5)


def test_case_without_finishers_counts_in_the_total(factory, stored, render_summary):
    factory.edit_trials(stored, {"case": 2}, status="timeout")
    assert "a is fastest in 2 of 3 cases" in render_summary(stored)
    assert "No miner has a time to rank in 1 of 3 cases (shop at 10%)" in render_summary(stored)
    assert "The time limit of 60 s stopped a, b and c on shop at 10%." in render_summary(stored)
    profile = factory.build_charts(ReportContext(factory.open(stored)))["profile"].panels[0]
    assert [series.points[-1].y for series in profile.series] == pytest.approx([200 / 3] * 3)


def test_a_miner_that_did_not_run_is_not_described_as_run(factory, stored, render_summary):
    stored.manifest.algorithms["a"] = factory.build_metadata("a", scope="process", threads=8)
    factory.edit_trials(stored, {"algorithm": "a"}, status="skipped", detail="not installed")
    context = ReportContext(factory.open(stored))
    assert render_methods(context).startswith("We ran b and c on shop")
    assert "also had a, which did not run" in render_methods(context)
    assert "start-up" not in render_methods(context) + render_summary(
        stored
    ) and "threads" not in render_summary(stored)
    assert "was skipped: not installed." in render_summary(stored)
    assert "Speed-ups are over b instead" in render_summary(stored)
    assert [cell.text for cell in build_speedup_table(context, context.baseline).rows[0][2:]] == [
        "1",
        "0.500",
    ]


def test_the_only_miner_to_finish_is_not_called_fastest(factory, stored, render_summary):
    for name in "bc":
        factory.edit_trials(stored, {"algorithm": name}, status="error")
    assert "Only a has a time to rank in all 3 cases: 10.0 ms." in render_summary(stored)
    assert not build_speedup_table(ReportContext(factory.open(stored)), "a").items


def test_failures_list_the_cases_of_each_miner(factory, stored, render_summary):
    factory.edit_trials(stored, {"algorithm": "a", "case": 0}, status="error")
    factory.edit_trials(stored, {"algorithm": "b", "case": 1}, status="error")
    assert "These failed: a on shop at 30%; b on shop at 20%." in render_summary(stored)


def test_methods_state_the_recorded_memory_limit(factory, stored):
    factory.edit_trials(stored, {}, memory_limit_bytes=3 << 30)
    unstated = replace(stored, manifest=replace(stored.manifest, memory_limit_bytes=None))
    assert "limited to 60 s and 3,072 MiB." in render_methods(ReportContext(factory.open(unstated)))


def test_single_round_mentions_no_interval(factory):
    context = ReportContext(factory.open(factory.build_run(COSTS, repeats=1)))
    texts = [
        render_methods(context),
        build_time_table(context).note,
        build_speedup_table(context, context.baseline).note,
    ]
    assert "95%" not in " ".join(
        [*texts, *(chart.caption for chart in factory.build_charts(context).values())]
    )
    assert [row[4].text for row in build_overall_table(context, context.baseline).rows] == ["0"] * 3


def test_miner_with_excess_cores_is_not_ranked(factory, render_summary):
    stored = factory.build_run({"a": 1.0, "b": 1.5}, noise=0)
    factory.edit_trials(stored, {"algorithm": "a"}, {"cpu_seconds": 1.9})
    assert factory.open(stored).results.ranked_algorithms == ["b"]
    assert "more cores in use than `threads` allows" in render_summary(stored)


def test_a_range_is_that_of_the_cases_counted(factory, render_summary):
    times = {0.3: 0.005, 0.2: 0.02, 0.1: 0.03}
    stored = factory.build_run({"a": 0.01, "mine": lambda _, step: times[step.support]}, noise=0)
    stored.manifest.algorithms["mine"] = factory.build_metadata("mine", use=None)
    assert (
        "in 2 of 3 cases in which both have a time. There it takes 2.00 to 3.00"
        in render_summary(stored)
    )


def test_a_subset_names_the_wrong_answers_that_it_hides(factory, render_summary):
    stored = factory.build_run(
        COSTS, [factory.build_case(), factory.build_case(dataset="clicks")], noise=0
    )
    stored.manifest.spec["report"] = {"datasets": ["shop"]}
    assert "All 3 answers shown agree" in render_summary(stored)
    factory.edit_trials(stored, {"algorithm": "a", "case": 1}, {"digest": "other"})
    text = render_summary(stored)
    assert text.startswith("Wrong answers from a on clicks at 10%") and "All 3" not in text
    stored.manifest.spec["report"] = {"algorithms": ["b", "c"]}
    assert render_summary(stored).startswith("Wrong answers from a on clicks at 10%")


def test_the_summary_says_how_each_answer_was_wrong(factory, stored, render_summary):
    factory.edit_trials(stored, {"algorithm": "a", "case": 0}, {"digest": "other"})
    factory.edit_trials(stored, {"algorithm": "b", "case": 0}, {"patterns": 1, "by_length": {1: 1}})
    mismatch = Mismatch("a", REFEREE, 0, "", ["a"], {"missing": 1200, "extra": 3})
    stored.checks[0].disputes.append(mismatch)
    assert render_summary(stored).startswith(
        "Wrong answers from a on shop at 30% (itemsets: 1,200 missing, 3 extra); from b on shop"
        f" at 30% (1 itemset in place of {stored.checks[0].steps[0].patterns:,})."
    )


def test_the_limit_named_is_the_one_that_stopped_the_miner(factory, stored, render_summary):
    factory.edit_trials(stored, {}, time_limit_seconds=120)
    factory.edit_trials(stored, {"algorithm": "c"}, status="timeout", time_limit_seconds=5)
    assert "The time limit of 5 s stopped c" in render_summary(stored)
