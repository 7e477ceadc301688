"""Summarise a unit's whole history at each step, in one causal pass over the health indices."""

from collections.abc import Callable
from typing import Any

import numpy as np

# Exponential averages, then plain means over the first cycles of the record: all so far, 40 and 15.
SPANS = (4, 10, 24, 60, 150)
FIRSTS = (np.inf, 40.0, 15.0)
LOG_DECAY = np.array([np.log1p(-2 / (span + 1)) for span in SPANS] + [0.0] * len(FIRSTS))
# The margin keeps a row that lies on the edge from changing sides with the rounding of its time unit.
REACH = np.array([np.inf] * len(SPANS) + list(FIRSTS)) - 1e-3
_EYE = np.eye(len(REACH), dtype=np.float32)
# The features: the level, the differences of neighbouring averages (slopes), and the change since new.
CONTRASTS = np.vstack([_EYE[2], 2 * (_EYE[:-1] - _EYE[1:]), _EYE[2] - _EYE[-2]])


def history_features(indices: np.ndarray, age: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[n, features] for stacked steps. Averages decay with time, not with rows, so gaps need no resampling."""
    starts = np.cumsum(lengths) - lengths
    elapsed = age - np.repeat(age[starts], lengths)
    decay = np.exp(np.maximum(np.diff(age, prepend=0), 0)[:, None] * LOG_DECAY).astype(np.float32)
    # A last column of ones accumulates the weights that the sums are divided by.
    sums = (elapsed[:, None] < REACH)[:, :, None] * np.c_[indices, np.ones(len(age), np.float32)][:, None]
    order = np.argsort(-lengths)
    starts, alive = starts[order], np.searchsorted(-lengths[order], -np.arange(lengths.max()))
    for step in range(1, len(alive)):
        rows = starts[: alive[step]] + step
        sums[rows] += decay[rows, :, None] * sums[rows - 1]
    contrasts = CONTRASTS @ (sums[:, :, :-1] / sums[:, :, -1:])
    return np.c_[contrasts.reshape(len(age), -1), np.array(age_features(age, elapsed, np.log), np.float32).T]


def age_features(age: Any, elapsed: Any, log: Callable[[Any], Any]) -> tuple[Any, Any]:
    """The age, and the length of the record, which says how settled the averages are. For arrays or tensors."""
    return (age - 100) / 70, log((elapsed + 1) / 80)
