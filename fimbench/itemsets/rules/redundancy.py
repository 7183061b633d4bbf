"""Find rules that improve on no more general rule (Bayardo, Agrawal and Gunopulos, 2000).

1. Remove items from the rule's antecedent and union, depth first, by the lattice's subset links.
2. The rule is redundant if a resulting rule has at least its confidence.
3. Prune where even the consequent's count, as the union's, would not reach that confidence.
"""

import numpy as np

from fimbench.itemsets.rules.rule_table import ANTECEDENT, CONSEQUENT, UNION
from fimbench.itemsets.rules.subset_index import MAX_ITEMSET_LENGTH, SubsetIndex
from fimbench.kernels.array_types import Bools, Int32s, Int64s
from fimbench.kernels.decorators import inline_subroutine, kernel

_BATCH_SIZE = 1 << 10  # One rule may have many subsets, and Ctrl-C waits for a batch.


def find_redundant_rules(lattice: SubsetIndex, table: Int32s) -> Bools:
    """Flag each rule for which a subset of its antecedent has at least the same confidence."""
    redundant = np.empty(len(table), np.bool_)
    stack = np.empty((4, MAX_ITEMSET_LENGTH + 1), np.int64)
    for first in range(0, len(table), _BATCH_SIZE):
        _flag_redundant(
            lattice,
            table[first : first + _BATCH_SIZE],
            stack,
            redundant[first : first + _BATCH_SIZE],
        )
    return redundant


@kernel
def _flag_redundant(lattice: SubsetIndex, table: Int32s, stack: Int64s, redundant: Bools) -> None:
    for rule in range(len(table)):
        union, antecedent = table[rule, UNION], table[rule, ANTECEDENT]
        consequent_count = lattice.counts[table[rule, CONSEQUENT]]
        redundant[rule] = _has_general_rule(lattice, union, antecedent, consequent_count, stack)


@inline_subroutine
def _has_general_rule(
    lattice: SubsetIndex, union: int, antecedent: int, consequent_count: int, stack: Int64s
) -> bool:
    """Search the rules with the same consequent and a proper subset of the antecedent.

    Invariant: level `depth` of the stack is the rule without `depth` items, and the position in
    `antecedent` of the next item to remove. `union_positions` maps that to a position in `union`.
    """
    unions, antecedents, positions, union_positions = stack[0], stack[1], stack[2], stack[3]
    start = lattice.offsets[antecedent]
    length, union_position = lattice.offsets[antecedent + 1] - start, 0
    for position in range(length):
        while (
            lattice.items[lattice.offsets[union] + union_position]
            != lattice.items[start + position]
        ):
            union_position += 1
        union_positions[position] = union_position
    union_count = np.int64(lattice.counts[union])
    antecedent_count = np.int64(lattice.counts[antecedent])
    depth = 0
    unions[0], antecedents[0], positions[0] = union, antecedent, 0
    while depth >= 0:
        position = positions[depth]
        if position == length or depth == length - 1:
            depth -= 1
            continue
        positions[depth] += 1
        # The items removed so far all precede this one.
        sub_antecedent = lattice.subsets[lattice.offsets[antecedents[depth]] + position - depth]
        sub_union = lattice.subsets[
            lattice.offsets[unions[depth]] + union_positions[position] - depth
        ]
        if (
            lattice.counts[sub_union] * antecedent_count
            >= union_count * lattice.counts[sub_antecedent]
        ):
            return True
        if consequent_count * antecedent_count >= union_count * lattice.counts[sub_antecedent]:
            depth += 1
            unions[depth] = sub_union
            antecedents[depth] = sub_antecedent
            positions[depth] = position + 1
    return False
