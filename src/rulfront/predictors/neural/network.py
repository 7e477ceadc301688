"""A trunk with its two heads, and the rule that turns the RUL head's output into a prediction."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rulfront.metrics import CAP, CLAMP, EARLY, HEALTH_CLASSES, LATE
from rulfront.predictors.neural.backbones import Architecture

POINTS = 26


class Network(nn.Module):
    """Gives the RUL head's output and the health logits. The former is a RUL [n], or logits [n, 26] over RULs."""

    def __init__(self, backbone: Architecture, inputs: int, distribution: bool) -> None:
        super().__init__()
        self.distribution = distribution
        self.trunk = backbone.trunk(inputs)
        self.rul = _head(backbone.width, *backbone.rul_head, POINTS if distribution else 1)
        self.health = _head(backbone.width, *backbone.health_head, len(HEALTH_CLASSES))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.trunk(inputs)
        output = self.rul(shared)
        # The softplus bends toward the cap as the labels do, which the trunk then need not learn.
        return output if self.distribution else CAP - 25 * nn.functional.softplus(2 * output[:, 0]), self.health(shared)


def decide(output: Tensor, nasa_weight: float = 0.0) -> Tensor:
    """The predicted RUL [n], from 0 to the cap. For logits, the one that minimises the expected hybrid cost."""
    if output.ndim == 1:
        return output.clamp(0.0, CAP)
    chances, points = output.softmax(dim=1), torch.arange(POINTS, device=output.device) * (CAP / (POINTS - 1))
    if nasa_weight == 0:
        return (chances * points).sum(dim=1)
    # The cost is convex, so its expected slope crosses zero once. The length of the grid over which the slope is
    # negative is that crossing, and unlike an argmin it moves smoothly with the inputs.
    errors = torch.arange(2 * int(CAP) + 1, device=output.device) / 2 - points[:, None]
    # As in the hybrid loss, the slope stops growing at the clamp. Otherwise the softmax's faint tails would decide.
    clamped = errors.clamp(-CLAMP, CLAMP)
    nasa = errors.sign() * torch.where(
        errors > 0, torch.exp(clamped / LATE) / LATE, torch.exp(-clamped / EARLY) / EARLY
    )
    slopes = chances @ ((1 - nasa_weight) * 2 * errors + nasa_weight * nasa)
    return (-slopes[:, :-1] / (slopes[:, 1:] - slopes[:, :-1]).clamp(min=1e-9)).clamp(0, 1).sum(dim=1) / 2


def _head(*widths: int) -> nn.Sequential:
    layers = [layer for before, after in pairwise(widths) for layer in (nn.Linear(before, after), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
