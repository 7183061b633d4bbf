"""Random inserts, deletes, queries, saves and loads, checked against the oracle."""

from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.errors import InputError
from fimbench.miners.trees.persistent.pattern_tree import ALGORITHMS, PatternTree
from fimbench.model.query import Query

ROW = st.lists(st.sampled_from([5, 3, 9, 0, -4, 2, "b", "a", "3", ("a", 1)]), max_size=6)
OPTIONS = {
    "cp-tree": st.sampled_from([1, 3, "10%", "100%"]).map(lambda n: {"restructure_every": n}),
    "afpim": st.sampled_from(["1%", 0.5, "100%"]).map(lambda share: {"pre_frequent": share}),
}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_any_history_matches_the_oracle(algorithm, tmp_path, check_nodes):
    class History(RuleBasedStateMachine):
        @initialize(options=OPTIONS.get(algorithm, st.none()))
        def start(self, options):
            self.tree, self.rows = PatternTree(algorithm, options), []

        @rule(rows=st.lists(ROW, max_size=8))
        def insert(self, rows):
            self.tree.insert(rows)
            self.rows += rows

        @precondition(lambda self: self.rows)
        @rule(random=st.randoms(use_true_random=True), n=st.integers(1, 6))
        def delete(self, random, n):
            random.shuffle(self.rows)
            self.tree.delete([row[::-1] for row in self.rows[:n]])
            del self.rows[:n]

        @rule(row=ROW)
        def delete_one_copy_too_many(self, row):
            before = self.tree.outline()
            with pytest.raises(InputError, match="Nothing was deleted"):
                self.tree.delete([*self.rows, row])
            assert self.tree.outline() == before

        @rule(min_count=st.integers(1, 6), max_length=st.sampled_from([None, None, 2]))
        def mine(self, min_count, max_length):
            itemsets = self.tree.mine(min_count=min_count, max_length=max_length)
            expected = mine_by_brute_force(self.rows, Query(min_count, max_length=max_length))
            assert Counter((frozenset(items), n) for items, n in itemsets) == Counter(
                expected.items()
            )
            assert self.tree.count(min_count=min_count, max_length=max_length) == len(expected)

        @rule()
        def save_and_load(self):
            self.tree.save(tmp_path / "tree")
            loaded = PatternTree.load(tmp_path / "tree")
            assert loaded.outline() == self.tree.outline()
            assert (loaded.algorithm, loaded.rescans) == (algorithm, self.tree.rescans)
            self.tree = loaded

        @invariant()
        def check_consistency(self):
            assert len(self.tree) == len(self.rows)
            assert self.tree.n_items == len({label for row in self.rows for label in row})
            check_nodes(self.tree._session.tree, ordered=algorithm != "cats")

    run_state_machine_as_test(History, settings=settings(max_examples=20, stateful_step_count=25))
