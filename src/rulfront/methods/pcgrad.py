"""Projecting conflicting gradients (Yu et al. 2020)."""

import numpy as np

from rulfront.methods.balancer import Balancer


class PCGrad(Balancer):
    """Where the two gradients conflict, each loses its component along the other; the results are summed."""

    needs_gradients = True
    weighs_heads = False

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        return 1 - gram[0, 1] / gram.diagonal() if gram[0, 1] < 0 and gram.diagonal().all() else np.ones(2)
