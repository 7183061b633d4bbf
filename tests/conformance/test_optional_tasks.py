"""Top-k and rules agree with brute force for every miner that offers them, in both scopes."""

import sys
from collections import Counter
from itertools import islice, pairwise

import pytest

from fimbench.adapters.file_to_file import FileToFile
from fimbench.conformance.inputs import generate_inputs
from fimbench.conformance.miner_calls import run_miner
from fimbench.conformance.oracle import derive_rules_by_brute_force, mine_by_brute_force
from fimbench.conformance.verdict_text import format_failure
from fimbench.conformance.verdicts import _TASKS
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.miners.builtin import BuiltIn
from fimbench.mining.registry import BUILT_INS, make_miner
from fimbench.model.query import Query
from fimbench.spec.spec_files import parse_spec_dict

OPTIONAL_TASKS = [task for task in _TASKS if task.top or task.confidence]
RULE_MINER = """
def list_rules(rows, min_count, confidence):
    counts = dict(frequent(rows, min_count))
    for union, count in counts.items():
        for left in (side for side in counts if set(side) < set(union)):
            if count / counts[left] >= confidence:
                yield left, sorted(set(union) - set(left)), count, count / counts[left]
"""


def check_tasks(miner, n_random=4, step=1):
    """Return the number of tasks that the miner supports."""
    tasks = [task for task in OPTIONAL_TASKS if not miner.skip_reason(task.to_query(1))]
    for task in tasks:
        for case in islice(generate_inputs(task, n_random, seed=0), None, None, step):
            if case.n_rows < 1000:
                result = run_miner(miner, case.to_transactions(), case.query)
                bounds = pairwise(result.offsets)
                itemsets = (tuple(sorted(result.items[a:b].tolist())) for a, b in bounds)
                actual = Counter(zip(itemsets, result.counts.tolist()))
                assert actual == Counter(case.compute_expected()), case
    return len(tasks)


def test_the_oracle_keeps_ties_and_splits_every_itemset():
    rows = ["abc", "ab", "ac", "a"]
    assert sorted(mine_by_brute_force(rows, Query(1, top=2)).values()) == [2, 2, 2, 2, 4]
    query = Query(1, confidence=0.5)
    rules = derive_rules_by_brute_force(mine_by_brute_force(["abc", "a"], query), query)
    assert len(rules := list(rules)) == 12
    assert ({"a"}, {"b", "c"}, 1, 0.5) in rules


@pytest.mark.parametrize("name", BUILT_INS)
def test_built_in_agrees_with_the_oracle(name):
    assert check_tasks(make_miner(name), step=2) >= 5


def test_a_built_in_searches_for_the_top_k_with_its_own_algorithm(monkeypatch):
    monkeypatch.setattr(type(make_miner("hybrid")), "search", BuiltIn.search)  # Returns None.
    db = Transactions.from_rows(["abc", "ab", "a"])
    assert len(run_miner(make_miner("eclat"), db, Query(1, top=2))) == 3


def test_the_file_scope_gives_the_same_answers():
    miner = FileToFile(make_miner("eclat"))
    vars(miner)["task_fields"] = miner.inner.task_fields
    assert check_tasks(miner, step=3) == 5


@pytest.mark.parametrize(
    ("name", "task_count"),
    [("mlxtend/fpgrowth", 2), ("efficient-apriori/apriori", 2), ("pyfim/eclat", 1)],
)
def test_package_agrees_with_the_oracle(external_miner, name, task_count):
    assert check_tasks(external_miner(name), step=2) == task_count


def test_a_function_gets_only_the_tasks_that_it_has_parameters_for(function_miner):
    miner = function_miner(RULE_MINER + "mine = list_rules")
    assert check_tasks(miner, step=3) == 1
    assert miner.skip_reason(Query(1)) == "needs a value for its `confidence` parameter"
    assert miner.skip_reason(Query(1, top=3)) == "has no `top` parameter"


def test_an_option_named_top_is_not_the_task(function_miner, db):
    miner = function_miner("mine = lambda rows, k, top: frequent(rows, k)[:top]", top=2)
    assert not miner.skip_reason(Query(1))
    assert len(run_miner(miner, db, Query(1))) == 2
    assert "has an option `top`" in miner.skip_reason(Query(1, top=3))


@pytest.mark.parametrize(
    ("expression", "expected_line"),
    [
        ("[(a, b, n, c * 0.999) for a, b, n, c in rules]", "0 => 1, confidence 0.999 (1)"),
        ("[rule for rule in rules if rule[3] > confidence]", "Missing"),
    ],
)
def test_check_catches_a_wrong_confidence(
    function_miner, failure_finder, expression, expected_line
):
    source = f"""
def mine(rows, min_count, confidence):
    rules = list_rules(rows, min_count, confidence)
    return {expression}
"""
    failure = failure_finder(function_miner(RULE_MINER + source), n_random=0)
    assert expected_line in "\n".join(format_failure(failure))


@pytest.mark.parametrize(
    ("rule", "message"),
    [("(0,), (1,), 2, 80.0", "confidence 80"), ("(0, 1), 2", "Expected .antecedent")],
)
def test_a_malformed_rule_is_an_error(function_miner, db, rule, message):
    miner = function_miner(f"mine = lambda rows, k, confidence: [({rule})]")
    with pytest.raises(MinerError, match=message):
        run_miner(miner, db, Query(1, confidence=0.5))


@pytest.mark.parametrize(
    ("line", "formats"),
    [
        ("{} => {} ({}, {:f})", {}),
        (
            "rule [{}] -> [{}] n={} c={}",
            {
                "input_format": {"first_item": 1},
                "output_format": {
                    "pattern": r"rule (?P<antecedent>.*)->(?P<consequent>.*)"
                    r" n=(?P<count>\d+) c=(?P<confidence>\S+)"
                },
            },
        ),
    ],
)
def test_a_program_has_a_command_for_rules(write_script, db, line, formats):
    script = write_script(
        RULE_MINER
        + f"""
import sys
rows = [line.split() for line in open(sys.argv[1])]
for left, right, *numbers in list_rules(rows, int(sys.argv[2]), float(sys.argv[3])):
    print({line!r}.format(" ".join(left), " ".join(right), *numbers))
"""
    )
    program = [sys.executable, str(script), "{input}", "{min_count}"]
    entry = {"name": "own", "command": {"all": program, "rules": [*program, "{confidence}"]}}
    spec = parse_spec_dict({"datasets": "chess", "supports": 1, "algorithms": entry | formats})
    miner, query = spec.miners["own"], Query(1, confidence=0.5)
    assert miner.skip_reason(Query(1, top=2)) == "has no {top} placeholder"
    assert not miner.skip_reason(query)
    expected = run_miner(make_miner("eclat"), db, query)
    assert len(expected) == 11
    assert run_miner(miner, db, query).digest() == expected.digest()


@pytest.mark.parametrize(
    ("name", "max_consequent_length"),
    [("spmf/Apriori", None), ("spmf/FPGrowth_itemsets", 1), ("arules/apriori", 1)],
)
def test_external_program_mines_rules(external_miner, db, name, max_consequent_length):
    miner = external_miner(name)
    query = Query(1, confidence=0.5, max_consequent_length=max_consequent_length)
    assert not miner.skip_reason(query)
    assert (
        run_miner(miner, db, query).digest() == run_miner(make_miner("eclat"), db, query).digest()
    )
