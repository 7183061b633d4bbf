"""The phrases of `Miner.techniques` that several built-in miners have in common."""

RANKED_ROWS = "transactions cut to their frequent items and sorted by frequency"
MERGED_ROWS = "a prefix tree that merges equal transactions"
PER_ITEM_PAIR_COUNTING = "pair counting for one item at a time"
PAIR_TABLE = "a triangular table to count the pairs"
COUNTING_FORMULA = "a formula to count the itemsets that need no search"

# The tree miners share one tree and one mining routine.
PATTERN_GROWTH = (
    "a hash table to find a node's children",
    "conditional trees sorted by their own counts and built one item at a time",
    "a shortcut for single prefix paths that also prunes perfect extensions",
    COUNTING_FORMULA,
)
BRANCH_SORT = (
    "a branch sort that handles the common start of consecutive paths once",
    "child lists that are rebuilt for each restructuring",
)
