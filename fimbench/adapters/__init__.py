"""Adapters for miners that are not built in, and the input and output forms that they share."""
