"""`wear`: a ridge regression on a unit's wear, age and load. Its few terms can be learned from a handful of lives."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.features.scan import features_of
from rulfront.features.wear_index import WearIndex
from rulfront.fleet.histories import cut_up
from rulfront.fleet.sampling import sample_of_units
from rulfront.fleet.weights import validation_weights
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Point

_MOST_ROWS = 100_000
# Labels are capped this many times later than forecasts are, so that the fit need not bend at the cap.
_HEADROOM = 1.25


@dataclass(frozen=True)
class WearRegression(FoldPredictor["FittedWear"]):
    """The settings were tuned on the development engines of N-CMAPSS, each held out in turn."""

    name: ClassVar[str] = "wear"
    penalty: float = 5e-3

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit_fold(self, fold: TrainingFold) -> "FittedWear":
        rng, cap = fold.rng(), fold.cap
        stands_for = sample_of_units(fold.fleet, _MOST_ROWS, rng)
        fleet, by_step = fold.fleet.take(np.flatnonzero(stands_for)), np.repeat(stands_for, fold.fleet.lengths)
        weight = (by_step * validation_weights(fold.fleet, cap))[by_step > 0]
        index = WearIndex.fit(fleet, cap)
        # Pieces teach the terms of records that start late.
        records = [fleet, cut_up(fleet, cap, rng, hide_age=0.0), cut_up(fleet, cap, rng, hide_age=1.0)]
        terms = np.concatenate([features_of(index, seen) for seen in records])
        labels = np.tile(np.minimum(fleet.remaining / cap, _HEADROOM), len(records))
        weighted = terms * np.tile(weight / weight.sum(), len(records))[:, None]
        ridge = self.penalty * np.eye(terms.shape[1])
        return FittedWear(index, np.linalg.solve(weighted.T @ terms + ridge, weighted.T @ labels))


@dataclass(frozen=True)
class FittedWear(FeatureModel[Point]):
    kind: ClassVar[str] = "wear/1"

    bank: WearIndex
    coefficients: np.ndarray

    def forecast(self, features: np.ndarray) -> Point:
        return Point((features @ self.coefficients).clip(0, 1) * self.bank.cap)

    def state(self) -> State:
        return {"cap": self.bank.cap}, self.bank.to_arrays() | {"coefficients": self.coefficients}

    @staticmethod
    def restore(saved: Saved) -> "FittedWear":
        return FittedWear(WearIndex.from_arrays(saved.arrays), saved.arrays["coefficients"])
