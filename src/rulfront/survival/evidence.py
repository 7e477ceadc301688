"""What so many failures can vouch for."""

import math
from typing import NamedTuple

import numpy as np

from rulfront.notices import Notice, notice

# With fewer, resampling the units says too little about a rule's cost for any saving to be claimed.
FEWEST_FOR_SAVING = 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @staticmethod
    def of(value: float, draws: np.ndarray) -> "Estimate":
        """With the 95% percentile interval of its bootstrap `draws`, widened if need be to hold it."""
        low, high = np.quantile(draws, [0.025, 0.975])
        return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def fewest_for_interval(level: float) -> int:
    """A new unit's error lies between the extremes of n others' with the chance (n - 1) / (n + 1): 19 for 90%."""
    return math.ceil((1 + level) / (1 - level) - 1e-9)


def shortage(failed_assets: int) -> list[Notice]:
    """What can and cannot be said, where that is less than everything."""
    needed = fewest_for_interval(0.9)
    if failed_assets < FEWEST_FOR_SAVING:
        return [notice("very-few-failures", failed=failed_assets, interval=needed, saving=FEWEST_FOR_SAVING)]
    return [notice("few-failures", failed=failed_assets, interval=needed)] if failed_assets < needed else []
