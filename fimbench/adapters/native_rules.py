"""Convert a miner's association rules to `FlatRules`, and write and parse them as text.

A line of text is `1 2 => 3 (6, 0.75)`: the sides, the count of their union, and the confidence.
"""

import re
import reprlib
from array import array
from collections.abc import Collection, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import compute

from fimbench.adapters.native_results import from_columns
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.rules.flat_rules import FlatRules, RuleColumns
from fimbench.kernels.array_types import lengths_to_offsets

_NUMBER = re.compile(r"\d+")
_RULE_LINE = re.compile(
    r"(?P<antecedent>[\d \t]*)=>(?P<consequent>[\d \t]*)"
    r"\( *(?P<count>\d+) *, *(?P<confidence>\d*\.?\d+([eE][-+]?\d+)?) *\)"
)
_BATCH_SIZE = 1 << 16
# Far above the rounding error of a division, and below the distance between two confidences.
_CONFIDENCE_MARGIN = 1e-13


def to_float_threshold(confidence: float) -> float:
    """Return a threshold that a rule of exactly `confidence` reaches despite rounding errors."""
    return confidence * (1 - _CONFIDENCE_MARGIN)


def from_python_rules(rules: Collection[Any], db: Transactions, first_item: int = 0) -> FlatRules:
    """From (antecedent, consequent, count, confidence) tuples. Wrong rules are preserved."""
    try:
        antecedents, consequents, counts, confidences = (
            zip(*rules, strict=True) if rules else [()] * 4
        )
        left, right = (
            _to_side(side, counts, db, first_item) for side in (antecedents, consequents)
        )
        numbers = np.asarray(array("d", counts)), np.asarray(array("d", confidences))
    except TypeError, ValueError, OverflowError:
        raise MinerError(
            f"The miner gave {reprlib.repr(rules)}. Expected (antecedent, consequent, count,"
            " confidence) tuples such as ((0, 2), (1,), 6, 0.75)."
        ) from None
    return FlatRules.from_columns(RuleColumns(left, right, *numbers), db)


def _to_side(
    sides: Collection[Any], counts: Any, db: Transactions, first_item: int
) -> Transactions:
    """`from_columns` validates the items and counts, but its offsets omit the empty sides."""
    lengths = np.fromiter(map(len, sides), np.int64, len(sides))
    items = from_columns(sides, counts, db, first_item).items
    return Transactions(lengths_to_offsets(lengths), items, db.labels)


def read_rules(
    path: Path, db: Transactions, pattern: str | None = None, first_item: int = 0
) -> Iterator[FlatRules]:
    """Parse a file in batches. With a `pattern`, the lines that do not match it are ignored."""
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = filter(None, map(str.strip, file))
        matches = map(re.compile(pattern).match if pattern else _match_rule_line, lines)
        for batch in batched(filter(None, matches), _BATCH_SIZE, strict=False):
            yield from_python_rules(list(map(_parse_rule, batch)), db, first_item)


def _match_rule_line(line: str) -> re.Match[str]:
    if match := _RULE_LINE.fullmatch(line):
        return match
    raise MinerError(
        f"The program's output has the line {line[:80]!r}. Expected a rule with its count and"
        " confidence, such as '1 2 => 3 (6, 0.75)'."
    )


def _parse_rule(match: re.Match[str]) -> tuple[list[int], list[int], float, float]:
    antecedent, consequent = (
        [*map(int, _NUMBER.findall(match[side] or ""))] for side in ("antecedent", "consequent")
    )
    try:
        return antecedent, consequent, float(match["count"]), float(match["confidence"])
    except TypeError, ValueError:
        raise MinerError(f"The count or confidence of {match[0][:80]!r} is not a number.") from None


def format_rule_lines(rules: FlatRules) -> Iterator[bytes]:
    labels = pa.array(rules.labels).cast(pa.string())

    def format_side(side: Transactions) -> pa.Array:
        lists = pa.LargeListArray.from_arrays(side.offsets, labels.take(side.items))
        return compute.binary_join(lists, " ")

    for first in range(0, len(rules), _BATCH_SIZE):
        columns = rules.take(np.arange(first, min(first + _BATCH_SIZE, len(rules)))).to_columns()
        antecedents, consequents = map(format_side, columns[:2])
        counts, confidences = (pa.array(column).cast(pa.string()) for column in columns[2:])
        fields = antecedents, " => ", consequents, " (", counts, ", ", confidences, ")\n"
        lines = compute.binary_join_element_wise(*fields, "")
        [text] = compute.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        yield text.as_buffer().to_pybytes()
