"""Small trees as look-up tables, which a compiled loop and ONNX both evaluate quickly.

Each tree asks its few questions of every row. The answers, read as the bits of a number, pick a row of the tree's
table, which holds its output for every interval of the horizon at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.compiled import compiled

MOST_LEAVES = 8
# The `feature` of a leaf, and of a split on the horizon's interval.
LEAF, INTERVAL = -1, -2
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Trees:
    """Nodes as arrays [trees, nodes]. A row goes to `right` where its feature exceeds the threshold, else to `left`."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray
    intervals: int

    @staticmethod
    def from_nodes(trees: Sequence[np.ndarray], cuts: Sequence[np.ndarray], intervals: int) -> "Trees":
        """From the node records of scikit-learn's histogram boosting.

        Its columns were each feature's position among its `cuts`, and then the interval.
        """
        nodes = np.zeros((len(trees), 2 * MOST_LEAVES - 1), trees[0].dtype)
        nodes["is_leaf"] = True
        for padded, tree in zip(nodes, trees, strict=True):
            padded[: len(tree)] = tree
        feature = np.where(nodes["feature_idx"] == len(cuts), INTERVAL, nodes["feature_idx"])
        feature = np.where(nodes["is_leaf"], LEAF, feature).astype(np.int32)
        threshold = nodes["num_threshold"].astype(np.float32)
        for node in zip(*np.nonzero(feature >= 0), strict=True):
            threshold[node] = cuts[feature[node]][int(threshold[node])]
        left, right = nodes["left"].astype(np.int32), nodes["right"].astype(np.int32)
        return Trees(feature, threshold, left, right, nodes["value"].astype(np.float32), intervals)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], intervals: int) -> "Trees":
        feature, threshold, left, right, value = (arrays[f"trees.{name}"] for name in _SAVED_AS)
        return Trees(feature, threshold, left, right, value, intervals)

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = self.feature, self.threshold, self.left, self.right, self.value
        return {f"trees.{name}": values for name, values in zip(_SAVED_AS, parts, strict=True)}

    @cached_property
    def bits(self) -> np.ndarray:
        """[trees, nodes]: what a yes at each node adds to the tree's number; 0 where it asks nothing of a feature."""
        asks = self.feature >= 0
        return np.where(asks, 2 ** np.cumsum(asks, axis=1) // 2, 0)

    @cached_property
    def tables(self) -> np.ndarray:
        """[trees, numbers, intervals]: each tree's output, found by walking it with every set of answers."""
        tree, number, interval = np.indices((len(self.feature), 2 ** (MOST_LEAVES - 1), self.intervals))
        node = np.zeros_like(tree)
        for _ in range(MOST_LEAVES - 1):
            feature = self.feature[tree, node]
            exceeds = np.where(
                feature == INTERVAL, interval > self.threshold[tree, node], number & self.bits[tree, node]
            )
            child = np.where(exceeds, self.right[tree, node], self.left[tree, node])
            node = np.where(feature == LEAF, node, child)
        return self.value[tree, node]

    def total(self, features: np.ndarray) -> np.ndarray:
        """[rows, intervals]: the sum of the trees' outputs."""
        return _total(features, self.feature, self.threshold, self.bits.astype(np.uint8), self.tables)


@compiled
def _total(
    features: np.ndarray, feature: np.ndarray, threshold: np.ndarray, bits: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """Each question is put to a block of rows at once, so that the processor can compare many in one instruction."""
    totals = np.zeros((len(features), tables.shape[2]), np.float32)
    for start in range(0, len(features), _ROWS_AT_ONCE):
        columns = np.ascontiguousarray(features[start : start + _ROWS_AT_ONCE].T)
        rows = columns.shape[1]
        numbers = np.zeros((len(tables), rows), np.uint8)
        for tree in range(len(tables)):
            for node in range(bits.shape[1]):
                if bits[tree, node]:
                    asked, limit, bit = columns[feature[tree, node]], threshold[tree, node], bits[tree, node]
                    for row in range(rows):
                        numbers[tree, row] |= bit if asked[row] > limit else np.uint8(0)
        for tree in range(len(tables)):
            for row in range(rows):
                outputs, total = tables[tree, numbers[tree, row]], totals[start + row]
                for interval in range(len(outputs)):
                    total[interval] += outputs[interval]
    return totals


_SAVED_AS = ("feature", "threshold", "left", "right", "value")
