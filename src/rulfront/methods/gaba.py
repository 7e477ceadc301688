"""Gradient-aware balanced adaptation (GABA), from the book."""

import numpy as np

from rulfront.methods.balancer import Balancer


class GABA(Balancer):
    """After `warmup` equal steps, a task's raw weight is the other task's share of the two gradient norms.

    It is smoothed from 0.5, raised to at least `floor` and renormalised. The floor is not fed back into the average.
    Until the warm-up ends it trains exactly as fixed equal weights do.
    """

    needs_gradients = True
    remembers = ("_steps", "_average")

    def __init__(self, smoothing: float = 0.99, floor: float = 0.05, warmup: int = 100) -> None:
        super().__init__()
        self.smoothing, self.floor, self.warmup = smoothing, floor, warmup
        self._steps, self._average = np.array(0), np.full(2, 0.5)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        self._steps += 1
        norms = np.sqrt(gram.diagonal())
        if self._steps > self.warmup and norms.any():
            self._average = self.smoothing * self._average + (1 - self.smoothing) * norms[::-1] / norms.sum()
        weights = np.maximum(self._average, self.floor)
        return weights / weights.sum()
