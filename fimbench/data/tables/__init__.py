"""Convert the cells of a table to transactions."""
