"""The Brier score, weighted for censoring: a proper score, which no model can improve by leaning early or late."""

import numpy as np

from rulfront.decision.calibration import Outcomes, Table
from rulfront.fleet.lifetimes import chance_of_lasting
from rulfront.fleet.splitters import dealt_out
from rulfront.fleet.weights import LEAST_CHANCE

# In shares of the cap. The third is the default horizon of p_fail.
HORIZONS = (0.06, 0.12, 0.24, 0.48, 0.96)


def censoring_weights(remaining: np.ndarray, failed: np.ndarray, horizon: float) -> np.ndarray:
    """0 where a record stops before the horizon, else the inverse chance of its lasting until the outcome."""
    known = failed | (remaining >= horizon)
    return known / np.maximum(chance_of_lasting(remaining, failed, np.minimum(remaining, horizon)), LEAST_CHANCE)


class Brier:
    """Scores candidates' predictions for one set of steps, as a mean over HORIZONS and over time in service.

    The chances scored are those that would be served, except that each asset's are calibrated on other assets.
    """

    def __init__(self, steps: Outcomes, cap: float) -> None:
        self.cap, self.horizons = cap, cap * np.array(HORIZONS)
        _, self.asset = np.unique(steps.asset, return_inverse=True)
        failed_assets = np.bincount(self.asset, steps.failed) > 0
        self.group = dealt_out(failed_assets, 5, np.random.default_rng(0))[self.asset]
        self.fails = [steps.failed & (steps.remaining <= horizon) for horizon in self.horizons]
        in_service = steps.remaining > 0
        self.weights = np.zeros((len(HORIZONS), len(in_service)))
        for weights, horizon in zip(self.weights, self.horizons, strict=True):
            known = censoring_weights(steps.remaining[in_service], steps.failed[in_service], horizon)
            weights[in_service] = steps.weight[in_service] * known
            weights /= max(weights.sum(), 1e-300) * len(HORIZONS)

    def shares(self, seen: Outcomes) -> np.ndarray:
        """[assets]: parts that sum to the score."""
        squares = np.zeros(len(seen.predicted))
        for group in np.unique(self.group):
            judged = self.group == group
            table = Table.fit(seen if judged.all() else seen.take(~judged), self.cap)
            for horizon, fails, weights in zip(self.horizons, self.fails, self.weights, strict=True):
                chance = table.failure_chance(seen.predicted[judged], horizon)
                squares[judged] += weights[judged] * (chance - fails[judged]) ** 2
        return np.bincount(self.asset, squares)
