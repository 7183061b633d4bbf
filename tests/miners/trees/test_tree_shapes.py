"""Each tree has the shape that its algorithm describes."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fimbench.conformance.miner_calls import run_miner
from fimbench.data.transactions import Transactions
from fimbench.miners.contract import Trace
from fimbench.miners.shared.prefix_tree import build_fp_tree
from fimbench.miners.trees import cp_tree
from fimbench.miners.trees.persistent.pattern_tree import ALGORITHMS, PatternTree
from fimbench.miners.trees.persistent.tree_outline import build_outline
from fimbench.miners.trees.updates.branch_sort import restructure
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

ROWS = st.lists(st.lists(st.integers(0, 11), max_size=8), max_size=20)
MIN_COUNT = st.integers(1, 5)


def to_path_counts(outline):
    """Each node's count, by the labels on the way to it."""
    path, counts = [], {}
    for depth, label, rows in outline.nodes:
        path[depth - 1 :] = [label]
        counts[tuple(path)] = rows
    assert len(counts) == len(outline.nodes)
    return counts


def build_reference_fp_tree(rows, min_count):
    counts = Counter(item for row in rows for item in dict.fromkeys(row))
    order = [item for item, count in counts.most_common() if count >= min_count]
    paths = [tuple(item for item in order if item in row) for row in rows]
    return Counter(path[:length] for path in paths for length in range(1, len(path) + 1))


def build_tree(algorithm, rows, **options):
    tree = PatternTree(algorithm, options)
    tree.insert(rows)
    return tree


def to_string_counts(outline):
    return {"".join(path): rows for path, rows in to_path_counts(outline).items()}


@given(ROWS, MIN_COUNT)
def test_the_fp_tree(check_nodes, rows, min_count):
    db = Transactions.from_rows(rows)
    tree = build_fp_tree(db, min_count)
    check_nodes(tree)
    assert to_path_counts(build_outline(tree, db.labels)) == build_reference_fp_tree(
        rows, min_count
    )
    assert all(tree.nodes.parent[node] < node for node in range(1, tree.n_nodes + 1))


@given(ROWS, st.sampled_from([1, 2, 5, "10%", "100%"]))
def test_a_cp_tree_ends_as_the_fp_tree_of_all_items(rows, interval):
    tree = build_tree("cp-tree", rows, restructure_every=interval)
    assert to_path_counts(tree.outline(min_count=3)) == build_reference_fp_tree(rows, 1)


@given(ROWS, MIN_COUNT)
def test_shah_and_dhobis_tree_ends_as_the_fp_tree(check_nodes, rows, min_count):
    expected = build_reference_fp_tree(rows, min_count)
    assert to_path_counts(build_tree("shah-dhobi", rows).outline(min_count=min_count)) == expected

    db, session = Transactions.from_rows(rows), make_miner("shah-dhobi").open_session()
    session.insert(db, Trace())
    restructure(session.tree, build_fp_tree(db, min_count).ilist.item_of)
    check_nodes(session.tree)
    assert to_path_counts(build_outline(session.tree, db.labels)) == expected


@given(ROWS, ROWS)
def test_a_cantree_does_not_depend_on_the_order_of_rows(first, second):
    tree = build_tree("cantree", second[::-1])
    tree.insert(first)
    assert tree.outline() == build_tree("cantree", first + second).outline()
    assert all(list(path) == sorted(path) for path in to_path_counts(tree.outline()))


@pytest.mark.parametrize("label", [int, str, lambda n: n if n % 2 else f"x{n}"])
def test_a_large_cantree_places_a_few_new_labels_in_order(label):
    first, second = [[label(n), label(n + 3)] for n in range(0, 600, 6)], [[label(50), label(7)]]
    tree = build_tree("cantree", first)
    tree.insert(second)
    assert tree.outline() == build_tree("cantree", second + first).outline()


@given(ROWS, ROWS)
def test_afpim_swaps_produce_the_fp_tree(first, second):
    first = [list(range(12)), *first]
    tree = build_tree("afpim", first)
    tree.count(min_count=1)
    tree.insert(second)
    assert to_path_counts(tree.outline(min_count=1)) == build_reference_fp_tree(first + second, 1)
    assert tree.rescans == 0


def test_afpim_rescans_only_when_an_omitted_item_becomes_frequent():
    tree = build_tree("afpim", [["a"]] * 4 + [["b"]] * 2 + [["c"]])
    assert (tree.count(min_count=4), tree.n_nodes) == (1, 2)
    tree.insert([["b", "c"]] * 2)
    assert (tree.count(min_count=4), tree.rescans) == (2, 0)
    tree.insert([["c"]])
    assert (tree.count(min_count=4), tree.rescans) == (3, 1)


def test_cats_merges_swaps_up_and_branches():
    tree = build_tree("cats", [list("abc"), list("abd"), list("ba")])
    assert to_string_counts(tree.outline()) == {"a": 3, "ab": 3, "abc": 1, "abd": 1}
    tree.insert([list("ce"), list("f")])
    assert to_string_counts(tree.outline()) == {
        **{"a": 2, "ab": 2, "abd": 1},
        **{"c": 2, "ca": 1, "cab": 1, "ce": 1},
        "f": 1,
    }


@pytest.mark.parametrize(("interval", "expected"), [(30, 4), ("30", 4), ("10%", 11), ("100%", 2)])
def test_a_cp_tree_restructures_at_each_interval_and_before_mining(interval, expected, monkeypatch):
    row_counts = []

    def record_restructure(tree, order):
        row_counts.append(tree.n_rows)
        restructure(tree, order)

    monkeypatch.setattr(cp_tree, "restructure", record_restructure)
    db = Transactions.from_rows([n % 7, n % 3] for n in range(100))
    run_miner(make_miner("cp-tree", {"restructure_every": interval}), db, Query(5))
    assert (len(row_counts), row_counts[-1]) == (expected, 100)


def test_rows_that_end_at_an_inner_node_keep_their_count():
    tree = build_tree("cp-tree", [list("abc"), list("ab"), list("a"), *[list("c")] * 3])
    assert to_string_counts(tree.outline(min_count=1)) == {
        "c": 4,
        "ca": 1,
        "cab": 1,
        "a": 2,
        "ab": 1,
    }


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_worked_example_has_18_itemsets(algorithm, example_rows):
    assert len(build_tree(algorithm, example_rows).mine(min_count=3)) == 18


def test_the_worked_examples_trees(example_rows):
    tree = build_tree("shah-dhobi", example_rows)
    assert to_string_counts(tree.outline())["facdgimp"] == 1
    assert to_string_counts(tree.outline(min_count=3)) == {
        **{"f": 4, "fc": 3, "fca": 3, "fcam": 3, "fcamp": 2, "fcamb": 1, "fb": 1},
        **{"c": 1, "cp": 1, "cpb": 1},
    }


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_session_reports_the_mined_and_the_kept_tree(algorithm, example_rows):
    session, trace = make_miner(algorithm).open_session(), Trace()
    session.insert(Transactions.from_rows(example_rows), trace)
    session.mine(Query(3), trace)
    tree = build_tree(algorithm, example_rows)
    assert trace.work["nodes"] == len(tree.outline(min_count=3).nodes)
    assert trace.work["kept_nodes"] == len(tree.outline().nodes)
    assert ("rescans" in trace.work) == (algorithm == "afpim")
