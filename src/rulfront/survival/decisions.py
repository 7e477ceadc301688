"""From a forecast to the prediction with the least expected cost, by the errors that followed such forecasts.

A cost that is convex in the error d = predicted - true is least where its expected slope is 0 (Gneiting 2011, "Making
and evaluating point forecasts"). So a cost is given here by its slope in d.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rulfront.metrics import CLAMP, LATE

Slope: TypeAlias = Callable[[np.ndarray], np.ndarray]

# In shares of the reach: the forecasts at which a rule is set, and the offsets of the truth from them.
_KNOTS = np.linspace(0, 1, 51)
_OFFSETS = np.linspace(-1, 1, 401)
# The kernel's sd for one unit. It narrows with the cube root of their number.
_BANDWIDTH = 0.1


@dataclass(frozen=True)
class DecisionRule:
    """It reports `values` for the forecasts at `knots`, and is linear between them."""

    knots: np.ndarray
    values: np.ndarray

    def __call__(self, forecasts: np.ndarray) -> np.ndarray:
        return np.interp(forecasts, self.knots, self.values)


def hybrid_slope(nasa_weight: float, early: float, late: float) -> Slope:
    """Of (1 - nasa_weight) d² + nasa_weight x the NASA cost, in cycles of a tenth of `late`. As in the hybrid loss, the
    NASA term's slope stops growing at the clamp."""

    def slope(errors: np.ndarray) -> np.ndarray:
        cycles = errors * LATE / late
        constant = np.where(errors > 0, LATE, early * LATE / late)
        nasa = np.sign(cycles) * np.exp(np.minimum(np.abs(cycles), CLAMP) / constant) / constant
        return (1 - nasa_weight) * 2 * cycles + nasa_weight * nasa

    return slope


def quantile_slope(level: float) -> Slope:
    """Of a cost for each unit of time late and early, where level = early / (early + late)."""
    return lambda errors: (np.sign(errors) + 1) / 2 - level


@dataclass(frozen=True)
class CalibratedErrors:
    """`counts` [groups, knots, offsets]: for each group of units, where the truth lay around each forecast.

    The `weights` are those counts, smoothed over the knots.
    """

    counts: np.ndarray
    weights: np.ndarray
    reach: float

    @staticmethod
    def fit(
        predicted: np.ndarray, true: np.ndarray, weight: np.ndarray, group: np.ndarray, units: int, reach: float
    ) -> "CalibratedErrors":
        """From held-out steps [n] of so many `units`. Forecasts run from 0 to the `reach`."""
        shape = group.max() + 1, len(_KNOTS), len(_OFFSETS)
        shares = np.clip(predicted / reach, 0, 1)
        knot = np.rint(shares * (len(_KNOTS) - 1)).astype(int)
        position = np.interp(true / reach - shares, _OFFSETS, np.arange(len(_OFFSETS)))
        below = np.minimum(position.astype(int), len(_OFFSETS) - 2)
        cell = np.ravel_multi_index((group, knot, below), shape)
        counts = np.bincount(cell, weight * (below + 1 - position), np.prod(shape))
        counts += np.bincount(cell + 1, weight * (position - below), np.prod(shape))
        distances = np.subtract.outer(_KNOTS, _KNOTS) / (_BANDWIDTH / np.cbrt(units))
        # The floor lets a knot that no forecast came near borrow from all the others.
        kernel = np.exp(-(distances**2) / 2) + 1e-12
        return CalibratedErrors(counts.reshape(shape), kernel @ counts.reshape(shape), reach)

    def rules(self, slope: Slope) -> tuple[DecisionRule, list[DecisionRule]]:
        """The best rule by all the groups, and for each group the best by the others."""
        count = len(_OFFSETS)
        by_gap = slope(np.arange(1 - count, count) * (_OFFSETS[1] - _OFFSETS[0]) * self.reach)
        # [groups, knots, shifts]: the summed slope when a forecast is moved by each of the offsets.
        slopes = self.weights @ by_gap[count - 1 + np.arange(count) - np.arange(count)[:, None]]
        by_all, *by_others = (self._rule(slopes[groups].sum(axis=0), noise) for groups, noise in self._noise_in_bias)
        return by_all, by_others

    @cached_property
    def _noise_in_bias(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For all the groups, and then for all but each: those groups, and the part of their bias to leave alone."""
        everyone = np.arange(len(self.counts))
        sets = [everyone, *(np.delete(everyone, group) for group in everyone)]
        return [(groups, (1 - self._trust_in_bias(groups)) * self._bias(groups)) for groups in sets]

    def _rule(self, summed: np.ndarray, noise_in_bias: np.ndarray) -> DecisionRule:
        rises = np.maximum(np.diff(summed, axis=1), 1e-300)
        # The length over which the slope is negative, counted in offsets.
        negative = np.clip(-summed[:, :-1], 0, rises) / rises
        best = np.interp(negative.sum(axis=1), np.arange(len(_OFFSETS)), _OFFSETS)
        shares = _KNOTS + best - noise_in_bias
        rising = (np.maximum.accumulate(shares) + np.minimum.accumulate(shares[::-1])[::-1]) / 2
        return DecisionRule(_KNOTS * self.reach, rising.clip(0, 1) * self.reach)

    def _bias(self, groups: np.ndarray) -> np.ndarray:
        """[knots]: the mean offset of the truth."""
        weights = self.weights[groups].sum(axis=0)
        return weights @ _OFFSETS / np.maximum(weights.sum(axis=1), 1e-300)

    def _trust_in_bias(self, groups: np.ndarray) -> float:
        """From 0 to 1: the least-squares weight of the other groups' bias, as a forecast of each group's errors.

        For a model that is not biased, what looks like bias is noise, and to correct for it would add error.
        """
        by_others = np.array([self._bias(groups[groups != group]) for group in groups])
        own = self.counts[groups]
        weight = (by_others * (own @ _OFFSETS)).sum() / max((by_others**2 * own.sum(axis=2)).sum(), 1e-300)
        return float(np.clip(weight, 0, 1))
