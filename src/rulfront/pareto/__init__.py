"""Pareto geometry for any objectives. Points are rows, objectives are columns, and `maximise` flags each column."""

from rulfront.pareto.geometry import contributions, default_reference, dominance, hypervolume, on_front, ranks
from rulfront.pareto.preference import preference_scores, preference_segments, weight_from_costs

__all__ = [
    "contributions",
    "default_reference",
    "dominance",
    "hypervolume",
    "on_front",
    "preference_scores",
    "preference_segments",
    "ranks",
    "weight_from_costs",
]
