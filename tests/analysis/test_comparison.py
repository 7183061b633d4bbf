import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from fimbench.analysis.comparison import compare_entries, compare_runs
from fimbench.analysis.run import open_run
from fimbench.cli.compare import compare
from fimbench.errors import InputError
from fimbench.model.stops import Stop, StopReason
from fimbench.report.tables.comparison_table import build_changes_table, format_verdict

COSTS = {"a": 0.01, "b": 0.02}


@pytest.fixture
def get_verdicts(factory):
    """Compare two stored runs and return the verdicts on algorithm a."""

    def compare_a(old, new):
        changes = compare_runs(factory.open(old), factory.open(new)).changes
        return {
            format_verdict(change.verdict, change.metric)
            for change in changes
            if change.pair.new.algorithm == "a"
        }

    return compare_a


@pytest.fixture
def run_compare(factory, tmp_path):
    """Save two runs and invoke the command on them."""
    app = typer.Typer()
    app.command()(compare)

    def invoke(old, new, *options):
        directories = [
            str(factory.save(old, tmp_path / "old")),
            str(factory.save(new, tmp_path / "new")),
        ]
        return CliRunner().invoke(app, [*directories, *options], catch_exceptions=False)

    return invoke


def apply_drift(stored, get_factor):
    """Slow each trial, and the reference workload next to it, by `get_factor(trial)`."""
    for index, trial in enumerate(stored.trials):
        factor = get_factor(trial)
        steps = [
            step.with_metrics(seconds=step.seconds * factor, reference_seconds=0.001 * factor)
            for step in trial.steps
        ]
        stored.trials[index] = replace(trial, steps=steps)
    return stored


def simulate_run(factory, rng, slowdown=1.0):
    """The machine drifts by 15% between runs and 10% between trials. Some rounds are outliers."""

    def jitter(rng):
        return math.exp(rng.gauss(0, 0.03)) * (1 + (rng.random() < 0.05) * rng.expovariate(2))

    costs = {"a": 0.005 * slowdown, "b": 0.02, "c": 0.05}
    costs = {name: seconds * math.exp(rng.gauss(0, 0.015)) for name, seconds in costs.items()}
    stored, run_drift = (
        factory.build_run(costs, noise=jitter, seed=rng.random()),
        rng.gauss(0, 0.15),
    )
    return factory.open(apply_drift(stored, lambda _: math.exp(run_drift + rng.gauss(0, 0.1))))


def test_few_false_alarms_and_few_misses(factory):
    rng = random.Random(0)
    equal, slower = [], []
    for _ in range(100):
        old = simulate_run(factory, rng)
        equal.append(compare_runs(old, simulate_run(factory, rng)))
        slower.append(compare_runs(old, simulate_run(factory, rng, 1.25)))
    assert not any(each.has_regression for each in equal)
    assert sum(not each.unjudged_count for each in equal) >= 75
    assert sum(each.has_regression for each in slower) >= 80
    assert all(each.has_regression or each.unjudged_count for each in slower)


@pytest.mark.parametrize("drift", [0.8, 1, 1.3])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "same"), (1.25, "slower"), (0.8, "faster")])
@pytest.mark.parametrize("seconds", [0.01, 10])
def test_verdict_excludes_machine_drift(factory, get_verdicts, drift, factor, verdict, seconds):
    old = apply_drift(factory.build_run({"a": seconds}), lambda _: 1)
    new = apply_drift(factory.build_run({"a": seconds * factor}, seed=1), lambda _: drift)
    assert get_verdicts(old, new) == {verdict}


@pytest.mark.parametrize("mode", ["reference", "no reference", "one run"])
def test_ratio_is_the_quotient_of_the_times_shown(factory, mode):
    old, new = (factory.build_run(COSTS, noise=0.2, seed=seed) for seed in (1, 2))
    if mode != "no reference":
        apply_drift(old, lambda _: 1)
        apply_drift(new, lambda trial: 1 + trial.round / 3)
    if mode == "one run":
        comparison = compare_entries(factory.open(new), "a", "b")
    else:
        comparison = compare_runs(factory.open(old), factory.open(new))
    for _, _, old_ms, new_ms, ratio, _ in build_changes_table(comparison, 100).rows:
        assert new_ms.number / old_ms.number == pytest.approx(ratio.number)


