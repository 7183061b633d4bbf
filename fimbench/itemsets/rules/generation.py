"""Generate association rules from frequent itemsets, and filter them.

1. Index the itemsets so that each one links to its subsets (`subset_index`).
2. For each itemset, the *union* of a rule, move items from the antecedent to the consequent, depth
   first. Prune where the confidence falls below the threshold (`_split_itemsets`).
3. Filter each batch of rules by items, lift and redundancy, and keep at most twice `top` rules.
4. Sort the rules (`_sort_rules`).

    abc  ->  bc => a  ->  c => ab, b => ac
             ac => b  ->  a => bc
             ab => c
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from fimbench.errors import InputError
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.itemsets.memory_budget import ByteSize, MemoryBudget
from fimbench.itemsets.rules.item_constraints import (
    find_items,
    find_supersets,
    select_related_itemsets,
)
from fimbench.itemsets.rules.redundancy import find_redundant_rules
from fimbench.itemsets.rules.rule_filter import Measure, RuleFilter
from fimbench.itemsets.rules.rule_table import ANTECEDENT, CONSEQUENT, UNION, Rules, check_budget
from fimbench.itemsets.rules.subset_index import (
    MAX_ITEMSET_LENGTH,
    ROOT,
    SubsetIndex,
    build_index,
    find_child,
)
from fimbench.kernels.array_types import Bools, Int32s, Int64s
from fimbench.kernels.decorators import kernel
from fimbench.model.option_syntax import OptionName, Options
from fimbench.model.query import Share

_BATCH_SIZE = 1 << 16
_BYTES_PER_RULE = 48  # Three indices, and the temporary arrays of the sort.


def derive_rules(
    itemsets: FlatItemsets,
    confidence: Share | None = None,
    memory_budget: ByteSize | None = None,
    **question: Any,
) -> Rules:
    """Derive the association rules of frequent itemsets. Thresholds are compared exactly.

    Parameters
    ----------
    itemsets : Itemsets
        All frequent itemsets, mined with `target="all"` and without `min_length`.
    confidence : float, str or Fraction, optional
        The minimum confidence, such as 0.8 or "80%". The default keeps every rule.
    memory_budget : int or str, optional
        Bytes, or a size such as "4GiB". The default is half of the available memory. Rules are
        filtered in batches, so only those that pass count towards it.
    **question
        `consequent`, `antecedent`, `max_consequent_length`, `min_lift`, `non_redundant`, `sort`
        and `top`, as in `Itemsets.rules`.

    Returns
    -------
    Rules
        The rules that pass every filter, in descending order of `sort`.

    Raises
    ------
    InputError
        If an option is invalid, or a subset of an itemset is missing.
    TooManyItemsetsError
        If the rules would exceed `memory_budget`.
    """
    rule_filter, budget = RuleFilter(confidence, **question), MemoryBudget.from_size(memory_budget)
    _require_all_subsets(itemsets)
    sides = {
        ANTECEDENT: find_items(rule_filter.antecedent, itemsets.labels),
        CONSEQUENT: find_items(rule_filter.consequent, itemsets.labels),
    }
    required_items = sorted({*sides[ANTECEDENT], *sides[CONSEQUENT]})
    lattice, sorted_itemsets, original_items = build_index(
        select_related_itemsets(itemsets, required_items) if required_items else itemsets, budget
    )
    side_masks = {
        side: find_supersets(sorted_itemsets, np.isin(original_items, items))
        for side, items in sides.items()
        if items
    }
    unions = np.arange(len(sorted_itemsets), dtype=np.int32)
    unions = (
        unions[find_supersets(sorted_itemsets, np.isin(original_items, required_items))]
        if required_items
        else unions
    )
    unions = unions[np.argsort(-sorted_itemsets.counts[unions], kind="stable")]
    predicates: list[Callable[[Int32s], Bools]] = []
    if side_masks:
        predicates.append(
            lambda batch: np.all([side_masks[side][batch[:, side]] for side in side_masks], axis=0)
        )
    if min_lift := rule_filter.parse_min_lift():
        predicates.append(lambda batch: _has_min_lift(Rules(sorted_itemsets, batch), min_lift))
    if rule_filter.non_redundant:
        predicates.append(lambda batch: ~find_redundant_rules(lattice, batch))

    limits = _compute_antecedent_limits(
        sorted_itemsets.counts[unions], rule_filter.parse_min_confidence()
    )
    batches, n_found, n_stored = [np.empty((0, 3), np.int32)], 0, 0
    max_depth = min(
        int(rule_filter.max_consequent_length or MAX_ITEMSET_LENGTH), MAX_ITEMSET_LENGTH
    )
    for batch in _iter_rule_batches(lattice, unions, limits, max_depth):
        for predicate in predicates:
            batch = batch[predicate(batch)]
        batches.append(batch)
        n_found, n_stored = n_found + len(batch), n_stored + len(batch)
        if rule_filter.top and n_stored > 2 * rule_filter.top:
            batches = [
                _sort_rules(sorted_itemsets, batches, rule_filter.sort).table[: rule_filter.top]
            ]
            n_stored = rule_filter.top
        check_budget(budget, n_stored, _BYTES_PER_RULE)
    return replace(
        _sort_rules(sorted_itemsets, batches, rule_filter.sort)[: rule_filter.top], n_found=n_found
    )


def _require_all_subsets(itemsets: FlatItemsets) -> None:
    requirement = "Rules need the counts of all frequent itemsets, and these are"
    if itemsets.target != "all":
        raise InputError(
            t"{requirement} the {itemsets.target} ones. Mine with {Options(target='all')}."
        )
    if itemsets.min_length > 1:
        raise InputError(
            t"{requirement} only the longer ones. Mine without {OptionName('min_length')}."
        )


def _sort_rules(itemsets: FlatItemsets, batches: list[Int32s], sort: Measure) -> Rules:
    """Sort and clear `batches`. Stable sorts keep their descending support order in ties."""
    rules = Rules(itemsets, np.concatenate(batches), sort)
    batches.clear()
    for measure in dict.fromkeys(("confidence", sort)):
        order = np.argsort(-rules.measure(measure), kind="stable")
        rules = Rules(itemsets, rules.table.take(order, axis=0), sort)
    return rules


def _has_min_lift(rules: Rules, min_lift: Fraction) -> Bools:
    """Compare as floats, and as exact integers where the floats are nearly equal."""
    lifts = rules.measure("lift")
    has_min_lift = lifts >= float(min_lift)
    is_close = np.isclose(lifts, float(min_lift), rtol=1e-12, atol=0)
    union_count, antecedent_count, consequent_count = rules.itemsets.counts[
        rules.table[is_close].T
    ].astype(object)
    n_rows = rules.itemsets.n_rows
    has_min_lift[is_close] = (
        union_count * n_rows * min_lift.denominator
        >= antecedent_count * consequent_count * min_lift.numerator
    )
    return has_min_lift


def _compute_antecedent_limits(counts: Int32s, confidence: Fraction | None) -> Int64s:
    """For each union's count, return the largest antecedent count that reaches `confidence`."""
    distinct, inverse = np.unique(counts, return_inverse=True)
    limits = [
        min(count // confidence, 2**31) if confidence else 2**31 for count in distinct.tolist()
    ]
    return np.array(limits, np.int64)[inverse]


def _iter_rule_batches(
    lattice: SubsetIndex, unions: Int32s, limits: Int64s, max_depth: int
) -> Iterator[Int32s]:
    # An itemset has fewer rules than subsets, and each of its subsets is in the lattice.
    max_rules = 1 << int(np.diff(lattice.offsets).max(initial=0))
    output = np.empty((_BATCH_SIZE + max_rules, 3), np.int32)
    stack = np.empty((3, MAX_ITEMSET_LENGTH + 1), np.int64)
    first = 0
    while first < len(unions):
        batch = slice(first, first + _BATCH_SIZE)
        n_processed, n_rules = _split_itemsets(
            lattice, unions[batch], limits[batch], max_depth, stack, output
        )
        first += n_processed
        yield output[:n_rules].copy()


@kernel
def _split_itemsets(
    lattice: SubsetIndex,
    unions: Int32s,
    limits: Int64s,
    max_depth: int,
    stack: Int64s,
    output: Int32s,
) -> tuple[int, int]:
    """Move items one by one, in ascending order, from each antecedent to its consequent.

    A smaller antecedent has a count at least as large, so a rule that fails has no confident
    descendant. Level `depth` of the stack is a rule with `depth` items in its consequent, and
    the position of the next item to move. Return the numbers of unions and of rules.
    """
    antecedents, consequents, positions = stack[0], stack[1], stack[2]
    n_rules = 0
    for index in range(len(unions)):
        if n_rules >= _BATCH_SIZE:
            return index, n_rules
        union = unions[index]
        start = lattice.offsets[union]
        length = lattice.offsets[union + 1] - start
        depth = 0
        antecedents[0], consequents[0], positions[0] = union, ROOT, 0
        while depth >= 0:
            position = positions[depth]
            if position == length or depth == min(length - 1, max_depth):
                depth -= 1
                continue
            positions[depth] += 1
            # The items moved so far all precede this one.
            antecedent = lattice.subsets[lattice.offsets[antecedents[depth]] + position - depth]
            if lattice.counts[antecedent] <= limits[index]:
                consequent = find_child(
                    lattice, consequents[depth], lattice.items[start + position]
                )
                output[n_rules, UNION] = union
                output[n_rules, ANTECEDENT] = antecedent
                output[n_rules, CONSEQUENT] = consequent
                n_rules += 1
                depth += 1
                antecedents[depth], consequents[depth] = antecedent, consequent
                positions[depth] = position + 1
    return len(unions), n_rules
