"""A predictor with other settings, under a name that says so."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.predictors.contract import Forecaster, Predictor


@dataclass(frozen=True)
class Renamed:
    name: str
    predictor: Predictor

    def settings(self) -> Mapping[str, Any]:
        return self.predictor.settings()

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> Forecaster:
        return self.predictor.fit(train, cap, rng)


def unwrapped(method: Predictor) -> Predictor:
    return method.predictor if isinstance(method, Renamed) else method
