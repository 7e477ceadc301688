"""Predictions and their scores, which both the decision and the analysis build on. Nothing here imports torch."""