def test_a_run_without_references_compares_unadjusted(factory):
    new = apply_drift(factory.build_run({"a": 0.02}), lambda _: 2)
    comparison = compare_runs(factory.open(factory.build_run({"a": 0.02})), factory.open(new))
    assert [change.verdict for change in comparison.changes] == ["slower"] * 3
    assert "not adjusted" in comparison.notes[-1]


@pytest.mark.parametrize(("factor", "verdict"), [(1.5, "inconclusive"), (3, "slower")])
def test_without_references_a_shared_slowdown_may_be_drift(factory, get_verdicts, factor, verdict):
    new = factory.build_run({name: seconds * factor for name, seconds in COSTS.items()})
    assert get_verdicts(factory.build_run(COSTS), new) == {verdict}


@pytest.mark.parametrize("directory", ["format-1", "format-2"])
def test_runs_of_older_formats_compare(directory):
    run = open_run(Path(__file__).parents[1] / "storage" / directory)
    ratios = [change.ratio.value for change in compare_runs(run, run).changes if change.ratio]
    assert set(ratios) == {1}


def test_references_from_another_kernel_are_not_used(factory, get_verdicts):
    old = apply_drift(factory.build_run(COSTS), lambda _: 1)
    new = factory.build_run(COSTS, environment=replace(old.manifest.environment, os="Linux 99"))
    factory.edit_trials(new, {}, {"reference_seconds": 0.0005})
    assert get_verdicts(old, new) == {"same"}


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.0, "same"), (1.04, "same"), (1.12, "inconclusive"), (1.3, "slower"), (0.5, "faster")],
)
def test_verdict_on_time(factory, get_verdicts, factor, verdict):
    new = factory.build_run(COSTS | {"a": 0.01 * factor}, noise=0)
    assert get_verdicts(factory.build_run(COSTS, noise=0), new) == {verdict}


def test_a_significant_slowdown_under_the_threshold_passes(factory):
    old, new = (
        factory.open(factory.build_run(COSTS)),
        factory.open(factory.build_run(COSTS | {"a": 0.013})),
    )
    assert not compare_runs(old, new, threshold=0.5).has_regression


def test_more_cells_widen_the_intervals(factory):
    def get_lower_bound(case_count):
        run = factory.open(
            factory.build_run(
                COSTS, [factory.build_case(1 / (2 + i)) for i in range(case_count)], noise=0
            )
        )
        return compare_runs(run, run).changes[0].ratio.low

    assert get_lower_bound(50) < get_lower_bound(1)


def test_intermittent_load_is_no_regression(factory, get_verdicts):
    new = factory.build_run(COSTS)
    for round_index in range(5):
        factory.edit_trials(new, {"algorithm": "a", "round": round_index}, {"seconds": 0.015})
    assert get_verdicts(factory.build_run(COSTS), new) == {"inconclusive"}


def test_waiting_for_a_core_is_no_regression(factory, get_verdicts):
    new = factory.build_run(COSTS)
    factory.edit_trials(new, {"algorithm": "a"}, {"seconds": 0.02, "waited_seconds": 0.01})
    assert get_verdicts(factory.build_run(COSTS), new) == {"inconclusive"}


def test_one_round_and_other_hardware_are_inconclusive(factory, get_verdicts):
    slow = COSTS | {"a": 0.1}
    assert get_verdicts(factory.build_run(COSTS), factory.build_run(slow, repeats=1)) == {
        "inconclusive"
    }
    other_machine = factory.build_run(
        slow, environment=replace(factory.build_run(COSTS).manifest.environment, cpu="Z80")
    )
    factory.edit_trials(other_machine, {}, hardware=other_machine.manifest.environment.hardware)
    assert get_verdicts(factory.build_run(COSTS), other_machine) == {"inconclusive"}
    assert (
        "Z80"
        in compare_runs(factory.open(factory.build_run(COSTS)), factory.open(other_machine)).notes[
            0
        ]
    )


