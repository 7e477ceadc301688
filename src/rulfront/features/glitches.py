"""A reading that jumps further than any did in training counts only once the next one bears it out."""

import numpy as np

from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet, life_groups

# A jump must be this many times the largest in training.
_BEYOND_SEEN = 1.25


def jumps_from_recent(scan: Scan) -> np.ndarray:
    """[steps, sensors]: each reading's distance from the nearer of the two before it. A life's first has none."""
    readings = scan.fleet.readings
    last = scan.previous("last reading", scan.filled("readings so far", readings))
    before_last = scan.previous("reading before last", last)
    return np.fmin(np.abs(readings - last), np.abs(readings - before_last))


def jump_limits(fleet: Fleet) -> np.ndarray:
    """[sensors]. One that never moved has no limit."""
    by_group = [np.nan_to_num(jumps_from_recent(Scan(fleet.take(lives)))).max(axis=0) for lives in life_groups(fleet)]
    largest = np.max(by_group, axis=0)
    return np.where(largest > 0, _BEYOND_SEEN * largest, np.inf)
