import pytest

import fimbench
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, TooManyItemsetsError
from fimbench.mining import jobs
from fimbench.mining.registry import BUILT_INS

DB = Transactions.from_rows([["a", "b"]] * 7 + [["c"]] * 93)


def test_mine_and_count_agree():
    result = fimbench.mine(DB, 0.07)
    assert dict(result) == {("a",): 7, ("b",): 7, ("a", "b"): 7, ("c",): 93}
    assert fimbench.count(DB, "7%") == 4
    assert fimbench.mine(DB, min_count=7, target="closed").target == "closed"
    assert fimbench.count(DB, min_count=10**30) == 0
    assert fimbench.count(DB, min_count=1, max_length=10**30) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "closd"}, "Did you mean 'closed'"),
        ({"max_length": 0}, "max_length"),
        ({"threads": 1.5}, "threads"),
        ({"threads": 10**6}, "at most"),
        ({"algorithm": None}, "algorithm"),
        ({"algorithm": "apriori", "target": "maximal"}, "does not mine maximal"),
        ({"options": ["x"]}, "options"),
        ({"options": {"table_items": 16}}, "table_items"),
        ({"memory_budget": -1}, "memory_budget"),
        ({"min_count": 3}, "only one of support and min_count"),
        ({"top": 0}, "top"),
        ({"min_length": 3, "max_length": 2}, "min_length .3. must not exceed"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fimbench.mine(DB, 0.5, **arguments)


@pytest.mark.parametrize("algorithm", BUILT_INS)
@pytest.mark.parametrize("length", [70, 100_000])
def test_listing_a_long_row_is_rejected(algorithm, length):
    with pytest.raises(TooManyItemsetsError):
        fimbench.mine(Transactions.from_rows([range(length)]), min_count=1, algorithm=algorithm)


@pytest.mark.parametrize("algorithm", BUILT_INS)
def test_a_long_row_is_counted_by_formula_or_refused(algorithm):
    one_by_one = {"eclat", "declat", "apriori", "apriori-tid", "tree-projection"}
    if algorithm in one_by_one:
        with pytest.raises(TooManyItemsetsError, match="one by one"):
            fimbench.count([range(70)], min_count=1, algorithm=algorithm)
    else:
        assert fimbench.count([range(70)], min_count=1, algorithm=algorithm) == 2**70 - 1
    with pytest.raises(TooManyItemsetsError):
        fimbench.count([range(100_000)], min_count=1, algorithm=algorithm)


def test_python_accepts_the_values_of_a_spec(tmp_path):
    assert fimbench.count(DB, 0.075, rounding="floor") == 4
    result = fimbench.mine(DB, 0.07, memory_budget="1MiB")
    assert result.rules(1)[0] == result.rules(1)[-2] == next(iter(result.rules(1)))
    spec = {"datasets": "chess", "supports": 0.95, "algorithms": "eclat", "repeats": 1}
    assert fimbench.run(spec, out=tmp_path).ok
    with pytest.raises(InputError, match="Did you mean 'supports'"):
        fimbench.run(spec | {"suports": 1})


@pytest.mark.parametrize("threads", [1, 2])
def test_the_memory_budget_stops_storing(threads):
    db = Transactions.from_rows(range(start, start + 14) for start in range(0, 100, 10))
    with pytest.raises(TooManyItemsetsError, match="count"):
        fimbench.mine(db, min_count=1, memory_budget=10**6, threads=threads)
    result = fimbench.mine(db, min_count=1, memory_budget=10**7, threads=threads)
    with pytest.raises(TooManyItemsetsError, match="DataFrame"):
        result.to_frame(memory_budget=10**7)


def test_a_missing_threshold_is_named():
    with pytest.raises(InputError, match=r"No threshold.*min_count=10.*fimbench supports DATASET"):
        fimbench.mine(DB)
    with pytest.raises(InputError, match="maximal depends on the threshold"):
        fimbench.mine(DB, top=5, target="maximal")


def test_arrow_shares_the_items():
    result = fimbench.mine(DB, 0.07)
    table = result.to_arrow()
    table.validate(full=True)
    rows = {frozenset(row["itemsets"]): (row["count"], row["support"]) for row in table.to_pylist()}
    assert rows == {frozenset(items): (n, n / 100) for items, n in result}
    assert (
        table["itemsets"].chunk(0).values.indices.buffers()[1].address == result.items.ctypes.data
    )
    assert fimbench.mine(DB, min_count=99).to_arrow().num_rows == 0


def test_results_are_tables_in_a_notebook_and_labels_stay_text():
    db = fimbench.load([["<b>", "tea"]] * 30 + [["tea"]])
    result = fimbench.mine(db, 0.5)
    for table, n_rows in (db, 10), (result, 3), (result.rules(0.5), 2):
        page = table._repr_html_()
        assert page.count("<tr>") == 1 + n_rows and "&lt;b&gt;" in page and "<b>" not in page
    assert ">tea</td><td>31</td>" in result._repr_html_().split("<tr>")[2]
    assert "0 itemsets" in fimbench.mine(db, min_count=99)._repr_html_()


@pytest.mark.parametrize(
    ("threads", "core_count", "numba_threads", "expected"),
    [(None, 4, 8, 4), (None, 4, 1, 1), (2, 4, 1, 2)],
)
def test_threads_default_to_the_usable_cores(
    threads, core_count, numba_threads, expected, monkeypatch
):
    monkeypatch.setattr(jobs.os, "process_cpu_count", lambda: core_count)
    monkeypatch.setattr(jobs.numba.config, "NUMBA_NUM_THREADS", numba_threads)
    monkeypatch.setattr(jobs, "_get_core_quotas", list)
    question = fimbench.Question(min_count=1, threads=threads)
    miner = jobs.load_miner("hybrid", None, question)
    assert jobs.plan_job(fimbench.load([[1, 2]]), question, miner).query.threads == expected
