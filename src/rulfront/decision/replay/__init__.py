"""Scoring work lists against what followed them, in calendar time."""
