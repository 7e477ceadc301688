"""`similarity`: how long the past lives lasted from the points where their paths most resembled this unit's."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.features.named import Features
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.contract import Saved, State, seed_of
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.forest import importance
from rulfront.predictors.training_set import Space, lessons, squared_distances

_TOLERANCES = (0.1, 0.2, 0.4, 0.8)
# Keeps an exact match from silencing every other life.
LEAST_SQUARE = 1e-3


class Similarity:
    name: ClassVar[str] = "similarity"

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "FittedSimilarity":
        taught = lessons(train, cap, seed_of(rng))
        space = Space.fit(taught, importance(taught, seed_of(rng)))
        points, rul = space.place(taught.values).astype(np.float32).astype(float, order="C"), np.minimum(taught.rul, 1)
        # The tolerance is the one by which other assets best foretell each example.
        judged = slice(None, None, 3)
        squares = squared_distances(points[judged], points) + 1e6 * (taught.asset[judged, None] == taught.asset)
        errors = [
            np.square(_says(squares, taught.weight, tolerance) @ rul - rul[judged]) @ taught.weight[judged]
            for tolerance in _TOLERANCES
        ]
        units, owner = np.unique(taught.unit, return_inverse=True)
        lives = [PastLife(unit.id, unit.end, unit.failed, unit.age_known) for unit in train.take(units).units]
        tolerance = _TOLERANCES[int(np.argmin(errors))]
        return FittedSimilarity(taught.features, space, points, rul, taught.weight, owner, lives, tolerance)


def _says(squares: np.ndarray, weight: np.ndarray, tolerance: float) -> np.ndarray:
    """[steps, examples], each row summing to 1. An example counts by how much further it is than the nearest."""
    nearest = squares.min(axis=1, keepdims=True)
    says = nearest - squares
    says *= 1 / (tolerance * (nearest + LEAST_SQUARE))
    # The floor spares the processor the slow arithmetic of numbers near 0.
    np.exp(np.maximum(says, -40, out=says), out=says)
    says *= weight
    says *= 1 / says.sum(axis=1, keepdims=True)
    return says


@dataclass(frozen=True)
class PastLife:
    """`end` is its age at failure, or when last seen."""

    id: str
    end: float
    failed: bool
    age_known: bool


@dataclass(frozen=True)
class FittedSimilarity:
    """Each example lies at one of the `points`, and belongs to the one of the `lives` at its `owner`."""

    kind: ClassVar[str] = "similarity/1"

    features: Features
    space: Space
    points: np.ndarray
    rul: np.ndarray
    weight: np.ndarray
    owner: np.ndarray
    lives: list[PastLife]
    tolerance: float

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point:
        shares = in_batches(lambda values: self._says(values) @ self.rul, self.features.pieces(fleet, steps))
        return Point(shares.clip(0, 1) * self.features.cap)

    def resemblance(self, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
        """[steps, lives]: each past life's share in the forecast."""

        def by_life(values: np.ndarray) -> np.ndarray:
            return np.array([np.bincount(self.owner, says) for says in self._says(values)])

        return in_batches(by_life, self.features.pieces(fleet, steps))

    def _says(self, values: np.ndarray) -> np.ndarray:
        return _says(squared_distances(self.space.place(values), self.points), self.weight, self.tolerance)

    def state(self) -> State:
        about = {"cap": self.features.cap, "tolerance": self.tolerance, "lives": list(map(vars, self.lives))}
        own = {"points": self.points.astype(np.float32), "rul": self.rul, "weight": self.weight, "owner": self.owner}
        return about, self.features.to_arrays() | self.space.to_arrays() | own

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
