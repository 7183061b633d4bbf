"""Run a callable in a fresh process under limits, and measure it."""
