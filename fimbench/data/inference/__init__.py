"""Infer a layout: list the candidate readings, and check each on a sample."""
