"""Depth-first miners that hold each itemset as the rows, or tree nodes, in which it occurs."""
