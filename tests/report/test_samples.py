"""The report of a run with sampled data sets."""

import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import fimbench
from fimbench.cli.main import app
from fimbench.model.stops import Stop, StopReason
from fimbench.report.contents import build_sections
from fimbench.report.context import ReportContext
from fimbench.report.narrative.summary import build_summary
from fimbench.runner.planning.plan import make_plan
from fimbench.spec.spec_files import parse_spec_dict

GENERATE = {"rows": 300, "row_length": {"from": 5, "to": 40}, "items": {"from": 100, "to": 5000}}
SAMPLE_COUNT = 24


@pytest.fixture(scope="module")
def plan():
    samples = {"generate": GENERATE, "samples": SAMPLE_COUNT}
    datasets = [samples, {"use": "chess", "supports": 0.9}]
    return make_plan(parse_spec_dict({"datasets": datasets, "algorithms": "eclat"}))


def build_run(factory, plan, slowdown, seed=0):
    """The miner `new` takes `slowdown` times as long as `old` where rows are longer than 15."""
    stored = factory.build_run(
        {"old": 0.1, "new": 0.1}, plan.cases, noise=0.03, seed=seed, datasets=dict(plan.datasets)
    )
    for index, trial in enumerate(stored.trials):
        if trial.algorithm == "new" and plan.datasets[trial.dataset].mean_length > 15:
            [step] = trial.steps
            steps = [step.with_metrics(seconds=slowdown * step.seconds)]
            stored.trials[index] = replace(trial, steps=steps)
    return stored


def describe_samples(factory, stored):
    [statement] = build_summary(ReportContext(factory.open(stored)), ["Sampled data"])
    return statement.text


def test_miner_that_is_slow_only_on_long_rows(factory, plan):
    text = describe_samples(factory, build_run(factory, plan, slowdown=3))
    assert "best predicts its losses is row length: they lie above about 1" in text


@pytest.mark.parametrize("seed", range(5))
def test_equal_miners_name_no_property(factory, plan, seed):
    text = describe_samples(factory, build_run(factory, plan, slowdown=1, seed=seed))
    assert not any(word in text for word in ("length", "density", "frequent items"))


def test_timeout_is_the_worst_loss(factory, plan):
    stored = build_run(factory, plan, slowdown=3)
    where, stop = {"algorithm": "new", "dataset": "sample[3]"}, Stop(StopReason.TIME_LIMIT, 60)
    factory.edit_trials(stored, where, status="timeout", stop=stop)
    assert "Its worst is sample[3] at" in describe_samples(factory, stored)


def test_command_reproduces_the_worst_data_set(factory, plan, tmp_path):
    text = describe_samples(factory, build_run(factory, plan, slowdown=3))
    name, path = text.partition("Its worst is ")[2].split()[0], tmp_path / "worst.dat"
    assert CliRunner().invoke(app, [*shlex.split(text.split("`")[1])[1:], str(path)]).exit_code == 0
    assert fimbench.load(path).checksum() == plan.datasets[name].checksum


def test_samples_have_a_like_number_of_itemsets(plan):
    for case in plan.cases[:SAMPLE_COUNT]:
        itemsets = fimbench.mine(plan.data[case.dataset], min_count=case.steps[0].min_count)
        assert 300 < len(itemsets) < 30_000


def test_samples_have_their_own_blocks_and_count_once_in_ranks(factory, plan):
    context = ReportContext(factory.open(build_run(factory, plan, slowdown=3)))
    charts = factory.build_charts(context)
    assert [panel.dataset for panel in charts["time"].panels] == ["chess"]
    assert len(charts["data-properties"].panels) == 4
    for panel in charts["data-properties"].panels:
        point_counts = {series.style.is_hollow: len(series.points) for series in panel.series}
        assert point_counts == {False: SAMPLE_COUNT, True: 1}
    assert len(build_sections(context)["Sampled data"][1].items) == SAMPLE_COUNT
    assert context.analysis.cross_dataset_rankings["all"].dataset_count == 2
