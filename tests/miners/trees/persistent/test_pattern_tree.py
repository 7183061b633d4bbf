"""The public interface of PatternTree."""

import pickle

import numpy as np
import pytest

import fimbench
from fimbench.data.loading import load
from fimbench.errors import InputError, MinerError, TooManyItemsetsError
from fimbench.miners.shared.prefix_tree import PrefixTree
from fimbench.miners.trees.persistent.pattern_tree import ALGORITHMS, PatternTree

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


@each_algorithm
def test_lowering_the_support_loses_nothing(algorithm, example_rows):
    tree = PatternTree(algorithm)
    tree.insert(example_rows)
    assert [tree.count(support) for support in (0.8, "60%", 0.4)] == [2, 18, 54]


@each_algorithm
def test_updates_of_real_data_match_a_fresh_mine(algorithm, check_nodes):
    db, tree = load("mushroom"), PatternTree(algorithm)
    tree.insert(db.window(0, 3000))
    for start in range(0, 4000, 1000):
        tree.insert(db.window(start + 3000, start + 4000))
        tree.delete(list(db.window(start, start + 1000)))
        fresh = fimbench.mine(db.window(start + 1000, start + 4000), 0.5, algorithm="eclat")
        assert sorted(tree.mine(0.5)) == sorted(fresh)
        check_nodes(tree._session.tree, ordered=algorithm != "cats")


@each_algorithm
@pytest.mark.parametrize(
    "absent", [["a"], ["a", "b", "c"], ["a", "b"], ["c", "new"], []], ids=lambda row: "+".join(row)
)
def test_a_batch_with_an_absent_row_deletes_nothing(algorithm, absent):
    tree = PatternTree(algorithm)
    tree.insert([["a", "b"], ["c"]])
    before = sorted(tree.mine(min_count=1))
    with pytest.raises(InputError, match="Row 2 of the batch"):
        tree.delete([["b", "a"], absent])
    assert (len(tree), sorted(tree.mine(min_count=1))) == (2, before)


def test_a_result_keeps_its_labels_when_the_tree_changes():
    tree = PatternTree()
    tree.insert([["old"]])
    itemsets = tree.mine(min_count=1)
    tree.delete([["old"]])
    tree.insert([["new"]])
    assert (list(itemsets), itemsets.n_rows) == ([(("old",), 1)], 1)


@each_algorithm
def test_a_sliding_window_of_ever_new_labels_does_not_grow(algorithm):
    def generate_batch(step):
        random = np.random.default_rng(step)
        return [[f"item {n}" for n in row] for row in random.integers(0, 90, (50, 6)) + 30 * step]

    tree, pickle_sizes = PatternTree(algorithm), []
    for step in range(80):
        tree.insert(generate_batch(step))
        if step >= 4:
            tree.delete(generate_batch(step - 4))
        tree.count(min_count=3)
        # Includes every object that the tree references.
        pickle_sizes.append(len(pickle.dumps(tree)))
    assert pickle_sizes[-1] <= 1.1 * pickle_sizes[12]
    assert (len(tree), tree.n_items <= 180) == (200, True)


def test_stored_results_keep_to_the_memory_budget():
    tree = PatternTree()
    tree.insert([range(30)])
    assert tree.count(1) == 2**30 - 1
    with pytest.raises(TooManyItemsetsError):
        tree.mine(1, memory_budget=1 << 20)
    assert len(tree.mine(1, max_length=1)) == 30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: PatternTree("cptree"), "Did you mean 'cp-tree'"),
        (lambda tree: PatternTree("fp-growth"), "one of shah-dhobi"),
        (lambda tree: PatternTree("cats", {"order": 1}), "no option 'order'"),
        (lambda tree: tree.insert("mushroom"), "fimbench.load"),
        (lambda tree: tree.insert([["b"], "tea milk"]), "Row 2"),
        (lambda tree: tree.insert([["b"], [["nested"]]]), "hashable"),
        (lambda tree: tree.mine(), "No threshold"),
        (lambda tree: tree.mine(35), "35%"),
        (lambda tree: tree.count(1, max_length=0), "max_length"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    tree = PatternTree()
    tree.insert([["a"]])
    with pytest.raises(InputError, match=message):
        call(tree)
    assert list(tree.mine(1)) == [(("a",), 1)]


def test_an_interrupted_update_never_gives_a_wrong_answer(monkeypatch, tmp_path):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    tree = PatternTree()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PrefixTree, "insert", interrupt)
        tree.insert([["a"]])
    for call in (lambda: tree.mine(1), lambda: tree.save(tmp_path / "tree")):
        with pytest.raises(MinerError, match="interrupted"):
            call()
