"""Two simple predictors that a model has to beat to be worth having. They are scored, but never saved or selected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import is_field_data
from rulfront.metrics import CAP
from rulfront.predictors.age import AGE_ALONE, AgeCurve
from rulfront.predictors.contract import Forecaster, seed_of
from rulfront.predictors.forecast import Forecast, Point
from rulfront.predictors.neural.backbones import LIFE
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.examples import TrainingData, prepare
from rulfront.predictors.neural.predictor import Preparation, shared_training
from rulfront.survival.lifetimes import Lifetimes, fleet_lifetimes

_BINS = 63


@dataclass(frozen=True)
class AgeAlone:
    """The mean capped RUL of the lives that reached each age, with every life weighing the same overall.

    Where the records do not show whole lives, the Weibull curve of `age` stands in.
    """

    name: ClassVar[str] = AGE_ALONE

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> Forecaster:
        if is_field_data(train):
            return Unsaved(AgeCurve().fit(train, cap, rng))
        return LifeTable(fleet_lifetimes(train), cap)


@dataclass(frozen=True)
class Unsaved:
    forecaster: Forecaster

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Forecast:
        return self.forecaster.predict(fleet, steps)


@dataclass(frozen=True)
class LifeTable:
    lifetimes: Lifetimes
    cap: float

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point:
        age = fleet.stacked("age") if steps is None else fleet.stacked("age")[steps]
        order = np.argsort(self.lifetimes.lives)
        lives = self.lifetimes.lives[order]
        weights = self.lifetimes.mass[order] / np.maximum(lives, 1e-9 * self.cap)
        weight_beyond, life_beyond = _sums_from(weights), _sums_from(weights * lives)
        alive, capped = np.searchsorted(lives, age), np.searchsorted(lives, age + self.cap)
        ending = life_beyond[alive] - life_beyond[capped] - age * (weight_beyond[alive] - weight_beyond[capped])
        rul = (ending + self.cap * weight_beyond[capped]) / np.maximum(weight_beyond[alive], 1e-300)
        return Point(np.clip(rul, 0, self.cap))


def _sums_from(values: np.ndarray) -> np.ndarray:
    """[n + 1]: the sum from each position to the end."""
    return np.append(np.cumsum(values[::-1])[::-1], 0)


@dataclass(frozen=True)
class BoostedTrees:
    """Gradient-boosted regression on the features of `life`, from the steps with known or expected labels."""

    name: ClassVar[str] = "boosted trees"

    preparation: Preparation = prepare

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "Regression":
        return Regression.fit(shared_training(train, cap, seed_of(rng), LIFE, self.preparation))


@dataclass(frozen=True)
class Regression:
    encoder: Encoder
    regress: Callable[[np.ndarray], np.ndarray]

    @staticmethod
    def fit(training: TrainingData) -> "Regression":
        from sklearn.ensemble import HistGradientBoostingRegressor

        known, labels, weights = (part[:: 1 + len(part) // 30_000] for part in training.labelled())
        trees = HistGradientBoostingRegressor(
            learning_rate=0.06,
            max_iter=150,
            max_leaf_nodes=24,
            min_samples_leaf=int(np.clip(len(known) // 200, 5, 100)),
            max_features=0.3,
            max_bins=_BINS,
            early_stopping=False,
            random_state=training.seed,
        )
        features = training.examples.inputs[known]
        edges = [bin_edges(column, weights) for column in features.T]

        def binned(values: np.ndarray) -> np.ndarray:
            return np.column_stack(list(map(np.searchsorted, edges, values.T)))

        trees.fit(binned(features), labels, weights / weights.mean())
        return Regression(training.encoder, lambda values: trees.predict(binned(values)))

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point:
        cycles = np.concatenate([self.regress(inputs[wanted]) for inputs, wanted in self.encoder.pieces(fleet, steps)])
        return Point(cycles.clip(0, CAP) * self.encoder.cycle)


def bin_edges(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted quantiles that scikit-learn would bin by. It sorts the column again for each, which takes as long
    as growing the trees."""
    order = np.argsort(column)
    ranked, cumulative = column[order].astype(float), np.cumsum(weights[order])
    if len(distinct := np.unique(ranked)) <= _BINS:
        return (distinct[1:] + distinct[:-1]) / 2
    return np.unique(ranked[np.searchsorted(cumulative, np.arange(1, _BINS) / _BINS * cumulative[-1])])
