"""Training a model, its files, and putting it in use."""
