"""A miner with a known peak memory, to measure the meter itself."""


def allocate_spike(
    transactions: list[list[int]], min_count: int, mib: int
) -> list[tuple[tuple[int, ...], int]]:
    """Touch `mib` MiB, free them at once, and return no itemset."""
    if len(transactions) > 100:  # The warm-up input is smaller.
        b"x" * (mib << 20)
    return []
