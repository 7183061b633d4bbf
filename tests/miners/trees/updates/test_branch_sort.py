"""The Branch Sorting Method against a plain-Python reference that follows the paper."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fimbench.miners.shared.prefix_tree import PrefixTree, WeightedPaths
from fimbench.miners.shared.tree_nodes import N_ALLOCATED
from fimbench.miners.trees.updates.branch_sort import restructure, restructure_copy

N_ITEMS = 8
ROWS = st.lists(st.sets(st.integers(0, N_ITEMS - 1)), max_size=30)
ORDER = st.permutations(range(N_ITEMS))


def sort_branches_reference(tree, order):
    """A tree is the count of each node, by the items on the way to it. The root is `()`."""
    tree = Counter(tree)
    for path in list(tree):
        rows = tree[path] - sum(count for node, count in tree.items() if node[:-1] == path != node)
        in_order = tuple(item for item in order if item in path)
        if path != in_order:
            add_path(tree, path, -rows)
            add_path(tree, in_order, rows)
    return +tree  # Without the nodes that became empty.


def add_path(tree, path, rows):
    for length in range(len(path) + 1):
        tree[path[:length]] += rows


def build_tree(rows, order, n_items=N_ITEMS):
    """Built row by row, so that it has little spare capacity and the sort must pause to grow it."""
    tree = PrefixTree()
    tree.set_order(np.array(order, np.int32), n_items)
    for row in rows:
        items = np.array(sorted(row), np.uint32)
        tree.insert(WeightedPaths(np.array([0, len(row)], np.int64), items, np.empty(0, np.int32)))
    return tree


def map_paths_to_nodes(tree):
    def get_path(node):
        return (*get_path(tree.nodes.parent[node]), int(tree.nodes.item[node])) if node else ()

    return {
        get_path(n): n for n in np.flatnonzero(tree.nodes.count[: tree.nodes.state[N_ALLOCATED]])
    }


def map_paths_to_counts(tree):
    return {path: tree.nodes.count[node] for path, node in map_paths_to_nodes(tree).items()}


@given(rows=ROWS, old=ORDER, new=ORDER, n_dropped=st.integers(0, N_ITEMS))
@example([{0, 1, 2}, {0, 1, 3}, {0, 1}, {0, 3}], [0, 1, 2, 3], [1, 2, 0, 3], 0)
def test_agrees_with_the_reference(check_nodes, rows, old, new, n_dropped):
    tree, order = build_tree(rows, old), np.array(new[n_dropped:], np.int32)
    before = map_paths_to_counts(tree)
    expected = sort_branches_reference(before, order.tolist())

    sorted_copy = restructure_copy(tree, order)
    assert map_paths_to_counts(tree) == before
    restructure(tree, order)
    for result in (tree, sorted_copy):
        assert map_paths_to_counts(result) == expected
        check_nodes(result)


@given(rows=ROWS, old=ORDER, new=ORDER)
def test_sorted_paths_keep_their_nodes(rows, old, new):
    tree = build_tree(rows, old)
    sorted_paths = {
        path: node
        for path, node in map_paths_to_nodes(tree).items()
        if tree.nodes.end_count[node] and list(path) == sorted(path, key=new.index)
    }
    restructure(tree, np.array(new, np.int32))
    assert sorted_paths.items() <= map_paths_to_nodes(tree).items()


@pytest.mark.parametrize("n_items", [100, 300, 3000])
def test_long_ilists_use_each_path_sorting_method(n_items):
    random = np.random.default_rng(n_items)
    rows = [random.choice(n_items, length, replace=False) for length in [2, 4, 25] * 12]
    tree, order = build_tree(rows, range(n_items), n_items), random.permutation(n_items)[9:]
    expected = sort_branches_reference(map_paths_to_counts(tree), order.tolist())
    restructure(tree, order.astype(np.int32))
    assert map_paths_to_counts(tree) == expected
