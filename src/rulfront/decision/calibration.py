"""What the true RUL turned out to be, on held-out units, when a model predicted a given value."""

from dataclasses import dataclass

import numpy as np

from rulfront.errors import InputError

LEVELS = np.linspace(0, 1, 401)
# Each knot draws on this share of the held-out weight: the predictions nearest to it.
_NEIGHBOURHOOD = 0.06


@dataclass(frozen=True)
class Calibration:
    """`quantiles` [knots, LEVELS] of the capped RUL at each predicted value in `knots`, from `failures` units."""

    knots: np.ndarray
    quantiles: np.ndarray
    failures: int

    @staticmethod
    def fit(predicted: np.ndarray, true: np.ndarray, weight: np.ndarray, cap: float, failures: int) -> "Calibration":
        """Local quantiles, so that the level holds at each predicted stage of life and not just on average."""
        order = np.argsort(predicted, kind="stable")
        predicted, true, weight = predicted[order], np.minimum(true[order], cap), weight[order]
        share = np.cumsum(weight) / weight.sum()
        crowded = np.interp(np.linspace(0, 1, 51), share, predicted)
        knots = np.unique(np.round(np.r_[np.linspace(0, 1, 51), crowded / cap], 4)) * cap
        # Few failures need wider neighbourhoods to have enough different errors in them.
        half = np.clip(1 / max(failures, 1), _NEIGHBOURHOOD, 0.2) / 2
        quantiles = []
        for knot, centre in zip(knots, np.clip(np.interp(knots, predicted, share), half, 1 - half), strict=True):
            first, last = np.searchsorted(share, [centre - half, centre + half])
            near = slice(first, last + 1)
            # Move each neighbour to the knot, except that over a short move "at the cap" stays at the cap.
            move = knot - predicted[near]
            moved = np.where((true[near] >= cap) & (move > -0.1 * cap), cap, np.clip(true[near] + move, 0, cap))
            quantiles.append(np.quantile(moved, LEVELS, weights=weight[near], method="inverted_cdf"))
        return Calibration(knots, np.array(quantiles), failures)

    def supports(self, level: float) -> bool:
        """n failed units can vouch for a level of n / (n + 1) at most."""
        return level <= self.failures / (self.failures + 1) + 1e-9

    def bounds(self, level: float) -> np.ndarray:
        """[2, knots]: the interval at each knot, widened as in conformal prediction for the number of units."""
        if not 0 < level < 1:
            raise InputError(f"--level must lie between 0 and 1, such as 0.9, not {level:g}.")
        tail = max(1 - level * (1 + 1 / max(self.failures, 1)), 0) / 2
        return np.array([np.interp([tail, 1 - tail], LEVELS, row) for row in self.quantiles]).T

    def interval(self, predicted: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = (np.interp(predicted, self.knots, bound) for bound in self.bounds(level))
        return np.minimum(low, predicted), np.maximum(high, predicted)

    def failure_chance(self, predicted: np.ndarray, horizon: float) -> np.ndarray:
        """P(RUL <= horizon), which never rises with the predicted RUL."""
        grid = np.linspace(0, self.knots[-1], 501)
        chances = np.mean([np.interp(grid, self.knots, column) <= horizon for column in self.quantiles.T], axis=0)
        falling = (np.minimum.accumulate(chances) + np.maximum.accumulate(chances[::-1])[::-1]) / 2
        return np.interp(predicted, grid, falling)
