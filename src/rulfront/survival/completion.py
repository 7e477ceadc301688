"""A unit that was pulled for wear is a failure averted. Its life is completed from the worn units that were left in.

Left as it is, it would pass for a survivor, and every forecast beyond the next reading would understate the risk.
"""

import numpy as np
import scipy

from rulfront.survival.curves import Curve
from rulfront.survival.horizons import subdivided
from rulfront.survival.life_table import LifeTable
from rulfront.survival.outcomes import Outcomes

# A unit looks worn if its forecast is shorter than in all but this share of the fleet's time in service,
_WORN_SHARE = 0.1
# and at some horizon its chance of failing exceeds the fleet's by this much.
EXCESS_CHANCE = 0.2
# Units are taken to be pulled for wear if so many would look worn as they left with less than this chance.
_SIGNIFICANCE = 0.001


def time_to_averted_failure(seen: Outcomes, at_removal: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """[removed lives]: how long each that was pulled for wear would have lasted, and infinity if past the cap.

    It is NaN for the others. `at_removal` is the last RUL or `nearness_score` of each life that left the records
    without failing, and `seen` has what followed all the fleet's. The times are even quantiles of their curves.
    """
    times = np.full(len(at_removal), np.nan)
    is_worn = looked_worn(seen.predicted, seen.weight, at_removal)
    if not is_worn.any():
        return times
    table = LifeTable.fit(seen, subdivided(horizons))
    usual = table.curves(np.quantile(seen.predicted, (np.arange(100) + 0.5) / 100)).surviving.mean(axis=0)
    curves = table.curves(at_removal)
    worn = np.flatnonzero(is_worn & ((usual - curves.surviving).max(axis=1) >= EXCESS_CHANCE))
    levels = even_levels(len(worn))
    fails = levels < 1 - curves.surviving[worn, -1]
    # Lives end on readings, which the first horizon stands for.
    readings = np.ceil(curves.take(worn).quantile(levels) / horizons[1])
    times[worn] = np.where(fails, readings * horizons[1], np.inf)
    return times


def looked_worn(in_service: np.ndarray, weight: np.ndarray, at_removal: np.ndarray) -> np.ndarray:
    """[removed lives]: those whose last forecasts were among the shortest, unless so many could be so by chance."""
    is_worn = at_removal < np.quantile(in_service, _WORN_SHARE, weights=weight, method="inverted_cdf")
    return is_worn & (scipy.special.bdtrc(is_worn.sum() - 1, len(is_worn), _WORN_SHARE) <= _SIGNIFICANCE)


def even_levels(count: int) -> np.ndarray:
    """From 0 to 1, in a random order."""
    return (np.random.default_rng(0).permutation(count) + 0.5) / max(count, 1)


def nearness_score(curves: Curve) -> np.ndarray:
    """[n]: like the mean RUL, but with every horizon weighing the same, so that the last days are told apart."""
    return curves.surviving[:, 1:].mean(axis=1) * curves.horizons[-1]


def is_removed(last_seen: np.ndarray, failed: np.ndarray, step: float) -> np.ndarray:
    """[lives]: those whose records stop without a failure, at times `last_seen` before the fleet's own do."""
    return ~failed & (last_seen < last_seen.max() - 2 * step)
