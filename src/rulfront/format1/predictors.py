"""The predictors of a format-1 study, which go on training as that release did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import life_shares, lifetimes_from_new, whole_life_weights
from rulfront.format1.encoder import ReleasedEncoder
from rulfront.metrics import Scale
from rulfront.predictors.contract import Predictor, seed_of
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.examples import TrainingData, epoch_batches, joined, judged_on, with_variants
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.predictor import NetworkPredictor, shared_training
from rulfront.predictors.yardsticks import AgeAlone, BoostedTrees, LifeTable


def prepare(fleet: Fleet, cap: float, seed: int, backbone: Architecture) -> TrainingData:
    """Every record is taken for a life from new, and none is cut short."""
    encoder = ReleasedEncoder.fit(fleet, backbone, Scale(cap).cycle)
    unseen = min(lifetimes_from_new(fleet).unseen, 0.5)
    examples = joined(with_variants(fleet, encoder, life_shares(fleet), unseen, np.random.default_rng(seed)))
    batches = epoch_batches(fleet.lengths.sum(), fleet, backbone)
    return TrainingData(seed, encoder, examples, whole_life_weights(fleet, cap), batches)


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
        training = shared_training(train, cap, seed_of(rng), self.network.backbone, prepare)
        if self.whole is None:
            return self.network.trained(training, cap, None)
        trained_on = {unit.id for unit in train.units}
        held = np.array([unit.id not in trained_on for unit in self.whole.units])
        weights = whole_life_weights(self.whole, cap)[np.repeat(held, self.whole.lengths)]
        stop_on = judged_on(self.whole.take(np.flatnonzero(held)), training.encoder, weights)
        return self.network.trained(training, cap, stop_on)


class ReleasedAgeAlone(AgeAlone):
    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> LifeTable:
        return LifeTable(lifetimes_from_new(train), cap)


def entrants(predictors: Sequence[Predictor], whole: Fleet) -> list[Predictor]:
    """The networks and the yardsticks, each as that release had it."""
    networks = []
    for network in predictors:
        assert isinstance(network, NetworkPredictor)
        networks.append(ReleasedNetwork(network, whole if network.backbone.recipe.book else None))
    return [*networks, ReleasedAgeAlone(), BoostedTrees(prepare)]
