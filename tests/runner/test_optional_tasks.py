"""Top-k and rules, from a spec to the summary."""

import pytest

from fimbench.analysis.run import open_run
from fimbench.errors import InputError
from fimbench.report.context import ReportContext
from fimbench.runner.execution import RunRequest, execute_run
from fimbench.runner.run_state import Observer
from fimbench.spec.spec_files import parse_spec_dict

OVERCONFIDENT_MINER = """
def mine(rows, min_count, confidence):
    return [((0,), (1,), 2, 1.0), ((1,), (0,), 2, 1.0)]
"""


@pytest.fixture
def run_spec(tmp_path):
    (tmp_path / "rows.dat").write_text("1 2\n1 2\n1\n")

    def run(**keys):
        spec = {"datasets": {"path": tmp_path / "rows.dat"}, "repeats": 1} | keys
        return open_run(execute_run(RunRequest(spec, tmp_path / "run"), Observer()))

    return run


def test_values_of_top_form_one_sweep_and_keep_ties(run_spec):
    run = run_spec(top=[2, 1], algorithms="eclat")
    assert run.summary[["top", "patterns", "agrees"]].values.tolist() == [
        [1, 1, True],
        [2, 3, True],
    ]
    assert run.summary["min_count"].isna().all()
    context = ReportContext(run, None)
    [sweep] = context.analysis.sweeps
    assert list(map(context.labels.format_case, sweep)) == ["rows at top 1", "rows at top 2"]


def test_a_recount_proves_a_confidence_wrong(run_spec, tmp_path):
    (tmp_path / "own.py").write_text(OVERCONFIDENT_MINER)
    run = run_spec(min_counts=1, confidence="50%", algorithms={"python": f"{tmp_path}/own.py:mine"})
    [mismatch] = run.records.checks[-1].disputes
    assert mismatch.convicted == ["own"]
    assert [(example.fault, example.rule) for example in mismatch.examples] == [
        ("missing", "0 => 1, confidence 0.666666667"),
        ("extra", "0 => 1, confidence 1"),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"top": 5, "supports": 0.5}, "supports or top, not both"),
        ({"top": 5, "target": "maximal"}, "`top` cannot be combined with `target: maximal`"),
        ({"top": 5, "workload": "interactive"}, "`workload: interactive`"),
        ({"top": 5, "confidence": 0.5}, "`confidence` cannot be combined with `top`"),
        ({"supports": 0.5, "confidence": 0.5, "output": "count"}, "`output: count`"),
        ({"supports": 0.5, "confidence": 80}, 'write "80%"'),
        ({"supports": 0.5, "max_consequent_length": 1}, "needs `confidence`"),
    ],
)
def test_conflicting_keys_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        parse_spec_dict({"datasets": "chess", "algorithms": "eclat"} | keys)
