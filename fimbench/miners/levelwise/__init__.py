"""Breadth-first miners, which find all frequent itemsets of one length in each pass."""
