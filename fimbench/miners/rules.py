"""The public import path of association rules, which `fimbench.itemsets.rules` implements."""

from fimbench.itemsets.rules.generation import derive_rules
from fimbench.itemsets.rules.rule_table import Rule, Rules

__all__ = ["Rule", "Rules", "derive_rules"]
