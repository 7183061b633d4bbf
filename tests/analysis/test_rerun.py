import pytest

from fimbench.analysis.rerun import Reproduction, judge_rerun, list_claims
from fimbench.model.stops import Stop, StopReason

ORIGINAL = {"new": 0.1, "old": 1.0}
TIMEOUT = {"status": "timeout", "stop": Stop(StopReason.TIME_LIMIT, 60, "timed")}


def judge(factory, original, measured):
    """Return the exit status, and the distinct findings on answers, orders and ratios."""
    original, measured = factory.open(original), factory.open(measured)
    claims = list_claims(original.results, range(3), ORIGINAL, factor=2)
    rerun = judge_rerun("", original, measured, claims)
    reproduction = Reproduction(None, 2, False, [], [rerun])
    return reproduction.exit_status, *map(set, rerun.group_findings().values())


@pytest.mark.parametrize(
    ("costs", "status", "order", "ratio"),
    [
        ({"new": 5.0, "old": 50.0}, 0, "met", "met"),  # A machine that is 50 times as slow.
        ({"new": 0.16, "old": 1.0}, 0, "met", "met"),
        ({"new": 0.207, "old": 1.0}, 3, "met", "open"),
        ({"new": 0.4, "old": 1.0}, 1, "met", "missed"),
        ({"new": 0.01, "old": 1.0}, 1, "met", "missed"),
        ({"new": 2.0, "old": 1.0}, 1, "missed", "missed"),
    ],
)
def test_ratios_decide_and_absolute_times_do_not(factory, costs, status, order, ratio):
    result = judge(factory, factory.build_run(ORIGINAL), factory.build_run(costs, seed=1))
    assert result == (status, {"met"}, {order}, {ratio})


def test_equal_miners_claim_a_ratio_but_no_order(factory):
    original, measured = factory.build_run({"new": 1, "old": 1}), factory.build_run(ORIGINAL)
    assert judge(factory, original, measured) == (1, {"met"}, set(), {"missed"})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"measurement": {"digest": "other"}}, (1, {"met", "missed"}, {"unmeasured"})),
        ({"status": "error"}, (3, {"met", "unmeasured"}, {"unmeasured"})),
        (TIMEOUT, (1, {"met", "unmeasured"}, {"missed"})),
    ],
)
def test_failures_of_the_faster_miner(factory, changes, expected):
    measured = factory.build_run(ORIGINAL)
    factory.edit_trials(measured, {"algorithm": "new"}, **changes)
    assert judge(factory, factory.build_run(ORIGINAL), measured)[:3] == expected


def test_an_original_timeout_claims_an_order(factory):
    original = factory.build_run(ORIGINAL)
    factory.edit_trials(original, {"algorithm": "old"}, **TIMEOUT)
    assert judge(factory, original, original) == (0, {"met"}, {"met"}, set())
    assert judge(factory, original, factory.build_run({"new": 2, "old": 1}))[0] == 1
