"""From a predicted RUL to a survival curve: what followed similar predictions on held-out units, survivors included.

Steps are grouped by prediction, and each group gets a Kaplan-Meier curve. At each horizon the chances of failing are
then made to fall as the prediction rises (isotonic regression), which pools groups wherever they cannot be told apart.
So a model that knows nothing gives every unit about the fleet's own risk, whatever it predicts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Protocol

import numpy as np
import scipy

from rulfront.errors import InputError
from rulfront.survival.curves import Curve
from rulfront.survival.evidence import fewest_for_interval
from rulfront.survival.history import History
from rulfront.survival.lifetimes import kaplan_meier

_INTERVALS = 125
# Groups end at this many quantiles of the predictions that were followed by a failure, and of all predictions.
_FAILING_GROUPS = 60
_ALL_GROUPS = 20
# Groups are blurred over this many neighbours, divided by the root of the number of failures. Tuned on the simulators.
_BLUR = 4.0
# A kind of history is calibrated apart if it precedes this share of the failures, or this many.
_OWN_SHARE = 0.6
_OWN_FAILURES = 60
# Pooled groups would tie. This tilt, too small to matter otherwise, keeps them in the order that the model gave.
_TILT = 1e-3
# Conformal prediction narrows each tail by one unit's worth. Only this share of that is needed, as a unit gives many
# errors, and the mean of the runs errs less than the single runs that are calibrated. Tuned on the simulators.
_CONFORMAL_SHARE = 0.25
_LEAST_TAIL = 0.004
# An interval that ends at the cap cannot miss above. Its lower end takes over that tail while the chance of outlasting
# the cap rises by this much.
_HANDOVER = 0.1


class Calibrated(Protocol):
    """What a model needs of its calibration, in any format."""

    @property
    def failures(self) -> int: ...

    def supports(self, level: float) -> bool: ...

    def bounds(self, history: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Predicted values [knots], and the interval at each [2, knots]."""

    def failure_chance(self, predicted: np.ndarray, history: np.ndarray, horizon: float) -> np.ndarray: ...

    def usual_chance(self, horizon: float) -> float:
        """The chance of failing within the horizon for a unit drawn at random from those in service."""


@dataclass(frozen=True)
class Outcomes:
    """Held-out steps: the prediction, the time then `remaining` on record, and whether that ended in failure."""

    predicted: np.ndarray
    remaining: np.ndarray
    failed: np.ndarray
    weight: np.ndarray
    asset: np.ndarray
    history: np.ndarray

    @staticmethod
    def joined(parts: list["Outcomes"]) -> "Outcomes":
        return Outcomes(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Outcomes)))

    def take(self, which: np.ndarray) -> "Outcomes":
        return Outcomes(*(getattr(self, f.name)[which] for f in fields(Outcomes)))

    def failures(self, cap: float) -> int:
        """The assets that failed within the cap of one of these steps."""
        return len(np.unique(self.asset[self.failed & (self.remaining <= cap)]))


@dataclass(frozen=True)
class CalibrationTable:
    """`survival` [knots, horizons] is the survival curve that follows each predicted value in `knots`.

    Its first column is short of 1 by the chance that a step is the very row on which the unit failed.
    """

    knots: np.ndarray
    survival: np.ndarray
    cap: float

    @staticmethod
    def fit(seen: Outcomes, cap: float) -> "CalibrationTable":
        """A life table for each group of predictions, smoothed across groups, then isotonic in the prediction."""
        group = _groups(seen, cap)
        bandwidth = _BLUR / np.sqrt(max(seen.failures(cap), 1))

        def smoothed(sums: np.ndarray) -> np.ndarray:
            return scipy.ndimage.gaussian_filter1d(sums, bandwidth, axis=0, mode="constant", truncate=3)

        weight = smoothed(np.bincount(group, seen.weight))
        mean_prediction = smoothed(np.bincount(group, seen.weight * seen.predicted)) / weight
        events, at_risk = map(smoothed, _life_table(seen, group, cap))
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
        return CalibrationTable(knots, np.minimum.accumulate(survival, axis=1)[distinct], cap)

    def failure_chance(self, predicted: np.ndarray, horizon: float) -> np.ndarray:
        """[steps]: 1 - S(horizon) / S(0), as a unit that is in service did not fail on this very row."""
        horizons = np.linspace(0, self.cap, self.survival.shape[1])
        conditional = self.survival / np.maximum(self.survival[:, :1], 1e-12)
        at_knots = np.maximum.accumulate(Curve.with_mean(horizons, conditional).survival(horizon))
        survival = np.interp(predicted, self.knots, at_knots).clip(0, 1)
        return 1 - survival ** (1 + _TILT * (1 - predicted / self.cap))

    def bounds(self, level: float, failures: int) -> np.ndarray:
        """[2, knots]: the quantiles of the capped RUL that leave (1 - level) / 2 in each tail, or a little less."""
        beyond_cap = self.survival[:, -1]
        # Survivors inform a curve too: where a tenth fail, it rests on ten times as many units as failures.
        one_unit = (1 - beyond_cap) / max(failures, 1)
        upper_level = (1 + level) / 2 * (1 + _CONFORMAL_SHARE * one_unit)
        tail = np.maximum(1 - upper_level, min(_LEAST_TAIL, (1 - level) / 2))
        lower_tail = tail * (1 + np.clip((beyond_cap - tail) / _HANDOVER, 0, 1))
        return np.array([self._quantile(lower_tail), self._quantile(1 - tail)])

    def _quantile(self, levels: np.ndarray) -> np.ndarray:
        failed_by = 1 - self.survival
        rise = np.maximum(np.diff(failed_by, axis=1), 1e-12)
        return np.clip((levels[:, None] - failed_by[:, :-1]) / rise, 0, 1).mean(axis=1) * self.cap


