"""`forest`: extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on the named features."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rulfront.compiled import compiled
from rulfront.features.named import Features
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.training_set import TrainingSet, training_set

# It bounds the work of a forecast, and the size of the ONNX graph.
DEPTH = 18
_SAVED_AS = ("roots", "feature", "right", "number")


@dataclass(frozen=True)
class Forest(FoldPredictor["FittedForest"]):
    """The settings were tuned on inner validation folds of six measured fleets."""

    name: ClassVar[str] = "forest"

    trees: int = 100
    leaf: int = 2
    columns: float = 0.5

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit_fold(self, fold: TrainingFold) -> "FittedForest":
        examples = training_set(fold)
        return FittedForest(examples.features, Nodes.of(self.grown(examples, fold.seed)))

    def grown(self, examples: TrainingSet, seed: int) -> Any:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(
            self.trees, max_depth=DEPTH, min_samples_leaf=self.leaf, max_features=self.columns, random_state=seed
        )
        return forest.fit(examples.values, np.minimum(examples.rul, 1), examples.weight)


def importance(fold: TrainingFold) -> np.ndarray:
    """[features]: each one's share in the variance that a small forest explains."""
    small = Forest(trees=30, leaf=3, columns=0.4)
    return fold.shared("importance", lambda: small.grown(training_set(fold), fold.seed).feature_importances_)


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
    def of(forest: Any) -> "Nodes":
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        feature = np.concatenate([np.maximum(tree.feature, -1) for tree in trees])
        right = np.concatenate([tree.children_right + root for tree, root in zip(trees, roots, strict=True)])
        number = np.concatenate([np.where(tree.feature < 0, tree.value[:, 0, 0], tree.threshold) for tree in trees])
        return Nodes(roots, feature.astype(np.int32), right.astype(np.int32), number.astype(np.float32))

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


@dataclass(frozen=True)
class FittedForest(FeatureModel[Point]):
    kind: ClassVar[str] = "forest/1"

    bank: Features
    nodes: Nodes

    def forecast(self, features: np.ndarray) -> Point:
        return Point(in_batches(self.nodes.mean, features, 2048) * self.bank.cap)

    def state(self) -> State:
        return {"cap": self.bank.cap}, self.bank.to_arrays() | self.nodes.to_arrays()

    @staticmethod
    def restore(saved: Saved) -> "FittedForest":
        return FittedForest(Features.from_arrays(saved.arrays, saved.about["cap"]), Nodes.from_arrays(saved.arrays))
