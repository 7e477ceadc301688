"""Uncertainty weighting (Kendall, Gal and Cipolla 2018)."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from rulfront.methods.balancer import Balancer


class Uncertainty(Balancer):
    """Minimise the sum of (exp(-s) x loss + s) / 2, with one learned log-variance s a task, starting at 0.

    Give `parameters()` to the optimiser. Both tasks take the paper's regression form.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_variances = nn.Parameter(torch.zeros(2))

    def backward(self, losses: Sequence[Tensor], shared: Iterable[Tensor] = (), heads: Iterable[Tensor] = ()) -> None:
        weights = torch.exp(-self.log_variances) / 2
        self.weights = weights.detach().cpu().numpy()
        (weights * torch.stack(list(losses)) + self.log_variances / 2).sum().backward()
