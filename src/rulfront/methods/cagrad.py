"""Conflict-averse gradient descent (Liu et al. 2021)."""

import math

import numpy as np

from rulfront.methods.balancer import Balancer


class CAGrad(Balancer):
    """The direction within c x |g0| of the mean gradient g0 that most helps the worse-off task, with no rescaling.

    It is g0 + c |g0| gw / |gw|, where the mix gw = w g1 + (1 - w) g2 minimises gw . g0 + c |g0| |gw|. For two tasks
    that minimum has a closed form, so no solver is needed.
    """

    needs_gradients = True
    weighs_heads = False

    def __init__(self, c: float = 0.4) -> None:
        super().__init__()
        self.c = c

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        (first, cross), (_, second) = gram.tolist()
        radius = self.c * math.sqrt(max(first + 2 * cross + second, 0)) / 2
        # |gw|² = curve x (w - nearest)² + gap, and gw . g0 rises with w at the rate `slope`.
        curve, slope = first - 2 * cross + second, (first - second) / 2
        if slope**2 >= radius**2 * curve:
            w = 0.0 if slope > 0 else 1.0
        else:
            nearest, gap = (second - cross) / curve, max(first * second - cross**2, 0) / curve
            w = min(max(nearest - slope * math.sqrt(gap / (curve * (radius**2 * curve - slope**2))), 0), 1)
        mix = np.array([w, 1 - w])
        square = float(mix @ gram @ mix)
        # Exactly opposed gradients cancel in the mix, which then has no direction to add.
        return 0.5 + (radius / math.sqrt(square) * mix if square > 1e-12 * min(first, second) > 0 else 0 * mix)
