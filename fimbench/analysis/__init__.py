"""Pure functions on a run's trials."""
