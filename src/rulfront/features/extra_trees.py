"""Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006).

scikit-learn's grow a feature at a time. These try all features in one sweep of a node's rows, several times as fast.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.compiled import compiled

# It bounds the work of a forecast, and the size of the ONNX graph.
DEPTH = 18
_SAVED_AS = ("roots", "feature", "right", "number")


@dataclass(frozen=True)
class Nodes:
    """All the trees' nodes, depth first. A leaf's `feature` is -1 and its `number` is its value.

    From any other, a row goes to `right` if its feature exceeds the node's `number`, and else to the next node.
    """

    roots: np.ndarray
    feature: np.ndarray
    right: np.ndarray
    number: np.ndarray

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Nodes":
        return Nodes(*(arrays[f"nodes.{name}"] for name in _SAVED_AS))

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = self.roots, self.feature, self.right, self.number
        return {f"nodes.{name}": values for name, values in zip(_SAVED_AS, parts, strict=True)}

    @cached_property
    def moves(self) -> np.ndarray:
        """[2 x nodes]: where a row goes from each node on a no and on a yes. A leaf keeps it."""
        here = np.arange(len(self.feature))
        return np.where(self.feature[:, None] < 0, here[:, None], np.column_stack([here + 1, self.right])).ravel()

    def mean(self, values: np.ndarray) -> np.ndarray:
        return _mean(np.ascontiguousarray(values), self.roots, self.feature, self.right, self.number)


@compiled
def _mean(
    values: np.ndarray, roots: np.ndarray, feature: np.ndarray, right: np.ndarray, number: np.ndarray
) -> np.ndarray:
    totals = np.zeros(len(values))
    for root in roots:
        for row in range(len(values)):
            node = root
            while feature[node] >= 0:
                node = right[node] if values[row, feature[node]] > number[node] else node + 1
            totals[row] += number[node]
    return totals / len(roots)


def grow(
    values: np.ndarray, target: np.ndarray, weight: np.ndarray, trees: int, leaf: int, columns: float, seed: int
) -> tuple[Nodes, np.ndarray]:
    """The trees, and each feature's share in the variance that they explain.

    A node tries one random cut of each of this share of the `columns`, and a leaf has at least `leaf` rows.
    """
    rng, values = np.random.default_rng(seed), np.ascontiguousarray(values, np.float32)
    tried = max(int(columns * values.shape[1]), 1)
    features, rights, numbers, gains = zip(
        *(_tree(values, target, weight, leaf, tried, rng) for _ in range(trees)), strict=True
    )
    roots = np.cumsum([0, *map(len, features[:-1])])
    right = np.concatenate([right + root for right, root in zip(rights, roots, strict=True)]).astype(np.int32)
    importance = np.sum(gains, axis=0)
    return Nodes(roots, np.concatenate(features), right, np.concatenate(numbers)), importance / (importance.sum() or 1)


@compiled
def _tree(
    values: np.ndarray, target: np.ndarray, weight: np.ndarray, leaf: int, tried: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One tree's `feature`, `right` and `number`, and the squared error that each feature removed."""
    rows, gains, count = np.arange(len(values)), np.zeros(values.shape[1]), 0
    feature, right = np.full(2 * len(rows), -1, np.int32), np.zeros(2 * len(rows), np.int32)
    number = np.zeros(2 * len(rows), np.float32)
    # Each waiting node's rows, its depth, and the node whose right child it is.
    waiting = [(0, len(rows), 0, -1)]
    while waiting:
        start, stop, depth, parent = waiting.pop()
        node, own = count, rows[start:stop]
        count += 1
        if parent >= 0:
            right[parent] = node
        total = mass = 0.0
        for row in own:
            total += weight[row] * target[row]
            mass += weight[row]
        number[node] = total / mass
        if depth == DEPTH or len(own) < 2 * leaf:
            continue
        column, cut, gain = _best_cut(values, target, weight, own, total / mass, mass, leaf, tried, rng)
        if gain > 1e-12 * mass:
            feature[node], number[node] = column, cut
            gains[column] += gain
            middle = start
            for position in range(start, stop):
                if values[rows[position], column] <= cut:
                    rows[middle], rows[position] = rows[position], rows[middle]
                    middle += 1
            waiting.append((middle, stop, depth + 1, node))
            waiting.append((start, middle, depth + 1, -1))
    return feature[:count], right[:count], number[:count], gains


@compiled
def _best_cut(
    values: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    mean: float,
    mass: float,
    leaf: int,
    tried: int,
    rng: np.random.Generator,
) -> tuple[int, float, float]:
    """The feature, its cut, and the fall in squared error: S^2 W / (W_low W_high), for the sum S of residuals below.

    Each loop writes to one array, so that the processor does many columns to an instruction.
    """
    width = values.shape[1]
    low, high = values[rows[0]].copy(), values[rows[0]].copy()
    for row in rows:
        for column in range(width):
            low[column] = values[row, column] if values[row, column] < low[column] else low[column]
        for column in range(width):
            high[column] = values[row, column] if values[row, column] > high[column] else high[column]
    cuts = low + (high - low) * rng.random(width, np.float32)
    rows_below, mass_below, residual_below = np.zeros((3, width), np.float32)
    for row in rows:
        own_weight, residual = np.float32(weight[row]), np.float32(weight[row] * (target[row] - mean))
        for column in range(width):
            rows_below[column] += np.float32(values[row, column] <= cuts[column])
        for column in range(width):
            mass_below[column] += np.float32(values[row, column] <= cuts[column]) * own_weight
        for column in range(width):
            residual_below[column] += np.float32(values[row, column] <= cuts[column]) * residual

    best, best_gain, varying = 0, 0.0, np.flatnonzero(high > low)
    for turn in range(min(tried, len(varying))):
        drawn = turn + int(rng.random() * (len(varying) - turn))
        column, varying[drawn] = varying[drawn], varying[turn]
        if leaf <= rows_below[column] <= len(rows) - leaf:
            gain = (
                residual_below[column] ** 2 * mass / (mass_below[column] * max(mass - mass_below[column], 1e-6 * mass))
            )
            if gain > best_gain:
                best, best_gain = column, gain
    return best, cuts[best], best_gain
