"""The Brier score, weighted for censoring: a proper score, which no model can improve by leaning early or late."""

import numpy as np

from rulfront.survival.curves import Curve
from rulfront.survival.lifetimes import Lives, censoring_survival
from rulfront.survival.outcomes import Outcomes

# In shares of the cap. The third is the default horizon of p_fail.
HORIZONS = (0.06, 0.12, 0.24, 0.48, 0.96)
_LEAST_FOLLOWED = 0.2


def ipc_weights(
    elapsed: np.ndarray, remaining: np.ndarray, failed: np.ndarray, records: Lives, horizon: float
) -> np.ndarray:
    """Inverse probability of censoring weights, G(elapsed) / G(elapsed + min(remaining, horizon)). All are [steps].

    G is the censoring survival of the `records`. A weight is 0 where the outcome is unknown, and also wherever hardly
    any record goes on for the whole horizon: only failures are known there, which would reward telling the date.
    """
    times = elapsed + np.array([0 * remaining, np.minimum(remaining, horizon), 0 * remaining + horizon])
    at_step, at_outcome, at_horizon = censoring_survival(records.end - records.entry, records.failed, times)
    known = failed | (remaining >= horizon)
    comparable = at_horizon >= _LEAST_FOLLOWED * at_step
    return (known & comparable) * at_step / np.maximum(at_outcome, 1e-300)


def brier_score(curves: Curve, seen: Outcomes, elapsed: np.ndarray, records: Lives) -> float:
    """The mean over HORIZONS h of sum w (p(h) - [fails within h])^2 / sum w (Graf and others, 1999).

    The sums are over the steps `seen`, and w is the IPC weight times the time in service.
    """
    scores = []
    for horizon in curves.horizons[-1] * np.array(HORIZONS):
        weights = seen.weight * ipc_weights(elapsed, seen.remaining, seen.failed, records, horizon)
        errors = 1 - curves.survival(horizon) - (seen.failed & (seen.remaining <= horizon))
        scores.append(weights @ errors**2 / max(weights.sum(), 1e-300))
    return float(np.mean(scores))
