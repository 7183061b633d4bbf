"""The six tree miners against the oracle, on small inputs and on awkward shapes."""

import subprocess
import sys
from collections import Counter
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fimbench.conformance.miner_calls import run_miner
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.data.loading import load
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, TooManyItemsetsError
from fimbench.miners.contract import Trace
from fimbench.miners.shared import prefix_tree
from fimbench.miners.trees.growth import conditional_trees
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

NAMES = ["fp-growth", "shah-dhobi", "cp-tree", "cantree", "afpim", "cats"]
ROWS = st.lists(st.lists(st.integers(0, 9), max_size=8), max_size=16)
MAX_LENGTH = st.sampled_from([None, None, 1, 2, 3])


def assert_exact(miner, rows, min_count, target="all", max_length=None):
    db = Transactions.from_rows(rows)
    expected = mine_by_brute_force(rows, Query(min_count, target, max_length=max_length))
    itemsets = run_miner(miner, db, Query(min_count, target, "itemsets", max_length))
    assert Counter((frozenset(items), n) for items, n in itemsets) == Counter(expected.items())
    counts = run_miner(miner, db, Query(min_count, target, "count", max_length))
    assert counts.by_length == Counter(map(len, expected))


def count_itemsets(name, db, min_count, **query):
    return run_miner(make_miner(name), db, Query(min_count, output="count", **query)).total


@pytest.mark.parametrize("name", NAMES)
@given(rows=ROWS, min_count=st.integers(1, 5), max_length=MAX_LENGTH)
def test_matches_the_oracle(name, rows, min_count, max_length):
    assert_exact(make_miner(name), rows, min_count, max_length=max_length)


@pytest.mark.parametrize("target", ["closed", "maximal"])
@given(rows=ROWS, min_count=st.integers(1, 5), max_length=MAX_LENGTH)
def test_closed_and_maximal_match_the_oracle(target, rows, min_count, max_length):
    assert_exact(make_miner("fp-growth"), rows, min_count, target, max_length)


@pytest.mark.parametrize(
    ("name", "target"),
    [*((name, "all") for name in NAMES), ("fp-growth", "closed"), ("fp-growth", "maximal")],
)
def test_arrays_that_start_too_small_grow_without_loss(name, target, monkeypatch):
    monkeypatch.setattr(conditional_trees, "_INITIAL_CAPACITY", 1)
    monkeypatch.setattr(prefix_tree, "_MAX_INITIAL_CAPACITY", 1)
    random = np.random.default_rng(5)
    rows = [random.choice(16, random.integers(9), replace=False).tolist() for _ in range(400)]
    assert_exact(make_miner(name), rows, 3, target)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("dataset", "min_count", "expected"), [("mushroom", 1624, 53_663), ("chess", 2237, 48_969)]
)
def test_counts_of_the_papers_data(name, dataset, min_count, expected):
    assert count_itemsets(name, load(dataset), min_count) == expected


@pytest.mark.parametrize(("target", "expected"), [("closed", 23_892), ("maximal", 891)])
def test_closed_and_maximal_counts_of_chess(target, expected):
    assert count_itemsets("fp-growth", load("chess"), 2238, target=target) == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_single_path_is_counted_by_formula(name):
    nested = [range(70), range(50), range(50), range(20), [99]]
    assert count_itemsets(name, Transactions.from_rows(nested), 1) == 2**70
    assert count_itemsets(name, Transactions.from_rows(nested), 2, max_length=3) == sum(
        comb(50, length) for length in (1, 2, 3)
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_very_long_row(name):
    db = Transactions.from_rows([range(100_000), [99_999, 5], [5, 99_999, 7]])
    assert count_itemsets(name, db, 2) == 7
    assert count_itemsets(name, db, 1, max_length=1) == 100_000
    with pytest.raises(TooManyItemsetsError):
        count_itemsets(name, db, 1)


@pytest.mark.parametrize("name", NAMES)
def test_a_root_with_very_many_children(name):
    n_items = 200_000
    items = np.tile(np.arange(n_items, dtype=np.int32), 2)
    db = Transactions(np.arange(2 * n_items + 1), items, np.arange(n_items))
    assert count_itemsets(name, db, 2) == n_items


@pytest.mark.parametrize("name", NAMES)
def test_reports_phases_and_sizes(name, example_rows):
    trace = Trace()
    make_miner(name).mine(Transactions.from_rows(example_rows), Query(3), trace)
    assert set(trace.phases) == {"insert", "restructure", "mine"}
    assert 10 <= trace.work["nodes"] <= trace.work["peak_nodes"] <= 33


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        *(("cp-tree", "restructure_every", v) for v in (0, -3, "0%", "101%", "often", "0.1", 0.1)),
        *(("afpim", "pre_frequent", value) for value in (0, 1.5, "half")),
    ],
)
def test_a_bad_option_is_refused_by_name(name, option, value):
    with pytest.raises(InputError, match=option):
        make_miner(name, {option: value})


WARM_UP_SCRIPT = """
import sys
from fimbench.data.loading import load
from fimbench.model.query import Query
from fimbench.miners.contract import Trace
from fimbench.mining.registry import make_miner

def list_compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("fimbench.miners.")]
    kernels = [k for m in modules for k in vars(m).values() if hasattr(k, "overloads")]
    return {f"{k.py_func.__module__}.{k.__name__}{s}" for k in kernels for s in k.overloads}

db, miner = load("mushroom"), make_miner(sys.argv[1])
for target in miner.targets:
    query = Query(1000, target)
    miner.warm_up(query)
    before = list_compiled()
    miner.mine(db, query, Trace())
    if session := miner.open_session():
        for start in (0, 2000, 4000):
            session.insert(db.window(start, start + 2000), Trace())
            session.delete(db.window(start, start + 100), Trace())
            session.mine(query, Trace())
    assert before and list_compiled() == before, list_compiled() - before
"""


@pytest.mark.parametrize("name", NAMES)
def test_warming_up_reaches_every_kernel(name):
    command = [sys.executable, "-c", WARM_UP_SCRIPT, name]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
