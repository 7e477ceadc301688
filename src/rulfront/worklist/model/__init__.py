"""The chosen model: how a study becomes one, and its file."""
