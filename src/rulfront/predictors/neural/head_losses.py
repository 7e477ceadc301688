"""The two tasks' losses with their slopes, worked out by hand for `LifeTrainer`.

Each takes a head's output [outputs, batch], and gives the loss and its slope in every one of those numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from rulfront.methods.losses import WeightedMSE
from rulfront.metrics import CAP, HEALTH_CLASSES
from rulfront.predictors.neural.decision_rule import BEND, LOG_FAINTEST, POINT_RULS, POINTS, STEEPNESS
from rulfront.predictors.neural.examples import Examples
from rulfront.predictors.neural.life import softplus
from rulfront.predictors.neural.trainer import MEAN_PULL

Sloped = tuple[float, np.ndarray]
# A column for each class, and a last one of zeros, which UNKNOWN_HEALTH picks.
_ONE_HOT = np.eye(len(HEALTH_CLASSES), len(HEALTH_CLASSES) + 1, dtype=np.float32)
_POSITIONS = np.arange(POINTS, dtype=np.float32)[:, None]


def health_loss(logits: np.ndarray, examples: Examples, batch: np.ndarray) -> Sloped:
    """Cross-entropy. An example of unknown health adds nothing."""
    labels = _ONE_HOT.take(examples.health.take(batch), axis=1)
    log_chances, chances = _softmax(logits)
    if examples.censored:
        chances *= labels.sum(axis=0)
    return -float(np.vdot(labels, log_chances)) / len(batch), (chances - labels) / len(batch)


def point_loss(loss: Callable[..., Any], output: np.ndarray, examples: Examples, batch: np.ndarray) -> Sloped:
    """`loss` of the predicted RUL."""
    shortfall = softplus(STEEPNESS * np.maximum(output[0], LOG_FAINTEST / STEEPNESS))
    predicted = CAP - BEND * shortfall
    true = _targets(predicted, examples, batch)
    if type(loss) is WeightedMSE:
        value, slopes = _squares(predicted - true, (2 - true / loss.cap).clip(1, 2))
    elif type(loss) is nn.MSELoss and loss.reduction == "mean":
        value, slopes = _squares(predicted - true, 1.0)
    else:
        value, slopes = _by_autograd(loss, predicted, true)
    # The slope of a softplus s is 1 - exp(-s).
    return value, (slopes * np.expm1(-shortfall) * (BEND * STEEPNESS))[None]


def distribution_loss(logits: np.ndarray, examples: Examples, batch: np.ndarray) -> Sloped:
    """`censored_likelihood`, and the pull on the mean where some labels are only bounds."""
    offset = _POSITIONS - examples.rul.take(batch) * ((POINTS - 1) / CAP)
    log_chances, chances = _softmax(logits)
    shares = np.maximum(1 - np.abs(offset), 0)
    terms = (shares * log_chances).sum(axis=0)
    if not examples.censored:
        return -float(terms.mean()), (chances - shares) / len(batch)

    # A bound is shared among the points beyond it as the network's own chances are.
    bounds = np.flatnonzero(~examples.exact.take(batch))
    beyond = log_chances[:, bounds] + np.log((1 + offset[:, bounds]).clip(1e-30, 1))
    log_shares, shares[:, bounds] = _softmax(beyond)
    terms[bounds] = beyond.max(axis=0) - log_shares.max(axis=0)
    mean = POINT_RULS @ chances
    pull, mean_slopes = _squares(mean - _targets(mean, examples, batch), examples.censored * MEAN_PULL)
    slopes = (chances - shares) / len(batch) + mean_slopes * chances * (POINT_RULS[:, None] - mean)
    return pull - float(terms.mean()), slopes


def _targets(predicted: np.ndarray, examples: Examples, batch: np.ndarray) -> np.ndarray:
    """As `Trainer` has them."""
    if not examples.censored:
        return examples.rul.take(batch)
    if examples.expected is not None:
        return examples.expected.take(batch)
    rul = examples.rul.take(batch)
    return np.where(examples.exact.take(batch), rul, np.maximum(rul, predicted))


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
    shifted = logits - logits.max(axis=0)
    powers = np.exp(np.maximum(shifted, LOG_FAINTEST))
    total = powers.sum(axis=0)
    return shifted - np.log(total), powers / total
