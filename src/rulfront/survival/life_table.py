"""From a predicted RUL to a survival curve: what followed similar predictions on held-out units, survivors included.

Steps are grouped by prediction, and each group gets a Kaplan-Meier curve. At each horizon the chances of failing are
then made to fall as the prediction rises (isotonic regression), which pools groups wherever they cannot be told apart.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.survival.curves import Curve
from rulfront.survival.horizons import interval_of
from rulfront.survival.lifetimes import kaplan_meier
from rulfront.survival.outcomes import Outcomes

# Groups end at this many quantiles of the predictions that were followed by a failure, and of all predictions.
_FAILING_GROUPS = 60
_ALL_GROUPS = 20
# Groups are blurred over this many neighbours, divided by the root of the number of failures. Tuned on the simulators.
_BLUR = 4.0
# Pooled groups would tie. This tilt, too small to matter otherwise, keeps them in the order that the model gave.
TILT = 1e-3


@dataclass(frozen=True)
class LifeTable:
    """`survival` [knots, horizons] follows each predicted value in `knots`, for a unit that is still in service."""

    knots: np.ndarray
    horizons: np.ndarray
    survival: np.ndarray

    @staticmethod
    def fit(seen: Outcomes, horizons: np.ndarray) -> "LifeTable":
        """A life table for each group of predictions, smoothed across groups, then isotonic in the prediction."""
        cap = horizons[-1]
        seen = seen.take(seen.remaining > 0)
        if not len(seen.remaining):
            return LifeTable(np.array([cap]), horizons, np.ones((1, len(horizons))))
        group = _groups(seen, cap)
        bandwidth = _BLUR / np.sqrt(max(seen.failures(cap), 1))

        def smoothed(sums: np.ndarray) -> np.ndarray:
            return scipy.ndimage.gaussian_filter1d(sums, bandwidth, axis=0, mode="constant", truncate=3)

        weight = smoothed(np.bincount(group, seen.weight))
        mean_prediction = smoothed(np.bincount(group, seen.weight * seen.predicted)) / weight
        events, at_risk = map(smoothed, _events_and_at_risk(seen, group, horizons))
        least_at_risk = 1e-9 * weight[:, None]
        survival = kaplan_meier(events, np.maximum(at_risk, least_at_risk), axis=1)

        # At a horizon, a group counts by the weight of its steps that are not yet censored.
        survivors = (at_risk - events)[:, :-1]
        censored = survivors - at_risk[:, 1:]
        censoring_survival = kaplan_meier(censored, np.maximum(survivors, least_at_risk), axis=1)
        uncensored = weight[:, None] * np.insert(np.maximum(censoring_survival, 1e-6), 0, 1, axis=1)
        for column, weights in zip(survival.T, uncensored.T, strict=True):
            column[:] = scipy.optimize.isotonic_regression(column, weights=weights).x
        knots, distinct = np.unique(np.round(mean_prediction / cap, 9) * cap, return_index=True)
        survival = np.minimum.accumulate(np.insert(survival, 0, 1, axis=1), axis=1)
        return LifeTable(knots, horizons, survival[distinct])

    def curves(self, predicted: np.ndarray) -> Curve:
        position = np.interp(predicted, self.knots, np.arange(len(self.knots)))
        before = position.astype(int)
        rise = np.diff(self.survival, axis=0, append=self.survival[-1:])
        surviving = self.survival[before] + (position - before)[:, None] * rise[before]
        tilt = TILT * (1 - predicted[:, None] / self.horizons[-1])
        return Curve.with_mean(self.horizons, surviving * (1 - tilt * (1 - surviving)))


def _groups(seen: Outcomes, cap: float) -> np.ndarray:
    """[steps]: each prediction's group. They are numbered in rising order, and none is empty."""
    failing = seen.failed & (seen.remaining <= cap)
    # Sorting first is quicker than letting NumPy partition at so many quantiles.
    edges = [np.quantile(np.sort(seen.predicted), np.linspace(0, 1, _ALL_GROUPS + 1)[1:-1])]
    if failing.any():
        # Squaring gives the last steps before a failure groups of their own.
        levels = np.linspace(0, 1, _FAILING_GROUPS + 1)[1:-1] ** 2
        edges.append(np.quantile(np.sort(seen.predicted[failing]), levels))
    group = np.searchsorted(np.unique(np.concatenate(edges)), seen.predicted)
    return np.cumsum(np.bincount(group) > 0)[group] - 1


def _events_and_at_risk(seen: Outcomes, group: np.ndarray, horizons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight that fails in each interval of the horizon, and that at risk in it, as [groups, intervals].

    A record that stops within an interval counts for its share.
    """
    last = interval_of(seen.remaining, horizons)
    unreached = (last + 1 - np.interp(seen.remaining, horizons, np.arange(len(horizons)))).clip(0, 1)
    shape = group.max() + 1, len(horizons)
    cell = group * shape[1] + last

    def tally(weight: np.ndarray) -> np.ndarray:
        return np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)

    reaching = np.cumsum(tally(seen.weight)[:, ::-1], axis=1)[:, ::-1]
    unexposed = tally(seen.weight * ~seen.failed * unreached)
    return tally(seen.weight * seen.failed)[:, :-1], (reaching - unexposed)[:, :-1]
