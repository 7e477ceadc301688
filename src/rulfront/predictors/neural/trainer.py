"""One step of training by torch's autograd, for any backbone and method."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.errors import Diverged
from rulfront.methods.losses import censored_likelihood
from rulfront.methods.method import Method
from rulfront.predictors.neural.examples import UNKNOWN_HEALTH, TrainingData
from rulfront.predictors.neural.network import Network, decide

# The gradient is scaled down to this norm.
CLIP = 1.0
# Lower bounds say little about a distribution's shape, so the more there are, the more its mean is held to the labels
# directly. This is the weight of its squared error where all labels are bounds.
MEAN_PULL = 0.04


class Trainer:
    """A network, a method and an optimiser, taking one step at a time."""

    def __init__(self, training: TrainingData, method: Method, device: torch.device) -> None:
        torch.manual_seed(training.seed)
        backbone, train = training.encoder.backbone, training.examples
        self.network = Network(backbone, training.encoder.width, method.predicts_distribution).to(device)
        self.loss, self.balancer = copy.deepcopy(method.loss), copy.deepcopy(method.balancer).to(device)
        self.rul_factor = backbone.recipe.rul_factor(method.predicts_distribution)
        self.shared = list(self.network.trunk.parameters())
        self.heads = [*self.network.rul.parameters(), *self.network.health.parameters()]
        learned = list(self.balancer.parameters())
        if isinstance(self.loss, nn.Module):
            self.heads += self.loss.to(device).parameters()
        self.optimiser = torch.optim.AdamW(self.shared + self.heads, weight_decay=backbone.recipe.decay, fused=True)
        if learned:
            self.optimiser.add_param_group({"params": learned, "weight_decay": 0.0})
        self.inputs, self.censored, self.device = train.inputs, train.censored, device
        self.expected = None if train.expected is None else torch.from_numpy(train.expected).to(device)
        labels = train.rul, train.exact, train.health
        self.rul, self.exact, self.health = (torch.from_numpy(label).to(device) for label in labels)

    def gathered(self, epoch: list[np.ndarray]) -> list[np.ndarray]:
        """The batches as `step` takes them. A window is large, so each batch's are cut only when it is their turn."""
        return epoch

    def losses(self, steps: np.ndarray) -> tuple[Tensor, Tensor]:
        output, logits = self.network(torch.from_numpy(self.inputs[steps]).to(self.device))
        batch = torch.from_numpy(steps).to(self.device)
        rul = self.rul[batch]
        health = nn.functional.cross_entropy(logits, self.health[batch], ignore_index=UNKNOWN_HEALTH, reduction="sum")
        if self.loss is not None:
            error = self.loss(output, self._targets(output, batch) if self.censored else rul)
            return self.rul_factor * error, health / len(batch)
        likelihood = censored_likelihood(output, rul, self.exact[batch])
        if self.censored:
            mean = decide(output)
            likelihood = likelihood + self.censored * MEAN_PULL * (mean - self._targets(mean, batch)).square().mean()
        return likelihood, health / len(batch)

    def _targets(self, predicted: Tensor, batch: Tensor) -> Tensor:
        """With no label expected of a running unit, a prediction is wrong only if it is less than the unit lasted."""
        if self.expected is not None:
            return self.expected[batch]
        return torch.where(self.exact[batch], self.rul[batch], torch.maximum(self.rul[batch], predicted.detach()))

    def step(self, batch: np.ndarray, rate: float) -> list[float]:
        """Update the weights, and return the step's values of CURVES."""
        losses = self.losses(batch)
        values = [loss.item() for loss in losses]
        check_finite(*values)
        self.balancer.backward(losses, self.shared, self.heads)
        self.update(rate)
        return [*values, *self.balancer.weights, *self.balancer.norms]

    def update(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.shared + self.heads, CLIP, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.step()
        for group in self.optimiser.param_groups:
            for parameter in group["params"]:
                parameter.grad = None


def check_finite(rul_loss: float, health_loss: float) -> None:
    if not math.isfinite(rul_loss + health_loss):
        raise Diverged(f"the losses became {rul_loss:.4g} (RUL) and {health_loss:.4g} (health)")
