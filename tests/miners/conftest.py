import numpy as np
import pytest

from fimbench.data.transactions import Transactions
from fimbench.miners.contract import Trace
from fimbench.miners.shared.item_ranking import count_items, rank_items
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

NAMES = ["eclat", "declat", "prepost", "prepost+", "apriori", "apriori-tid", "tree-projection"]
VARIANTS = {name: (name, {}) for name in NAMES}
VARIANTS |= {
    f"{name}-on-tree": (name, {"prefix_tree": True}) for name in ("apriori", "apriori-tid")
}
VARIANTS["eclat-pruning"] = ("eclat", {"perfect_extensions": True})


@pytest.fixture(params=VARIANTS, scope="session")
def classic_miner(request):
    return make_miner(*VARIANTS[request.param])


@pytest.fixture(scope="session")
def mine_rows():
    """Mine rows. Returns the count of each itemset, or their total, and the trace."""

    def mine_rows(miner, rows, *query, **query_options):
        miner = make_miner(*VARIANTS[miner]) if isinstance(miner, str) else miner
        db = rows if isinstance(rows, Transactions) else Transactions.from_rows(rows)
        query, trace = Query(*query, **query_options), Trace()
        result = miner.collect(miner.mine(db, query, trace), db, query)
        if query.output == "count":
            return result.total, trace
        itemsets = {frozenset(items): count for items, count in result}
        assert len(itemsets) == len(result), "an itemset was reported twice"
        return itemsets, trace

    return mine_rows


@pytest.fixture(scope="session")
def skewed_rows():
    """Enough rows for bitsets of many words, with items from nearly universal to very rare."""
    probabilities = [0.97, 0.9, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, *[0.004] * 12]
    is_present = np.random.default_rng(7).random((900, len(probabilities))) < probabilities
    is_present[:, 3] &= ~is_present[
        :, 2
    ]  # An infrequent pair of frequent items gives Apriori joins to prune.
    return [np.flatnonzero(row).tolist() for row in is_present]


@pytest.fixture(scope="session")
def db(skewed_rows):
    return Transactions.from_rows(skewed_rows)


@pytest.fixture(scope="session")
def ranked_rows(db):
    """Each row of `db` as the ascending ranks of its items with a count of at least 30."""
    rank_of = rank_items(count_items(db), 30).rank_of.tolist()
    return [tuple(sorted({rank_of[item] for item in row} - {-1})) for row in db.to_lists()]
