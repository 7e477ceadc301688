"""From the RUL head's output to a prediction in cycles. It is a RUL [n], or logits [n, POINTS] over even RULs."""

from functools import cache
from typing import Any

import numpy as np

from rulfront.errors import Diverged
from rulfront.metrics import CAP, CLAMP, EARLY, LATE

POINTS = 26
POINT_RULS = np.linspace(0, CAP, POINTS, dtype=np.float32)
# A head of one output x predicts CAP - BEND x softplus(STEEPNESS x). That bends toward the cap as the labels do, which
# the trunk then need not learn.
BEND, STEEPNESS = 25.0, 2.0
# Fainter chances change nothing, and the processor is slow with numbers near 0.
LOG_FAINTEST = -50.0
_BATCH = 256


def decided(output: np.ndarray, nasa_weight: float) -> np.ndarray:
    """The RUL [n], from 0 to the cap. For logits, the one that minimises the expected hybrid cost."""
    if output.ndim == 1:
        predicted = output.clip(0, CAP)
    elif nasa_weight == 0:
        predicted = chances(output) @ POINT_RULS
    else:
        batches = np.split(chances(output), range(_BATCH, len(output), _BATCH))
        predicted = np.concatenate([crossing(batch @ cost_slopes(nasa_weight)) for batch in batches])
    if not np.isfinite(predicted).all():
        raise Diverged("some predictions are not finite")
    return predicted


def chances(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), LOG_FAINTEST))
    return powers / powers.sum(axis=1, keepdims=True)


@cache
def cost_slopes(nasa_weight: float) -> np.ndarray:
    """[POINTS, predictions]: the hybrid cost's slope for each true RUL, at predictions half a cycle apart."""
    errors = np.arange(2 * int(CAP) + 1) / 2 - POINT_RULS[:, None]
    # As in the hybrid loss, the slope stops growing at the clamp. Otherwise the softmax's faint tails would decide.
    clamped = errors.clip(-CLAMP, CLAMP)
    nasa = np.sign(errors) * np.where(errors > 0, np.exp(clamped / LATE) / LATE, np.exp(-clamped / EARLY) / EARLY)
    return ((1 - nasa_weight) * 2 * errors + nasa_weight * nasa).astype(np.float32)


def crossing(slopes: Any) -> Any:
    """For an array or tensor of expected slopes [n, predictions]: the prediction at which each is 0.

    The cost is convex, so its slope crosses zero once. The length of the grid over which the slope is negative is that
    crossing, and unlike an argmin it moves smoothly with the inputs.
    """
    rises = (slopes[:, 1:] - slopes[:, :-1]).clip(min=1e-9)
    return (-slopes[:, :-1] / rises).clip(0, 1).sum(1) / 2
