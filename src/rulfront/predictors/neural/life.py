"""A trained `life` network in NumPy, so that forecasting with it loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.metrics import CAP
from rulfront.predictors.neural.decision_rule import BEND, STEEPNESS

# The layers' names in `Network`.
TRUNK, RUL_HEAD, HEALTH_HEAD = ("trunk.0", "trunk.2"), "rul.0", "health.0"


@dataclass(frozen=True)
class LifeWeights:
    named: Mapping[str, np.ndarray]
    distribution: bool

    def answer(self, inputs: np.ndarray) -> np.ndarray:
        for layer in TRUNK:
            inputs = _silu(self._linear(layer, inputs))
        output = self._linear(RUL_HEAD, inputs)
        return output if self.distribution else CAP - BEND * np.logaddexp(0, STEEPNESS * output[:, 0])

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(self.named)

    def _linear(self, layer: str, inputs: np.ndarray) -> np.ndarray:
        output = inputs @ self.named[f"{layer}.weight"].T
        output += self.named[f"{layer}.bias"]
        return output


def _silu(values: np.ndarray) -> np.ndarray:
    """x sigmoid(x), which is (x / 2) (1 + tanh(x / 2)). It overwrites `values`."""
    values *= 0.5
    gate = np.tanh(values)
    gate += 1
    values *= gate
    return values
