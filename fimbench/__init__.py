"""Benchmark frequent itemset miners and reproduce published experiments.

Each name is imported on first use, so the command line and workers load only what they need.
"""

from fimbench.version import __version__ as __version__
lazy from fimbench.api import (
    count,
    export,
    figure,
    history,
    load_benchmark,
    mine,
    open_run,
    reproduce,
    run,
    write_paper,
    write_report,
)
lazy from fimbench.data.loading import load
lazy from fimbench.data.transactions import Transactions
lazy from fimbench.errors import InputError, MinerError, TooManyItemsetsError
lazy from fimbench.itemsets.flat_itemsets import Counts
lazy from fimbench.itemsets.stored_itemsets import Itemsets
lazy from fimbench.miners.contract import Miner, Trace
lazy from fimbench.miners.rules import Rules
lazy from fimbench.miners.trees.persistent.pattern_tree import PatternTree
lazy from fimbench.model.query import Query, Question

__all__ = [
    "Counts",
    "InputError",
    "Itemsets",
    "Miner",
    "MinerError",
    "PatternTree",
    "Query",
    "Question",
    "Rules",
    "TooManyItemsetsError",
    "Trace",
    "Transactions",
    "count",
    "export",
    "figure",
    "history",
    "load",
    "load_benchmark",
    "mine",
    "open_run",
    "reproduce",
    "run",
    "write_paper",
    "write_report",
]
