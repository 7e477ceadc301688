"""A trunk with its two heads, in torch."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.errors import InputError
from rulfront.metrics import CAP, HEALTH_CLASSES
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.decision_rule import BEND, POINT_RULS, POINTS, STEEPNESS, cost_slopes, crossing


class RulModule(nn.Module):
    """A module whose first output is the RUL head's, as the `Weights` of a fitted network."""

    distribution = False

    @torch.no_grad()
    def answer(self, inputs: np.ndarray) -> np.ndarray:
        device = next(self.parameters()).device
        return self.eval()(torch.from_numpy(inputs).to(device))[0].cpu().numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy() for name, values in self.state_dict().items()}


class Network(RulModule):
    """Gives the RUL head's output and the health logits."""

    def __init__(self, backbone: Architecture, inputs: int, distribution: bool) -> None:
        super().__init__()
        self.distribution = distribution
        self.trunk = backbone.trunk(inputs)
        self.rul = _head(backbone.width, *backbone.rul_head, POINTS if distribution else 1)
        self.health = _head(backbone.width, *backbone.health_head, len(HEALTH_CLASSES))

    @staticmethod
    def restore(backbone: Architecture, inputs: int, distribution: bool, arrays: Mapping[str, np.ndarray]) -> "Network":
        with torch.random.fork_rng(devices=[]):
            network = Network(backbone, inputs, distribution)
        try:
            network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
        except RuntimeError as error:
            raise InputError(f"The backbone '{backbone.name}' is not the one that was trained: {error}") from error
        return network.eval()

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.trunk(inputs)
        output = self.rul(shared)
        if not self.distribution:
            output = CAP - BEND * nn.functional.softplus(STEEPNESS * output[:, 0])
        return output, self.health(shared)


def decide(output: Tensor, nasa_weight: float = 0.0) -> Tensor:
    """`decided`, for training and export."""
    if output.ndim == 1:
        return output.clamp(0.0, CAP)
    chances = output.softmax(dim=1)
    if nasa_weight == 0:
        return (chances * torch.tensor(POINT_RULS, device=output.device)).sum(dim=1)
    return crossing(chances @ torch.tensor(cost_slopes(nasa_weight), device=output.device))


def _head(*widths: int) -> nn.Sequential:
    layers = [layer for before, after in pairwise(widths) for layer in (nn.Linear(before, after), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
