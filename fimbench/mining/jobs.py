"""Answer a `Question` with any miner. This layer applies `min_length` and `top`."""

import math
import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.itemsets.blocks import Block, Part, iter_blocks, split_into_parts, sum_counts
from fimbench.itemsets.flat_itemsets import Counts, select_top_k
from fimbench.itemsets.itemset_store import store_itemsets
from fimbench.itemsets.memory_budget import ByteSize, MemoryBudget
from fimbench.itemsets.stored_itemsets import Itemsets, collect_itemsets
from fimbench.miners.builtin import BuiltIn
from fimbench.miners.contract import Miner, Trace
from fimbench.miners.top_k import find_top_k_min_count
from fimbench.mining.registry import DEFAULT_MINER, make_miner, require_installed
from fimbench.mining.size_bounds import check_result_size
from fimbench.model.query import OutputKind, Query, Question
from fimbench.system.control_groups import read_cpu_quotas


class MiningJob(NamedTuple):
    """A loaded miner, a query that it supports, and the filters for its result."""

    db: Transactions
    miner: Miner
    query: Query
    min_length: int = 1
    top: int | None = None
    budget: MemoryBudget | None = None

    def stream_parts(self) -> Generator[Part]:
        """Yield the result. With `top` it is stored and sorted first."""
        parts: Iterable[Part] = self.miner.stream(self.db, self.query, Trace())
        if self.min_length > 1:
            parts = (_drop_short_itemsets(part, self.min_length) for part in parts)
        if self.top is not None:
            itemsets = collect_itemsets(parts, self.db, self.budget or MemoryBudget.from_size(None))
            parts = split_into_parts(select_top_k(itemsets, self.top))
        yield from parts


def resolve_threads(question: Question) -> int:
    """The default is the usable cores, up to NUMBA_NUM_THREADS, which a trial sets."""
    limits = os.process_cpu_count() or 1, numba.config.NUMBA_NUM_THREADS, *_get_core_quotas()
    return int(question.threads or min(limits))


@cache
def _get_core_quotas() -> list[int]:
    return [math.ceil(quota) for quota in read_cpu_quotas()]


def plan_job(
    db: Transactions,
    question: Question,
    miner: Miner,
    output: OutputKind = "itemsets",
    budget: MemoryBudget | None = None,
) -> MiningJob:
    """Resolve the threshold, and check the result's size. Pass `budget` if it will be stored."""
    query, min_length = question.to_query(db.n_rows, output), int(question.min_length or 1)
    query = replace(query, threads=resolve_threads(question))
    top = None if question.top is None else int(question.top)
    if min_length > 1 and len(long_rows := np.flatnonzero(db.lengths >= min_length)):
        db = db.take(long_rows)  # No shorter row contains an itemset of the result.
    if top is not None and query.target != "maximal":
        search = make_miner(DEFAULT_MINER).stream
        query = replace(query, min_count=find_top_k_min_count(search, db, query, top, min_length))
        top = top if output == "itemsets" else None  # A count needs no sorting.
    elif top is not None:
        query = replace(query, output="itemsets")
    # A built-in miner counts by formula or checks the size itself. Others are assumed to list.
    if query.target == "all" and not (query.output == "count" and isinstance(miner, BuiltIn)):
        check_result_size(db, query, budget, min_length)
    return MiningJob(db, miner, query, min_length, top, budget)


def _drop_short_itemsets(part: Part, min_length: int) -> Part:
    if isinstance(part, Counts):
        return Counts({length: n for length, n in part.by_length.items() if length >= min_length})
    offsets, items, counts = store_itemsets([part])
    lengths = np.diff(offsets).astype(np.int32)
    keep_mask = lengths >= min_length
    selected_items = items[np.repeat(keep_mask, lengths)]
    return Block.from_itemsets(selected_items, lengths[keep_mask], counts[keep_mask])


def load_miner(algorithm: str, options: Mapping[str, Any] | None, question: Question) -> Miner:
    miner = require_installed(make_miner(algorithm, options), algorithm)
    miner.load()
    if reason := miner.skip_reason(question.to_query(0)):
        raise InputError(f"{algorithm} {reason}.")
    return miner


def mine_itemsets(
    db: Transactions, question: Question, miner: Miner, memory_budget: ByteSize | None = None
) -> Itemsets:
    budget = MemoryBudget.from_size(memory_budget)
    job = plan_job(db, question, miner, budget=budget)
    with closing(job.stream_parts()) as parts:
        itemsets = collect_itemsets(parts, db, budget, question.target)
    return replace(itemsets, min_length=job.min_length)


def count_itemsets(db: Transactions, question: Question, miner: Miner) -> int:
    job = plan_job(db, question, miner, "count")
    with closing(job.stream_parts()) as parts:
        if job.query.output == "itemsets":
            return sum(block.n_itemsets for block in iter_blocks(parts))
        return sum_counts(parts).total
