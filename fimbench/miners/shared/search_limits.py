"""Limits on the memory and the search space of the vertical and level-wise miners."""

from fimbench.errors import TooManyItemsetsError
from fimbench.itemsets.sink_driver import check_family
from fimbench.kernels.array_growth import ArrayLimit
from fimbench.model.query import Query

_HINT = "Use hybrid, mine closed or maximal itemsets, set a max_length, or raise the support."
# Levels number their itemsets with 32 bits, and take 16 bytes for each.
SEARCH_LIMIT = ArrayLimit(share=0.5, max_bytes=1 << 34, hint=_HINT)


def check_search_size(length: int, query: Query) -> None:
    """Raise if a frequent itemset of `length` items has too many subsets to enumerate."""
    try:
        check_family(length, query.max_length or length, counting=False)
    except TooManyItemsetsError:
        raise TooManyItemsetsError(
            "Too many itemsets for this miner, which visits them one by one: every subset of "
            f"{length:,} items is frequent. {_HINT}"
        ) from None
