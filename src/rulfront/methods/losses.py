"""RUL losses. Each is called as `loss(predicted, true)` on tensors of one shape, and returns a scalar."""

import torch
from torch import Tensor, nn

from rulfront.errors import InputError
from rulfront.metrics import CAP, CLAMP, EARLY, LATE


class WeightedMSE(nn.Module):
    """mean(w d²) with w = 1 + clip(1 - true / cap, 0, 1): errors at failure count twice as much as those at the cap."""

    def __init__(self, cap: float = CAP) -> None:
        super().__init__()
        self.cap = cap

    def forward(self, predicted: Tensor, true: Tensor) -> Tensor:
        return ((2 - true / self.cap).clamp(1, 2) * _errors(predicted, true).square()).mean()


class HybridLoss(nn.Module):
    """(1 - nasa_weight) x MSE + nasa_weight x mean NASA cost, with d clamped to ±`clamp` in the cost.

    Within the clamp the values are the book's. Past it we depart: the book clamps d in the MSE too, which leaves no
    gradient and can stall a fresh model. Here the MSE keeps growing, and the cost keeps its slope at the clamp.
    """

    def __init__(self, nasa_weight: float, *, early: float = EARLY, late: float = LATE, clamp: float = CLAMP) -> None:
        super().__init__()
        if not 0 <= nasa_weight <= 1:
            raise InputError(f"The hybrid loss's nasa_weight must lie between 0 and 1, not {nasa_weight:g}.")
        self.nasa_weight, self.early, self.late, self.clamp = nasa_weight, early, late, clamp

    def forward(self, predicted: Tensor, true: Tensor) -> Tensor:
        errors = _errors(predicted, true)
        clamped = errors.detach().clamp(-self.clamp, self.clamp) + (errors - errors.detach())
        cost = torch.expm1(torch.where(clamped >= 0, clamped / self.late, -clamped / self.early))
        return (1 - self.nasa_weight) * errors.square().mean() + self.nasa_weight * cost.mean()


def censored_likelihood(logits: Tensor, rul: Tensor, exact: Tensor) -> Tensor:
    """The negative log-likelihood of a softmax [n, points] over evenly spaced RULs from 0 to the cap.

    An exact label is shared between its two neighbouring points. Elsewhere `rul` is a lower bound, and the term is
    -log P(RUL >= rul), with the point below the bound counting in part.
    """
    last = logits.shape[1] - 1
    offset = torch.arange(last + 1, device=logits.device) - (rul * (last / CAP))[:, None]
    log_p = logits.log_softmax(dim=1)
    terms = (log_p * (1 - offset.abs()).clamp(min=0)).sum(dim=1)
    if not exact.all():
        terms = torch.where(exact, terms, (log_p + (1 + offset).clamp(1e-30, 1).log()).logsumexp(dim=1))
    return -terms.mean()


def _errors(predicted: Tensor, true: Tensor) -> Tensor:
    # Broadcasting [n, 1] against [n] would train, silently, on n x n wrong pairs.
    if predicted.shape != true.shape:
        raise ValueError(f"Predictions have the shape {tuple(predicted.shape)}, and labels {tuple(true.shape)}.")
    return predicted - true
