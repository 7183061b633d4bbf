"""Plan an experiment, execute its trials and store them."""