@pytest.mark.parametrize(
    ("measurement", "trial", "forward", "back"),
    [
        ({"digest": "other"}, {}, "changed result", "fixed"),
        ({}, {"status": "error"}, "failed", "fixed"),
        ({}, {"status": "timeout"}, "failed", "fixed"),
        ({}, {"status": "memory"}, "failed", "fixed"),
        ({}, {"status": "skipped"}, "failed", "inconclusive"),
        ({"peak_bytes": 2**26}, {}, "more memory", "same"),
    ],
)
def test_outcomes(factory, get_verdicts, measurement, trial, forward, back):
    old, new = factory.build_run(COSTS), factory.build_run(COSTS)
    factory.edit_trials(new, {"algorithm": "a"}, measurement, **trial)
    assert (get_verdicts(old, new), get_verdicts(new, old)) == ({forward}, {back})


def test_a_changed_answer_needs_no_referee(factory, get_verdicts):
    old, new = factory.build_run({"a": 0.01}), factory.build_run({"a": 0.01}, repeats=1)
    new.checks.clear()
    factory.edit_trials(new, {}, {"digest": "other"})
    assert get_verdicts(old, new) == {"changed result"}


def test_a_tighter_limit_is_no_regression(factory, get_verdicts):
    new = factory.build_run(COSTS, time_limit_seconds=0.005)
    factory.edit_trials(new, {"algorithm": "a"}, status="timeout")
    assert get_verdicts(factory.build_run(COSTS), new) == {"inconclusive"}


def test_cells_match_by_content(factory):
    costs = {"a": lambda _, step: 1 / step.min_count}
    old = factory.build_run(costs)
    new = factory.build_run(
        costs, [factory.build_case(support, "renamed") for support in (0.1, 0.5, 0.3)]
    )
    with pytest.raises(InputError, match="share no cell"):
        compare_runs(factory.open(old), factory.open(new))
    new.manifest.datasets["renamed"] = old.manifest.datasets["shop"]
    comparison = compare_runs(factory.open(old), factory.open(new))
    assert [change.verdict for change in comparison.changes] == ["same", "same"]
    unmatched = [(each.side, each.result.step.support) for each in comparison.unmatched]
    assert unmatched == [("old", 0.2), ("new", 0.5)]


def test_command(factory, tmp_path):
    app = typer.Typer()
    app.command()(compare)
    name = "a|@b [bold]"
    old = str(factory.save(factory.build_run({name: 0.01}), tmp_path / "old"))
    new = str(factory.save(factory.build_run({name: 0.02}), tmp_path / "new"))
    same = CliRunner().invoke(app, [old, old])
    assert same.exit_code == 0 and "No regression found" in same.stdout and name in same.stdout
    slower = CliRunner().invoke(app, [old, new, "--markdown"])
    assert slower.exit_code == 1 and r"| a\|\@b \[bold\] |" in slower.stdout
    assert slower.stdout.count("**slower**") == 3
    assert CliRunner().invoke(app, [old, new, "--threshold", "150%"]).exit_code == 0
    rejected = CliRunner().invoke(app, [old, new, "--threshold", "10"])
    assert isinstance(rejected.exception, InputError) and "10%" in str(rejected.exception)


@pytest.mark.parametrize(
    ("new", "rounds", "noise", "exit_code"),
    [(0.33, 1, 0, 3), (0.33, 3, 1.5, 3), (0.01, 1, 0, 3), (0.33, 3, 0.05, 1), (0.0101, 3, 0, 0)],
)
def test_an_inconclusive_comparison_exits_3(factory, tmp_path, new, rounds, noise, exit_code):
    app = typer.Typer()
    app.command()(compare)
    runs = [
        factory.build_run({"a": cost, "b": 1}, repeats=rounds, noise=noise, seed=int(100 * cost))
        for cost in (0.01, new)
    ]
    directories = [str(factory.save(run, tmp_path / name)) for run, name in zip(runs, "ab")]
    result = CliRunner().invoke(app, directories, catch_exceptions=False)
    assert (result.exit_code, "Cannot tell" in result.stdout) == (exit_code, exit_code == 3)


def edit_both(factory, old, new, **changes):
    for stored in old, new:
        factory.edit_trials(stored, {"algorithm": "a", "case": 0}, **changes)


