"""Each miner does the work that its algorithm prescribes."""

from itertools import combinations
from math import comb

import pytest

from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.model.query import Query

MIN_COUNT = 30


@pytest.fixture(scope="module")
def frequent(ranked_rows):
    return mine_by_brute_force(ranked_rows, Query(MIN_COUNT))


@pytest.fixture(scope="module")
def joins(frequent):
    """Unions of two frequent itemsets, of two or more items, that differ in their lowest rank."""
    return [
        first | second
        for first, second in combinations(frequent, 2)
        if len(first) > 1 and first - {min(first)} == second - {min(second)}
    ]


@pytest.fixture(scope="module")
def unpruned(joins, frequent):
    return [join for join in joins if all(join - {rank} in frequent for rank in join)]


@pytest.mark.parametrize("name", ["eclat", "declat", "tree-projection"])
def test_every_join_is_counted_once(name, mine_rows, db, joins):
    assert mine_rows(name, db, MIN_COUNT)[1].work["candidates"] == len(joins)


@pytest.mark.parametrize("name", ["apriori", "apriori-tid", "apriori-on-tree"])
def test_apriori_counts_only_the_joins_that_survive_pruning(name, mine_rows, db, joins, unpruned):
    work = mine_rows(name, db, MIN_COUNT)[1].work
    assert work["candidates"] == len(unpruned) < len(joins)
    assert work["passes"] >= max(map(len, unpruned))


def test_apriori_tid_writes_each_row_as_its_candidates(mine_rows, db, ranked_rows, unpruned):
    pairs = sum(comb(len(row), 2) for row in ranked_rows)
    n_contained = sum(candidate.issubset(row) for row in ranked_rows for candidate in unpruned)
    assert mine_rows("apriori-tid", db, MIN_COUNT)[1].work["entries"] == pairs + n_contained


def test_apriori_tid_on_a_tree_writes_each_distinct_row_as_its_candidates(
    mine_rows, db, ranked_rows, frequent, unpruned
):
    candidates = [itemset for itemset in frequent if len(itemset) == 2] + unpruned
    n_contained = sum(
        candidate.issubset(row) for row in set(ranked_rows) for candidate in candidates
    )
    assert mine_rows("apriori-tid-on-tree", db, MIN_COUNT)[1].work["entries"] == n_contained


@pytest.mark.parametrize("name", ["eclat", "declat"])
def test_no_pruning_by_default(name, mine_rows):
    assert mine_rows(name, ["abcdef"] * 2, 2)[1].work["nodes"] == 63


def test_single_paths_and_equivalent_children(mine_rows):
    def count_nodes(rows):
        return [
            mine_rows(name, rows, 2)[1].work["nodes"]
            for name in ("prepost", "prepost+", "eclat-pruning")
        ]

    assert count_nodes(["abcdef"] * 2) == [6, 6, 6]
    # Here a, b and c always occur together, but on two branches of the tree.
    prepost_nodes, plus_nodes, reference_nodes = count_nodes(["x"] * 5 + ["xabc", "abc"])
    assert (prepost_nodes, plus_nodes, reference_nodes) == (8, 4, 4)


def test_closed_itemsets_are_not_filtered_from_all(mine_rows):
    rows = [set(range(60)) - {missing} for missing in range(4)]
    for target, total in [("closed", 15), ("maximal", 4)]:
        itemsets, trace = mine_rows("eclat", rows, 1, target)
        assert len(itemsets) == total
        assert trace.work["nodes"] < 100


def test_look_ahead_finds_a_long_maximal_itemset_among_many_closed_ones(mine_rows):
    rows = [range(50), *(set(range(50)) - {missing} for missing in range(50))]
    assert mine_rows("eclat", rows, 1, "maximal")[0] == {frozenset(range(50)): 1}


def test_rare_extensions_without_a_bitset_still_count(mine_rows):
    # With 203 rows, `a` has bitsets of four words, and `r` is in too few rows to get one.
    rows = ["ab"] * 100 + ["ac"] * 100 + ["b", "c"] * 200 + ["abcr"] * 3
    for target in ("closed", "maximal"):
        itemsets = mine_rows("eclat", rows, 2, target)[0]
        assert itemsets == mine_by_brute_force(rows, Query(2, target))
        assert frozenset("abc") not in itemsets


@pytest.mark.parametrize(
    ("name", "phases"),
    [
        ("eclat", "recode mine"),
        ("declat", "insert encode recode mine"),
        ("prepost", "insert encode mine"),
        ("apriori", "recode pairs generate count report"),
        ("apriori-tid", "recode pairs generate count report"),
        ("apriori-on-tree", "insert encode pairs generate count report"),
        ("apriori-tid-on-tree", "insert encode pairs generate count report"),
        ("tree-projection", "insert encode pairs generate count report"),
    ],
)
def test_phases(name, phases, mine_rows, db):
    assert set(mine_rows(name, db, MIN_COUNT)[1].phases) == set(phases.split())
