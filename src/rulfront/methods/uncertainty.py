"""Uncertainty weighting (Kendall, Gal and Cipolla 2018)."""

import numpy as np

from rulfront.methods.balancer import Balancer


class Uncertainty(Balancer):
    """Minimise the sum of (exp(-s) x loss + s) / 2, with one log-variance s a task.

    The least is at s = log(loss), so s is set to the log of a running mean of the loss. The paper descends to that
    point at the network's own rate, which a short training ends long before. Its form for a classifier,
    exp(-s) x loss + s / 2, has the same weight there: 1 / (2 x loss).
    """

    remembers = ("log_variances",)

    def __init__(self, smoothing: float = 0.95) -> None:
        super().__init__()
        self.smoothing = smoothing
        self.log_variances = np.full(2, np.nan)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        losses = np.maximum(losses, 1e-12)
        earlier = np.where(np.isnan(self.log_variances), losses, np.exp(self.log_variances))
        variances = self.smoothing * earlier + (1 - self.smoothing) * losses
        self.log_variances = np.log(variances)
        return 1 / (2 * variances)