def build_skip_fields(reason):
    return {"status": "skipped", "stop": Stop(reason)}


@pytest.mark.parametrize(
    ("changes", "exit_code"),
    [
        ({"status": "timeout"}, 3),
        ({"status": "memory"}, 3),
        ({"status": "error"}, 3),
        (build_skip_fields(StopReason.TIME_LIMIT), 3),
        (build_skip_fields(StopReason.MISSING_MINER), 3),
        (build_skip_fields(StopReason.UNSUPPORTED_QUERY), 0),
    ],
)
def test_exit_code_for_a_cell_without_times_in_both_runs(factory, run_compare, changes, exit_code):
    old, new = factory.build_run(COSTS), factory.build_run(COSTS)
    edit_both(factory, old, new, **changes)
    assert run_compare(old, new).exit_code == exit_code


@pytest.mark.parametrize(("round_count", "exit_code"), [(0, 3), (1, 3), (2, 0)])
def test_exit_code_for_a_cell_with_few_rounds(factory, run_compare, round_count, exit_code):
    stored = factory.build_run(COSTS)
    stored.trials[:] = [
        trial
        for trial in stored.trials
        if (trial.case, trial.algorithm) != (0, "a") or trial.round < round_count
    ]
    assert run_compare(stored, stored).exit_code == exit_code


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize(("factor", "exit_code"), [(1, 3), (3, 1)])
def test_a_cell_in_one_run_exits_3_unless_another_regressed(
    factory, run_compare, side, factor, exit_code
):
    costs = {"old": {"a": 0.01}, "new": {"a": 0.01 * factor}}
    costs[side]["b"] = 0.02
    result = run_compare(
        factory.build_run(costs["old"]), factory.build_run(costs["new"]), "--markdown"
    )
    assert result.exit_code == exit_code
    assert result.stdout.count(f"only in the {side} run") == 3


def test_a_case_on_other_hardware_exits_3(factory, run_compare):
    new = factory.build_run(COSTS)
    factory.edit_trials(new, {"case": 0}, hardware="Z80")
    assert run_compare(factory.build_run(COSTS), new).exit_code == 3


def test_an_entry_is_not_compared_with_itself(factory):
    with pytest.raises(InputError, match="two different miners"):
        compare_entries(factory.open(factory.build_run(COSTS)), "a", "a")


@pytest.mark.parametrize(
    ("old_changes", "verdict"),
    [({"least_resolved_bytes": 2**24}, "more memory"), ({"meter": "wait4"}, "inconclusive")],
)
def test_memory_growth_never_passes(factory, get_verdicts, old_changes, verdict):
    old, new = factory.build_run(COSTS), factory.build_run(COSTS)
    factory.edit_trials(old, {}, {"peak_bytes": 2**20}, **old_changes)
    factory.edit_trials(new, {}, {"peak_bytes": 2**28})
    assert get_verdicts(old, new) == {verdict}


@pytest.mark.parametrize("rounds", [2, 3, 7])
@pytest.mark.parametrize("noise", [0.03, 0.2])
def test_bounds_have_their_stated_coverage(factory, rounds, noise):
    rng = random.Random(rounds)

    def run():
        costs = {name: 0.001 * math.exp(rng.gauss(0, 0.025 / 2**0.5)) for name in "abc"}
        stored = factory.build_run(costs, repeats=rounds, noise=noise, seed=rng.random())
        return factory.open(apply_drift(stored, lambda _: 1))

    comparisons = [compare_runs(run(), run()) for _ in range(200)]
    upper_bounds = [change.ratio.high for each in comparisons for change in each.changes]
    assert sum(any(c.ratio.low > 1 for c in each.changes) for each in comparisons) <= 3
    assert sum(high < 1 for high in upper_bounds) <= 0.06 * len(upper_bounds)


def test_a_millisecond_counts_at_any_peak(factory, get_verdicts):
    runs = [factory.build_run({"a": seconds}, noise=0) for seconds in (0.005, 0.006)]
    for run in runs:
        factory.edit_trials(run, {"algorithm": "a"}, {"peak_bytes": 2**23})
    assert get_verdicts(*runs) == {"slower"}
