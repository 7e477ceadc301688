"""Fit `degradation`: choose the shapes that best forecast each unit's later readings from its earlier ones."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.errors import InputError
from rulfront.features.loads import loads
from rulfront.features.scan import Scan, jumps
from rulfront.features.signals import Signals
from rulfront.features.wear import Wear
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.sampling import drawn, sample_of_units
from rulfront.fleet.splitters import FEWEST_FAILURES, rests_on_limit
from rulfront.fleet.weights import usual_step
from rulfront.predictors import paths
from rulfront.predictors.degradation import Account, FittedDegradation, Gauge, moments
from rulfront.predictors.paths import Moments, Shape

# Each clock's power and growth. The first is a straight line.
_CLOCKS = (
    *((power, 0.0) for power in (1.0, 0.35, 0.5, 0.7, 0.85, 1.2, 1.5, 2.0, 3.0, 5.0)),
    *((1.0, growth) for growth in (0.4, 0.7, 1.0, 1.4, 2.0, 3.0)),
)
_MOST_ROWS, _PAIRS = 60_000, 2000
# Shapes with less credit are dropped.
_LEAST_CREDIT = 0.03
# The logs of a shape's prior weight and of its four parts of the variance.
_BOUNDS = [(-14.0, 6.0), (-12.0, 1.0), (-12.0, 1.0), (-8.0, 2.0), (-8.0, 2.0)]
_SLOWEST = 1e-3
# The course counts as seen up to the wear that this share of the units are under.
_MOST_UNITS = 0.8


class Degradation:
    name: ClassVar[str] = "degradation"

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> FittedDegradation:
        fleet = train.take(np.flatnonzero(sample_of_units(train, _MOST_ROWS, rng)))
        gauge, signal = _gauge(fleet)
        wear, unit_loads = gauge.read(Scan(fleet))
        pairs, typical_age = _Pairs.draw(fleet, wear, cap, rng), max(float(np.median(fleet.ends)), cap / 100)

        accounts, scores = [], []
        for power, growth in _CLOCKS if fleet.age_known.mean() >= 0.9 else _CLOCKS[:1]:
            clock = paths.clock_of(fleet.age / typical_age, power, growth, np)
            pace = _pace_by_load(moments(wear, clock, fleet, cap, fleet.lasts), unit_loads[fleet.lasts])
            seen, usual_pace = moments(wear, clock, fleet, cap, pairs.now), np.exp(unit_loads[pairs.now] @ pace)
            shape, score = _best_shape(power, seen, usual_pace, clock[pairs.later], wear[pairs.later])
            accounts.append(Account(replace(shape, growth=growth), 0.0, pace.tolist()))
            scores.append(score)
        # The pairs of one unit tell much the same story, so each unit counts as one observation.
        credits = scipy.special.softmax(np.array(scores) * len(fleet))
        kept = [
            replace(account, credit=float(credit))
            for account, credit in zip(accounts, credits, strict=True)
            if credit >= _LEAST_CREDIT or account is accounts[0]
        ]
        reached = _reached(fleet, wear, cap, kept[int(np.argmax([one.credit for one in kept]))].shape, typical_age)
        tried = float(np.quantile(_present(wear, fleet, -1), _MOST_UNITS)) if rests_on_limit(train) else None
        return FittedDegradation(gauge, kept, reached, typical_age, cap, signal, fleet.limit is not None, tried)


def _gauge(fleet: Fleet) -> tuple[Gauge, str]:
    """The gauge, and the name of its signal."""
    signals, limit = Signals.fit(fleet), fleet.limit
    positions, readings = np.flatnonzero(loads(fleet)), fleet.readings
    if limit is not None:
        sensor = list(fleet.sensors).index(limit.sensor)
        start = float(np.median(_present(readings[:, sensor], fleet, 0)))
        return Gauge(signals, Wear(sensor, start, limit.value), True, positions), limit.sensor

    wear = Wear.find(signals.of(Scan(fleet)), fleet, signals.settings)
    sensor, name = wear.position - signals.settings, signals.names(fleet)[wear.position]
    raw = sensor < len(fleet.sensors) and not len(signals.switches) and wear.limit != wear.start
    if raw:
        failed = fleet.take(np.flatnonzero(fleet.failed))
        when_new = _present(readings[:, sensor], fleet, 0)
        at_failure = _present(failed.readings[:, sensor], failed, -1)
        wear = Wear(sensor, float(np.median(when_new)), float(np.median(at_failure)))
    if wear.limit == wear.start:
        # No signal moves. A limit out of reach leaves every forecast at the cap.
        wear = replace(wear, limit=wear.start + 1 + abs(wear.start))
    return Gauge(signals, wear, raw, positions), name


def _present(column: np.ndarray, fleet: Fleet, which: int) -> np.ndarray:
    """The first (0) or last (-1) reading of each unit that has any."""
    by_unit = (own[np.isfinite(own)] for own in np.split(column, np.cumsum(fleet.lengths)[:-1]))
    found = np.array([own[which] for own in by_unit if len(own)])
    if not len(found):
        raise InputError("`degradation` has no readings of the signal that it follows.")
    return found


@dataclass(frozen=True)
class _Pairs:
    """Steps `now`, in order, each with a `later` one of its unit, no more than the cap ahead. Both have readings."""

    now: np.ndarray
    later: np.ndarray

    @staticmethod
    def draw(fleet: Fleet, wear: np.ndarray, cap: float, rng: np.random.Generator) -> "_Pairs":
        rows = np.flatnonzero(np.isfinite(wear))
        unit = fleet.owner[rows]
        # On this axis the units follow one another, too far apart for a pair to span two.
        axis = fleet.age[rows] / cap + unit * (fleet.ends.max() / cap + 2)
        choices = np.searchsorted(axis, axis + 1 + 1e-6) - np.arange(len(rows)) - 1
        if not choices.any():
            raise InputError("`degradation` needs units with two or more readings of its signal, within the cap.")
        now = drawn(np.minimum(choices, 1) / fleet.lengths[unit], _PAIRS, rng)
        return _Pairs(rows[now], rows[now + 1 + rng.integers(choices[now])])


def _pace_by_load(whole: Moments, unit_loads: np.ndarray) -> np.ndarray:
    """[1 + loads]: a ridge regression of the log of each unit's overall pace. Short records weigh little."""
    variance = whole.variance[:, -1]
    paces = whole.covariance[:, -1] / np.maximum(variance, 1e-12)
    weight = variance / (variance + 0.01 * variance.mean() + 1e-12) + 1e-9
    floor = max(0.1 * np.average(paces, weights=weight), _SLOWEST)
    penalty = np.diag([0.0] + [1.0] * (unit_loads.shape[1] - 1))
    weighted = unit_loads * weight[:, None]
    return np.linalg.solve(weighted.T @ unit_loads + penalty, weighted.T @ np.log(np.maximum(paces, floor)))


