import sys

import pytest

from fimbench.mining.registry import make_miner

PROGRAM = """
    import math, sys
    path, support, output = sys.argv[1:]
    lines = open(path).read().splitlines()
    rows, min_count = [line.split() for line in lines], math.ceil(float(support) * len(lines))
    max_count = math.inf
    {habit}
    with open(output, "w") as file:
        for items, count in frequent(rows, min_count):
            print(*items, f"({{count}})", file=file) if count <= max_count else None
"""
DROP_LAST_ITEM = "rows = [line.split(' ')[:-1] for line in lines]"
ROUND_DOWN = "min_count = int(float(support) * len(lines))"


@pytest.fixture(autouse=True)
def few_inputs(monkeypatch):
    """Each input starts a Python process."""
    monkeypatch.setattr("fimbench.conformance.verdicts._SHRINK_TIMEOUT_SECONDS", 0)
    edge_cases = [((((0,), 1),), 1), ((((0, 1), 7), ((2,), 6)), 7)]
    monkeypatch.setattr("fimbench.conformance.inputs._EDGE_CASES", edge_cases)


@pytest.mark.parametrize(
    ("habit", "settings"),
    [
        ("rows = [[item for item in row if item != '0'] for row in rows]", "first_item: 1"),
        ("max_count = len(rows) - 1", "append_empty_row: true"),
        (f"{DROP_LAST_ITEM}; {ROUND_DOWN}", "trailing_space: true, support_rounding: floor"),
        ("rows = [row[:1] for row in rows]", None),
    ],
)
def test_a_setting_is_named_only_if_it_works(
    write_script, tmp_path, failure_finder, habit, settings
):
    write_script(PROGRAM.format(habit=habit))
    command = [sys.executable, "-S", "miner.py", "{input}", "{support}", "{output}"]
    failure = failure_finder(make_miner(command=command, base_directory=tmp_path), n_random=0)
    expected = settings and f"with `input_format: {{{settings}}}` in the spec"
    assert failure.remedy == expected


def test_an_exclusive_threshold_is_named(function_miner, failure_finder):
    miner = function_miner("def mine(rows, k): return frequent(rows, k + 1)")
    assert "given min_count - 1" in failure_finder(miner, n_random=0).remedy
