"""What so many failures can vouch for."""

import math

from rulfront.notices import Notice, notice

# With fewer, resampling the units says too little about a rule's cost for any saving to be claimed.
FEWEST_FOR_SAVING = 10


def fewest_for_interval(level: float) -> int:
    """A new unit's error lies between the extremes of n others' with the chance (n - 1) / (n + 1): 19 for 90%."""
    return math.ceil((1 + level) / (1 - level) - 1e-9)


def shortage(failed_assets: int) -> list[Notice]:
    """What can and cannot be said, where that is less than everything."""
    needed = fewest_for_interval(0.9)
    if failed_assets < FEWEST_FOR_SAVING:
        return [notice("very-few-failures", failed=failed_assets, interval=needed, saving=FEWEST_FOR_SAVING)]
    return [notice("few-failures", failed=failed_assets, interval=needed)] if failed_assets < needed else []
