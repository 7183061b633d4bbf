"""Building blocks for Numba kernels. No module here depends on itemsets or transactions."""
