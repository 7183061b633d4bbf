import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.data.transactions import Transactions
from fimbench.errors import TooManyItemsetsError
from fimbench.itemsets.sink import BUDGET
from fimbench.itemsets.sink_driver import SinkDriver
from fimbench.kernels.array_growth import InsufficientMemoryError
from fimbench.miners.levelwise import hash_tree, levels
from fimbench.miners.shared.techniques import PAIR_TABLE
from fimbench.model.query import Query


@given(
    rows=st.lists(st.tuples(st.sets(st.integers(0, 7)), st.sampled_from([1, 1, 2, 70]))),
    min_count=st.sampled_from([1, 2, 3, 5, 71]),
    max_length=st.sampled_from([None, None, 1, 2, 3, 4]),
)
def test_agrees_with_the_oracle(classic_miner, mine_rows, rows, min_count, max_length):
    rows = [row for row, weight in rows for _ in range(weight)]
    for target in classic_miner.targets:
        expected = mine_by_brute_force(rows, Query(min_count, target, max_length=max_length))
        assert (
            mine_rows(classic_miner, rows, min_count, target, "itemsets", max_length)[0] == expected
        )
        assert mine_rows(classic_miner, rows, min_count, target, "count", max_length)[0] == len(
            expected
        )


@pytest.mark.parametrize(
    ("rows", "min_count", "total"),
    [
        ([], 1, 0),
        ([[], []], 1, 0),
        (["ab"] * 7 + ["c"] * 93, 7, 4),
        ([[1]], 1, 1),
        ([range(12)], 1, 4095),
        ([[1, 1, 2], [2, 3], [3]], 2, 2),
        (["ab", "ba"], 2, 3),
        (list(combinations(range(6), 3)), 4, 21),
    ],
)
def test_small_inputs(classic_miner, mine_rows, rows, min_count, total):
    assert len(mine_rows(classic_miner, rows, min_count)[0]) == total


@pytest.mark.parametrize("min_count", [1, 3, 40])
def test_pausing_after_every_step_changes_nothing(
    classic_miner, mine_rows, skewed_rows, monkeypatch, min_count
):
    unpaused = {
        target: mine_rows(classic_miner, skewed_rows, min_count, target)
        for target in classic_miner.targets
    }
    run_kernel, pauses = SinkDriver.run_kernel, []

    def run_kernel_in_small_steps(self, resume, *arguments):
        def run_one_step(*arguments):
            arguments[-1].state[BUDGET] = 1
            pauses.append(resume)
            return resume(*arguments)

        return run_kernel(self, run_one_step, *arguments)

    monkeypatch.setattr(SinkDriver, "run_kernel", run_kernel_in_small_steps)
    monkeypatch.setattr(levels, "_MAX_INITIAL_CAPACITY", 0)  # So every buffer has to grow.
    for target, (itemsets, trace) in unpaused.items():
        paused, paused_trace = mine_rows(classic_miner, skewed_rows, min_count, target)
        assert paused == itemsets == mine_by_brute_force(skewed_rows, Query(min_count, target))
        assert paused_trace.work == trace.work
    assert len(pauses) > 50


@pytest.mark.parametrize("leaf_size", [0, 2, 32])
def test_the_hash_tree_counts_each_candidate_once_despite_collisions(
    mine_rows, monkeypatch, leaf_size
):
    monkeypatch.setattr(hash_tree, "_LEAF_SIZE", leaf_size)
    random = np.random.default_rng(leaf_size)
    rows = [random.choice(40, random.integers(10), replace=False).tolist() for _ in range(150)]
    for min_count in (1, 2, 3):
        assert mine_rows("apriori", rows, min_count)[0] == mine_by_brute_force(
            rows, Query(min_count)
        )


