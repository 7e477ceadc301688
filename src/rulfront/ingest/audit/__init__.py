"""What to know about a data set before training on it."""
