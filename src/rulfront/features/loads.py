"""Tell the two roles of a setting apart: it may switch a unit between conditions, and it may set the unit's load."""

import numpy as np

from rulfront.features.scan import jumps
from rulfront.fleet.conditions import standardise
from rulfront.fleet.fleet import Fleet

# A setting switches if this share of its variance lies within units.
_WITHIN = 0.25
# It is a load if this share lies between units, and that is this many times what step-to-step noise would give.
_BETWEEN, _TIMES_NOISE = 0.1, 4.0


def switching(fleet: Fleet) -> np.ndarray:
    """[settings]: those that change within a unit's life, and whose effect on the sensors would pass for wear."""
    settings = _standardised(fleet)
    within = settings - np.repeat(_unit_means(settings, fleet.lengths), fleet.lengths, axis=0)
    return standardise(within**2)[0] > _WITHIN


def loads(fleet: Fleet) -> np.ndarray:
    """[settings]: those by which units differ for long, and which may so set their lives."""
    settings = _standardised(fleet)
    between = fleet.lengths @ _unit_means(settings, fleet.lengths) ** 2 / len(settings)
    from_noise = standardise(jumps(settings, fleet.lengths) ** 2)[0] / 2 / fleet.lengths.mean()
    return between > np.maximum(_BETWEEN, _TIMES_NOISE * from_noise)


def _standardised(fleet: Fleet) -> np.ndarray:
    settings = fleet.setting_values
    mean, factor = standardise(settings)
    return (settings - mean) * factor


def _unit_means(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    starts = np.cumsum(lengths) - lengths
    counts = np.add.reduceat(np.isfinite(values).astype(int), starts)
    return np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
