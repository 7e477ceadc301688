"""Dynamic weight average (Liu, Johns and Davison 2019)."""

import numpy as np

from rulfront.methods.balancer import Balancer


class DWA(Balancer):
    """2 x softmax(r / temperature), r being a task's mean loss in the last epoch over that in the one before.

    The weights are equal until `end_epoch` has been called twice.
    """

    def __init__(self, temperature: float = 2.0) -> None:
        super().__init__()
        self.temperature = temperature
        self._seen: list[np.ndarray] = []
        self._previous: np.ndarray | None = None
        self._weights = np.ones(2)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        self._seen.append(losses)
        return self._weights

    def end_epoch(self) -> None:
        if not self._seen:
            return
        mean, self._seen = np.mean(self._seen, axis=0), []
        if self._previous is not None:
            rates = mean / np.maximum(self._previous, 1e-12) / self.temperature
            powers = np.exp(rates - rates.max())
            self._weights = 2 * powers / powers.sum()
        self._previous = mean
