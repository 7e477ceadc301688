"""What the built-in predictors share: the work on a fold's training units, and forecasting from a bank's features."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from rulfront.features.scan import Bank, Scan
from rulfront.features.screening import screened_sensors
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.predictors.contract import Forecaster, Predictor, seed_of
from rulfront.predictors.forecast import Point
from rulfront.survival.curves import Curve

_Result = TypeVar("_Result")
_Forecast = TypeVar("_Forecast", Point, Curve)
_Fitted = TypeVar("_Fitted", bound=Forecaster)


@dataclass(eq=False)
class TrainingFold:
    """The units that one fold's predictors learn from, and what they have so far worked out from them."""

    fleet: Fleet
    cap: float
    seed: int
    # The seconds that sharing has saved, so that a run can be timed as if it had been done alone.
    spared: float = 0.0
    _results: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)

    def shared(self, name: Hashable, work: Callable[[], _Result]) -> _Result:
        """The result of `work`, which is done only for the first predictor to ask."""
        if name in self._results:
            self.spared += self._results[name][1]
        else:
            start = self.clock()
            self._results[name] = work(), self.clock() - start
        return self._results[name][0]

    def clock(self) -> float:
        return time.perf_counter() + self.spared

    def rng(self) -> np.random.Generator:
        """A new one, so that no result depends on which predictor came first."""
        return np.random.default_rng(self.seed)

    @property
    def sensors(self) -> np.ndarray | None:
        return self.shared("sensors", lambda: screened_sensors(self.fleet, self.cap, self.seed))


class FoldPredictor(ABC, Generic[_Fitted]):
    """A predictor that shares its fold's work with the others."""

    @abstractmethod
    def fit_fold(self, fold: TrainingFold) -> _Fitted: ...

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> _Fitted:
        return self.fit_fold(TrainingFold(train, cap, seed_of(rng)))


def fit_on(fold: TrainingFold, predictor: Predictor) -> Any:
    if isinstance(predictor, FoldPredictor):
        return predictor.fit_fold(fold)
    return predictor.fit(fold.fleet, fold.cap, fold.rng())


class FeatureModel(ABC, Generic[_Forecast]):
    """A forecast that depends on a life only through the features of a `bank`. So a life's state can stand for it."""

    bank: Bank

    @abstractmethod
    def forecast(self, features: np.ndarray) -> _Forecast: ...

    def features(self, fleet: Fleet, steps: np.ndarray | None) -> Iterator[np.ndarray]:
        """For a few whole lives at a time."""
        return (self.bank.features(Scan(lives), wanted) for lives, wanted in in_pieces(fleet, steps))

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> _Forecast:
        parts = [self.forecast(features) for features in self.features(fleet, steps)]
        by_step = (name for name in vars(parts[0]) if name != "horizons")
        return replace(parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in by_step})
