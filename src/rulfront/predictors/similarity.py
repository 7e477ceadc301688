"""`similarity`: how long the past lives lasted from the points where their paths most resembled this unit's."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.features.named import Features
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.forest import importance
from rulfront.predictors.training_set import Space, squared_distances, training_set

_TOLERANCES = (0.1, 0.2, 0.4, 0.8)
# Keeps an exact match from silencing every other life.
LEAST_SQUARE = 1e-3


class Similarity(FoldPredictor["FittedSimilarity"]):
    name: ClassVar[str] = "similarity"

    def settings(self) -> dict[str, Any]:
        return {}

    def fit_fold(self, fold: TrainingFold) -> "FittedSimilarity":
        examples = training_set(fold)
        space = Space.fit(examples, importance(fold))
        points = space.place(examples.values).astype(np.float32).astype(float, order="C")
        rul = np.minimum(examples.rul, 1)
        # The tolerance is the one by which other assets best foretell each example.
        judged = slice(None, None, 3)
        squares = squared_distances(points[judged], points) + 1e6 * (examples.asset[judged, None] == examples.asset)
        errors = [
            np.square(_kernel_weights(squares, examples.weight, tolerance) @ rul - rul[judged])
            @ examples.weight[judged]
            for tolerance in _TOLERANCES
        ]
        units, owner = np.unique(examples.unit, return_inverse=True)
        lives = [PastLife(unit.id, unit.end, unit.failed, unit.age_known) for unit in fold.fleet.take(units).units]
        tolerance = _TOLERANCES[int(np.argmin(errors))]
        return FittedSimilarity(examples.features, space, points, rul, examples.weight, owner, lives, tolerance)


def _kernel_weights(squares: np.ndarray, weight: np.ndarray, tolerance: float) -> np.ndarray:
    """[steps, examples], each row summing to 1. An example counts by how much further it is than the nearest."""
    nearest = squares.min(axis=1, keepdims=True)
    weights = nearest - squares
    weights *= 1 / (tolerance * (nearest + LEAST_SQUARE))
    # The floor spares the processor the slow arithmetic of numbers near 0.
    np.exp(np.maximum(weights, -40, out=weights), out=weights)
    weights *= weight
    weights *= 1 / weights.sum(axis=1, keepdims=True)
    return weights


@dataclass(frozen=True)
class PastLife:
    """`end` is its age at failure, or when last seen."""

    id: str
    end: float
    failed: bool
    age_known: bool


@dataclass(frozen=True)
class FittedSimilarity(FeatureModel[Point]):
    """Each example lies at one of the `points`, and belongs to the one of the `lives` at its `owner`."""

    kind: ClassVar[str] = "similarity/1"

    bank: Features
    space: Space
    points: np.ndarray
    rul: np.ndarray
    weight: np.ndarray
    owner: np.ndarray
    lives: list[PastLife]
    tolerance: float

    def forecast(self, features: np.ndarray) -> Point:
        shares = in_batches(lambda values: self._kernel_weights(values) @ self.rul, features)
        return Point(shares.clip(0, 1) * self.bank.cap)

    def resemblance(self, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
        """[steps, lives]: each past life's share in the forecast."""

        def by_life(values: np.ndarray) -> np.ndarray:
            return np.array([np.bincount(self.owner, weights) for weights in self._kernel_weights(values)])

        return np.concatenate([in_batches(by_life, features) for features in self.features(fleet, steps)])

    def _kernel_weights(self, values: np.ndarray) -> np.ndarray:
        return _kernel_weights(squared_distances(self.space.place(values), self.points), self.weight, self.tolerance)

    def state(self) -> State:
        about = {"cap": self.bank.cap, "tolerance": self.tolerance, "lives": list(map(vars, self.lives))}
        own = {"points": self.points.astype(np.float32), "rul": self.rul, "weight": self.weight, "owner": self.owner}
        return about, self.bank.to_arrays() | self.space.to_arrays() | own

    @staticmethod
    def restore(saved: Saved) -> "FittedSimilarity":
        arrays, about = saved.arrays, saved.about
        return FittedSimilarity(
            Features.from_arrays(arrays, about["cap"]),
            Space.from_arrays(arrays),
            arrays["points"].astype(float),
            arrays["rul"],
            arrays["weight"],
            arrays["owner"],
            [PastLife(**life) for life in about["lives"]],
            about["tolerance"],
        )
