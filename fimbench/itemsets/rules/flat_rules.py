"""Association rules encoded as itemsets, so that one digest and one comparison serve both.

The rule `1 2 => 3`, whose union is in 6 rows and whose confidence is 0.75, is the itemset

    items   1   2   ~3   _CONFIDENCE_BASE + 750,000,000         count   6

Sorting its items gives the confidence, then the consequent, then the antecedent.
"""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.kernels.array_types import lengths_to_offsets

_CONFIDENCE_BASE = -(2**31)
_CONFIDENCE_SCALE = 10**9
_CONFIDENCE_TOLERANCE = 1e-6  # Six decimal places, as C's "%f" prints.


class RuleColumns(NamedTuple):
    """Row `i` of `antecedents` and of `consequents` are the sides of rule `i`, as item numbers."""

    antecedents: Transactions
    consequents: Transactions
    counts: NDArray[Any]  # The number of rows that contain both sides.
    confidences: NDArray[np.float64]


def encode_confidences(counts: NDArray[Any], confidences: NDArray[Any]) -> NDArray[np.int32]:
    """Replace a confidence by the nearest ratio `count / n`, if that is within the tolerance."""
    is_valid = (confidences > 0) & (confidences <= 1 + _CONFIDENCE_TOLERANCE)
    if not is_valid.all():
        raise MinerError(
            f"The miner reported the confidence {confidences[~is_valid][0]:g}. "
            "A confidence is a share above 0 and at most 1."
        )
    ratios = counts / np.maximum(np.rint(counts / confidences), 1)
    exact = np.where(np.abs(ratios - confidences) <= _CONFIDENCE_TOLERANCE, ratios, confidences)
    return np.asarray(np.rint(exact * _CONFIDENCE_SCALE) + _CONFIDENCE_BASE, np.int32)


def encode_rule(
    antecedent: Iterable[int], consequent: Iterable[int], confidence: float
) -> list[int]:
    """Return the sorted items of one rule, whose `confidence` is exact."""
    confidence_code = round(confidence * _CONFIDENCE_SCALE) + _CONFIDENCE_BASE
    return sorted([confidence_code, *antecedent, *(~item for item in consequent)])


def decode_rule(codes: Iterable[int]) -> tuple[list[int], list[int], float]:
    """Return the antecedent, the consequent and the confidence."""
    confidence_code, *items = sorted(codes)
    antecedent = [item for item in items if item >= 0]
    consequent = [~item for item in reversed(items) if item < 0]
    return antecedent, consequent, (confidence_code - _CONFIDENCE_BASE) / _CONFIDENCE_SCALE


def format_encoded_items(codes: Collection[int]) -> str:
    """Format an itemset as `1 2 3`, and an encoded rule as `1 2 => 3, confidence 0.75`."""
    if min(codes, default=0) >= 0:
        return " ".join(map(str, codes))
    *sides, confidence = decode_rule(codes)
    return " => ".join(map(format_encoded_items, sides)) + f", confidence {confidence:.9g}"


class FlatRules(FlatItemsets):
    """A miner's rules. The length of a rule is the number of items on both of its sides."""

    @classmethod
    def from_columns(cls, columns: RuleColumns, db: Transactions) -> Self:
        antecedents, consequents, counts, confidences = columns
        offsets = lengths_to_offsets(antecedents.lengths + consequents.lengths + 1)
        items = np.empty(offsets[-1], np.int32)
        items[_list_positions(offsets[:-1], antecedents)] = antecedents.items
        items[_list_positions(offsets[:-1] + antecedents.lengths, consequents)] = ~consequents.items
        items[offsets[1:] - 1] = encode_confidences(counts, confidences)
        return cls(offsets, items, counts.astype(np.int32), db.labels, db.n_rows)

    def to_columns(self) -> RuleColumns:
        last_positions = self.offsets[1:] - 1
        is_antecedent = self.items >= 0
        is_consequent = ~is_antecedent
        is_consequent[last_positions] = False
        antecedent_offsets = lengths_to_offsets(is_antecedent.astype(np.int32))[self.offsets]
        consequent_offsets = lengths_to_offsets(is_consequent.astype(np.int32))[self.offsets]
        return RuleColumns(
            Transactions(antecedent_offsets, self.items[is_antecedent], self.labels),
            Transactions(consequent_offsets, ~self.items[is_consequent], self.labels),
            self.counts,
            (self.items[last_positions] - np.int64(_CONFIDENCE_BASE)) / _CONFIDENCE_SCALE,
        )

    def count_by_length(self) -> Counts:
        by_length = super().count_by_length().by_length
        return Counts({length - 1: rule_count for length, rule_count in by_length.items()})


def _list_positions(starts: NDArray[Any], side: Transactions) -> NDArray[Any]:
    """Return the position of each item of `side`, if its row `i` is stored from `starts[i]`."""
    return np.asarray(
        np.repeat(starts - side.offsets[:-1], side.lengths) + np.arange(len(side.items))
    )
