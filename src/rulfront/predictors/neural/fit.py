"""The fit loop."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.errors import Diverged
from rulfront.methods.losses import censored_likelihood
from rulfront.methods.method import Method
from rulfront.metrics import DEGRADING, Scale
from rulfront.predictors.neural.encoder import Inputs
from rulfront.predictors.neural.examples import Examples, Training
from rulfront.predictors.neural.network import Network, decide
from rulfront.predictors.neural.schedules import OneCycle, Plateau

CURVES = ("rul_loss", "health_loss", "rul_weight", "health_weight", "rul_norm", "health_norm")
_UNKNOWN = -1
_BATCH, _WINDOW_BATCH = 4096, 256


class Trainer:
    """A network, a method and an optimiser, taking one step at a time."""

    def __init__(self, training: Training, method: Method, device: torch.device) -> None:
        torch.manual_seed(training.seed)
        backbone, train = training.encoder.backbone, training.examples
        self.network = Network(backbone, training.encoder.width, method.predicts_distribution).to(device)
        self.loss, self.balancer = copy.deepcopy(method.loss), copy.deepcopy(method.balancer).to(device)
        self.shared = list(self.network.trunk.parameters())
        self.heads = [*self.network.rul.parameters(), *self.network.health.parameters()]
        learned = list(self.balancer.parameters())
        if isinstance(self.loss, nn.Module):
            self.heads += self.loss.to(device).parameters()
        self.optimiser = torch.optim.AdamW(self.shared + self.heads, weight_decay=backbone.recipe.decay, fused=True)
        if learned:
            self.optimiser.add_param_group({"params": learned, "weight_decay": 0.0})
        self.inputs, self.censored = train.inputs.to(device), float(1 - train.exact.mean())
        health = np.where(train.exact | (train.rul > DEGRADING), Scale().health(train.rul), _UNKNOWN)
        self.expected = None
        if train.expected is not None:
            self.expected, health = torch.from_numpy(train.expected).to(device), Scale().health(train.expected)
        self.rul, self.exact, self.health = (torch.from_numpy(x).to(device) for x in (train.rul, train.exact, health))

    def losses(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        output, logits = self.network(self.inputs[batch])
        rul = self.rul[batch]
        health = nn.functional.cross_entropy(logits, self.health[batch], ignore_index=_UNKNOWN, reduction="sum")
        if self.loss is not None:
            return self.loss(output, self._targets(output, batch) if self.censored else rul), health / len(batch)
        likelihood = censored_likelihood(output, rul, self.exact[batch])
        if self.censored:
            # Lower bounds say little about a distribution's shape, so the more there are, the more its mean is held
            # to the labels directly.
            mean = decide(output)
            likelihood = likelihood + self.censored * 0.04 * (mean - self._targets(mean, batch)).square().mean()
        return likelihood, health / len(batch)

    def _targets(self, predicted: Tensor, batch: Tensor) -> Tensor:
        """With no label expected of a running unit, a prediction is wrong only if it is less than the unit lasted."""
        if self.expected is not None:
            return self.expected[batch]
        return torch.where(self.exact[batch], self.rul[batch], torch.maximum(self.rul[batch], predicted.detach()))

    def step(self, batch: Tensor, rate: float) -> list[float]:
        """Update the weights, and return the step's values of CURVES."""
        losses = self.losses(batch)
        values = [loss.item() for loss in losses]
        if not np.isfinite(sum(values)):
            raise Diverged(f"the losses became {values[0]:.4g} (RUL) and {values[1]:.4g} (health)")
        self.balancer.backward(losses, self.shared, self.heads)
        self.update(rate)
        return [*values, *self.balancer.weights, *self.balancer.norms]

    def update(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.shared + self.heads, 1.0, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.step()
        for group in self.optimiser.param_groups:
            for parameter in group["params"]:
                parameter.grad = None


def fit(
    training: Training, method: Method, epochs: int, device: torch.device, stop_on: Examples | None = None
) -> tuple[Network, dict[str, np.ndarray]]:
    """The trained network, and each of CURVES as a mean for every epoch. The book's recipe needs `stop_on`."""
    trainer, recipe = Trainer(training, method, device), replace(training.encoder.backbone.recipe, epochs=epochs)
    schedule: OneCycle | Plateau
    if stop_on is None:
        schedule = OneCycle(recipe, training, trainer.network)
    else:
        schedule = Plateau(recipe, training, trainer.network, lambda network: weighted_rmse(network, stop_on))
    curves = []
    for _ in range(epochs):
        trainer.network.train()
        values = []
        for batch in schedule.batches():
            values.append(trainer.step(torch.from_numpy(batch).to(device), schedule.rate()))
            schedule.end_step()
        trainer.balancer.end_epoch()
        curves.append(np.mean(values, axis=0))
        if not schedule.end_epoch():
            break
    return schedule.result(), dict(zip(CURVES, np.array(curves).T, strict=True))


def weighted_rmse(network: Network, examples: Examples) -> float:
    predicted = decided(outputs(network, examples.inputs), 0.0)
    return float(np.sqrt(np.average((predicted - examples.rul) ** 2, weights=examples.weight)))


@torch.no_grad()
def outputs(network: Network, inputs: Inputs, steps: np.ndarray | None = None) -> Tensor:
    """The RUL head's output at the given steps, or at all."""
    network.eval()
    device = next(network.parameters()).device
    wanted = torch.arange(len(inputs)) if steps is None else torch.from_numpy(steps)
    batches = wanted.split(_BATCH if inputs.window is None else _WINDOW_BATCH)
    return torch.cat([network(inputs[batch].to(device))[0] for batch in batches]).cpu()


def decided(output: Tensor, nasa_weight: float) -> np.ndarray:
    """The RUL in cycles that a decision rule makes of the head's output."""
    predicted = torch.cat([decide(batch, nasa_weight) for batch in output.split(_BATCH)])
    if not predicted.isfinite().all():
        raise Diverged("some predictions are not finite")
    return predicted.numpy()
