"""GradNorm (Chen et al. 2018)."""

import numpy as np

from rulfront.methods.balancer import Balancer


class GradNorm(Balancer):
    """Learn weights w that bring each w x |g| to the mean of those, times the task's relative slowness to `alpha`.

    The weights' logs take one Adam step on that L1 distance, as a share of the norms, and the weights are rescaled to
    sum to 2. The paper steps the weights themselves, and so jumps back and forth over one that is smaller than a step.
    Unlike the paper, g covers the whole trunk.
    """

    needs_gradients = True
    remembers = ("_weights", "_moments", "_steps", "_initial")

    def __init__(self, alpha: float = 1.5, rate: float = 0.025, floor: float = 1e-8) -> None:
        super().__init__()
        self.alpha, self.rate, self.floor = alpha, rate, floor
        self._weights, self._moments, self._steps = np.ones(2), np.zeros((2, 2)), np.array(0)
        self._initial = np.ones(2)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        losses = np.maximum(losses, 1e-12)
        if not self._steps:
            self._initial = losses
        self._steps += 1
        used, norms, slowness = self._weights, np.sqrt(gram.diagonal()), losses / self._initial
        target = (used * norms).mean() * (slowness / slowness.mean()) ** self.alpha
        slope = np.sign(used * norms - target) * used * norms / max(used @ norms, 1e-300)
        betas = np.array([[0.9], [0.999]])
        self._moments = betas * self._moments + (1 - betas) * [slope, slope**2]
        mean, square = self._moments / (1 - betas**self._steps)
        stepped = np.maximum(used * np.exp(-self.rate * mean / (np.sqrt(square) + 1e-8)), self.floor)
        self._weights = 2 * stepped / stepped.sum()
        return used