@dataclass(frozen=True)
class Calibration:
    """A table for each History, the fleet's `usual` survival curve, and the furthest that any record reached."""

    tables: list[CalibrationTable]
    usual: CalibrationTable
    failures: int
    reach: float

    @staticmethod
    def fit(whole: Outcomes, recent: list[Outcomes], cap: float) -> "Calibration":
        """`whole` are the held-out records as they are, and `recent` the same records cut into pieces."""
        failures = whole.failures(cap)
        pooled = CalibrationTable.fit(whole, cap)
        everything = Outcomes.joined([whole, *recent])
        tables = []
        for history in History:
            source = whole if history == History.FROM_NEW else everything
            own = source.take(source.history == history)
            enough = own.failures(cap) >= max(min(_OWN_SHARE * failures, _OWN_FAILURES), 1)
            tables.append(CalibrationTable.fit(own, cap) if enough else pooled)
        usual = CalibrationTable.fit(replace(whole, predicted=np.full(len(whole.predicted), cap)), cap)
        reach = cap if whole.failed.all() else min(whole.remaining.max(), cap)
        return Calibration(tables, usual, failures, reach)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], cap: float, failures: int) -> "Calibration":
        tables = [CalibrationTable(arrays[f"{name}.knots"], arrays[f"{name}.lasting"], cap) for name in _SAVED_AS]
        return Calibration(tables[:-1], tables[-1], failures, arrays["reach"].item())

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"reach": np.array([self.reach], float)}
        for name, table in zip(_SAVED_AS, [*self.tables, self.usual], strict=True):
            arrays |= {f"{name}.knots": table.knots, f"{name}.lasting": table.survival}
        return arrays

    def supports(self, level: float) -> bool:
        return self.failures >= fewest_for_interval(level)

    def bounds(self, history: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        table = self.tables[history]
        low, high = table.bounds(level, self.failures)
        return table.knots, np.array([np.minimum(low, self.reach), high])

    def failure_chance(self, predicted: np.ndarray, history: np.ndarray, horizon: float) -> np.ndarray:
        chance = np.empty(len(predicted))
        for kind, table in enumerate(self.tables):
            chance[history == kind] = table.failure_chance(predicted[history == kind], horizon)
        return chance

    def usual_chance(self, horizon: float) -> float:
        return float(self.usual.failure_chance(self.usual.knots, horizon)[0])


_SAVED_AS = (*(f"history_{history.value}" for history in History), "usual")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.9, not {level:g}.")


def interval(
    calibration: Calibrated, predicted: np.ndarray, history: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends for each step, which always hold its prediction."""
    low = predicted.astype(float)
    high = predicted.astype(float)
    for kind in np.unique(history).tolist():
        knots, (lows, highs) = calibration.bounds(kind, level)
        own = predicted[history == kind]
        low[history == kind] = np.minimum(np.interp(own, knots, lows), own)
        high[history == kind] = np.maximum(np.interp(own, knots, highs), own)
    return low, high


def _groups(seen: Outcomes, cap: float) -> np.ndarray:
    """[steps]: each prediction's group. They are numbered in rising order, and none is empty."""
    failing = seen.failed & (seen.remaining <= cap)
    # Sorting first is quicker than letting NumPy partition at so many quantiles.
    edges = [np.quantile(np.sort(seen.predicted), np.linspace(0, 1, _ALL_GROUPS + 1)[1:-1])]
    if failing.any():
        edges.append(np.quantile(np.sort(seen.predicted[failing]), np.linspace(0, 1, _FAILING_GROUPS + 1)[1:-1]))
    group = np.searchsorted(np.unique(np.concatenate(edges)), seen.predicted)
    return np.cumsum(np.bincount(group) > 0)[group] - 1


def _life_table(seen: Outcomes, group: np.ndarray, cap: float) -> tuple[np.ndarray, np.ndarray]:
    """The weight that fails in each interval of the horizon, and that at risk in it, as [groups, 1 + intervals].

    The first column is for failing on the row itself. A record that stops within an interval counts for its share.
    """
    position = np.minimum(np.round(seen.remaining * (_INTERVALS / cap), 6), _INTERVALS + 1)
    last = np.ceil(position).astype(int)
    shape = group.max() + 1, _INTERVALS + 2
    cell = group * shape[1] + last

    def tally(weight: np.ndarray) -> np.ndarray:
        return np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)

    reaching = np.cumsum(tally(seen.weight)[:, ::-1], axis=1)[:, ::-1]
    unexposed = tally(seen.weight * ~seen.failed * (last - position))
    return tally(seen.weight * seen.failed)[:, :-1], (reaching - unexposed)[:, :-1]
