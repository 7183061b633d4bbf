"""fimbench's miner, which chooses each representation from the shape of the data."""
