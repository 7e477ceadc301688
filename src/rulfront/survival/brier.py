"""The Brier score, weighted for censoring: a proper score, which no model can improve by leaning early or late."""

import numpy as np

from rulfront.survival.calibration import CalibrationTable, Outcomes
from rulfront.survival.folds import dealt_out
from rulfront.survival.lifetimes import Lives, censoring_survival

# In shares of the cap. The third is the default horizon of p_fail.
HORIZONS = (0.06, 0.12, 0.24, 0.48, 0.96)
_LEAST_FOLLOWED = 0.2


def censoring_weights(
    elapsed: np.ndarray, remaining: np.ndarray, failed: np.ndarray, records: Lives, horizon: float
) -> np.ndarray:
    """For steps this far into the `records`: the inverse chance of a record lasting until the outcome is known.

    It is 0 where the outcome is unknown. It is 0 too from wherever hardly any record goes on for the whole horizon:
    only failures are known there, and a model that could tell the date would gain by predicting them for all.
    """

    def lasting(times: np.ndarray) -> np.ndarray:
        return censoring_survival(records.end - records.entry, records.failed, times)

    so_far = lasting(elapsed)
    comparable = lasting(elapsed + horizon) >= _LEAST_FOLLOWED * so_far
    known = failed | (remaining >= horizon)
    return (known & comparable) * so_far / np.maximum(lasting(elapsed + np.minimum(remaining, horizon)), 1e-300)


class Brier:
    """Scores candidates' predictions for one set of steps, as a mean over HORIZONS and over time in service.

    The chances scored are those that would be served, except that each asset's are calibrated on other assets.
    """

    def __init__(self, steps: Outcomes, elapsed: np.ndarray, records: Lives, cap: float) -> None:
        self.cap, self.horizons = cap, cap * np.array(HORIZONS)
        _, self.asset = np.unique(steps.asset, return_inverse=True)
        failed_assets = np.bincount(self.asset, steps.failed) > 0
        self.group = dealt_out(failed_assets, 5, np.random.default_rng(0))[self.asset]
        self.fails = [steps.failed & (steps.remaining <= horizon) for horizon in self.horizons]
        in_service = steps.weight * (steps.remaining > 0)
        self.weights = np.array(
            [
                in_service * censoring_weights(elapsed, steps.remaining, steps.failed, records, horizon)
                for horizon in self.horizons
            ]
        )
        for weights in self.weights:
            weights /= max(weights.sum(), 1e-300) * len(HORIZONS)

    def shares(self, seen: Outcomes) -> np.ndarray:
        """[assets]: parts that sum to the score."""
        squares = np.zeros(len(seen.predicted))
        for group in np.unique(self.group):
            judged = self.group == group
            table = CalibrationTable.fit(seen if judged.all() else seen.take(~judged), self.cap)
            for horizon, fails, weights in zip(self.horizons, self.fails, self.weights, strict=True):
                chance = table.failure_chance(seen.predicted[judged], horizon)
                squares[judged] += weights[judged] * (chance - fails[judged]) ** 2
        return np.bincount(self.asset, squares)
