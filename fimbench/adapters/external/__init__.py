"""Adapters for the miners of other packages."""
