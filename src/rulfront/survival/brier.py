"""The Brier score, weighted for censoring: a proper score, which no model can improve by leaning early or late."""

import numpy as np

from rulfront.survival.calibration import CalibrationTable, Outcomes
from rulfront.survival.folds import stratified_folds
from rulfront.survival.lifetimes import Lives, censoring_survival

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


class Brier:
    """BS = the mean over HORIZONS h of sum w (p(h) - [fails within h])^2 / sum w (Graf and others, 1999).

    The sums are over `steps`, and w is the IPC weight times the time in service. The chances p are those that would be
    served, except that each asset's are calibrated on other assets.
    """

    def __init__(self, steps: Outcomes, elapsed: np.ndarray, records: Lives, cap: float) -> None:
        self.cap = cap
        self.horizons = cap * np.array(HORIZONS)
        _, self.asset = np.unique(steps.asset, return_inverse=True)
        failed_assets = np.bincount(self.asset, steps.failed) > 0
        self.fold = stratified_folds(failed_assets, 5, np.random.default_rng(0))[self.asset]
        # These are [horizons, steps].
        self.fails = steps.failed & (steps.remaining <= self.horizons[:, None])
        weights = np.array([ipc_weights(elapsed, steps.remaining, steps.failed, records, h) for h in self.horizons])
        weights *= steps.weight * (steps.remaining > 0)
        self.weights = weights / (np.maximum(weights.sum(axis=1, keepdims=True), 1e-300) * len(HORIZONS))

    def shares(self, seen: Outcomes) -> np.ndarray:
        """[assets]: parts that sum to the score of these predictions for the same steps."""
        squares = np.zeros(len(seen.predicted))
        for fold in np.unique(self.fold):
            held_out = self.fold == fold
            table = CalibrationTable.fit(seen if held_out.all() else seen.take(~held_out), self.cap)
            predicted = seen.predicted[held_out]
            chances = np.array([table.failure_chance(predicted, horizon) for horizon in self.horizons])
            errors = chances - self.fails[:, held_out]
            squares[held_out] = (self.weights[:, held_out] * errors**2).sum(axis=0)
        return np.bincount(self.asset, squares)
