"""`forest`: extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on the named features."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from rulfront.features.named import Features
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.contract import Saved, State, seed_of
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.training_set import TrainingSet, lessons

# It bounds the work of a forecast, and the size of the ONNX graph.
DEPTH = 18
_SAVED_AS = ("roots", "feature", "right", "number")


@dataclass(frozen=True)
class Forest:
    """The settings were tuned on inner validation folds of six measured fleets."""

    name: ClassVar[str] = "forest"

    trees: int = 100
    leaf: int = 2
    columns: float = 0.5

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "FittedForest":
        taught = lessons(train, cap, seed_of(rng))
        return FittedForest(taught.features, Nodes.of(self.grown(taught, seed_of(rng))))

    def grown(self, taught: TrainingSet, seed: int) -> Any:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(
            self.trees, max_depth=DEPTH, min_samples_leaf=self.leaf, max_features=self.columns, random_state=seed
        )
        return forest.fit(taught.values, np.minimum(taught.rul, 1), taught.weight)


@lru_cache(2)
def importance(taught: TrainingSet, seed: int) -> np.ndarray:
    """[features]: each one's share in the variance that a small forest explains."""
    return Forest(trees=30, leaf=3, columns=0.4).grown(taught, seed).feature_importances_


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
        node = np.repeat(self.roots[:, None], len(values), axis=1)
        flat, row_starts = values.ravel(), np.arange(len(values)) * values.shape[1]
        for _ in range(DEPTH):
            exceeds = flat.take(row_starts + self.feature.take(node)) > self.number.take(node)
            node = self.moves.take(2 * node + exceeds)
        return self.number.take(node).mean(axis=0, dtype=float)


@dataclass(frozen=True)
class FittedForest:
    kind: ClassVar[str] = "forest/1"

    features: Features
    nodes: Nodes

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point:
        return Point(in_batches(self.nodes.mean, self.features.pieces(fleet, steps)) * self.features.cap)

    def state(self) -> State:
        return {"cap": self.features.cap}, self.features.to_arrays() | self.nodes.to_arrays()

    @staticmethod
    def restore(saved: Saved) -> "FittedForest":
        return FittedForest(Features.from_arrays(saved.arrays, saved.about["cap"]), Nodes.from_arrays(saved.arrays))
