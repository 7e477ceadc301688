"""The fit loop."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rulfront.methods.method import Method
from rulfront.predictors.forecast import in_batches
from rulfront.predictors.neural.decision_rule import decided
from rulfront.predictors.neural.examples import Examples, TrainingData
from rulfront.predictors.neural.life_trainer import LifeTrainer
from rulfront.predictors.neural.network import Network
from rulfront.predictors.neural.schedules import OneCycle, Plateau
from rulfront.predictors.neural.trainer import Trainer

CURVES = ("rul_loss", "health_loss", "rul_weight", "health_weight", "rul_norm", "health_norm")


def fit(
    training: TrainingData, method: Method, epochs: int, device: torch.device, stop_on: Examples | None = None
) -> tuple[Network, dict[str, np.ndarray]]:
    """The trained network, and each of CURVES as a mean for every epoch. The book's recipe needs `stop_on`."""
    backbone = training.encoder.backbone
    is_quick = LifeTrainer.takes(backbone, method, device)
    trainer: Any = LifeTrainer(training, method) if is_quick else Trainer(training, method, device)
    recipe = replace(backbone.recipe, epochs=epochs)
    schedule: OneCycle | Plateau
    if stop_on is None:
        schedule = OneCycle(recipe, training, trainer.network)
    else:
        schedule = Plateau(recipe, training, trainer.network, lambda network: weighted_rmse(network, stop_on))
    curves = []
    for _ in range(epochs):
        trainer.network.train()
        values = []
        for batch in trainer.gathered(schedule.batches()):
            values.append(trainer.step(batch, schedule.rate()))
            schedule.end_step()
        trainer.balancer.end_epoch()
        curves.append(np.mean(values, axis=0))
        if not schedule.end_epoch():
            break
    return schedule.result(), dict(zip(CURVES, np.array(curves).T, strict=True))


def weighted_rmse(network: Network, examples: Examples) -> float:
    outputs = in_batches(lambda steps: network.answer(examples.inputs[steps]), np.arange(len(examples.inputs)))
    predicted = decided(outputs, 0.0)
    return float(np.sqrt(np.average((predicted - examples.rul) ** 2, weights=examples.weight)))
