"""Call a miner's hooks as a trial does, without measuring them."""

from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.miners.contract import Miner, Trace
from fimbench.model.query import Query


def run_miner(miner: Miner, db: Transactions, query: Query) -> FlatItemsets | Counts:
    """Unlike `Miner.stream`, this calls `mine`, which is the hook that a trial times."""
    return miner.collect(miner.mine(miner.prepare(db), query, Trace()), db, query)
