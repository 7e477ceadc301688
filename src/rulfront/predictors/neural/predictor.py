"""A training method on a backbone, as a predictor."""

from dataclasses import asdict, dataclass
from typing import Any

import torch

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import FEWEST_FAILURES, AssetFold, failing_assets
from rulfront.fleet.weights import validation_weights
from rulfront.methods.method import Method, is_built_in
from rulfront.predictors.built_in import FoldPredictor, TrainingFold
from rulfront.predictors.contract import CODE
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.described import described
from rulfront.predictors.neural.examples import judged_on, training_data
from rulfront.predictors.neural.fit import fit
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.life import LifeWeights
from rulfront.predictors.neural.life_trainer import LifeTrainer


@dataclass(frozen=True)
class NetworkPredictor(FoldPredictor[FittedNetwork]):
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

    def fit_fold(self, fold: TrainingFold) -> FittedNetwork:
        stop_on = None
        if self.backbone.recipe.book:
            inner, judges = fold.shared("inner fold", lambda: _inner_fold(fold))
            training = training_data(inner, self.backbone)
            stop_on = judged_on(judges, training.encoder, validation_weights(judges, fold.cap))
        else:
            training = training_data(fold, self.backbone)
        network, curves = fit(training, self.method, self.epochs, self.trains_on, stop_on)
        weights = LifeWeights(network.arrays(), network.distribution) if self.backbone.is_life else network
        return FittedNetwork(training.encoder, weights, fold.cap, curves)


def _inner_fold(fold: TrainingFold) -> tuple[TrainingFold, Fleet]:
    """The book's recipe keeps its best epoch. A fifth of the training units judge that, if there are enough."""
    if failing_assets(fold.fleet) < FEWEST_FAILURES:
        return fold, fold.fleet
    split = AssetFold(fold.seed).split(fold.fleet)
    return TrainingFold(split.train, fold.cap, fold.seed), split.held_out


def chosen_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)
