"""`forest`: extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on the named features."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.features.extra_trees import Nodes, grow
from rulfront.features.named import Features
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.training_set import training_set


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
        return FittedForest(training_set(fold).features, _grown(self, fold)[0])


def importance(fold: TrainingFold) -> np.ndarray:
    """[features]: each one's share in the variance that a small forest explains."""
    small = Forest(trees=30, leaf=3, columns=0.4)
    return fold.shared("importance", lambda: _grown(small, fold)[1])


def _grown(forest: Forest, fold: TrainingFold) -> tuple[Nodes, np.ndarray]:
    examples = training_set(fold)
    labels = np.minimum(examples.rul, 1)
    return grow(examples.values, labels, examples.weight, forest.trees, forest.leaf, forest.columns, fold.seed)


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
