"""The two tasks' losses with their slopes, worked out by hand for `LifeTrainer`.

Each takes a head's output [outputs, batch], and gives the loss and its slope in every one of those numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from rulfront.methods.losses import WeightedMSE
from rulfront.metrics import CAP
from rulfront.predictors.neural.batches import MiniBatch
from rulfront.predictors.neural.decision_rule import BEND, LOG_FAINTEST, POINT_RULS, POINTS, STEEPNESS
from rulfront.predictors.neural.trainer import MEAN_PULL

Sloped = tuple[float, np.ndarray]
_POSITIONS = np.arange(POINTS, dtype=np.float32)[:, None]


def health_loss(logits: np.ndarray, batch: MiniBatch) -> Sloped:
    """Cross-entropy. An example of unknown health adds nothing."""
    log_chances, chances = _softmax(logits)
    if batch.censored:
        chances *= batch.health.sum(axis=0)
    return -float(np.vdot(batch.health, log_chances)) / len(batch.rul), (chances - batch.health) / len(batch.rul)


def point_loss(loss: Callable[..., Any], output: np.ndarray, batch: MiniBatch) -> Sloped:
    """`loss` of the predicted RUL."""
    shortfall = np.logaddexp(0, np.maximum(STEEPNESS * output[0], LOG_FAINTEST))
    predicted = CAP - BEND * shortfall
    true = batch.targets(predicted)
    if type(loss) is WeightedMSE:
        value, slopes = _squares(predicted - true, np.maximum(2 - true / loss.cap, 1))
    elif type(loss) is nn.MSELoss and loss.reduction == "mean":
        value, slopes = _squares(predicted - true, 1.0)
    else:
        value, slopes = _by_autograd(loss, predicted, true)
    # The slope of a softplus s is 1 - exp(-s).
    return value, (slopes * np.expm1(-shortfall) * (BEND * STEEPNESS))[None]


def distribution_loss(logits: np.ndarray, batch: MiniBatch) -> Sloped:
    """`censored_likelihood`, and the pull on the mean where some labels are only bounds."""
    offset = _POSITIONS - batch.rul * ((POINTS - 1) / CAP)
    log_chances, chances = _softmax(logits)
    shares = np.maximum(1 - np.abs(offset), 0)
    terms = (shares * log_chances).sum(axis=0)
    if not batch.censored:
        return -float(terms.mean()), (chances - shares) / len(terms)

    # A bound is shared among the points beyond it as the network's own chances are.
    bounds = np.flatnonzero(~batch.exact)
    beyond = log_chances[:, bounds] + np.log((1 + offset[:, bounds]).clip(1e-30, 1))
    log_shares, shares[:, bounds] = _softmax(beyond)
    terms[bounds] = beyond.max(axis=0) - log_shares.max(axis=0)
    mean = POINT_RULS @ chances
    pull, mean_slopes = _squares(mean - batch.targets(mean), batch.censored * MEAN_PULL)
    slopes = (chances - shares) / len(terms) + mean_slopes * chances * (POINT_RULS[:, None] - mean)
    return pull - float(terms.mean()), slopes


def _squares(errors: np.ndarray, weight: np.ndarray | float) -> Sloped:
    shares = errors * (weight / len(errors))
    return float(shares @ errors), 2 * shares


def _by_autograd(loss: Callable[..., Any], predicted: np.ndarray, true: np.ndarray) -> Sloped:
    tensor = torch.from_numpy(predicted).requires_grad_()
    value = loss(tensor, torch.from_numpy(true))
    (slopes,) = torch.autograd.grad(value, tensor)
    return value.item(), slopes.numpy()


def _softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's log chances and chances."""
    log_chances = torch.from_numpy(logits).log_softmax(dim=0).numpy()
    return log_chances, np.exp(np.maximum(log_chances, LOG_FAINTEST))
