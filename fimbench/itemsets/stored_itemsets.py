"""The public `Itemsets` class, which adds association rules to `FlatItemsets`."""

from collections.abc import Iterable
from typing import Any

from fimbench.data.transactions import Transactions
from fimbench.itemsets.blocks import Part
from fimbench.itemsets.flat_itemsets import FlatItemsets
from fimbench.itemsets.itemset_store import store_itemsets
from fimbench.itemsets.memory_budget import MemoryBudget
from fimbench.model.query import Share
lazy from fimbench.itemsets.rules.generation import derive_rules
lazy from fimbench.itemsets.rules.rule_table import Rules


class Itemsets(FlatItemsets):
    """Frequent itemsets with their counts. Iterating gives (labels, count) pairs.

    Attributes
    ----------
    offsets, items : ndarray
        Itemset `i` has the item numbers `items[offsets[i]:offsets[i + 1]]`, in unspecified order.
    counts : ndarray
        The number of rows that contain each itemset.
    labels : ndarray
        The label of each item number.
    n_rows : int
        The number of rows in the mined data.
    target : {"all", "closed", "maximal"}
        The kind of itemsets that were mined.
    min_length : int
        Shorter itemsets were omitted.
    """

    def rules(self, confidence: Share | None = None, **question: Any) -> Rules:
        """The association rules with at least this confidence, as a share or a percentage.

        Parameters
        ----------
        confidence : float, str or Fraction, optional
            The minimum confidence, such as 0.8 or "80%". The default keeps every rule.
        consequent, antecedent : label or list of labels, optional
            The items that this side of a rule must contain.
        max_consequent_length : int, optional
            Omit rules with a longer consequent.
        min_lift : float, str or Fraction, optional
            The minimum lift.
        non_redundant : bool, default False
            Omit a rule if one with the same consequent and a subset of its antecedent has at least
            the same confidence.
        sort : {"confidence", "support", "lift", "leverage", "conviction"}, default "confidence"
            The measure that orders the rules, descending.
        top : int, optional
            Keep only the first `top` rules.
        memory_budget : int or str, optional
            Bytes, or a size such as "4GiB". The default is half of the available memory.

        Returns
        -------
        Rules
            The rules that pass every filter.
        """
        return derive_rules(self, confidence, **question)


def collect_itemsets(
    parts: Iterable[Part], db: Transactions, budget: MemoryBudget, target: str = "all"
) -> Itemsets:
    """Store a search's itemsets, and stop it once they exceed the budget."""
    return Itemsets(*store_itemsets(parts, budget), db.labels, db.n_rows, target)
