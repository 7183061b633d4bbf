"""FP-growth and the prefix trees that are mined with it."""
