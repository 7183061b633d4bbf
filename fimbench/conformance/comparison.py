"""Compare a miner's output for one input with the oracle's."""

from collections import Counter
from typing import NamedTuple

from fimbench.conformance.inputs import ConformanceInput
from fimbench.conformance.isolated_miner import MinerOutput, MinerProcessError
from fimbench.itemsets.flat_itemsets import UNKNOWN_LENGTH


class Failure(NamedTuple):
    case: ConformanceInput
    expected: MinerOutput
    actual: MinerOutput | MinerProcessError
    is_minimal: bool = False  # No input that is one reduction smaller fails.
    passes_in_new_process: bool = False
    remedy: str | None = None  # The condition under which the miner is right.

    @property
    def kind(self) -> str:
        return self.actual.kind if isinstance(self.actual, MinerProcessError) else "wrong"


def compare_output(
    case: ConformanceInput, actual: MinerOutput | MinerProcessError
) -> Failure | None:
    """Compare as multisets, so that a duplicate item or itemset is a failure."""
    expected: MinerOutput = case.compute_expected()
    if isinstance(actual, dict) and case.query.output == "count":
        lengths = (len(items) for items, _ in case.compute_expected())
        expected = dict(Counter(UNKNOWN_LENGTH if UNKNOWN_LENGTH in actual else n for n in lengths))
    if isinstance(actual, MinerProcessError) or Counter(actual) != Counter(expected):
        return Failure(case, expected, actual)
    return None
