"""The predictors of a format-1 study, which go on training as that release did."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.lifetimes import validation_weights
from rulfront.predictors.contract import seed_of
from rulfront.predictors.neural.examples import judged_on
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.predictor import NetworkPredictor, shared_training


@dataclass(frozen=True)
class ReleasedNetwork:
    """The book's recipe stopped on the held-out fold, so it needs the `whole` fleet. No other recipe is given it."""

    network: NetworkPredictor
    whole: Fleet | None

    @property
    def name(self) -> str:
        return self.network.name

    def settings(self) -> dict[str, Any]:
        return self.network.settings()

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> FittedNetwork:
        training = shared_training(train, cap, seed_of(rng), self.network.backbone)
        if self.whole is None:
            return self.network.trained(training, cap, None)
        trained_on = {unit.id for unit in train.units}
        held = np.array([unit.id not in trained_on for unit in self.whole.units])
        weights = validation_weights(self.whole, cap)[np.repeat(held, self.whole.lengths)]
        stop_on = judged_on(self.whole.take(np.flatnonzero(held)), training.encoder, weights)
        return self.network.trained(training, cap, stop_on)


def released(network: NetworkPredictor, whole: Fleet) -> ReleasedNetwork:
    return ReleasedNetwork(network, whole if network.backbone.recipe.book else None)
