"""Dynamic weight average (Liu, Johns and Davison 2019)."""

import numpy as np

from rulfront.methods.balancer import Balancer


class DWA(Balancer):
    """2 x softmax(r / temperature), r being a task's mean loss in the last epoch over that in the one before.

    The weights are equal until `end_epoch` has been called twice.
    """

    remembers = ("_total", "_steps", "_previous", "_weights")

    def __init__(self, temperature: float = 2.0) -> None:
        super().__init__()
        self.temperature = temperature
        self._total, self._steps = np.zeros(2), np.array(0)
        self._previous, self._weights = np.full(2, np.nan), np.ones(2)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        self._total += losses
        self._steps += 1
        return self._weights

    def end_epoch(self) -> None:
        if not self._steps:
            return
        mean = self._total / self._steps
        if np.isfinite(self._previous).all():
            rates = mean / np.maximum(self._previous, 1e-12) / self.temperature
            powers = np.exp(rates - rates.max())
            self._weights = 2 * powers / powers.sum()
        self._previous, self._total, self._steps = mean, np.zeros(2), np.array(0)
