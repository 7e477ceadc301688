"""A model of each kind that a user can bring."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import nn

from rulfront import Estimator, TorchModel


class TwoHeads(nn.Module):
    def __init__(self, inputs, hidden=8):
        super().__init__()
        self.trunk, self.heads = nn.Linear(inputs, hidden), nn.Linear(hidden, 4)

    def forward(self, windows):
        output = self.heads(self.trunk(windows.mean(dim=1)).tanh())
        return 125 * output[:, :1].sigmoid(), output[:, 1:]


def both_tasks(output, rul, health):
    return nn.functional.mse_loss(output[0][:, 0], rul) + nn.functional.cross_entropy(output[1], health)


@dataclass
class Unsaved:
    name: str = "unsaved"
    life: float = 0.0
    inputs = ("age",)

    def settings(self):
        return {"life": self.life}

    def fit(self, train, cap, rng):
        return type(self)(life=train.ends.mean())

    def predict(self, fleet, steps):
        assert not fleet.failed.any()
        return self.life - fleet.stacked("age")[steps]


class MeanLife(Unsaved):
    def state(self):
        return {}, {"life": np.array(self.life)}

    def restore(self, about, arrays):
        return MeanLife(life=float(arrays["life"]))


RIDGE = Estimator("ridge", Ridge(), window=4)
MODULE = TorchModel("module", TwoHeads, window=5, loss=both_tasks, optimiser=torch.optim.AdamW, rate=0.03, epochs=2)
MEAN_LIFE = MeanLife("mean life")
MODELS = [RIDGE, MODULE, MEAN_LIFE]
