"""The run directory: its record types, and reading and writing them."""
