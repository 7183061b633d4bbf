"""The structures that several families of miners build."""

from collections import Counter

import numpy as np

from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import count_items, rank_items
from fimbench.miners.shared.ppc_tree import build_ppc_tree
from fimbench.miners.shared.ranked_rows import recode_rows

MIN_COUNT = 30


def to_tuples(lists):
    return [tuple(part.tolist()) for part in np.split(lists.values, lists.offsets[1:-1])]


def test_recoding_sorts_rows_and_lists_columns(db, ranked_rows):
    database = recode_rows(db, rank_items(count_items(db), MIN_COUNT))
    assert to_tuples(database.rows) == ranked_rows
    for rank, column in enumerate(to_tuples(database.columns)):
        assert column == tuple(row for row, ranks in enumerate(ranked_rows) if rank in ranks)


def test_ppc_codes_identify_ancestors_and_sum_to_supports(db, ranked_rows):
    tree = build_ppc_tree(db, MIN_COUNT, Trace())
    parents, post = tree.nodes["parent"], tree.nodes["post"]
    ancestors = [set()]
    for pre in range(1, len(parents)):
        ancestors.append(ancestors[parents[pre]] | {parents[pre]})
        assert ancestors[pre] == set(np.flatnonzero(post[:pre] > post[pre]))
    assert sorted(post) == list(range(len(post)))
    for rank, codes in enumerate(np.split(tree.codes, tree.offsets[1:-1])):
        assert codes["count"].sum() == tree.ranking.count_of[rank]
        assert (tree.nodes["rank"][codes["pre"]] == rank).all()
        assert (np.diff(codes["pre"]) > 0).all()
        assert (codes["post"] == post[codes["pre"]]).all()
    rows, weights = tree.extract_distinct_rows()
    assert dict(zip(to_tuples(rows), weights)) == Counter(filter(None, ranked_rows))
