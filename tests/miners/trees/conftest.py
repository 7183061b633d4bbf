from collections import Counter

import numpy as np
import pytest

from fimbench.miners.shared.tree_nodes import N_ALLOCATED


@pytest.fixture
def example_rows():
    """The five rows that Shah and Dhobi work through, after Han, Pei and Yin."""
    return [list(row) for row in ("facdgimp", "abcflmo", "bfhjo", "bcksp", "afcelpmn")]


@pytest.fixture(scope="session")
def check_nodes():
    """Assert what must hold of any prefix tree's arrays."""

    def check(tree, ordered=True):
        nodes, top = tree.nodes, tree.nodes.state[N_ALLOCATED]
        live = np.flatnonzero(nodes.count[1:top]) + 1
        parent, item, count = nodes.parent[live], nodes.item[live], nodes.count[live]
        assert len(live) == tree.n_nodes <= tree.peak_nodes
        assert (nodes.end_count[:top] >= 0).all()
        assert (nodes.count[:top] == nodes.end_count[:top] + np.bincount(parent, count, top)).all()
        assert set(Counter(zip(parent.tolist(), item.tolist())).values()) <= {1}
        listed = tree.ilist.rank_of >= 0
        assert (np.bincount(item, count, len(listed)) == tree.counts * listed).all()
        if ordered:
            inner, rank = parent > 0, tree.ilist.rank_of
            assert (rank[nodes.item[parent[inner]]] < rank[item[inner]]).all()

    return check
