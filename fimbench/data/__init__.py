"""Transactions, and the files, catalog and generator that they come from."""