def _best_shape(
    power: float, seen: Moments, usual_pace: np.ndarray, clock: np.ndarray, wear: np.ndarray
) -> tuple[Shape, float]:
    """The shape of this power that best forecasts the `wear` at each later `clock`, and its mean log-likelihood."""

    def cost(logs: np.ndarray, spans: tuple[int, int]) -> float:
        centre, scale = Shape(power, *spans, *np.exp(logs)).forecast(seen, usual_pace[:, None], clock[:, None], np)
        return -float(paths.log_density(wear[:, None], centre, scale).mean())

    def fitted(logs: np.ndarray, spans: tuple[int, int]) -> Any:
        options = {"maxiter": 15, "ftol": 1e-4}
        return scipy.optimize.minimize(cost, logs, (spans,), "L-BFGS-B", bounds=_BOUNDS, options=options)

    first = fitted(np.array([-5.0, -6, -5, -3, -3]), (1, 4)).x
    trials = [
        (np.append(prior_weight, first[1:]), spans)
        for spans in combinations(range(len(paths.SPANS)), 2)
        for prior_weight in (-10, -8, -6, -4, -2)
    ]
    logs, spans = min(trials, key=lambda trial: cost(*trial))
    best = fitted(logs, spans)
    return Shape(power, *spans, *np.exp(best.x).tolist()), -float(best.fun)


def _reached(fleet: Fleet, wear: np.ndarray, cap: float, shape: Shape, typical_age: float) -> float:
    """The wear that the smooth path has when a life ends."""
    age = fleet.age
    clock, lasts = paths.clock_of(age / typical_age, shape.power, shape.growth, np), fleet.lasts
    seen = moments(wear, clock, fleet, cap, lasts)
    paces = np.maximum(seen.covariance[:, -1] / np.maximum(seen.variance[:, -1], 1e-12), _SLOWEST)[:, None]
    if fleet.failed.sum() >= FEWEST_FAILURES or fleet.limit is None:
        at_end, _ = shape.forecast(
            seen, paces, paths.clock_of(fleet.ends[:, None] / typical_age, shape.power, shape.growth, np), np
        )
        return float(np.median(at_end[fleet.failed]))
    # The highest of the many readings taken near the limit lies above the path.
    each_step = float(np.median(paces)) * max(shape.power, shape.growth) * usual_step(age, fleet.lengths) / typical_age
    noise = float(np.nanstd(jumps(wear, fleet.lengths))) / np.sqrt(2)
    readings_near = np.nan_to_num(noise / each_step)
    return float(1 - np.nan_to_num(noise) * np.sqrt(2 * np.log(max(readings_near / 2.5, 1))))
