"""The miner contract, its results, and every miner."""
