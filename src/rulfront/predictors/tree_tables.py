"""Small trees that may split on the horizon's interval, and so give an output for every interval at once.

For ONNX they are look-up tables. Each tree asks its few questions of a row, and the answers, read as the bits of a
number, pick a row of the tree's table.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.compiled import compiled

MOST_LEAVES = 8
# The `feature` of a leaf, and of a split on the horizon's interval.
LEAF, INTERVAL = -1, -2
_ROWS_AT_ONCE = 640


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
        return _total(features, self.feature, self.threshold, self.left, self.right, self.value, self.intervals)


@compiled
def _total(
    features: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
    intervals: int,
) -> np.ndarray:
    """Each node is visited for a block of rows at once, which the processor does many to an instruction if each
    loop writes to one array.

    A leaf adds its value over a range of intervals, so the totals are kept as changes from one interval to the next.
    """
    totals = np.empty((len(features), intervals), np.float32)
    # For each node: 1 for the rows that reach it, and the intervals for which they do.
    reaches = np.ones((feature.shape[1], _ROWS_AT_ONCE), np.float32)
    first, stop = np.zeros(feature.shape[1], np.int64), np.full(feature.shape[1], intervals)
    for start in range(0, len(features), _ROWS_AT_ONCE):
        columns = np.ascontiguousarray(features[start : start + _ROWS_AT_ONCE].T)
        rows = columns.shape[1]
        changes = np.zeros((intervals + 1, rows), np.float32)
        for tree in range(len(feature)):
            for node in range(2 * (feature[tree] != LEAF).sum() + 1):
                here, limit = reaches[node], threshold[tree, node]
                if feature[tree, node] == LEAF:
                    begins, ends, output = changes[first[node]], changes[stop[node]], value[tree, node]
                    for row in range(rows):
                        begins[row] += here[row] * output
                    for row in range(rows if stop[node] < intervals else 0):
                        ends[row] -= here[row] * output
                    continue
                low, high = left[tree, node], right[tree, node]
                below, above = reaches[low], reaches[high]
                first[low] = first[high] = first[node]
                stop[low] = stop[high] = stop[node]
                if feature[tree, node] == INTERVAL:
                    stop[low] = first[high] = min(max(int(limit) + 1, first[node]), stop[node])
                    for row in range(rows):
                        below[row] = here[row]
                    for row in range(rows):
                        above[row] = here[row]
                else:
                    asked = columns[feature[tree, node]]
                    for row in range(rows):
                        above[row] = here[row] * np.float32(asked[row] > limit)
                    for row in range(rows):
                        below[row] = here[row] - above[row]
        for row in range(rows):
            total = np.float32(0)
            for interval in range(intervals):
                total += changes[interval, row]
                totals[start + row, interval] = total
    return totals


_SAVED_AS = ("feature", "threshold", "left", "right", "value")
