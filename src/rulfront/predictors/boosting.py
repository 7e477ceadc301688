"""Gradient boosting of small trees for the logistic loss, on binned features (Friedman 2001; Chen and Guestrin 2016).

With the sums G and H of a node's gradients and Hessians, its value is -rate G / (H + penalty), and a split gains
G_low^2 / (H_low + penalty) + G_high^2 / (H_high + penalty) - G^2 / (H + penalty). The leaf that gains most is split
next. scikit-learn grows the same trees, but sums every feature at each node, where only a share is tried.
"""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import scipy

from rulfront.compiled import compiled
from rulfront.predictors.hazard_sample import HazardSample
from rulfront.predictors.tree_tables import INTERVAL, LEAF, MOST_LEAVES, Trees

_FEWEST_ROWS, _LEAST_HESSIAN = 5, 1e-7
_MOST_TRIED = 40
_NODES = 2 * MOST_LEAVES - 1
# The turn of all the components together. With more turns than the second figure, rounds are added to match.
_ALL = -1
_TURNS_IN_FULL = 5


@dataclass(frozen=True)
class Booster:
    """`columns` is the share of the features that each node tries."""

    rounds: int
    rate: float
    penalty: float
    columns: float

    def fit(self, sample: HazardSample, intervals: int, seed: int) -> tuple[Trees, np.ndarray]:
        """The trees, and the log-odds [intervals] that they add to."""
        rng = np.random.default_rng(seed)
        cuts, fails, weight = sample.cuts, sample.fails, sample.weight
        interval = sample.bins[:, -1]
        failing, surviving = (np.bincount(interval, weight * which, intervals) for which in (fails, ~fails))
        base = np.log((failing + 1e-3) / (surviving + 1e-3 * surviving.sum() / failing.sum()))
        log_odds = base[interval]

        # A constant, such as a unit's model, is the same at every time scale.
        _, distinct = np.unique([hash(column.tobytes()) for column in sample.bins.T], return_index=True)
        distinct = np.sort(distinct).astype(np.uint32)
        tried = min(int(np.ceil(self.columns * len(distinct))), _MOST_TRIED)
        levels = int(sample.bins.max()) + 1
        trees = []
        # A machine's components share its sensors and fail in their own ways, so each gets trees of its own in turn.
        turns = [*sample.components.tolist(), _ALL]
        for turn in islice(cycle(turns), max(self.rounds, self.rounds * len(turns) // _TURNS_IN_FULL)):
            chance = scipy.special.expit(log_odds)
            gradient = weight * (chance - fails)
            hessian = weight * chance * (1 - chance)
            columns = distinct[np.sort(rng.random((_NODES, len(distinct))).argsort(axis=1)[:, :tried])]
            trees.append(
                _tree(sample.bins, levels, gradient, hessian, columns, turn, self.rate, self.penalty, log_odds)
            )

        feature, level, left, value = map(np.array, zip(*trees, strict=True))
        threshold = level.astype(np.float32)
        feature[feature == len(cuts)] = INTERVAL
        for node in zip(*np.nonzero(feature >= 0), strict=True):
            threshold[node] = cuts[feature[node]][level[node]]
        return Trees(feature, threshold, left, left + 1, value, intervals), base


@compiled
def _tree(
    bins: np.ndarray,
    levels: int,
    gradient: np.ndarray,
    hessian: np.ndarray,
    columns: np.ndarray,
    component: int,
    rate: float,
    penalty: float,
    log_odds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """By node: its feature, the highest bin that goes left, its left child, and its value. It adds to `log_odds`.

    The tree of a `component` first splits on that column, and grows only on its side.
    """
    feature, value = np.full(_NODES, LEAF, np.int32), np.zeros(_NODES, np.float32)
    best_column, level, left = np.zeros((3, _NODES), np.int32)
    gain, rows = np.zeros(_NODES), [np.arange(len(bins)).astype(np.uint32)]
    if component == _ALL:
        best_column[0], level[0], gain[0] = _best_split(bins, levels, gradient, hessian, rows[0], columns[0], penalty)
    else:
        best_column[0], gain[0] = component, 1.0
    while len(rows) < _NODES and gain.max() > 0:
        node = int(gain.argmax())
        feature[node], left[node], gain[node] = best_column[node], len(rows), 0
        goes_left = bins[:, feature[node]][rows[node]] <= level[node]
        rows += [rows[node][goes_left], rows[node][~goes_left]]
        for child in range(left[node] + (node == 0 and component != _ALL), len(rows) if len(rows) < _NODES else 0):
            found = _best_split(bins, levels, gradient, hessian, rows[child], columns[child], penalty)
            best_column[child], level[child], gain[child] = found
    for node, own in enumerate(rows):
        if feature[node] == LEAF:
            value[node] = -rate * gradient[own].sum() / (hessian[own].sum() + penalty + 1e-15)
            for row in own:
                log_odds[row] += value[node]
    return feature, level, left, value


@compiled
def _best_split(
    bins: np.ndarray,
    levels: int,
    gradient: np.ndarray,
    hessian: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    penalty: float,
) -> tuple[int, int, float]:
    """The column, the highest bin that goes left, and the gain; 0 if no split is allowed."""
    sums = np.zeros((len(columns), levels, 3))
    for row in rows:
        own_gradient, own_hessian = gradient[row], hessian[row]
        for position in range(len(columns)):
            level = bins[row, columns[position]]
            sums[position, level, 0] += own_gradient
            sums[position, level, 1] += own_hessian
            sums[position, level, 2] += 1
    total_gradient, total_hessian = sums[0, :, 0].sum(), sums[0, :, 1].sum()
    best: Any = 0, 0, 0.0
    for position in range(len(columns)):
        low_gradient = low_hessian = low_rows = 0.0
        for level in range(levels - 1):
            low_gradient += sums[position, level, 0]
            low_hessian += sums[position, level, 1]
            low_rows += sums[position, level, 2]
            high_gradient, high_hessian = total_gradient - low_gradient, total_hessian - low_hessian
            if min(low_rows, len(rows) - low_rows) >= _FEWEST_ROWS and min(low_hessian, high_hessian) >= _LEAST_HESSIAN:
                gain = low_gradient**2 / (low_hessian + penalty) + high_gradient**2 / (high_hessian + penalty)
                gain -= total_gradient**2 / (total_hessian + penalty)
                if gain > best[2]:
                    best = np.int64(columns[position]), level, gain
    return best
