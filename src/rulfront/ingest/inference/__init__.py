"""Infer a description of the tables. Nothing else in the package guesses."""
