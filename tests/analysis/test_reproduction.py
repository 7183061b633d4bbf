from dataclasses import replace

import pytest

from fimbench.report.context import ReportContext
from fimbench.report.narrative.published import select_claim_verdicts, select_count_differences
from fimbench.report.tables.published_tables import build_published_tables
from fimbench.storage.records import Claim, Publication, PublishedRow, PublishedTable, Step

# Of 1,000 rows, the first is a whole number of them. That tells "at least" from "more than".
SUPPORTS, FLOORS = [0.3, 0.2004, 0.1007], [300, 200, 100]
SETTINGS = {"new": 0.01, "old[every=1]": 0.2, "old[every=2]": 0.02}


def describe_claim_verdicts(context):
    return [fact.render(context) for fact in select_claim_verdicts(context)]


def describe_count_differences(context):
    return [fact.render(context) for fact in select_count_differences(context)]


@pytest.fixture
def exact(factory):
    return lambda min_count: factory.build_answer(Step(None, min_count, 0, 1000)).patterns


@pytest.fixture
def publish(factory, exact):
    def build(counts=(None,) * 3, costs=SETTINGS, claim=("new", "old"), **options):
        rows = [PublishedRow(s, n, {"new": 100, "old": 1000}) for s, n in zip(SUPPORTS, counts)]
        paper = Publication(
            "A paper", "", [PublishedTable("shop", "T", "C", rows)], [Claim(*claim)]
        )
        cases = [factory.build_case(support, rows=1000) for support in SUPPORTS]
        stored = factory.build_run(costs, cases, published=paper, **options)
        stored.manifest.datasets["shop"] = replace(stored.manifest.datasets["shop"], rows=1000)
        for check, floor in zip(stored.checks, FLOORS):
            check.patterns_at.update({k: exact(k) for k in range(floor, floor + 3)})
        return stored

    return build


@pytest.mark.parametrize(
    ("min_counts", "offset", "words"),
    [
        ([300, 201, 101], 0, "equal ours (3 rows)"),
        ([300, 200, 100], 0, "rounded down. Ours have it rounded up."),
        ([300, 200, 100], -1, "each too low by 1, once the threshold is rounded down"),
        ([300, 200, 101], 0, "nearest row"),
        ([301, 201, 101], 0, "strict inequality (count > support"),
        ([301, 202, 102], 0, "rounded up and then taken as a strict"),
        ([300, 201, 101], 1, "empty set were counted"),
        ([300, 201, 101], 17, "each too high by 17, once the threshold is rounded up"),
        ([300, 150, 101], 0, "No usual convention"),
    ],
)
def test_the_convention_is_computed(factory, publish, exact, min_counts, offset, words):
    stored = publish([exact(min_count) + offset for min_count in min_counts])
    [text] = describe_count_differences(ReportContext(factory.open(stored)))
    assert words in text


def test_one_row_proves_no_offset(factory, publish, exact):
    [text] = describe_count_differences(
        ReportContext(factory.open(publish([exact(300) - 7, None, None])))
    )
    assert "No usual convention" in text


@pytest.mark.parametrize(
    ("costs", "at_all", "by_factor"),
    [
        ({"new": 0.01, "old": 0.1}, "holds:", "holds:"),
        (SETTINGS, "holds:", "holds in part:"),
        ({"new": 0.01, "old[a=1]": 0.05, "old[a=2]": 0.01}, "holds in part:", "does not hold:"),
        ({"new": 0.02, "old": 0.01}, "does not hold:", "does not hold:"),
    ],
)
def test_verdicts(factory, publish, costs, at_all, by_factor):
    first, second, *_ = describe_claim_verdicts(
        ReportContext(factory.open(publish(costs=costs, noise=0.002)))
    )
    assert f"faster than old {at_all}" in first and f"at least that fast {by_factor}" in second


def test_one_round_decides_nothing(factory, publish):
    verdicts = describe_claim_verdicts(ReportContext(factory.open(publish(repeats=1))))[:2]
    assert ["is inconclusive" in verdict for verdict in verdicts] == [True, True]


def test_a_missing_row_does_not_refute_the_claim(factory, publish):
    stored = publish()
    factory.edit_trials(stored, {"case": 2}, status="timeout")
    assert "holds where measured" in describe_claim_verdicts(ReportContext(factory.open(stored)))[0]


def test_a_wrong_answer_confirms_nothing(factory, publish):
    stored = publish()
    factory.edit_trials(stored, {"algorithm": "new", "case": 0}, {"digest": "other"})
    assert "where measured" in describe_claim_verdicts(ReportContext(factory.open(stored)))[0]
    factory.edit_trials(stored, {"algorithm": "new"}, {"digest": "other"})
    assert "is inconclusive" in describe_claim_verdicts(ReportContext(factory.open(stored)))[0]


def test_keys_match_what_an_algorithm_uses(factory, publish):
    stored = publish(costs={"mine": 0.01, "old": 0.2})
    stored.manifest.algorithms["mine"] = factory.build_metadata("mine", use="new")
    assert "confirmed in 3 of 3" in describe_claim_verdicts(ReportContext(factory.open(stored)))[0]


def test_table_has_published_and_measured_values(factory, publish, exact):
    stored = publish([5, 6, 7], noise=0)
    factory.edit_trials(stored, {"case": 1}, hardware="another")
    context = ReportContext(factory.open(stored))
    [table] = build_published_tables(context)
    expected = [0.3, 5, exact(300), 100, 1000, 10, 200, 20]
    assert [cell.number for cell in table.rows[0]] == pytest.approx(expected)
    assert table.headings[-1].text == "Our old (2)" and "every" in table.note
    theirs, ours = factory.build_charts(context)["reproduction"].panels
    assert [series.points[0].y for series in theirs.series] == [100, 1000]
    assert [len(series.points) for series in ours.series] == [2, 2, 2, 1, 1, 1]


def test_a_setting_that_decides_the_ratio_is_the_first_finding(factory, publish):
    assert describe_claim_verdicts(ReportContext(factory.open(publish(noise=0))))[-1] == (
        "old was run with several values of its option every. The published results do not say"
        " which they had, and that setting decides the ratio."
        " Here new is 20.0 times as fast as old with every 1 and 2.00 with 2."
    )
