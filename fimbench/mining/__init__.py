"""Answer a mining request with any miner: the registry, top-k search and support selection."""
