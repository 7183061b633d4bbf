"""The inputs of a check: edge cases that real miners have failed, then seeded random ones."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, combinations, groupby, repeat
from random import Random
from typing import Any, NamedTuple

import numpy as np

from fimbench.conformance.oracle import derive_rules_by_brute_force, mine_by_brute_force
from fimbench.data.transactions import Transactions
from fimbench.itemsets.rules.flat_rules import encode_rule
from fimbench.model.query import MiningTask, Query

type Row = tuple[int, ...]
type RowRuns = tuple[tuple[Row, int], ...]  # Run-length encoded: each row with its repeat count.
type CountedItemset = tuple[Row, int]  # Sorted items or an encoded rule, and the count.

_MAX_CANDIDATE_RULES = 10_000  # A row of 12 items has half a million rules.
# The values that the inputs of a task cycle through, for each field that the task sets.
_VARIED_VALUES: dict[str, tuple[Any, ...]] = {
    "max_length": (1, 2, 3),
    "top": (1, 2, 5, 12, 100),
    "confidence": (0.5, 1.0, 0.8, 0.1, 0.6),
}


class ConformanceInput(NamedTuple):
    """`runs` holds the item numbers that the miner receives."""

    runs: RowRuns
    query: Query

    @property
    def n_rows(self) -> int:
        return sum(repeat_count for _, repeat_count in self.runs)

    @property
    def items(self) -> list[int]:
        return sorted({item for row, _ in self.runs for item in row})

    def to_transactions(self) -> Transactions:
        rows, repeat_counts = zip(*self.runs)
        # A first row of all items makes each item's number equal its label. `take` drops it.
        db = Transactions.from_rows([range(self.items[-1] + 1), *rows])
        return db.take(np.repeat(np.arange(1, db.n_rows), repeat_counts))

    def has_too_many_rules(self) -> bool:
        if self.query.confidence is None:
            return False
        itemsets = _run_oracle(self.runs, MiningTask().to_query(self.query.min_count))
        return sum(2 ** len(items) for items, _ in itemsets) > _MAX_CANDIDATE_RULES

    def compute_expected(self) -> list[CountedItemset]:
        # The result depends on neither output nor threads, so those queries share a cache entry.
        return _run_oracle(self.runs, replace(self.query, output="itemsets", threads=1))


@lru_cache(maxsize=1024)
def _run_oracle(runs: RowRuns, query: Query) -> list[CountedItemset]:
    rows = chain.from_iterable(repeat(row, repeat_count) for row, repeat_count in runs)
    counts = mine_by_brute_force(rows, query)
    if query.confidence:
        rules = derive_rules_by_brute_force(counts, query)
        return [
            (tuple(encode_rule(antecedent, consequent, confidence)), count)
            for antecedent, consequent, count, confidence in rules
        ]
    return [(tuple(sorted(items)), count) for items, count in counts.items()]


def encode_runs(rows: Iterable[Iterable[int]]) -> RowRuns:
    sorted_rows = (tuple(sorted(row)) for row in rows)
    return tuple((row, len(list(group))) for row, group in groupby(sorted_rows))


# Each is (runs, min_count). The simplest come first.
_EDGE_CASES: list[tuple[RowRuns, int]] = [
    (encode_runs([[0]]), 1),
    (encode_runs([[0, 1]]), 1),
    (encode_runs([[0]]), 2),  # min_count exceeds the row count.
    (encode_runs([[0], [1]]), 2),  # No item is frequent.
    (encode_runs([[0, 1], [0, 1]]), 2),  # Every row contains every item.
    (encode_runs([[], [0, 1], [], [1]]), 2),  # Empty rows.
    (encode_runs([[0, 1], [1, 2], [2]]), 2),
    (encode_runs([[0, 1, 2], [0, 1], [0]]), 1),  # A prefix tree with a single path.
    (encode_runs([[1, 4], [1, 4], [4]]), 2),  # Unused item numbers, as in a window of a data set.
    (encode_runs(combinations(range(6), 3)), 4),  # Every count ties with others.
    (encode_runs([range(12)]), 1),  # Longer than some miners' default max_length.
    # In floating point, ceil(7 / n_rows * n_rows) is 8.
    ((((0, 1), 7), ((2,), 93)), 7),
    ((((0, 1), 7), ((2,), 18)), 7),
    # Row counts and item numbers at the boundaries of a machine word.
    *(((((0, 1), n_rows - 2), ((1, 2), 1), ((0, 1, 2), 1)), 2) for n_rows in (32, 64, 65, 129)),
    (encode_runs([item, item + 1, item + 2] for item in range(68)), 2),
    # Counts that overflow 8 and 16 bits.
    ((((0, 1), 256), ((0, 2), 1)), 200),
    ((((0, 1), 65_536), ((0, 2), 2)), 2),
]

# Each is (rows, max_length), at min_count 1. A search that stops at max_length misses the
# superset that makes a shorter itemset non-closed or non-maximal.
_MAX_LENGTH_CASES: list[tuple[Iterable[Iterable[int]], int]] = [
    ([[0, 2], [0, 1, 2], [0, 1]], 1),
    ([[0], [0, 1, 2, 3], [2]], 2),
    ([range(5), [0, 1, 2, 5, 6]], 3),
    ([[0, 1], [0, 1], [0, 1, 2], [2, 3, 5], range(1, 6), [3, 4], [3, 4, 5], [2, 4, 5], [1, 4]], 3),
]


def _generate_random_case(random: Random, size: int) -> tuple[RowRuns, int]:
    """Derive rows from a few shared patterns, so that many itemsets are nested or tie in count."""
    n_items = random.randint(2, min(3 + 3 * size, random.choice([10, 24, 150])))
    max_row_length = min(n_items, 8)
    lengths = [random.randint(1, max_row_length) for _ in range(4 + n_items // 8)]
    patterns = [random.sample(range(n_items), length) for length in lengths]
    keep_probability = random.choice([0.5, 0.8, 1.0])
    max_noise_items = random.choice([0, 1, 3, max_row_length])
    rows = []
    for _ in range(random.randint(1, min(3 + 2 * size, 100))):
        row = [item for item in random.choice(patterns) if random.random() < keep_probability]
        row += [random.randrange(n_items) for _ in range(random.randint(0, max_noise_items))]
        rows.append(list(dict.fromkeys(row))[:max_row_length])
    rows.append(patterns[0])
    max_item_count = max(Counter(chain.from_iterable(rows)).values())
    min_count = random.randint(1, max(1, max_item_count // random.choice([1, 2, 4, 8])))
    return encode_runs(Transactions.from_rows(rows).to_lists()), min_count


def generate_inputs(
    task: MiningTask, n_random: int, seed: int, threads: int | None = None
) -> Iterator[ConformanceInput]:
    """Yield the inputs for `task`. The values of its settings vary between the inputs.

    If `threads` is None, every fourth input asks for two threads.
    """
    if task.max_length:
        for rows, length in _MAX_LENGTH_CASES:
            query = replace(task, max_length=length).to_query(1, threads or 1)
            yield ConformanceInput(encode_runs(rows), query)
    if task.confidence:  # In floating point, 0.07 * 100 exceeds 7.
        query = replace(task, confidence=0.07).to_query(1, threads or 1)
        yield ConformanceInput((((0, 1), 7), ((0,), 93)), query)
    varied_values = {name: each for name, each in _VARIED_VALUES.items() if getattr(task, name)}
    random = Random(seed)
    random_cases = (_generate_random_case(random, size) for size in range(n_random))
    for index, (runs, min_count) in enumerate(chain(_EDGE_CASES, random_cases)):
        settings = {name: values[index % len(values)] for name, values in varied_values.items()}
        varied_threads = threads or (2 if index % 4 == 3 else 1)
        query = replace(task, **settings).to_query(1 if task.top else min_count, varied_threads)
        if not (case := ConformanceInput(runs, query)).has_too_many_rules():
            yield case
