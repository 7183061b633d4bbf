"""Select round supports at which a data set has from about 100 to about 10 million itemsets."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise
from time import monotonic
from typing import NamedTuple

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.errors import TooManyItemsetsError
from fimbench.itemsets.blocks import sum_counts
from fimbench.miners.top_k import find_top_k_min_count
from fimbench.mining.jobs import MiningJob
from fimbench.mining.registry import DEFAULT_MINER, make_miner
from fimbench.model.query import Query, Question, Target, compute_min_count

MIN_ITEMSETS, MAX_ITEMSETS = 100, 10_000_000
SAMPLE_ITEMSETS = 10_000
_TOLERANCE_FACTOR = 3  # A level may lie outside MIN_ITEMSETS..MAX_ITEMSETS by this factor.
_MAX_COUNT_RATIO = 8  # Between adjacent levels, if a support between them exists.
_ITEMS_PER_SECOND = 3_000_000  # Sets the default time budget, which is at least 1 s.
_MAX_BUDGET_SHARE = 0.4  # For one level.


class SupportLevel(NamedTuple):
    support: str  # A percentage.
    min_count: int
    itemsets: int


class SupportSeries(NamedTuple):
    levels: list[SupportLevel]
    timed_out_support: str | None  # The highest support that the time budget did not reach.

    def select_evenly_spaced(self, n_levels: int) -> list[SupportLevel]:
        """Return at most `n_levels` levels, evenly spaced by the logarithm of their counts."""
        if len(self.levels) <= n_levels:
            return self.levels
        log_counts = np.log([level.itemsets for level in self.levels])
        grid = np.linspace(log_counts[0], log_counts[-1], n_levels)
        indices = {int(np.abs(log_counts - point).argmin()) for point in grid}
        return [self.levels[index] for index in sorted(indices)]


class _Candidate(NamedTuple):
    support: str
    is_major: bool  # A multiple of 10%, or 1, 2 or 5 times a power of ten.


def count_with_timeout(db: Transactions, query: Query, seconds: float) -> int | None:
    """Return the exact number of itemsets, or None if counting takes longer than `seconds`."""
    deadline, total = monotonic() + seconds, 0
    # Clamped as in `Question.to_query`, to fit the kernels' integers.
    query = replace(
        query,
        output="count",
        min_count=min(query.min_count, db.n_rows + 1),
        max_length=query.max_length and min(query.max_length, db.n_items + 1),
    )
    try:
        with closing(MiningJob(db, make_miner(DEFAULT_MINER), query).stream_parts()) as parts:
            for part in parts:
                part_total = sum_counts([part]).total
                if not part_total and monotonic() > deadline:
                    return None
                total += part_total
    except TooManyItemsetsError:
        return None
    return total


def select_sample_min_count(db: Transactions, max_length: int | None) -> int:
    """Return the min_count at which `db` has about `SAMPLE_ITEMSETS` frequent itemsets.

    No clock is read, so the result is the same on every machine.
    """
    search = make_miner(DEFAULT_MINER).stream
    query = Query(1, max_length=max_length and min(max_length, db.n_items + 1))
    min_count = find_top_k_min_count(search, db, query, SAMPLE_ITEMSETS)
    # Ties at `min_count` can add any number of itemsets.
    max_itemsets = _TOLERANCE_FACTOR * SAMPLE_ITEMSETS
    has_many_ties = find_top_k_min_count(search, db, query, max_itemsets) == min_count
    return min_count + has_many_ties


def warm_up_counting(target: Target) -> None:
    """Compile the default miner, so that no time budget includes compilation."""
    make_miner(DEFAULT_MINER).warm_up(Query(1, target, "count"))


def _iter_percentages() -> Iterator[tuple[Decimal, bool]]:
    """Yield an infinite descending series of (percentage, is_major)."""
    for percentage in 99, 98, 97, 96, *range(95, 9, -5):
        yield Decimal(percentage), percentage % 10 == 0
    for exponent in count(0, -1):
        for mantissa in "9", "8", "7", "6", "5.5", "5", "4", "3", "2.5", "2", "1.5", "1":
            yield Decimal(mantissa).scaleb(exponent), mantissa in ("5", "2", "1")


def _list_candidates(n_rows: int, question: Question) -> dict[int, _Candidate]:
    """Return one support for each min_count, in descending order. A major one is preferred."""
    candidates: dict[int, _Candidate] = {}
    for percentage, is_major in _iter_percentages():
        min_count = compute_min_count(Fraction(percentage) / 100, n_rows, question.rounding)
        if min_count not in candidates or (is_major and not candidates[min_count].is_major):
            candidates[min_count] = _Candidate(f"{percentage.normalize():f}%", is_major)
        if min_count == 1 and is_major:
            break
    return candidates


def select_supports(
    db: Transactions, question: Question, seconds: float | None = None
) -> SupportSeries:
    """Count exactly at the major supports, then at finer ones where the count jumps.

    The threshold of `question` is ignored. `seconds` is the time budget for all counting.
    """
    budget = seconds or max(1.0, len(db.items) / _ITEMS_PER_SECOND)
    candidates, task = _list_candidates(db.n_rows, question), question.to_query(db.n_rows)
    warm_up_counting(question.target)
    max_item_count, deadline = db.item_counts().max(initial=0), monotonic() + budget
    totals: dict[int, float] = {}  # By min_count. Infinite after a timeout.

    def count_level(min_count: int) -> float:
        if min_count > max_item_count:
            return 0
        timeout = min(deadline - monotonic(), _MAX_BUDGET_SHARE * budget)
        total = count_with_timeout(db, task.to_query(min_count), timeout)
        return math.inf if total is None else total

    for min_count in (key for key, candidate in candidates.items() if candidate.is_major):
        totals[min_count] = count_level(min_count)
        if totals[min_count] > MAX_ITEMSETS or monotonic() > deadline:
            break
    while monotonic() < deadline and (midpoint := _bisect_widest_gap(totals, list(candidates))):
        totals[midpoint] = count_level(midpoint)
    return _build_series(totals, candidates)


def _build_series(totals: dict[int, float], candidates: dict[int, _Candidate]) -> SupportSeries:
    levels: list[SupportLevel] = []
    for min_count, total in sorted(totals.items(), reverse=True):
        if 0 < total < math.inf and not (levels and levels[-1].itemsets == total):
            levels.append(SupportLevel(candidates[min_count].support, min_count, int(total)))
    timed_out_support = None
    if all(level.itemsets < MAX_ITEMSETS / _TOLERANCE_FACTOR for level in levels):
        lowest = min((key for key, total in totals.items() if total < math.inf), default=math.inf)
        uncounted = (candidate.support for key, candidate in candidates.items() if key < lowest)
        timed_out_support = next(uncounted, None)
    in_range = [
        level
        for level in levels
        if MIN_ITEMSETS / _TOLERANCE_FACTOR <= level.itemsets <= MAX_ITEMSETS * _TOLERANCE_FACTOR
    ]
    # Small data may be below the range at every support, and dense data above it.
    return SupportSeries(in_range if len(in_range) > 1 else levels, timed_out_support)


def _bisect_widest_gap(totals: dict[int, float], min_counts: list[int]) -> int | None:
    """Return the median of `min_counts` between the adjacent levels with the largest ratio."""
    levels = [(min_counts[0] + 1, 0.0), *sorted(totals.items(), reverse=True)]
    gaps = []
    for (high, smaller_total), (low, larger_total) in pairwise(levels):
        upper = min(larger_total, MAX_ITEMSETS * _TOLERANCE_FACTOR)
        ratio = upper / max(smaller_total, MIN_ITEMSETS / _TOLERANCE_FACTOR)
        between = [min_count for min_count in min_counts if low < min_count < high]
        if ratio > _MAX_COUNT_RATIO and between:
            gaps.append((ratio, between[(len(between) - 1) // 2]))
    return max(gaps)[1] if gaps else None
