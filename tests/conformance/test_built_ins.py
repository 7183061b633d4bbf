"""Every built-in miner passes the very check that users run on theirs."""

import pytest

from fimbench.conformance.large_inputs import LARGE_INPUTS
from fimbench.conformance.verdict_text import format_failure
from fimbench.conformance.verdicts import _TASKS, check_miner
from fimbench.mining.registry import BUILT_INS, make_miner


@pytest.mark.parametrize("name", BUILT_INS)
def test_built_in_agrees_with_the_oracle(name, monkeypatch):
    """test_optional_tasks.py covers top-k and rules, on fewer inputs."""
    tasks = [task for task in _TASKS if not (task.top or task.confidence)]
    monkeypatch.setattr("fimbench.conformance.verdicts._TASKS", tasks)
    miner = make_miner(name)
    verdicts = list(check_miner(miner, n_random=30, time_limit=60))
    assert not verdicts[-1].failure, "\n".join(format_failure(verdicts[-1].failure))
    checked = [verdict.subject for verdict in verdicts if verdict.n_passed > 30]
    assert len(checked) == 4 * len(miner.targets)  # Both outputs, with and without a max_length.
    large_verdicts = [(v.subject, v.n_passed) for v in verdicts[-len(LARGE_INPUTS) :]]
    assert large_verdicts == [(name, 2 * len(miner.targets)) for name in LARGE_INPUTS]