def record_kernel_calls(action):
    """Each kernel that Python calls during the action, with the types of its arguments."""
    calls = set()

    def create_spy(kernel):
        def spy(*arguments):
            calls.add((kernel, tuple(map(kernel.typeof_pyval, arguments))))
            return kernel(*arguments)

        return spy

    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("fimbench.miners"):
                for key, value in list(vars(module).items()):
                    if isinstance(value, Dispatcher) and value.targetoptions.get("nogil"):
                        patch.setattr(module, key, create_spy(value))
        action()
    return calls


def test_warm_up_compiles_all_that_mining_needs(classic_miner, mine_rows, skewed_rows):
    for target in classic_miner.targets:
        mine_rows(
            classic_miner, skewed_rows, 3, target, "count"
        )  # Compile before kernels are wrapped.
        warm_up_calls = record_kernel_calls(
            lambda t=target: classic_miner.warm_up(Query(3, t, "count"))
        )
        for rows in (skewed_rows, [], ["ab"]):
            mining_calls = record_kernel_calls(
                lambda t=target, r=rows: mine_rows(classic_miner, r, 1, t, "count")
            )
            assert mining_calls
            assert mining_calls <= warm_up_calls


def test_a_long_row_is_counted_exactly_or_refused(classic_miner, mine_rows):
    with pytest.raises(TooManyItemsetsError):
        mine_rows(classic_miner, [range(70)], 1)
    if getattr(classic_miner, "perfect_extensions", False) or hasattr(classic_miner, "pruning"):
        assert mine_rows(classic_miner, [range(70)], 1, output="count")[0] == 2**70 - 1
    else:
        with pytest.raises(TooManyItemsetsError, match="one by one"):
            mine_rows(classic_miner, [range(70)], 1, output="count")
    assert (
        mine_rows(classic_miner, [range(70)], 1, output="count", max_length=3)[0]
        == 70 + 2415 + 54740
    )


def test_a_row_of_100_000_items(classic_miner, mine_rows):
    db = Transactions.from_rows([range(100_000), [0, 1]])
    with pytest.raises(TooManyItemsetsError):
        mine_rows(classic_miner, db, 1, output="count")
    assert mine_rows(classic_miner, db, 1, output="count", max_length=1)[0] == 100_000
    assert mine_rows(classic_miner, db, 2, output="count")[0] == 3
    for target, total in [("closed", 2), ("maximal", 1)]:
        if target in classic_miner.targets:
            assert mine_rows(classic_miner, db, 1, target, "count")[0] == total


def test_very_many_frequent_items_need_no_table_of_pairs_or_are_refused(classic_miner, mine_rows):
    n = 200_000
    items = np.column_stack([np.zeros(n), np.ones(n), np.arange(n) + 2]).astype(np.int32).ravel()
    db = Transactions(np.arange(n + 1) * 3, items, np.arange(n + 2))
    if PAIR_TABLE in classic_miner.techniques():  # Every pair is a candidate, as in the paper.
        with pytest.raises(InsufficientMemoryError, match="working memory"):
            mine_rows(classic_miner, db, 1, output="count")
        return
    totals = {"all": 4 * n + 3, "closed": n + 1, "maximal": n}
    for target in classic_miner.targets:
        assert mine_rows(classic_miner, db, 1, target, "count")[0] == totals[target]


@pytest.mark.parametrize("name", ["apriori", "apriori-tid", "tree-projection"])
def test_a_level_that_cannot_fit_is_refused_at_once(name, mine_rows):
    with pytest.raises(InsufficientMemoryError, match="working memory"):
        mine_rows(name, [range(38)], 1, output="count")


def test_a_long_row_is_refused_only_if_it_is_frequent(mine_rows):
    rows = [range(60), *([item, item + 1] for item in range(0, 60, 2))]
    assert mine_rows("apriori", rows, 2, output="count")[0] == 60 + 30
    with pytest.raises(TooManyItemsetsError, match="one by one"):
        mine_rows("apriori", [*rows, range(5, 55)], 2, output="count")
