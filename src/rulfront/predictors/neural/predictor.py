"""A training method on a backbone, as a predictor."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import FEWEST_FAILURES, AssetFold, failing_assets
from rulfront.fleet.weights import validation_weights
from rulfront.memo import Memo
from rulfront.methods.method import Method, is_built_in
from rulfront.predictors.contract import CODE, seed_of
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.described import described
from rulfront.predictors.neural.examples import Examples, TrainingData, judged_on, prepare
from rulfront.predictors.neural.fit import fit
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.life import LifeWeights
from rulfront.predictors.neural.life_trainer import LifeTrainer

Preparation = Callable[[Fleet, float, int, Architecture], TrainingData]
# Jobs arrive fold by fold, so only the present fold's examples are kept, for a few kinds of input.
_PREPARED = Memo[Memo[TrainingData]](1)
_KINDS_KEPT = 3


@dataclass(frozen=True)
class NetworkPredictor:
    name: str
    method: Method
    backbone: Architecture
    epochs: int
    device: str = "cpu"

    @property
    def trains_on(self) -> torch.device:
        # A step of `life` is over before a GPU would have been given it.
        return chosen_device("cpu" if self.device == "auto" and self.backbone.is_life else self.device)

    @property
    def needs_autograd(self) -> bool:
        return not LifeTrainer.takes(self.backbone, self.method, self.trains_on)

    def settings(self) -> dict[str, Any]:
        method, backbone = self.method, self.backbone
        found = asdict(backbone.recipe) | {
            "epochs": self.epochs,
            "window": backbone.window,
            "variants": 0 if backbone.window else backbone.recipe.variants,
            f"the loss of {self.name}": "censored likelihood"
            if method.predicts_distribution
            else described(method.loss),
            f"the balancer of {self.name}": described(method.balancer),
            f"the trunk of {backbone.name}": backbone.trunk_name or described(backbone.trunk),
        }
        if not is_built_in(method):
            found[f"{CODE} {self.name}"] = fingerprint(method.loss, method.balancer)
        if not backbone.trunk_name:
            found[f"{CODE} the backbone {backbone.name}"] = fingerprint(backbone.trunk, backbone.width, backbone.window)
        return found

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> FittedNetwork:
        seed = seed_of(rng)
        if not self.backbone.recipe.book:
            return self.trained(shared_training(train, cap, seed, self.backbone), cap, None)
        # The book's recipe keeps its best epoch. A fifth of the training units judge that, if there are enough.
        learn_from = judges = train
        if failing_assets(train) >= FEWEST_FAILURES:
            inner = AssetFold(seed).split(train)
            learn_from, judges = inner.train, inner.held_out
        training = shared_training(learn_from, cap, seed, self.backbone)
        return self.trained(training, cap, judged_on(judges, training.encoder, validation_weights(judges, cap)))

    def trained(self, training: TrainingData, cap: float, stop_on: Examples | None) -> FittedNetwork:
        network, curves = fit(training, self.method, self.epochs, self.trains_on, stop_on)
        weights = LifeWeights(network.arrays(), network.distribution) if self.backbone.is_life else network
        return FittedNetwork(training.encoder, weights, cap, curves)


def chosen_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def shared_training(
    fleet: Fleet, cap: float, seed: int, backbone: Architecture, preparation: Preparation = prepare
) -> TrainingData:
    """The examples for these units, made once for all the methods whose backbones read the same inputs."""
    inputs = backbone.window, backbone.recipe.variants, backbone.recipe.batch, backbone.features, fleet.window_sensors
    of_fold = _PREPARED.get(seed, lambda: Memo(_KINDS_KEPT))
    training = of_fold.get((fleet.digest(), cap, inputs, preparation), lambda: preparation(fleet, cap, seed, backbone))
    return replace(training, encoder=replace(training.encoder, backbone=backbone))
