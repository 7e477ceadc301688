"""The default cap: how far ahead a fleet's forecasts reach."""

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import rests_on_limit
from rulfront.fleet.weights import fleet_lifetimes

_ROUND = np.array([1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10])
# The proportion that the customary cap of 125 has to the median life on C-MAPSS.
SHARE_OF_LIFE = 0.6
# The share of all steps that must have been followed as far as the cap.
_FOLLOWED = 0.15
# With no failures, a life is projected to at most this many times the oldest age on record.
_FURTHEST_PROJECTION = 4


def default_cap(fleet: Fleet) -> float:
    """60% of the median life, rounded, but no further than enough of the records reach."""
    if fleet.ends.max() == 0:
        return 1.0
    if rests_on_limit(fleet):
        return rounded(SHARE_OF_LIFE * _projected_life(fleet))
    life = fleet_lifetimes(fleet).median if fleet.failed.any() else fleet.ends.max()
    if not 0 < life < np.inf:
        return 1.0
    usual, reach = rounded(SHARE_OF_LIFE * life), follow_up(fleet)
    return usual if usual <= reach or reach == 0 else _rounded_down(reach)


def _projected_life(fleet: Fleet) -> float:
    """The median age at which a straight line through a unit's readings meets the limit."""
    assert fleet.limit is not None
    sensor, longest = list(fleet.sensors).index(fleet.limit.sensor), _FURTHEST_PROJECTION * fleet.ends.max()
    lives = []
    for unit in fleet.units:
        present = np.isfinite(unit.readings[:, sensor])
        if present.sum() > 1:
            slope, offset = np.polyfit(unit.age[present], unit.readings[present, sensor] - fleet.limit.value, 1)
            approaches = slope > 0 if fleet.limit.rising else slope < 0
            lives.append(np.clip(-offset / slope, unit.end, longest) if approaches else longest)
    return float(np.median(lives)) if lives else longest


def follow_up(fleet: Fleet) -> float:
    """The longest horizon over which enough steps were followed."""
    return float(np.quantile(fleet.remaining, 1 - _FOLLOWED))


def rounded(value: float) -> float:
    """The nearest round number, such as 45, 125 or 7,000."""
    decade = 10.0 ** np.floor(np.log10(value))
    return float(f"{_ROUND[np.abs(np.log(_ROUND * decade / value)).argmin()] * decade:.3g}")


def _rounded_down(value: float) -> float:
    choices = _ROUND * 10.0 ** np.floor(np.log10(value))
    return float(f"{choices[choices <= value * (1 + 1e-9)].max():.3g}")
