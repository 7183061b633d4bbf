"""One module for each metric that `fimbench.model.metric` registers."""
