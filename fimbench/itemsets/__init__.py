"""Itemsets in flat arrays, the sink that kernels fill, and the output formats."""
