"""Forecasts carried from a unit's last reading to a later date.

Taking the time off the RUL would be right only for a unit whose end is in sight. One that fails at any age is no
nearer its end for having run another week. So each moves along its own survival curve.
"""

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.survival.calibration import Calibration
from rulfront.survival.curves import Curve

# Past the cap, the hazard is the unit's own from this share of the cap on, or that of its age if that is higher.
_TAIL_FROM = 0.75
# A unit that was more likely than this to fail in the meantime is overdue, and gains nothing by having lasted.
_OVERDUE = 0.5


def own_paces(fleet: Fleet, cap: float) -> np.ndarray:
    """[units]: how fast each ages by its meter, against the fleet: over its record, or of late if that is faster."""
    times, lasts = fleet.times(), fleet.lasts
    is_recent = times >= times[lasts][fleet.owner] - cap / 2
    since = np.minimum.reduceat(np.where(is_recent, np.arange(len(times)), len(times)), fleet.firsts)
    with np.errstate(invalid="ignore", divide="ignore"):
        paces = [
            (fleet.age[lasts] - fleet.age[first]) / (times[lasts] - times[first]) for first in (fleet.firsts, since)
        ]
    return np.nan_to_num(np.fmax(*paces), nan=1.0).clip(1e-3)


def at_pace(curves: Curve, pace: np.ndarray) -> Curve:
    """By the clock, for units that age at this `pace`. Past the cap, each keeps its last hazard."""
    if (pace == 1).all():
        return curves
    horizons, cap = curves.horizons, curves.horizons[-1]
    worn = pace[:, None] * horizons
    tail = curves.hazards(np.array([_TAIL_FROM * cap, cap])) / ((1 - _TAIL_FROM) * cap)
    surviving = curves.at(worn) * np.exp(-tail * np.maximum(worn - cap, 0))
    gain = np.trapezoid(surviving, horizons) / np.maximum(np.trapezoid(curves.surviving, horizons), 1e-12)
    return Curve(horizons, surviving, np.minimum(curves.rul * gain, cap))


def carried(curves: Curve, elapsed: np.ndarray, age: np.ndarray, calibration: Calibration) -> Curve:
    """As of a date that is `elapsed` after each reading, when a unit has this `age`, or NaN where that is unknown.

    Time without readings never lowers a chance of failing.
    """
    horizons, cap = curves.horizons, curves.horizons[-1]
    moved = np.flatnonzero(elapsed > 1e-9 * cap)
    if not len(moved):
        return curves
    then, elapsed = curves.take(moved), elapsed[moved, None]
    own_tail = then.hazards(np.array([_TAIL_FROM * cap, cap])) / ((1 - _TAIL_FROM) * cap)
    by_age = calibration.sound.hazards(np.array([0, cap])) / cap
    if calibration.pool:
        by_age = calibration.pool.age_law.hazards(age[moved], horizons[:2]) / horizons[1]
    time_in_tail = np.maximum(elapsed + horizons - np.maximum(elapsed, cap), 0)
    ahead = then.at(elapsed + horizons) * np.exp(-np.maximum(own_tail, by_age) * time_in_tail)
    now = np.minimum(ahead / np.maximum(then.at(elapsed), 1 - _OVERDUE), then.surviving)

    surviving, rul = curves.surviving.copy(), curves.rul.copy()
    surviving[moved] = now
    rul[moved] *= np.trapezoid(now, horizons) / np.maximum(np.trapezoid(then.surviving, horizons), 1e-12)
    return Curve(horizons, surviving, rul)
