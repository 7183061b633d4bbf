"""Find the itemsets on which two miners differ, and recount them in the data."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from fimbench.data.tidsets import find_tids
from fimbench.data.transactions import Transactions
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.itemsets.rules.flat_rules import decode_rule, encode_rule, format_encoded_items
from fimbench.kernels.array_types import Int64s, UInt64s
from fimbench.model.query import parse_share
from fimbench.model.shares import get_lower_bound
from fimbench.model.trial_result import TrialResult
from fimbench.storage.records import REFEREE, Case, Mismatch, MismatchExample, MismatchKind

_EXAMPLES_PER_KIND = 5


def describe_difference(actual: TrialResult, expected: TrialResult, noun: str = "itemsets") -> str:
    if actual.by_length == expected.by_length:
        return f"the right number of {noun} ({actual.patterns:,}), but other items or counts"
    totals = f"{actual.patterns:,} {noun} against {expected.patterns:,}"
    if 0 in actual.by_length or 0 in expected.by_length:
        return totals
    length = min(length for length, _ in actual.by_length.items() ^ expected.by_length.items())
    return (
        f"{totals}; of length {length}, {actual.by_length.get(length, 0):,}"
        f" against {expected.by_length.get(length, 0):,}"
    )


def load_itemsets(path: Path, rows: Transactions) -> FlatItemsets:
    with np.load(path) as arrays:
        return FlatItemsets(
            arrays["offsets"], arrays["items"], arrays["counts"], rows.labels, rows.n_rows
        )


def _hash_without_counts(itemsets: FlatItemsets) -> UInt64s:
    return replace(itemsets, counts=np.zeros_like(itemsets.counts)).compute_hashes()


def _recount(items: list[int], rows: Transactions, case: Case, min_count: int) -> tuple[int, bool]:
    """Return the number of rows that contain `items`, and whether the result must include them."""
    task = case.task
    tids = find_tids(rows, items)
    extension_counts = np.bincount(rows.take(tids).items, minlength=rows.n_items)
    extension_counts[[item for item in items if 0 <= item < rows.n_items]] = 0
    # An extension with at least this count makes the itemset non-closed or non-maximal.
    subsuming_count = {"all": np.inf, "closed": len(tids), "maximal": min_count}[task.target]
    return len(tids), bool(
        len(tids) >= min_count
        and extension_counts.max(initial=0) < subsuming_count
        and len(set(items)) == len(items) <= (task.max_length or len(items))
    )


def _recount_rule(
    codes: list[int], rows: Transactions, case: Case, min_count: int
) -> tuple[int, bool]:
    """Like `_recount`, for an encoded rule. One with a wrong confidence is not in the result."""
    antecedent, consequent, _ = decode_rule(codes)
    count, is_frequent = _recount(antecedent + consequent, rows, case, min_count)
    if not (is_frequent and antecedent and consequent):
        return count, False
    confidence = Fraction(count, _recount(antecedent, rows, case, min_count)[0])
    return count, (
        confidence >= get_lower_bound(parse_share(case.task.confidence))
        and len(consequent) <= (case.task.max_consequent_length or len(consequent))
        and sorted(codes) == encode_rule(antecedent, consequent, float(confidence))
    )


def resolve_by_recount(
    mismatch: Mismatch, actual: FlatItemsets, expected: FlatItemsets, rows: Transactions, case: Case
) -> Mismatch:
    """Add totals and examples of each kind of difference, and the miners that are proven wrong."""
    if case.task.top and mismatch.reference != REFEREE:
        return mismatch  # Only the referee's answer gives the count of the k-th itemset.
    actual_keys, expected_keys = _hash_without_counts(actual), _hash_without_counts(expected)
    is_expected = np.isin(actual_keys, expected_keys)
    is_repeated = np.ones(len(actual), bool)
    is_repeated[np.unique(actual_keys, return_index=True)[1]] = False
    indexes_by_kind: dict[MismatchKind, Int64s] = {
        "missing": np.flatnonzero(~np.isin(expected_keys, actual_keys)),
        "extra": np.flatnonzero(~is_expected & ~is_repeated),
        "miscounted": np.flatnonzero(
            is_expected & ~np.isin(actual.compute_hashes(), expected.compute_hashes())
        ),
        "repeated": np.flatnonzero(is_repeated),
    }
    examples, wrong_names = [], set()
    recount, min_count = (
        _recount_rule if case.task.confidence else _recount,
        case.steps[-1].min_count,
    )
    if case.task.top and len(expected) >= case.task.top:
        min_count = int(expected.counts.min())
    for kind, indexes in indexes_by_kind.items():
        source, keys = (expected, expected_keys) if kind == "missing" else (actual, actual_keys)
        shortest_first = np.argsort(np.diff(source.offsets)[indexes], kind="stable")
        for index in indexes[shortest_first[:_EXAMPLES_PER_KIND]]:
            items = source.items[source.offsets[index] : source.offsets[index + 1]].tolist()
            count, is_in_result = recount(items, rows, case, min_count)
            correct_counts = [count] if is_in_result else []
            actual_counts = actual.counts[actual_keys == keys[index]].tolist()
            expected_counts = expected.counts[expected_keys == keys[index]].tolist()
            if actual_counts != correct_counts:
                wrong_names.add(mismatch.algorithm)
            if expected_counts != correct_counts:
                wrong_names.add(mismatch.reference)
            reported = int(source.counts[index]) if actual_counts else None
            expected_count = next(iter(expected_counts), None)
            rule = format_encoded_items(items) if case.task.confidence else None
            example = MismatchExample(kind, sorted(items), reported, expected_count, count)
            examples.append(replace(example, items=[], rule=rule) if rule else example)
    totals = {kind: len(indexes) for kind, indexes in indexes_by_kind.items() if len(indexes)}
    detail = mismatch.detail + ("" if totals else "; when both listed them again, they agreed")
    return replace(
        mismatch, detail=detail, convicted=sorted(wrong_names), totals=totals, examples=examples
    )
