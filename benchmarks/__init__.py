"""The asv suite. asv runs these files against every commit, so they use only public names."""
